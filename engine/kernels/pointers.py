"""Pointers to lanes and to plain numbers, and the ways in which compiled code moves them about."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from ..training.architecture import LANES
from .compiler import intrinsic
from .simd import INTEGERS, VECTOR, lanes

Pointer = Any
"""In compiled code, the address of a run of lanes or of plain float32 numbers. Index it like a list."""


def _address_of(element: Any) -> Callable[..., Pointer]:
    pointer = types.CPointer(element)

    def typer(typing: Any, array: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            is_pointer = isinstance(array, types.CPointer)
            data = values[0] if is_pointer else context.make_array(array)(context, builder, values[0]).data
            return builder.bitcast(data, context.get_value_type(pointer))

        return pointer(array), emit

    return intrinsic(typer)


lanes_in = _address_of(lanes)
"""A pointer to the lanes of a float32 array of shape (..., 16) that `aligned` made."""
numbers_in = _address_of(types.float32)
"""A pointer to the numbers of a float32 array, or to those of the lanes at another pointer."""
wholes_in = _address_of(types.intp)
addresses_in = _address_of(types.CPointer(types.float32))
"""The same memory, as whole numbers or as pointers to plain numbers."""


@intrinsic
def shifted(typing: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.intp), lambda _, builder, __, values: builder.gep(values[0], values[1:])


def aligned(*shape: int) -> np.ndarray:
    """Zeros of shape (*shape, 16), starting on the boundary that vector loads need."""
    size = math.prod(shape) * LANES
    spare = np.zeros(size + LANES, np.float32)
    start = -(spare.ctypes.data // spare.itemsize) % LANES
    return spare[start : start + size].reshape(*shape, LANES)


@intrinsic
def copy_sixteen(typing: Any, to: Any, source: Any) -> Any:
    """Copy sixteen plain numbers, from and to any address."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, origin = (builder.bitcast(value, VECTOR.as_pointer()) for value in values)
        builder.store(builder.load(origin, align=4), target, align=4)

    return types.none(to, source), emit


@intrinsic
def transpose_square(typing: Any, to: Any, to_stride: Any, source: Any, source_stride: Any) -> Any:
    """Lane j of to[i * to_stride] becomes lane i of source[j * source_stride]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def sixteen(pointer: Any, stride: Any) -> list[Any]:
            return [builder.gep(pointer, [builder.mul(stride, stride.type(i))]) for i in range(LANES)]

        vectors = [builder.load(home) for home in sixteen(*values[2:])]
        # Each round swaps one bit of a number's lane with the same bit of its vector's place.
        for bit in 1, 2, 4, 8:
            low = INTEGERS([LANES + lane - bit if lane & bit else lane for lane in range(LANES)])
            high = INTEGERS([LANES + lane if lane & bit else lane + bit for lane in range(LANES)])
            vectors = [
                builder.shuffle_vector(vectors[i & ~bit], vectors[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        for vector, home in zip(vectors, sixteen(*values[:2]), strict=True):
            builder.store(vector, home)

    return types.none(to, types.intp, source, types.intp), emit


@intrinsic
def is_set(typing: Any, flag: Any) -> Any:
    """Read a flag that another thread may set, in a way that the compiler can't lift out of a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(flag)(context, builder, values[0]).data
        return builder.load_atomic(data, "monotonic", 1)

    return types.uint8(flag), emit
