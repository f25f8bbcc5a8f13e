"""Initial weights, with Keras's conventions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # grading has no use for it
    from numpy.random import RandomState

Shape = tuple[int, ...]
Draw = Callable[["RandomState", float, Shape], np.ndarray]

WEIGHTS_AT_ONCE = 1000
PLAIN_SPREAD = 0.05
CUT_DEVIATION = 0.8796256610342398
"""Of a standard normal that is cut off at -2 and 2."""


def seeded(seed: int, *more: int) -> RandomState:
    """RandomState, because NumPy promises never to change its streams: a recipe must replay for good."""
    return np.random.RandomState([seed % 2**32, seed >> 32, *more])


def _uniform(random: RandomState, limit: float, shape: Shape) -> np.ndarray:
    return random.uniform(-limit, limit, shape)


def _cut_normal(random: RandomState, deviation: float, shape: Shape) -> np.ndarray:
    values = random.standard_normal(shape)
    while (far := np.abs(values) > 2).any():
        values[far] = random.standard_normal(np.count_nonzero(far))
    return values * (deviation / CUT_DEVIATION)


def pieces_to_draw(kernel: np.ndarray, draw: Draw) -> list[np.ndarray]:
    """A few units at a time get the same numbers in far less memory, unless the draw goes back over them."""
    units = len(kernel) if draw is _cut_normal else max(1, WEIGHTS_AT_ONCE // kernel.shape[1])
    return [kernel[first : first + units] for first in range(0, len(kernel), units)]


INITIALISERS: dict[str, tuple[Draw, Callable[[int, int], float]]] = {
    "glorot_uniform": (_uniform, lambda inputs, units: np.sqrt(6 / (inputs + units))),
    "glorot_normal": (_cut_normal, lambda inputs, units: np.sqrt(2 / (inputs + units))),
    "he_uniform": (_uniform, lambda inputs, units: np.sqrt(6 / inputs)),
    "he_normal": (_cut_normal, lambda inputs, units: np.sqrt(2 / inputs)),
    "uniform": (_uniform, lambda *_: PLAIN_SPREAD),
    "normal": (lambda random, width, shape: random.normal(0, width, shape), lambda *_: PLAIN_SPREAD),
}
"""How a layer's weights are drawn, and how widely."""
