"""ONNX files in and out. The `onnx` package only parses and serialises them.

A file's nodes are followed one by one (`reading`, `operators`) on tensors that are either constants or stand
for what a row of the input gives (`values`, `tracer`). That leaves terms (`terms`), among which an exporter's
spelled-out formulas are recognised (`fusions`), and those that the output needs become the network.
"""

from .reading import read_onnx

__all__ = ["read_onnx"]
