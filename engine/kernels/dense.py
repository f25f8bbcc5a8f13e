"""A Dense layer's three products. They are all that differs between a cohort and a single network.

Both forms add the same terms in the same order, so they give the same bits.
"""

from typing import Any

import numpy as np

from ..training.architecture import LANES
from .buffers import Pass
from .compiler import compiled, inlined, keep_loops_rolled
from .matmul import long_matmul, matmul
from .pointers import Pointer, numbers_in, shifted, transpose_square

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
    one: Any = np.intp(1)  # as a literal, it would get a product compiled for it
    start, fan_in = (layer.skip, below.units) if skips else (layer.weights, layer.fan_in)
    sums, kernel, slots = shifted(work, layer.pre_activations), shifted(weights, start), now.slots
    values, run = (shifted(work, below.values), one, slots), LANES * below.span
    if now.single:
        numbers = numbers_in(kernel), run, one
        long_matmul((sums, one, slots), values, numbers, slots, layer.units, fan_in, skips)
    elif below.fan_in:
        matmul((sums, slots, one), (kernel, fan_in, one), values, layer.units, slots, fan_in, skips)
    else:
        rows = numbers_in(shifted(work, below.by_row)), run, one
        matmul((sums, slots, one), (kernel, fan_in, one), rows, layer.units, slots, fan_in, skips)


@inlined
def weight_gradients(
    block: Any, layers: np.ndarray, gradients: Pointer, work: Pointer, inputs: Pointer, now: Pass, add: bool
) -> None:
    """For a record of `buffers.BLOCK`. `inputs` is `work`, or other scratch that holds the same rows."""
    one: Any = np.intp(1)
    layer, below = layers[block.layer], layers[block.below]
    units, fan_in, slots, span = block.units, block.fan_in, now.slots, below.span
    out, deltas = shifted(gradients, block.weights), shifted(work, layer.deltas + block.first_unit * slots)
    values, by_row = shifted(work, below.values), shifted(work if block.below else inputs, below.by_row)
    if now.single:
        by_unit = numbers_in(deltas), LANES * slots, one
        long_matmul((out, one, span), (by_row, one, span), by_unit, span, units, now.rows, add)
    elif below.fan_in:
        matmul((out, fan_in, one), (deltas, slots, one), (values, slots, one), units, fan_in, slots, add)
    else:
        rows = numbers_in(by_row), one, LANES * span
        matmul((out, fan_in, one), (deltas, slots, one), rows, units, fan_in, slots, add)


@inlined
def input_gradients(
    layer: LayerRecord, below: LayerRecord, weights: Pointer, work: Pointer, now: Pass
) -> None:
    """Find the deltas of the layer below, as they are before its activation's derivative is applied."""
    one: Any = np.intp(1)
    no: Any = np.bool_(False)
    out, kernel, slots = shifted(work, below.deltas), shifted(weights, layer.weights), now.slots
    deltas = shifted(work, layer.deltas), one, slots
    if now.single:
        numbers = numbers_in(kernel), one, LANES * below.span
        long_matmul((out, one, slots), deltas, numbers, slots, below.units, layer.units, no)
    else:
        matmul((out, slots, one), (kernel, one, layer.fan_in), deltas, below.units, slots, layer.units, no)


@inlined
def activation_gradients(layer: LayerRecord, gradients: Pointer, work: Pointer, now: Pass, add: bool) -> None:
    """Add up over the rows what each gives to the activation's own weights, as a product with 1."""
    one: Any = np.intp(1)
    zero: Any = np.intp(0)
    count, terms = layer.param_count * layer.units, shifted(work, layer.param_deltas)
    out = shifted(gradients, layer.params), one, zero
    ones = numbers_in(shifted(work, layer.values + layer.units * now.slots)), zero, zero
    if now.single:
        by_row, span = shifted(work, layer.param_rows), (count + LANES - 1) // LANES
        transpose(by_row, terms, span, now.slots)
        long_matmul(out, (by_row, one, span), ones, span, one, now.rows, add)
    else:
        long_matmul(out, (terms, now.slots, one), ones, count, one, now.rows, add)
