"""Fetching the rows of a pass, with their targets and weights."""

import numpy as np

from ..training.architecture import LANES
from .buffers import Pass
from .compiler import compiled, inlined, keep_loops_rolled
from .dense import LayerRecord
from .pointers import Pointer, addresses_in, copy_sixteen, numbers_in, shifted
from .prefetching import prefetch
from .simd import every_lane

Data = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The rows, their labels (each one's target and weight), and the numbers of those to take, in order."""
CACHED = 100_000
"""A table of up to so many numbers stays in the caches. A larger one's rows are prefetched."""
ROWS_AHEAD, SLOTS_AHEAD = 16, 160
"""How early a row is asked for: by the less of these."""


@inlined
def _queue_rows(data: Data, width: int, queue: Pointer, first: int, end: int) -> None:
    """Each row's ends are asked for at once, so that the processor looks up many pages side by side."""
    keep_loops_rolled()
    rows, labels, order = numbers_in(data[0]), numbers_in(data[1]), data[2]
    addresses, count = addresses_in(shifted(queue, 1)), 0
    addresses[0] = rows
    for place in range(min(end, len(order)) - 1, first - 1, -1):
        number = order[np.uintp(place)]
        prefetch(shifted(rows, number * width))
        prefetch(shifted(rows, (number + 1) * width - 1))
        prefetch(shifted(labels, 2 * number))
        for slot in range((width - 2) // LANES, 0, -1):
            count += 1
            addresses[count] = shifted(rows, number * width + LANES * slot)
    queue[0] = count


@compiled
def gather(inputs: LayerRecord, data: Data, work: Pointer, by_row: Pointer, now: Pass, upcoming: int) -> None:
    """Copy the pass's rows to `by_row`. The thread's next pass will start at the place `upcoming`."""
    keep_loops_rolled()
    rows, labels, order = numbers_in(data[0]), numbers_in(data[1]), data[2]
    width, span, size = inputs.units, inputs.span, data[0].size
    targets, weights = shifted(work, inputs.targets), shifted(work, inputs.row_weights)
    weights[now.slots - 1] = every_lane(0)  # for the lanes that no row fills
    ahead = ROWS_AHEAD if span * ROWS_AHEAD <= SLOTS_AHEAD else SLOTS_AHEAD // span + 1
    is_queued = size > CACHED and now.single and span > 2
    end = 0 if size <= CACHED else now.first + now.rows if is_queued else len(order)
    for row in range(now.rows):
        number, to = order[np.uintp(now.first + row)], numbers_in(shifted(by_row, row * span))
        source, column = shifted(rows, number * width), 0
        if now.first + row + ahead < end:
            later = order[np.uintp(now.first + row + ahead)]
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
    if is_queued:
        _queue_rows(data, width, now.queue, upcoming, upcoming + now.rows)
