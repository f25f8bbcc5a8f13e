"""Decoding the tensors that a file stores, in itself or in a file beside it."""

import re
from collections.abc import Callable
from math import prod

import numpy as np

from ...engine.graph import MAX_WEIGHTS
from ...engine.layers import Array
from ..errors import UnreadableModel, shown
from ..limits import MAX_FILE_BYTES
from ..memory import reserve
from ..onnx_messages import TensorProto
from .refusals import BadNode, too_large
from .values import checked_size

ExternalData = Callable[[str], bytes | None]

INTEGERS = ("INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64")
TYPES = ("FLOAT", "DOUBLE", "FLOAT16", "BOOL", *INTEGERS)
FIELDS = {"float32": "float", "float64": "double", "int64": "int64", "uint32": "uint64", "uint64": "uint64"}
PLAIN_NAME = re.compile(r"[^./\\:][^/\\:]*")
LONGEST_NAME = 255
"""In bytes, on the usual file systems."""


def dtype_of(code: int) -> np.dtype:
    name = TensorProto.DataType.Name(code) if code in TensorProto.DataType.values() else code
    if name not in TYPES:
        raise UnreadableModel(
            f"it holds numbers of type {name}, which is not supported: export it in float32"
        )
    return np.dtype("float32" if name == "FLOAT" else name.lower()).newbyteorder("<")


def _numbers(tensor: TensorProto, dtype: np.dtype) -> Array:
    """They are bytes, or else listed in the field for their type. A float16 is listed as its bits."""
    if tensor.HasField("raw_data"):
        return np.frombuffer(tensor.raw_data, dtype)
    field = FIELDS.get(dtype.name, "int32")
    listed = np.array(getattr(tensor, f"{field}_data"), dtype if field == "float" else field)
    return listed.astype("<u2").view(dtype) if dtype.name == "float16" else listed.astype(dtype)


class TensorLoader:
    """Decodes tensors, and keeps all of them together within the limit."""

    def __init__(self, external_data: ExternalData) -> None:
        self._external_data = external_data
        self._files: dict[str, bytes] = {}
        self._bytes = 0

    def array(self, tensor: TensorProto) -> Array:
        dtype, size = dtype_of(tensor.data_type), checked_size(tensor.dims)
        if size > MAX_WEIGHTS:
            raise too_large(MAX_WEIGHTS, "numbers in one tensor")
        self._bytes += size * dtype.itemsize
        if self._bytes > MAX_FILE_BYTES:
            raise too_large(MAX_FILE_BYTES, "bytes of tensors")
        reserve(self._bytes)
        if tensor.data_location == TensorProto.EXTERNAL:  # never left to onnx, which would open the path
            data = self._external(tensor, prod(tensor.dims) * dtype.itemsize)
            return np.frombuffer(data, dtype).reshape(tensor.dims)
        try:
            return _numbers(tensor, dtype).reshape(tensor.dims)
        except ValueError:
            raise BadNode(
                f"tensor {shown(tensor.name)!r} doesn't hold as many numbers as it declares"
            ) from None

    def _external(self, tensor: TensorProto, length: int) -> bytes:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = entries.get("location", "")
        data = self._file(name)
        offset, declared = entries.get("offset", "0"), entries.get("length", str(length))
        if not all(re.fullmatch("[0-9]{1,18}", number) for number in (offset, declared)):
            raise BadNode(f"tensor {shown(tensor.name)!r} has a bad offset or length")
        if int(declared) != length or int(offset) + length > len(data):
            raise UnreadableModel(
                f"{shown(name)} is cut off or belongs to another model: export again, and hand in both files"
            )
        return data[int(offset) : int(offset) + length]

    def _file(self, name: str | bytes) -> bytes:
        one_file = "export it as one file (in torch, with external_data=False)"
        if not (
            isinstance(name, str)
            and len(name.encode()) <= LONGEST_NAME
            and name.isprintable()
            and PLAIN_NAME.fullmatch(name)
        ):
            raise UnreadableModel(
                f"its weights are at {shown(name)!r}, and only a plain file beside it is read: {one_file}"
            )
        if name not in self._files:
            if (data := self._external_data(name)) is None:
                raise UnreadableModel(
                    f"its weights are in a separate file, {shown(name)}, which was not handed in: "
                    f"hand in both files, or {one_file}"
                )
            self._files[name] = data
            if (size := sum(map(len, self._files.values()))) > MAX_FILE_BYTES:
                raise too_large(MAX_FILE_BYTES, "bytes in files beside it")
            reserve(size)
        return self._files[name]
