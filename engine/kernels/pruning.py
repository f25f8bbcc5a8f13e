"""Choosing a sparse network's links while it trains. Each restart has a mask of its own.

It starts with all links, and loses those that it misses least, a few in each epoch, as in gradual pruning.
Each offspring grows back some that the gradient asks for, as in RigL, and is then pruned again. Adam's
moments stand in for the gradient and the curvature, so neither costs a pass over the rows.
"""

import numpy as np

from ..training.architecture import LANES
from .buffers import Links
from .compiler import allocating, inlined, keep_loops_rolled
from .pointers import numbers_in, shifted
from .rng import uniform

ABSENT, MOST, KEPT = -1.0, 1e30, 2e30
"""Saliencies with a meaning of their own. A first-layer unit's best link is always kept."""
REGROWTH = 0.4
"""About how many links an offspring grows back, as a share of the budget."""
FIRST_DRAW = 2**41
"""Above those of breeding."""


@inlined
def _place(links: Links, group: int, unit: int, source: int) -> int:
    return int(links.groups[group, 0] + unit * links.groups[group, 1] + source * links.step)


@inlined
def _drop_weakest(links: Links, saliency: np.ndarray, spare: float) -> None:
    keep_loops_rolled()
    while True:
        kept, every, weakest, least = 0, 0, (0, 0), KEPT
        for group in range(len(saliency)):
            every += links.inputs * links.groups[group, 2]
            for source in range(links.inputs):
                if saliency[group, source] > ABSENT:
                    kept += links.groups[group, 2]
                    if saliency[group, source] < least:
                        weakest, least = (group, source), saliency[group, source]
        if kept <= links.budget + spare * (every - links.budget) or least == KEPT:
            return
        saliency[weakest] = ABSENT


@allocating
def prune(links: Links, state: np.ndarray, lane: int, spare: float, key: int, regrows: bool) -> None:
    """Cut a lane down to the budget, but for a `spare` share of the links beyond it."""
    keep_loops_rolled()
    size, saliency = state.shape[1] * LANES, np.empty((len(links.groups), links.inputs))
    weights, gains, total = shifted(numbers_in(state), lane), np.empty_like(saliency), 1e-30
    first, second, mask = shifted(weights, 2 * size), shifted(weights, 3 * size), shifted(weights, 4 * size)
    for group in range(len(saliency)):
        best, units = 0, links.groups[group, 2]
        for source in range(links.inputs):
            loss, gain, is_linked = 0.0, 0.0, mask[_place(links, group, 0, source)] > 0
            for unit in range(units):
                at = _place(links, group, unit, source)
                curvature = float(second[at]) + 1e-12
                loss += float(weights[at]) * weights[at] * curvature / units
                gain += float(first[at]) * first[at] / curvature / units if regrows and not is_linked else 0.0
            saliency[group, source] = ABSENT if not is_linked else loss if loss < MOST else 0.0
            gains[group, source], total = gain, total + gain * units
            best = source if saliency[group, source] > saliency[group, best] else best
        if group < links.anchored:
            saliency[group, best] = KEPT
    _drop_weakest(links, saliency, spare)
    draw = FIRST_DRAW + lane * saliency.size
    for group in range(len(saliency)):
        for source in range(links.inputs):
            is_kept, draw = saliency[group, source] > ABSENT, draw + 1
            grows = regrows and uniform(key, draw) * total < REGROWTH * links.budget * gains[group, source]
            for unit in range(links.groups[group, 2]):
                at = _place(links, group, unit, source)
                weights[at], mask[at] = weights[at] if is_kept and mask[at] else 0, is_kept or grows
