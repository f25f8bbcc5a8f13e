"""How the axes of a tensor lie in the engine's feature map, which is (height, width, channels)."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ....engine.layers import Array
from ....engine.maps import Crop, Shape
from ..values import Tensor
from ..views import is_view, outermost_first, places, steps

CHANNELS = 2


@dataclass(frozen=True)
class Layout:
    sizes: tuple[int, ...]
    """The tensor's shape. Transposed by `order`, it has the map's units in order."""
    order: tuple[int, ...]
    shape: Shape

    def places(self, collapsed: Sequence[int] = ()) -> Array:
        """The tensor's array. With `collapsed` axes, that of the map which is left without them."""
        sizes = [1 if axis in collapsed else self.sizes[axis] for axis in self.order]
        return places(prod(sizes)).reshape(sizes).transpose(np.argsort(self.order))

    def without(self, axes: Sequence[int]) -> Shape | None:
        """The map that is left when these axes go.

        They must be whole sides of it, or else all the pixels and the channels within each group.
        """
        height, width, channels = self.shape
        ends, runs, step = (height * width * channels, width * channels, channels, 1), list[range](), 1
        for axis in reversed(self.order):
            start, step = step, step * self.sizes[axis]
            if axis in axes and step > start:
                runs.append(range(runs.pop().start if runs and runs[-1].stop == start else start, step))
        if all(run.start in ends and run.stop in ends for run in runs):
            height, width, channels = (
                1 if any(run.start <= ends[side + 1] and ends[side] <= run.stop for run in runs) else size
                for side, size in enumerate(self.shape)
            )
            return height, width, channels
        pixels = [range(channels, ends[0])] if ends[0] > channels else []
        in_groups = runs[0].start == 1 and channels % runs[0].stop == 0 and runs[1:] == pixels
        return (1, 1, channels // runs[0].stop) if in_groups else None


def side_of(step: int, shape: Shape) -> int:
    """Which side of a map an axis runs along."""
    return 0 if step >= shape[1] * shape[2] else 1 if step >= shape[2] else CHANNELS


def layout_of(tensors: Sequence[Tensor]) -> Layout:
    """For tensors of one shape, of which some are on maps. Axes that no map has are taken as channels."""
    sizes, known = tensors[0].shape, dict[int, tuple[int, int]]()
    for tensor in tensors:
        if tensor.term and (shape := tensor.term.shape):
            if tensor.array.size == tensor.term.width:
                return Layout(sizes, tuple(outermost_first(tensor.array)), shape)
            for axis, step in enumerate(steps(tensor.array)):
                if step:
                    known.setdefault(axis, (side_of(step, shape), -step))
    lying = [known.get(axis, (CHANNELS, 0)) for axis in range(len(sizes))]
    height, width, channels = (
        prod(size for size, (side, _) in zip(sizes, lying, strict=True) if side == wanted)
        for wanted in range(3)
    )
    return Layout(sizes, tuple(sorted(range(len(sizes)), key=lying.__getitem__)), (height, width, channels))


def crop_of(array: Array, shape: Shape) -> tuple[Crop, Layout] | None:
    """The part of a map that the array shows, if each of its axes runs along a side of its own."""
    if not array.size or not is_view(array, prod(shape)):
        return None
    corner = [0] * array.ndim
    start = np.array(np.unravel_index(array[tuple(corner)], shape))
    kept, sides = [range(one, one + 1) for one in start.tolist()], dict[int, int]()
    for axis, size in enumerate(array.shape):
        if size > 1:
            moved = np.unravel_index(array[(*corner[:axis], 1, *corner[axis + 1 :])], shape) - start
            if np.count_nonzero(moved) != 1 or (side := int(moved.nonzero()[0][0])) in sides.values():
                return None
            first, step = int(start[side]), int(moved[side])
            sides[axis], kept[side] = side, range(first, first + step * size, step)
    crop = Crop(*kept)
    order = tuple(sorted(range(array.ndim), key=lambda axis: sides.get(axis, 0)))
    return (crop, Layout(array.shape, order, left)) if (left := crop.result(shape)) else None
