"""ONNX's message classes, loaded without the rest of its package.

That imports ml_dtypes, which takes longer than all else in the grade of a small network.
"""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["AttributeProto", "GraphProto", "ModelProto", "NodeProto", "TensorProto", "ValueInfoProto"]


def _generated_module() -> ModuleType:
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ImportError("ONNX files need the onnx package: pip install onnx")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


if TYPE_CHECKING:
    from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
else:
    globals().update({name: value for name, value in vars(_generated_module()).items() if name in __all__})
