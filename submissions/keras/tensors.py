"""Keras's tensors, whose rows may have any axes, on a graph whose values are flat rows and feature maps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...engine import maps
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
    order: tuple[int, ...] = ()
    """Its axes as they lie in the graph, slowest first, if that may not be their own order."""

    @property
    def axes(self) -> tuple[int, ...]:
        return self.order or tuple(range(len(self.shape)))

    def lies_as(self, order: Sequence[int]) -> bool:
        return [a for a in self.axes if self.shape[a] > 1] == [a for a in order if self.shape[a] > 1]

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
    convolutional: bool = False
    """Whether the model has any layer for feature maps. If so, each tensor with several axes is one."""
    batch_size: int | None = None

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

    def checked(self, shape: Sequence[int]) -> Shape:
        if not all(type(length) is int and 0 < length < 2**63 for length in shape) or len(shape) > 16:
            raise self.misfit()
        return tuple(shape)

    def sized(self, shape: Sequence[int]) -> Shape:
        """To be asked before making anything of this shape."""
        if math.prod(self.checked(shape)) > MAX_UNITS:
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

    def is_map(self, x: Tensor) -> bool:
        return self.convolutional and len(x.shape) > 1

    def map_shape(self, x: Tensor) -> maps.Shape:
        """Of what `as_map` gave."""
        shape = self.graph.shape(x.value)
        assert shape
        return shape

    def _laid(self, x: Tensor, order: Sequence[int], shape: maps.Shape | None) -> Tensor:
        """The same tensor, lying in the graph with its axes in this order, as this map or else flat."""
        if not x.lies_as(order) or self.graph.shape(x.value) != shape:
            long = [axis for axis in x.axes if x.shape[axis] > 1]
            view = tuple(x.shape[axis] for axis in long) or (1,)
            moves = tuple(long.index(axis) for axis in order if axis in long) or (0,)
            x = self.add(maps.Rearrange(view, moves, shape), x.shape, x)
        return replace(x, order=tuple(order))

    def flat(self, x: Tensor) -> Tensor:
        return self._laid(x, range(len(x.shape)), None) if self.convolutional else x

    def as_map(self, x: Tensor, *channels: int) -> Tensor:
        """These axes make its channels, and the others its pixels."""
        others = [axis for axis in range(len(x.shape)) if axis not in channels]
        *rows, width = [x.shape[axis] for axis in others] or [1]
        shape = math.prod(rows), width, math.prod(x.shape[axis] for axis in channels)
        return self._laid(x, [*others, *channels], shape)

    def on_map(self, layer: Layer, x: Tensor) -> Tensor:
        """`x` is a map of two or three axes, of which the layer may change the lengths."""
        result = self.add(layer, (), x)
        lengths = dict(zip(reversed(x.axes), reversed(self.map_shape(result)), strict=False))
        return Tensor(result.value, tuple(lengths[axis] for axis in range(len(x.shape))), x.axes)

    def _with_numbers(self, x: Tensor, *numbers: float | Array) -> tuple[Tensor, tuple[float | Array, ...]]:
        """Numbers for a step on each value. The axes along which they vary become a map's channels."""
        if not self.is_map(x):
            shape = self.sized(x.shape) if any(np.size(one) > 1 for one in numbers) else x.shape
            return self.flat(x), tuple(self.per_unit(one, shape) for one in numbers)
        spread = self.common_shape(
            [(1,) * len(x.shape), *(np.shape(one)[-len(x.shape) :] for one in numbers)]
        )
        if self.common_shape([spread, x.shape]) != x.shape:
            raise self.misfit()
        varying = [axis for axis, length in enumerate(spread) if length > 1]
        return self.as_map(x, *varying) if varying else x, tuple(self.per_unit(n, spread) for n in numbers)

    def per_unit(self, numbers: float | Array, shape: Shape) -> float | Array:
        numbers = np.asarray(numbers, np.float64)
        if numbers.ndim > len(shape) and len(numbers) == 1:
            numbers = numbers[0]
        if numbers.ndim > len(shape) or self.common_shape([numbers.shape, shape]) != shape:
            raise self.misfit()
        return float(numbers.item()) if numbers.size == 1 else np.broadcast_to(numbers, shape).flatten()

    def common_shape(self, shapes: Sequence[Shape]) -> Shape:
        try:
            return (self.checked if self.convolutional else self.sized)(np.broadcast_shapes(*set(shapes)))
        except ValueError:
            raise self.misfit() from None

    def scale(self, x: Tensor, scale: float | Array = 1.0, shift: float | Array = 0.0) -> Tensor:
        x, numbers = self._with_numbers(x, scale, shift)
        return self.in_place(Scale(*numbers), x)

    def activate(self, x: Tensor, name: str, *settings: float | Array) -> Tensor:
        x, numbers = self._with_numbers(x, *settings)
        return self.in_place(Activate(name, numbers), x)

    def in_place(self, layer: Layer, x: Tensor) -> Tensor:
        """For a layer that leaves each value where it lies."""
        return replace(self.add(layer, x.shape, x), order=x.order)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        known = math.prod(self.checked([length for length in shape if length != -1]))
        shape = self.checked([x.size // known if n == -1 else n for n in shape])
        if math.prod(shape) != x.size:
            raise self.misfit()
        if shape == x.shape:
            return x
        return Tensor((x if x.lies_as(range(len(x.shape))) else self.flat(x)).value, shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        if sorted(axes) != list(range(len(x.shape))):
            raise self.misfit()
        if not self.is_map(x):
            return self.rearrange(x, lambda row: row.transpose(axes))
        return Tensor(x.value, tuple(x.shape[axis] for axis in axes), tuple(map(list(axes).index, x.axes)))

    def rearrange(self, x: Tensor, move: Callable[[Array], Array]) -> Tensor:
        """Do to each row what `move` does to an array, which must only pick from it."""
        x, before = self.flat(x), np.arange(math.prod(self.sized(x.shape)))
        units = np.asarray(move(before.reshape(x.shape)))
        shape = self.sized(units.shape)
        if units.size == x.size and np.array_equal(units.ravel(), before):
            return Tensor(x.value, shape)
        return self.add(Select(units.flatten()), shape, x)

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        return x if x.shape == shape else self.rearrange(x, lambda row: np.broadcast_to(row, shape))

    def concatenate(self, inputs: Sequence[Tensor], axis: Any) -> Tensor:
        (along,) = self.axes(axis, len(inputs[0].shape))
        if self.is_map(first := inputs[0]):
            if len({(x.shape[:along], x.shape[along + 1 :], len(x.shape)) for x in inputs}) > 1:
                raise self.misfit()
            shape = (*first.shape[:along], sum(x.shape[along] for x in inputs), *first.shape[along + 1 :])
            parts = [self.as_map(x, along) for x in inputs]
            return replace(self.add(maps.Concatenate(), shape, *parts), order=parts[0].order)
        (total,) = self.sized([sum(x.size for x in inputs)])
        runs = np.split(np.arange(total), np.cumsum([x.size for x in inputs[:-1]], dtype=int))
        units = np.concatenate([run.reshape(x.shape) for run, x in zip(runs, inputs, strict=True)], along)
        return self.add(Select(units.ravel()), units.shape, *map(self.flat, inputs))

    def merge(self, how: str, inputs: Sequence[Tensor]) -> Tensor:
        if len(inputs) == 1:
            return inputs[0]
        shape = self.common_shape([x.shape for x in inputs])
        if self.convolutional and len(shape) > 1:
            inputs = [self.reshape(x, [*[1] * (len(shape) - len(x.shape)), *x.shape]) for x in inputs]
            channels = max(inputs, key=lambda x: (x.size, bool(x.order))).axes[-1]
            parts = [self.as_map(x, channels) for x in inputs]
            # A map's height stands for several axes where it has more than three, and broadcasts as one.
            if (
                len({tuple(x.shape[axis] for axis in x.axes[:-2]) for x in parts} - {(1,) * (len(shape) - 2)})
                < 2
            ):
                return replace(self.add(Merge(how), shape, *parts), order=parts[0].order)
        return self.add(Merge(how), shape, *(self.broadcast(self.flat(x), self.sized(shape)) for x in inputs))

    def moved_last(self, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, int]:
        """`x` with these axes last, and how many positions the others make."""
        moved = self.rearrange(x, lambda row: np.moveaxis(row, axes, range(-len(axes), 0)))
        return moved, x.size // math.prod(x.shape[axis] for axis in axes)

    def across(self, x: Tensor, axis: Any, layer: Callable[[int], Activate | Normalise]) -> Tensor:
        """Apply a layer that mixes the units along `axis`. `layer` makes it from the number of positions."""
        axes = self.axes(axis, len(x.shape))
        if self.is_map(x):
            x = self.as_map(x, *axes)
            return self.in_place(layer(math.prod(self.map_shape(x)[:2])), x)
        moved, positions = self.moved_last(x, axes)
        result = self.add(layer(positions), moved.shape, moved)
        return self.rearrange(result, lambda row: np.moveaxis(row, range(-len(axes), 0), axes))

    def reduce(self, how: str, x: Tensor, axis: Any, *, keepdims: bool = False) -> Tensor:
        axes = self.axes(axis, len(x.shape))
        shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes)
        if not self.is_map(x):
            moved, positions = self.moved_last(x, axes)
            return self.add(Reduce(how, positions), shape, moved)
        kept = [axis for axis in range(len(x.shape)) if axis not in axes]
        if how in maps.POOLINGS and x.axes[-1] in kept:
            x = self.in_place(maps.AdaptivePool(how), self.as_map(x, *kept))
        else:
            x = self.in_place(Reduce(how, math.prod(x.shape[axis] for axis in kept)), self.as_map(x, *axes))
        return replace(x, shape=shape, order=x.order if keepdims else ())
