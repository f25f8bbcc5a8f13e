"""Activations, each written once.

The same lines run on NumPy arrays when a network predicts, and compiled, on sixteen networks at a time,
when it trains. Those with a slope can be trained, and so use only what `lanes.py` has a twin for.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Values = Any
"""A NumPy array, or in compiled code one number for each of sixteen networks."""


@dataclass(frozen=True)
class Activation:
    value: Callable[..., Values]
    """Takes the pre-activation `z`, then the settings in order."""
    slope: Callable[..., Values] | None = None
    """Takes the activation `a`, then the settings. None where the engine only predicts with it."""
    settings: Mapping[str, float] = field(default_factory=dict)
    """Each setting's name, and its value when Keras is given just the activation's name."""
    across_units: bool = False
    """Whether `value` works in place on a whole layer, taking (units, how many), as `softmax` does."""


def sigmoid(z: Values) -> Values:
    return 1 / (1 + np.exp(-z))


def largest(z: Values, units: int) -> Values:
    top = z[0]
    for unit in range(1, units):
        top = np.maximum(top, z[unit])
    return top


def softmax(z: Values, units: int) -> None:
    """Turn `z`, of shape (units, ...), into probabilities in place."""
    top = largest(z, units) + 0  # a copy: with one unit, NumPy would hand back a view of z
    for unit in range(units):
        z[unit] = np.exp(z[unit] - top)
    total = z[0] + 0
    for unit in range(1, units):
        total = total + z[unit]
    for unit in range(units):
        z[unit] = z[unit] / total


ACTIVATIONS: dict[str, Activation] = {
    "linear": Activation(lambda z: z, lambda a: 1.0),
    "relu": Activation(lambda z: np.maximum(z, 0), lambda a: np.where(a > 0, 1.0, 0.0)),
    "leaky_relu": Activation(
        lambda z, leak: np.where(z > 0, z, leak * z),
        lambda a, leak: np.where(a > 0, 1.0, leak),
        {"leak": 0.2},
    ),
    "elu": Activation(
        lambda z, alpha: np.where(z > 0, z, alpha * (np.exp(np.minimum(z, 0)) - 1)),
        lambda a, alpha: np.where(a > 0, 1.0, a + alpha),
        {"alpha": 1.0},
    ),
    "tanh": Activation(lambda z: np.tanh(z), lambda a: 1 - a * a),
    "sigmoid": Activation(sigmoid, lambda a: a * (1 - a)),
    "softsign": Activation(lambda z: z / (1 + abs(z)), lambda a: (1 - abs(a)) * (1 - abs(a))),
    "softmax": Activation(softmax, across_units=True),
}

TRAINABLE = tuple(name for name, activation in ACTIVATIONS.items() if activation.slope)
