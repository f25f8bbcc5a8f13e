"""Whether restarts train sooner as a cohort or one by one. The choice never changes their weights."""

from ..training.architecture import LANES, Architecture
from .buffers import COHORT_PASS, SINGLE_PASS, slots_for

# In multiply-adds of a slot, fitted to timings of many shapes and batch sizes.
UPDATE, ROW, LAYER_STEP, TURN = 20, 30, 150, 6
WEIGHTS_IN_CACHE, SLOWER_FROM_MEMORY = 10_000, 1.5
SINGLE_EFFICIENCY = 0.85


def max_single(architecture: Architecture, batch_size: int) -> int:
    """The most restarts that are sooner done alone than as one cohort. It is at least 1."""
    size, slots = architecture.parameters, slots_for(batch_size)
    together = size * (3 * batch_size + UPDATE) * (SLOWER_FROM_MEMORY if size > WEIGHTS_IN_CACHE else 1)
    together, single = together + 2 * ROW * batch_size, ROW * batch_size
    for layer in architecture.layers:
        span = slots_for(layer.inputs + 1)
        single += layer.units * (2 * layer.inputs * slots + span * (batch_size + UPDATE))
        single += LAYER_STEP + TURN * span * LANES * slots
    return max(1, int(SINGLE_EFFICIENCY * together / single))


WORK_PER_THREAD = 50_000
"""Weights times rows in each batch, below which a thread would mostly wait for the others."""
WORK_PER_SHARE, MOST_PASSES = 4_000_000, 4


def schedule(architecture: Architecture, batch_size: int, single: bool, threads: int) -> tuple[int, int, int]:
    """The threads worth using, the passes that they make before they sum gradients, and the rows of each."""
    if not single:
        return 1, 1, COHORT_PASS
    size, slots = architecture.parameters, slots_for(batch_size)
    threads = max(1, min(threads, slots, size * batch_size // WORK_PER_THREAD))
    rows = min(SINGLE_PASS, LANES * -(-slots // threads))
    each = 1 if threads == 1 else min(MOST_PASSES, -(-WORK_PER_SHARE // (size * rows)))
    return threads, threads * each, rows
