"""Keras's tensors, whose rows may have several axes, on a graph whose rows lie flat."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.graph import MAX_UNITS, Graph
from ...engine.layers import Activate, Array, Layer, Merge, Normalise, Reduce, Scale, Select
from ..errors import UnreadableModel, quoted
from .spec import Options, Version

Shape = tuple[int, ...]
"""Of one row, so without the batch axis."""


@dataclass(frozen=True)
class Tensor:
    value: int
    """Its number in the graph."""
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def constant(value: Any) -> Array:
    """Numbers from the JSON, rounded as Keras rounds them before use."""
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        raise TypeError("not numbers")
    return numbers.astype(np.float32).astype(np.float64)


@dataclass(frozen=True)
class Call:
    """One call of a layer: what it knows, and the steps that it can add to the graph."""

    graph: Graph
    name: str
    version: Version
    on_theano: bool
    options: Options
    weights: Sequence[Array]

    def refusal(self, cause: str) -> UnreadableModel:
        return UnreadableModel(f"layer {quoted(self.name)} {cause}")

    def misfit(self) -> UnreadableModel:
        return self.refusal("has weights or a shape that don't fit its input: save the model again")

    def number(self, *keys: str, default: float) -> float:
        """The option that has one of these names."""
        given = (self.options[key] for key in keys if self.options.get(key) is not None)
        return float(constant(next(given, default)).item())

    def add(self, layer: Layer, shape: Shape, *inputs: Tensor) -> Tensor:
        return Tensor(self.graph.add(layer, *(x.value for x in inputs), name=self.name), shape)

    def sized(self, shape: Sequence[int]) -> Shape:
        """To be asked before making anything of this shape."""
        if not all(type(length) is int and length > 0 for length in shape) or len(shape) > 16:
            raise self.misfit()
        if math.prod(shape) > MAX_UNITS:
            raise self.refusal(f"has more than the limit of {MAX_UNITS:,} units")
        return tuple(shape)

    def axes(self, axis: Any, rank: int) -> list[int]:
        """Keras's axis or axes, which count the batch as 0, as axes of a row that has `rank` of them."""
        listed = axis if isinstance(axis, list) else [axis]
        if any(one in (None, 0, -rank - 1) for one in listed):
            raise self.refusal("works across rows, so a prediction would depend on the others: use axis=-1")
        if not all(type(one) is int and abs(one) <= rank for one in listed):
            raise self.misfit()
        return sorted({one - 1 if one > 0 else one + rank for one in listed})

    def per_unit(self, numbers: float | Array, shape: Shape) -> float | Array:
        numbers = np.asarray(numbers, np.float64)
        if numbers.ndim > len(shape) and len(numbers) == 1:
            numbers = numbers[0]
        if numbers.ndim > len(shape) or self.common_shape([numbers.shape, shape]) != shape:
            raise self.misfit()
        return float(numbers.item()) if numbers.size == 1 else np.broadcast_to(numbers, shape).flatten()

    def common_shape(self, shapes: Sequence[Shape]) -> Shape:
        try:
            return self.sized(np.broadcast_shapes(*set(shapes)))
        except ValueError:
            raise self.misfit() from None

    def scale(self, x: Tensor, scale: float | Array = 1.0, shift: float | Array = 0.0) -> Tensor:
        return self.add(Scale(self.per_unit(scale, x.shape), self.per_unit(shift, x.shape)), x.shape, x)

    def activate(self, x: Tensor, name: str, *settings: float | Array) -> Tensor:
        return self.add(Activate(name, tuple(self.per_unit(one, x.shape) for one in settings)), x.shape, x)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        known = math.prod(self.sized([length for length in shape if length != -1]))
        result = Tensor(x.value, self.sized([x.size // known if n == -1 else n for n in shape]))
        if result.size != x.size:
            raise self.misfit()
        return result

    def rearrange(self, x: Tensor, move: Callable[[Array], Array]) -> Tensor:
        """Do to each row what `move` does to an array, which must only pick from it."""
        before = np.arange(x.size)
        units = np.asarray(move(before.reshape(x.shape)))
        shape = self.sized(units.shape)
        if units.size == x.size and np.array_equal(units.ravel(), before):
            return Tensor(x.value, shape)
        return self.add(Select(units.flatten()), shape, x)

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        return x if x.shape == shape else self.rearrange(x, lambda row: np.broadcast_to(row, shape))

    def concatenate(self, inputs: Sequence[Tensor], axis: Any) -> Tensor:
        (along,) = self.axes(axis, len(inputs[0].shape))
        (total,) = self.sized([sum(x.size for x in inputs)])
        runs = np.split(np.arange(total), np.cumsum([x.size for x in inputs[:-1]], dtype=int))
        units = np.concatenate([run.reshape(x.shape) for run, x in zip(runs, inputs, strict=True)], along)
        return self.add(Select(units.ravel()), units.shape, *inputs)

    def merge(self, how: str, inputs: Sequence[Tensor]) -> Tensor:
        if len(inputs) == 1:
            return inputs[0]
        shape = self.common_shape([x.shape for x in inputs])
        return self.add(Merge(how), shape, *(self.broadcast(x, shape) for x in inputs))

    def moved_last(self, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, int]:
        """`x` with these axes last, and how many positions the others make."""
        moved = self.rearrange(x, lambda row: np.moveaxis(row, axes, range(-len(axes), 0)))
        return moved, x.size // math.prod(x.shape[axis] for axis in axes)

    def across(self, x: Tensor, axis: Any, layer: Callable[[int], Activate | Normalise]) -> Tensor:
        """Apply a layer that mixes the units along `axis`. `layer` makes it from the number of positions."""
        axes = self.axes(axis, len(x.shape))
        moved, positions = self.moved_last(x, axes)
        result = self.add(layer(positions), moved.shape, moved)
        return self.rearrange(result, lambda row: np.moveaxis(row, range(-len(axes), 0), axes))

    def reduce(self, how: str, x: Tensor, axis: Any, *, keepdims: bool = False) -> Tensor:
        axes = self.axes(axis, len(x.shape))
        moved, positions = self.moved_last(x, axes)
        shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes)
        return self.add(Reduce(how, positions), shape, moved)
