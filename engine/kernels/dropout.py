"""Gaussian noise and dropout, as Keras applies them while training.

What a value meets depends only on the epoch's key, its layer, its unit and its row's place in the epoch. So
the backward pass can find the same mask again, and a restart meets the same in or out of a cohort.
"""

import numpy as np

from ..training.architecture import LANES
from .buffers import Pass
from .compiler import compiled, inlined, keep_loops_rolled
from .dense import LayerRecord
from .pointers import Pointer, numbers_in, shifted
from .rng import normals, uniforms
from .simd import every_lane, lane_numbers


@inlined
def _stream(layer: LayerRecord, number: int) -> int:
    """The first of three. They lie above those of the shuffle and of breeding."""
    first: int = (layer.number + 1) * 2**42
    return first + 3 * number


@compiled
def add_input_noise(inputs: LayerRecord, by_row: Pointer, now: Pass, key: int) -> None:
    keep_loops_rolled()
    for row in range(now.rows):
        values, stream = shifted(by_row, row * inputs.span), _stream(inputs, now.first + row)
        for slot in range(inputs.span):
            columns = lane_numbers() + LANES * slot
            values[slot] = values[slot] + inputs.noise * normals(key, stream, columns)
        numbers_in(values)[inputs.units] = 1


@compiled
def noise_and_dropout(
    layer: LayerRecord, to: Pointer, source: Pointer, noise: float, now: Pass, key: int
) -> None:
    """Add noise, drop the layer's share of the values, and scale up the rest."""
    keep_loops_rolled()
    for unit in range(layer.units):
        for slot in range(now.slots):
            start, value = now.first + slot * (LANES if now.single else 1), source[unit * now.slots + slot]
            places = lane_numbers() + start if now.single else every_lane(start)
            if noise:
                value = value + noise * normals(key, _stream(layer, unit), places)
            kept = uniforms(key, _stream(layer, unit) + 2, places) > layer.dropout
            to[unit * now.slots + slot] = np.where(kept, value * (1 / (1 - layer.dropout)), 0.0)
