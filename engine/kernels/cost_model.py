"""Whether restarts train sooner as a cohort or one by one. The choice never changes their weights."""

from ..training.architecture import LANES, Architecture
from .buffers import slots_for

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
