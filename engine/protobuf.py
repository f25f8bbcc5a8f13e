"""The few messages of ONNX that we write, by the field numbers of its `onnx.proto`.

Importing the onnx package would take as long as scoring a small network on ten thousand images.
"""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

IR_VERSION, OPSET = 9, 19
FLOAT, INT64 = 1, 7
Attribute = int | float | str | Sequence[int]


def _varint(number: int) -> bytes:
    number, written = int(number) % 2**64, bytearray()
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    return bytes([*written, number])


def _field(number: int, *values: int | float | str | bytes) -> bytes:
    parts: list[bytes] = []
    for value in values:
        if isinstance(value, str | bytes):
            data = value.encode() if isinstance(value, str) else value
            parts += _varint(number << 3 | 2), _varint(len(data)), data
        elif isinstance(value, float):
            parts += _varint(number << 3 | 5), struct.pack("<f", value)
        else:
            parts += _varint(number << 3), _varint(value)
    return b"".join(parts)


def tensor(name: str, array: np.ndarray) -> bytes:
    kind, stored = (FLOAT, "<f4") if array.dtype.kind == "f" else (INT64, "<i8")
    with np.errstate(over="ignore"):
        data = array.astype(stored, copy=False).tobytes()
    return _field(1, *array.shape) + _field(2, kind) + _field(8, name) + _field(9, data)


def _attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, float):
        return _field(1, name) + _field(2, value) + _field(20, 1)
    if isinstance(value, str):
        return _field(1, name) + _field(4, value) + _field(20, 3)
    if isinstance(value, Sequence):
        return _field(1, name) + _field(8, *value) + _field(20, 7)
    return _field(1, name) + _field(3, value) + _field(20, 2)


def node(
    operator: str, inputs: Sequence[str], outputs: Sequence[str], attributes: Mapping[str, Attribute]
) -> bytes:
    settings = (_attribute(*one) for one in attributes.items())
    return _field(1, *inputs) + _field(2, *outputs) + _field(4, operator) + _field(5, *settings)


def rows_of(name: str, shape: Sequence[int]) -> bytes:
    """An input or output of floats, with any number of rows."""
    dimensions = _field(1, _field(2, "rows"), *(_field(1, size) for size in shape))
    return _field(1, name) + _field(2, _field(1, _field(1, FLOAT) + _field(2, dimensions)))


def model(nodes: Sequence[bytes], tensors: Sequence[bytes], takes: bytes, gives: bytes) -> bytes:
    graph = _field(1, *nodes), _field(2, "network"), _field(5, *tensors), _field(11, takes), _field(12, gives)
    return _field(1, IR_VERSION) + _field(8, _field(2, OPSET)) + _field(7, b"".join(graph))
