"""A Dense layer's three products. They are all that differs between a cohort and a single network.

Both forms add the same terms in the same order, so they give the same bits.
"""

from typing import Any

import numpy as np

from ..training.architecture import LANES
from .buffers import Pass
from .compiler import NO, ONE, compiled, inlined, keep_loops_rolled
from .matmul import long_matmul, matmul
from .pointers import Pointer, numbers_in, shifted, transpose_square
from .simd import every_lane

LayerRecord = Any
"""A record of `buffers.LAYER`. The input has no `fan_in`, and a cohort's lanes share its plain numbers."""


@compiled
def transpose(to: Pointer, source: Pointer, height: int, width: int) -> None:
    """Of 16 * `height` runs of `width` slots each, make 16 * `width` runs of `height` slots."""
    keep_loops_rolled()
    for i in range(height):
        for j in range(width):
            square = shifted(source, LANES * i * width + j)
            transpose_square(shifted(to, LANES * j * height + i), height, square, width)


@inlined
def dense_forward(
    layer: LayerRecord, below: LayerRecord, weights: Pointer, work: Pointer, now: Pass, skips: bool
) -> None:
    """If it `skips`, `below` is the input, and the product is added to the layer's own."""
    start, fan_in = (layer.skip, below.units) if skips else (layer.weights, layer.fan_in)
    sums, kernel, slots = shifted(work, layer.pre_activations), shifted(weights, start), now.slots
    values, run = (shifted(work, below.values), ONE, slots), LANES * below.span
    if now.single:
        numbers = numbers_in(kernel), run, ONE
        long_matmul((sums, slots), (values[0], slots), numbers, slots, layer.units, fan_in, skips, now.queue)
    elif below.fan_in:
        matmul((sums, slots, ONE), (kernel, fan_in, ONE), values, layer.units, slots, fan_in, skips, None)
    else:
        rows = numbers_in(shifted(work, below.by_row)), run, ONE
        matmul((sums, slots, ONE), (kernel, fan_in, ONE), rows, layer.units, slots, fan_in, skips, None)


@inlined
def weight_gradients(
    block: Any, layers: np.ndarray, gradients: Pointer, work: Pointer, rows: Pointer, now: Pass, add: bool
) -> None:
    """For a record of `buffers.BLOCK`. `rows` holds the pass's inputs, by row."""
    layer, below = layers[block.layer], layers[block.below]
    units, fan_in, slots, span = block.units, block.fan_in, now.slots, below.span
    out, deltas = shifted(gradients, block.weights), shifted(work, layer.deltas + block.first_unit * slots)
    values, by_row = shifted(work, below.values), shifted(work, below.by_row) if block.below else rows
    if now.single:
        by_unit = numbers_in(deltas), LANES * slots, ONE
        long_matmul((out, span), (by_row, span), by_unit, span, units, now.rows, add, now.queue)
    elif below.fan_in:
        matmul(
            (out, fan_in, ONE), (deltas, slots, ONE), (values, slots, ONE), units, fan_in, slots, add, None
        )
    else:
        numbers = numbers_in(by_row), ONE, LANES * span
        matmul((out, fan_in, ONE), (deltas, slots, ONE), numbers, units, fan_in, slots, add, None)


@inlined
def input_gradients(
    layer: LayerRecord, below: LayerRecord, weights: Pointer, work: Pointer, now: Pass
) -> None:
    """Find the deltas of the layer below, as they are before its activation's derivative is applied."""
    out, kernel, slots = shifted(work, below.deltas), shifted(weights, layer.weights), now.slots
    deltas = shifted(work, layer.deltas), ONE, slots
    if now.single:
        numbers = numbers_in(kernel), ONE, LANES * below.span
        long_matmul((out, slots), (deltas[0], slots), numbers, slots, below.units, layer.units, NO, now.queue)
    else:
        matmul(
            (out, slots, ONE), (kernel, ONE, layer.fan_in), deltas, below.units, slots, layer.units, NO, None
        )


@inlined
def activation_gradients(layer: LayerRecord, gradients: Pointer, work: Pointer, now: Pass, add: bool) -> None:
    """Add up over the rows what each gives to the activation's own weights."""
    keep_loops_rolled()
    count, terms = layer.param_count * layer.units, shifted(work, layer.param_deltas)
    out, stride, row_stride = shifted(gradients, layer.params), now.slots, 1
    if now.single:
        by_row, count = shifted(work, layer.param_rows), (count + LANES - 1) // LANES
        transpose(by_row, terms, count, now.slots)
        terms, stride, row_stride = by_row, 1, count
    for i in range(count):
        total = out[i] if add else every_lane(0)
        for row in range(now.rows):
            total = total + terms[i * stride + row * row_stride]
        out[i] = total
