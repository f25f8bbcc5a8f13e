"""Which of a term's units lies at each place of a tensor, held as a NumPy view of one shared 0, 1, 2...

Transposing, slicing and broadcasting such a view copy nothing, and its strides say what was done to it. So a
feature map is followed in the same time whatever its size.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from operator import mul

import numpy as np

from ...engine.layers import Array


@cache
def _counting(bits: int) -> Array:
    numbers = np.arange(2**bits)
    numbers.flags.writeable = False
    return numbers


def places(width: int) -> Array:
    return _counting(width.bit_length())[:width]


def is_view(array: Array, width: int) -> bool:
    return np.may_share_memory(array, places(width))


def as_view(array: Array, width: int) -> Array:
    """The same units as a view, if they are evenly spaced along each axis. Only a copy is looked through."""
    if is_view(array, width) or not array.size:
        return array
    apart = [np.unique(np.diff(array, axis=axis)).tolist() or [0] for axis in range(array.ndim)]
    if any(len(one) > 1 for one in apart):
        return array
    numbers = places(width)
    strides = [step * numbers.itemsize for (step,) in apart]
    return np.ndarray(array.shape, numbers.dtype, numbers, int(array.flat[0]) * numbers.itemsize, strides)


def steps(array: Array) -> list[int]:
    """How many units apart neighbours lie along each axis. 0 where they are the same, or there are none."""
    return [
        (size > 1) * (step // array.itemsize) for size, step in zip(array.shape, array.strides, strict=True)
    ]


def outermost_first(array: Array) -> list[int]:
    """The axes, in the order in which they lie."""
    apart = steps(array)
    return sorted(range(array.ndim), key=lambda axis: -apart[axis])


def is_whole(array: Array, width: int) -> bool:
    """Whether it shows every unit, only reshaped, transposed or broadcast."""
    reached = 1
    for step, size in sorted(zip(steps(array), array.shape, strict=True)):
        if step not in (0, reached):
            return False
        reached *= size if step else 1
    return reached == width and is_view(array, width)


def collapsed(array: Array, axes: Sequence[int]) -> Array:
    """With only the first place along each of these axes."""
    return array[(*(slice(1 if axis in axes else None) for axis in range(array.ndim)), ...)]


def boundaries(shape: Sequence[int]) -> list[int]:
    """How many places lie within each axis and those before it."""
    return list(accumulate(shape, mul))


def reshapes_in_place(array: Array, shape: Sequence[int]) -> bool:
    """Whether the new shape joins only axes that lie end to end."""
    axes = [one for one in zip(array.shape, steps(array), boundaries(array.shape), strict=True) if one[0] > 1]
    gaps = {end for (_, outer, end), (size, step, _) in pairwise(axes) if outer != size * step}
    return gaps <= set(boundaries(shape))
