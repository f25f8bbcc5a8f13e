"""Letting a cohort's best restarts replace its worst, much as population-based training does.

A tiny network has few weights to spare, and gradient descent leaves most restarts with a unit in a poor
place. Copying the best and giving a copy one fresh unit hops between such minima, and ends with far fewer
training errors than the same work spent on independent restarts.
"""

import numpy as np

from ..training.architecture import LANES
from .compiler import compiled, inlined, keep_loops_rolled
from .rng import uniform

PARENTS, OFFSPRING = 3, 8
SHRINK = 0.68
"""Smaller weights saturate fewer units, which lets gradients through again."""
NOISE = 0.18
"""The most that an offspring's weight is moved, relative to the typical weight."""
FRESH_UNIT_CHANCE, FRESH_WEIGHTS = 0.6, 1.7


@inlined
def _lane_in_place(errors: np.ndarray, place: int, key: int) -> int:
    """The lane with so many better ones. Lots decide between equals, and a diverged lane is the worst."""
    keep_loops_rolled()
    for lane in range(LANES):
        better = 0
        for other in range(LANES):
            tied = errors[other] == errors[lane] and (other + key) % LANES < (lane + key) % LANES
            better += errors[other] < errors[lane] or tied
        if better == place:
            return lane
    return 0


@compiled
def breed(layers: np.ndarray, state: np.ndarray, errors: np.ndarray, key: int) -> int:
    """Change `state` as the lanes' errors on the training rows direct. Returns a bit for each offspring."""
    keep_loops_rolled()
    size, draws = state.shape[1], 2**40  # the epoch's shuffle has the draws below this
    offspring = 0
    for lane in range(LANES):
        if not (errors[lane] < np.inf and abs(state[0, size - 1, lane]) < np.inf):
            errors[lane] = np.inf
    for number in range(OFFSPRING):
        parent = _lane_in_place(errors, number % PARENTS, key >> 8)
        child = _lane_in_place(errors, LANES - 1 - number, key >> 8)
        squares, offspring = 0.0, offspring | 1 << child
        for i in range(size):
            squares += float(state[0, i, parent]) ** 2
        reach = NOISE * np.sqrt(squares / size)
        for i in range(size):
            state[0, i, child] = SHRINK * (state[0, i, parent] + reach * (2 * uniform(key, draws + i) - 1))
            for part in range(2, len(state)):
                state[part, i, child] = state[part, i, parent]
        draws += size + 2
        if len(layers) > 2 and uniform(key, draws - 1) < FRESH_UNIT_CHANCE:
            first, second = layers[1], layers[2]
            inputs, unit = first.fan_in, int(uniform(key, draws - 2) * first.units)
            for i in range(inputs):
                state[0, unit * inputs + i, child] = FRESH_WEIGHTS * (2 * uniform(key, draws + i) - 1)
            for user in range(second.units):
                state[0, second.weights + user * second.fan_in + unit, child] = 0
            draws += inputs
    return offspring
