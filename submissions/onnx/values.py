"""What a name in an ONNX graph stands for while the graph is followed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ...engine.layers import Array
from .refusals import BadNode, MixesRows
from .terms import Term
from .views import places

MAX_AXES = 16


@dataclass(frozen=True)
class BatchSize:
    """A multiple of the batch size, where a file leaves that open. It may take part in shapes only."""

    times: int = 1

    def __mul__(self, other: "Size") -> "Size":
        if not isinstance(other, int) or other < 0:
            raise MixesRows
        return BatchSize(self.times * other) if other else 0

    __rmul__ = __mul__


Size = int | BatchSize


def quotient(whole: Size, part: Size) -> Size | None:
    """whole / part, if that is a whole number for every batch size."""
    if isinstance(whole, int):
        return whole // part if isinstance(part, int) and part and not whole % part else None
    if isinstance(part, BatchSize):
        return None if whole.times % part.times else whole.times // part.times
    return BatchSize(whole.times // part) if part > 0 and not whole.times % part else None


def known(sizes: Sequence[Size]) -> list[int]:
    numbers = [size for size in sizes if isinstance(size, int)]
    if len(numbers) < len(sizes):
        raise MixesRows
    return numbers


@dataclass(frozen=True, eq=False)
class Tensor:
    """One row's share of a tensor. The whole is every row's share, joined along `batch_axis`.

    So rows stay independent for as long as no operator works along that axis. A file that takes one row at a
    time has no such axis, and neither has an ordinary constant.
    """

    array: Array
    """A constant's values. With a term, which of the term's units lies at each place."""
    term: Term | None = None
    batch_axis: int | None = None

    @classmethod
    def of(cls, term: Term, shape: Sequence[int], batch_axis: int | None) -> "Tensor":
        return cls(places(term.width).reshape(shape), term, batch_axis)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def rank(self) -> int:
        return self.array.ndim

    @property
    def on_map(self) -> bool:
        return bool(self.term and self.term.shape)

    @property
    def numbers(self) -> Array:
        """The values of a constant that doesn't hold the batch size."""
        if self.term:
            raise BadNode("it takes a value computed from the data where only a constant is supported")
        if self.array.dtype == object:
            raise MixesRows
        return self.array

    def axis(self, axis: int, extra: int = 0) -> int:
        """An axis counted from the front, once `extra` more have been added."""
        rank = self.rank + extra
        if not -rank <= axis < rank:
            raise BadNode(f"its input has no axis {axis}")
        return axis % rank

    def within_row(self, *axes: int) -> list[int]:
        """The axes that an operator works along, counted from the front."""
        counted = [self.axis(axis) for axis in axes]
        if self.batch_axis in counted:
            raise MixesRows
        return counted

    def with_array(self, array: Array) -> "Tensor":
        return replace(self, array=array)

    def transposed(self, order: Sequence[int]) -> "Tensor":
        order = [self.axis(axis) for axis in order]
        array = self.array.transpose(order)
        return Tensor(array, self.term, None if self.batch_axis is None else order.index(self.batch_axis))

    def unsqueezed(self, *axes: int) -> "Tensor":
        added = [self.axis(axis, len(axes)) for axis in axes]
        array = np.expand_dims(self.array, added)
        old = [axis for axis in range(array.ndim) if axis not in added]
        return Tensor(array, self.term, None if self.batch_axis is None else old[self.batch_axis])

    def squeezed(self, *axes: int) -> "Tensor":
        gone = self.within_row(*axes)
        left = [axis for axis in range(self.rank) if axis not in gone]
        array = self.array.squeeze(tuple(gone))
        return Tensor(array, self.term, None if self.batch_axis is None else left.index(self.batch_axis))

    def with_rank(self, rank: int) -> "Tensor":
        return self.unsqueezed(*range(rank - self.rank)) if rank > self.rank else self


def constant(values: object, batch_axis: int | None = None) -> Tensor:
    return Tensor(np.asarray(values), None, batch_axis)


def sizes_tensor(sizes: Sequence[Size]) -> Tensor:
    return settled(constant(np.array(sizes, object)))


def settled(tensor: Tensor) -> Tensor:
    """Only a short list that holds the batch size stays an array of Python objects."""
    if tensor.array.dtype != object:
        return tensor
    if tensor.array.size > MAX_AXES:
        raise MixesRows
    sizes = tensor.array.ravel().tolist()
    numbers = np.array([size.times if isinstance(size, BatchSize) else size for size in sizes], np.int64)
    if any(isinstance(size, BatchSize) for size in sizes):
        return tensor
    return tensor.with_array(numbers.reshape(tensor.shape))


def checked_size(shape: Sequence[int]) -> int:
    """The size to hold against a limit. An empty axis doesn't excuse the rest, since a sum can remove it."""
    if len(shape) > MAX_AXES or any(size < 0 for size in shape):
        raise BadNode(f"a tensor has a negative size, or more than {MAX_AXES} axes")
    return prod(max(size, 1) for size in shape)
