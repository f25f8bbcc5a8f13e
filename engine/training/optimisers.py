"""Optimisers, each written once, with Keras's conventions and constants."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..activations import Values

ADAM_MEMORY = 0.999
ADAM_EPSILON = 1e-7
Update = tuple[Values, Values, Values]


@dataclass(frozen=True)
class Optimiser:
    correction: Callable[[int, float], float]
    """(step counted from 1, momentum) -> the factor on the learning rate at that step."""
    update: Callable[[Values, Values, Values, Values, Values], Update]
    """(gradient, first, second, rate, momentum) -> the weight's change, and the new first and second."""


def _gathered(memory: float, step: int) -> float:
    """1 - memory**step, without the slow power once it is below e**-40 and so would be rounded away."""
    return 1.0 if step * (1 - memory) > 40 else 1 - memory**step


def _adam_correction(step: int, momentum: float) -> float:
    return float(np.sqrt(_gathered(ADAM_MEMORY, step)) / _gathered(momentum, step))


def _adam(gradient: Values, mean: Values, square: Values, rate: Values, momentum: Values) -> Update:
    mean = mean + (gradient - mean) * (1 - momentum)
    square = square + (gradient * gradient - square) * (1 - ADAM_MEMORY)
    return -rate * mean / (np.sqrt(square) + ADAM_EPSILON), mean, square


def _sgd(gradient: Values, velocity: Values, unused: Values, rate: Values, momentum: Values) -> Update:
    velocity = momentum * velocity - rate * gradient
    return velocity, velocity, unused


OPTIMISERS: dict[str, Optimiser] = {
    "adam": Optimiser(_adam_correction, _adam),
    "sgd": Optimiser(lambda step, momentum: 1.0, _sgd),
}
