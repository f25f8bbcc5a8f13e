"""One node, as its operator's function sees it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine.layers import Array
from ..errors import UnreadableModel, shown
from ..onnx_messages import AttributeProto, NodeProto, TensorProto
from .refusals import USE_DENSE, BadNode, too_large
from .tensors import TensorLoader
from .terms import Pending
from .tracer import Tracer
from .values import Size, Tensor, checked_size, constant, known

MAX_LIST = 10_000
"""Of classes, axes or sizes."""


class Call:
    """Notes what the function reads, so that anything it passes over can be refused rather than ignored."""

    def __init__(
        self,
        node: NodeProto,
        inputs: Sequence[Tensor | None],
        opset: int,
        tracer: Tracer,
        loader: TensorLoader,
    ) -> None:
        self.operator = node.op_type
        self.outputs = list(node.output)
        self.opset, self.tracer = opset, tracer
        self._inputs, self._loader = inputs, loader
        self._unread_inputs = {index for index, tensor in enumerate(inputs) if tensor}
        self._unread = {attribute.name: attribute for attribute in node.attribute}
        if len(self._unread) < len(node.attribute):
            raise BadNode("it has an attribute twice")

    def finish(self) -> None:
        if self._unread:
            raise self.unsupported(f"the attribute {shown(next(iter(self._unread)))!r}")
        if self._unread_inputs:
            raise BadNode("it has too many inputs")

    def unsupported(self, setting: str) -> UnreadableModel:
        return UnreadableModel(f"it uses {self.operator} with {setting}, which is not supported: {USE_DENSE}")

    def optional(self, index: int) -> Tensor | None:
        self._unread_inputs.discard(index)
        return self._inputs[index] if index < len(self._inputs) else None

    def input(self, index: int = 0) -> Tensor:
        if (tensor := self.optional(index)) is None:
            raise BadNode("it lacks an input")
        return tensor

    def inputs(self, count: int | None = None) -> list[Tensor]:
        return [self.input(index) for index in range(count or len(self._inputs) or 1)]

    def sizes(self, index: int) -> list[Size]:
        """An input that lists whole numbers, of which some may be multiples of the batch size."""
        tensor = self.input(index)
        if tensor.term or tensor.batch_axis is not None:
            raise self.unsupported("a shape or position that is computed from the data")
        if tensor.array.dtype.kind not in "iuO" or tensor.array.size > MAX_LIST:
            raise BadNode("it takes a short list of whole numbers, and is given something else")
        return list(tensor.array.ravel().tolist())

    def listed(self, name: str, index: int, since: int) -> list[int]:
        """Whole numbers that were an attribute, and are an input from opset `since` on."""
        if self.opset < since:
            return self.integers(name)
        return known(self.sizes(index)) if self.optional(index) else []

    def has(self, name: str) -> bool:
        return name in self._unread

    def ignore(self, *names: str) -> None:
        """For attributes that can't change a prediction."""
        for name in names:
            self._unread.pop(name, None)

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self._take(name, AttributeProto.INT, "i", default))

    def number(self, name: str, default: float | None = None) -> float:
        return float(self._take(name, AttributeProto.FLOAT, "f", default))

    def text(self, name: str, default: str) -> str:
        return shown(self._take(name, AttributeProto.STRING, "s", default))

    def integers(self, name: str) -> list[int]:
        return list(_short(self._take(name, AttributeProto.INTS, "ints", ())))

    def numbers(self, name: str) -> Array:
        values = self._take(name, AttributeProto.FLOATS, "floats", ())
        self.tracer.reserve([len(values)])
        return np.array(values, np.float32)

    def texts(self, name: str) -> list[str]:
        return [shown(text) for text in _short(self._take(name, AttributeProto.STRINGS, "strings", ()))]

    def words(self, name: str) -> list[str]:
        """Whole, unlike `texts`, and so not fit for a message."""
        listed = _short(self._take(name, AttributeProto.STRINGS, "strings", ()))
        return [text.decode(errors="replace") for text in listed]

    def tensor(self, name: str) -> Tensor:
        return decoded(self._take(name, AttributeProto.TENSOR, "t", None), self.tracer, self._loader)

    def _take(self, name: str, kind: int, field: str, default: object) -> Any:
        attribute = self._unread.pop(name, None)
        if attribute is None and default is not None:
            return default
        if attribute is None or attribute.type != kind or attribute.ref_attr_name:
            raise BadNode(f"its attribute {name} is missing or of the wrong type")
        return getattr(attribute, field)


Operator = Callable[[Call], Tensor | Sequence[Tensor]]


def decoded(stored: TensorProto, tracer: Tracer, loader: TensorLoader) -> Tensor:
    if stored.data_type != TensorProto.STRING:
        return constant(loader.array(stored))
    # Text can only name classes. As a pending step it is kept out of all arithmetic.
    names = tuple(shown(text) for text in _short(stored.string_data))
    if checked_size(stored.dims) != len(names):
        raise BadNode(f"tensor {shown(stored.name)!r} doesn't hold as many names as it declares")
    return Tensor.of(tracer.emit(Pending("names", classes=names), width=len(names)), stored.dims, None)


def _short(values: Sequence[Any]) -> Sequence[Any]:
    if len(values) > MAX_LIST:
        raise too_large(MAX_LIST, "entries in a list of classes, axes or sizes")
    return values
