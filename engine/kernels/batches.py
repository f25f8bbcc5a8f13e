"""Fetching the rows of a pass, with their targets and weights."""

import numpy as np

from ..training.architecture import LANES
from .buffers import Pass
from .compiler import compiled, keep_loops_rolled
from .dense import LayerRecord
from .pointers import Pointer, copy_sixteen, numbers_in, prefetch, shifted
from .simd import every_lane

AHEAD = 16
"""Shuffled rows of a large table come from main memory, so they are asked for this many rows early."""


@compiled
def gather(
    inputs: LayerRecord, rows: Pointer, labels: Pointer, order: np.ndarray, work: Pointer, now: Pass
) -> None:
    """`labels` has each row's target and then its weight."""
    keep_loops_rolled()
    width = inputs.units
    targets = shifted(work, inputs.targets)
    weights = shifted(work, inputs.row_weights)
    weights[now.slots - 1] = every_lane(0)  # for the lanes that no row fills
    for row in range(now.rows):
        number = order[now.first + row]
        to = numbers_in(shifted(work, inputs.by_row + row * inputs.span))
        source = shifted(rows, number * width)
        if width < LANES:
            for column in range(width):
                to[column] = source[column]
        else:
            later = order[min(now.first + row + AHEAD, len(order) - 1)]
            coming = shifted(rows, later * width)
            for column in range(0, width - LANES, LANES):
                prefetch(shifted(coming, column))
                copy_sixteen(shifted(to, column), shifted(source, column))
            prefetch(shifted(coming, width - LANES))
            prefetch(shifted(coming, width - 1))
            prefetch(shifted(labels, 2 * later))
            copy_sixteen(shifted(to, width - LANES), shifted(source, width - LANES))
        to[width] = 1
        target, weight = labels[2 * number], labels[2 * number + 1]
        if now.single:
            numbers_in(targets)[row], numbers_in(weights)[row] = target, weight
        else:
            targets[row], weights[row] = every_lane(target), every_lane(weight)
