"""Random numbers inside compiled code: SplitMix64, which needs no state but a key and a counter."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..activations import Values
from ..training.architecture import LANES
from .compiler import inlined, intrinsic, keep_loops_rolled
from .simd import INTEGERS, VECTOR, lanes, multiply_add


@inlined
def _bits(key: int, counter: int) -> np.uint64:
    """32 random bits."""
    state = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state >> np.uint64(32)


@inlined
def uniform(key: int, counter: int) -> float:
    """From 0 up to 1."""
    return float(_bits(key, counter)) / 2**32


@intrinsic
def _scrambled(typing: Any, salt: Any, counters: Any) -> Any:
    """A whole number below 2**23 for each lane's counter, by MurmurHash3's last mixing step."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def times(bits: Any, factor: int) -> Any:
            return builder.mul(bits, INTEGERS([factor - 2**32] * LANES))

        def folded(bits: Any, places: int) -> Any:
            return builder.xor(bits, builder.lshr(bits, INTEGERS([places] * LANES)))

        first = builder.insert_element(INTEGERS(ir.Undefined), values[0], ir.IntType(32)(0))
        salts = builder.shuffle_vector(first, first, INTEGERS(None))
        bits = builder.add(times(builder.fptosi(values[1], INTEGERS), 0x9E3779B9), salts)
        bits = folded(times(folded(times(folded(bits, 16), 0x85EBCA6B), 13), 0xC2B2AE35), 16)
        return builder.sitofp(builder.lshr(bits, INTEGERS([9] * LANES)), VECTOR)

    return lanes(types.uint32, lanes), emit


@inlined
def uniforms(key: int, stream: int, counters: Values) -> Values:
    """Between 0 and 1, for each lane's counter. Every `stream` has numbers of its own."""
    return (_scrambled(np.uint32(_bits(key, stream)), counters) + 0.5) * 2.0**-23


@inlined
def normals(key: int, stream: int, counters: Values) -> Values:
    """Standard normal, by Box and Muller's method. It uses up the next stream too."""
    angle = (uniforms(key, stream + 1, counters) - 0.5) * np.pi
    square = angle * angle
    series = multiply_add(multiply_add(square, 1 / 362880, -1 / 5040), square, 1 / 120)
    sine = angle * multiply_add(multiply_add(series, square, -1 / 6), square, 1)
    return np.sqrt(-2 * np.log(uniforms(key, stream, counters))) * sine


@inlined
def shuffle(order: np.ndarray, key: int) -> None:
    """Fill `order` with the permutation that belongs to `key`."""
    keep_loops_rolled()
    for i in range(len(order)):
        j = (_bits(key, i) * np.uint64(i + 1)) >> np.uint64(32)
        order[i] = order[j]
        order[j] = i
