"""Letting a cohort's best restarts replace its worst.

A tiny network has few weights to spare, and gradient descent leaves most restarts with a unit in a poor
place. Copying the best and giving a copy one fresh unit hops between such minima, and ends with far fewer
training errors than the same work spent on independent restarts.
"""

import numpy as np

from .plan import LANES, Architecture

PARENTS, OFFSPRING = 3, 10
SHRINK = 0.85
"""Smaller weights saturate fewer units, which lets gradients through again."""
FRESH_UNIT_CHANCE = 0.8


def breed(
    architecture: Architecture,
    state: np.ndarray,
    errors: np.ndarray,
    mutation: float,
    random: np.random.RandomState,
) -> None:
    """Change `state`, of shape (weights and optimiser's memories, parameters, 16), by the training errors."""
    order = np.lexsort((random.random_sample(LANES), errors))
    offspring = order[-OFFSPRING:]
    state[..., offspring] = state[..., order[np.arange(OFFSPRING) % PARENTS]]
    with np.errstate(all="ignore"):  # even the best may have diverged
        weights = SHRINK * state[0][:, offspring].astype(np.float64)
        typical = np.sqrt(np.square(weights).mean(axis=0))
        state[0][:, offspring] = weights + mutation * typical * random.uniform(-1.7, 1.7, weights.shape)
    if architecture.hidden:
        first, second, *_ = architecture.by_layer(state[0])
        lanes = offspring[random.random_sample(OFFSPRING) < FRESH_UNIT_CHANCE]
        units = random.randint(len(first), size=len(lanes))
        first[units, :, lanes] = random.uniform(-1.7, 1.7, (len(lanes), first.shape[1]))
        second[:, units, lanes] = 0
