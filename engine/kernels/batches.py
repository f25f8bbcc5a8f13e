"""Fetching the rows of a pass, with their targets and weights."""

import numpy as np

from ..training.architecture import LANES
from .buffers import Pass
from .compiler import compiled, keep_loops_rolled
from .dense import LayerRecord
from .pointers import Pointer, copy_sixteen, numbers_in, prefetch, shifted
from .simd import every_lane

Data = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The rows, their labels (each one's target and weight), and the numbers of those to take, in order."""
ROWS_AHEAD, SLOTS_AHEAD = 16, 160
"""Shuffled rows come from main memory, so they are asked for early, by the less of these."""


@compiled
def gather(inputs: LayerRecord, data: Data, work: Pointer, now: Pass) -> None:
    keep_loops_rolled()
    rows, labels, order = numbers_in(data[0]), numbers_in(data[1]), data[2]
    width, span, size, by_row = inputs.units, inputs.span, data[0].size, shifted(work, inputs.by_row)
    targets, weights = shifted(work, inputs.targets), shifted(work, inputs.row_weights)
    weights[now.slots - 1] = every_lane(0)  # for the lanes that no row fills
    ahead = ROWS_AHEAD if span * ROWS_AHEAD <= SLOTS_AHEAD else SLOTS_AHEAD // span + 1
    for row in range(now.rows):
        number, to = order[np.uintp(now.first + row)], numbers_in(shifted(by_row, row * span))
        source, column = shifted(rows, number * width), 0
        if width >= LANES:
            later = order[min(now.first + row + ahead, len(order) - 1)]
            for start in range(later * width, (later + 1) * width + LANES - 1, LANES):
                prefetch(shifted(rows, start))
            prefetch(shifted(labels, 2 * later))
        # This may copy some of the next row too, into padding that no product reads.
        while column < width and number * width + column + LANES <= size:
            copy_sixteen(shifted(to, column), shifted(source, column))
            column += LANES
        while column < width:
            to[column] = source[column]
            column += 1
        to[width] = 1
        target, weight = labels[2 * number], labels[2 * number + 1]
        if now.single:
            numbers_in(targets)[row], numbers_in(weights)[row] = target, weight
        else:
            targets[row], weights[row] = every_lane(target), every_lane(weight)
