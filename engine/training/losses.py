"""Losses, each written once for NumPy and for the compiled loop.

Every function takes the output layer's pre-activations `z`, of shape (units, ...), the number of units,
and the target: a class number, or the value to predict.

`give_up`, from 0 to 1, blends cross-entropy into the probability of being wrong. That loss is bounded, so a
network too small to fit every row stops spending its weights on the hopeless ones.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..activations import Values, largest, sigmoid, softmax

FLATTEST = 1e-5
"""Added to a probability's curvature, which vanishes on the rows that a network is sure of."""


@dataclass(frozen=True)
class Loss:
    activation: str
    """The output layer's activation."""
    value: Callable[[Values, int, Values], Values]
    """As Keras reports it."""
    gradient: Callable[[Values, int, Values, Values], None]
    """Replaces `z` by the loss's gradient with respect to it. The last argument is `give_up`."""
    curvature: Callable[[Values, int, Values], None]
    """Replaces `z` by a second derivative that suits Newton's method. A softmax's is its probabilities."""
    degree: int = 0
    """For a regression: the power of the target's unit that the loss is in."""


def _binary_value(z: Values, units: int, target: Values) -> Values:
    return np.maximum(z[0], 0) - z[0] * target + np.log(1 + np.exp(-abs(z[0])))


def _binary_gradient(z: Values, units: int, target: Values, give_up: Values) -> None:
    miss = sigmoid(z[0]) - target
    z[0] = miss * (1 - give_up * abs(miss))


def _binary_curvature(z: Values, units: int, target: Values) -> None:
    chance = sigmoid(z[0])
    z[0] = chance * (1 - chance) + FLATTEST


def _binary_error(z: Values, units: int, target: Values) -> Values:
    return np.where(z[0] > 0, 1 - target, target)


def _of_target(z: Values, units: int, target: Values) -> Values:
    chosen = z[0] + 0
    for unit in range(1, units):
        chosen = np.where(target == unit, z[unit], chosen)
    return chosen


def _categorical_value(z: Values, units: int, target: Values) -> Values:
    top = largest(z, units)
    total = np.exp(z[0] - top)
    for unit in range(1, units):
        total = total + np.exp(z[unit] - top)
    return top - _of_target(z, units, target) + np.log(total)


def _categorical_gradient(z: Values, units: int, target: Values, give_up: Values) -> None:
    softmax(z, units)
    weight = 1 - give_up * (1 - _of_target(z, units, target))
    for unit in range(units):
        z[unit] = (z[unit] - np.where(target == unit, 1.0, 0.0)) * weight


def _categorical_curvature(z: Values, units: int, target: Values) -> None:
    softmax(z, units)
    for unit in range(units):
        z[unit] = z[unit] + FLATTEST


def _categorical_error(z: Values, units: int, target: Values) -> Values:
    right = _of_target(z, units, target)
    beaten = np.where(right > z[0], 1.0, 0.0)
    for unit in range(1, units):
        beaten = beaten + np.where(right > z[unit], 1.0, 0.0)
    return np.where(beaten < units - 1, 1.0, 0.0)


def _squared_gradient(z: Values, units: int, target: Values, give_up: Values) -> None:
    z[0] = 2 * (z[0] - target)


def _squared_curvature(z: Values, units: int, target: Values) -> None:
    z[0] = 0 * target + 2


def _squared_error(z: Values, units: int, target: Values) -> Values:
    return (z[0] - target) * (z[0] - target)


def _absolute_value(z: Values, units: int, target: Values) -> Values:
    return abs(z[0] - target)


def _absolute_gradient(z: Values, units: int, target: Values, give_up: Values) -> None:
    z[0] = np.where(z[0] > target, 1.0, 0.0) - np.where(target > z[0], 1.0, 0.0)


def _absolute_curvature(z: Values, units: int, target: Values) -> None:
    """As in iteratively reweighted least squares."""
    z[0] = 1 / (abs(z[0] - target) + 0.02)


LOSSES: dict[str, Loss] = {
    "binary_crossentropy": Loss("sigmoid", _binary_value, _binary_gradient, _binary_curvature),
    "categorical_crossentropy": Loss(
        "softmax", _categorical_value, _categorical_gradient, _categorical_curvature
    ),
    "mean_squared_error": Loss("linear", _squared_error, _squared_gradient, _squared_curvature, degree=2),
    "mean_absolute_error": Loss("linear", _absolute_value, _absolute_gradient, _absolute_curvature, degree=1),
}
"""The first for each output activation is the default."""
ERRORS = {"sigmoid": _binary_error, "softmax": _categorical_error, "linear": _squared_error}
"""What a row adds to the score's shortfall, whatever the loss: 1 for a wrong class, or the squared error."""
