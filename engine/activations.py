"""Activations, each written once.

The same lines run on NumPy arrays when a network predicts, and compiled, on sixteen numbers at a time,
when it trains. Those with a derivative can be trained, and so use only what `kernels/simd.py` compiles.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Values = Any
"""A NumPy array, or in compiled code sixteen numbers."""


@dataclass(frozen=True)
class Activation:
    value: Callable[..., Values]
    """Takes the pre-activation `z`, then the settings in order."""
    derivative: Callable[..., Values] | None = None
    """Takes the activation `a`, then the settings. None where the engine only predicts with it."""
    settings: Mapping[str, float] = field(default_factory=dict)
    """Each setting's name, and its value when Keras is given just the activation's name."""
    free: tuple[str, ...] = ()
    """The settings that are slopes or caps. On a Dense layer, one of them may be chosen at no cost."""
    across_units: bool = False
    """Whether `value` works in place on a whole layer, taking (units, how many), as `softmax` does."""
    keeps_input: bool = False
    """Whether `derivative` takes `z` and not `a`, which costs the trainer a buffer."""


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


def _wide_softmax(z: Values, units: int) -> None:
    """`softmax` without its loops, which take most of a minute in Python on the widest layer allowed."""
    np.exp(z - z.max(axis=0), out=z)
    z /= z.sum(axis=0)


def _log_softmax(z: Values, units: int) -> None:
    z -= z.max(axis=0)
    z -= np.log(np.exp(z).sum(axis=0))


def _sparsemax(z: Values, units: int) -> None:
    """The nearest point of the probability simplex."""
    excess = (np.cumsum(-np.sort(-z, axis=0), axis=0) - 1) / np.arange(1, units + 1)[:, None]
    z[...] = np.maximum(z - excess.max(axis=0), 0)


def _softplus(z: Values) -> Values:
    return np.logaddexp(z, 0)


def _erf(z: Values) -> Values:
    if not isinstance(z, np.ndarray):  # it is being traced, and NumPy has no erf to trace
        return z.then("Erf")
    return np.fromiter(map(math.erf, z.ravel().tolist()), np.float64, z.size).reshape(z.shape)


def _rectifier(z: Values, leak: Values, cap: Values, threshold: Values) -> Values:
    """Keras's ReLU layer, which clips to [0, cap] only if it has a cap."""
    above = np.where(z > threshold, z, 0)
    return np.clip(above, np.where(np.isinf(cap), -np.inf, 0), cap) + leak * np.minimum(z - threshold, 0)


def _srelu(z: Values, left: Values, left_slope: Values, right: Values, right_slope: Values) -> Values:
    """Slope 1 between the knees `left` and `right`, and slopes of their own outside."""
    return (
        np.minimum(np.maximum(z, left), right)
        + left_slope * np.minimum(z - left, 0)
        + right_slope * np.maximum(z - right, 0)
    )


def _capped_srelu(z: Values, left: Values, left_slope: Values, right: Values, right_slope: Values) -> Values:
    """SReLU as Theano computes it: a negative left slope rises only to the height of the right knee."""
    uncapped = _srelu(z, left, left_slope, right, right_slope)
    return np.where(z < left, np.minimum(uncapped, right), uncapped)


_KNEES = {"left": 0, "left_slope": 0, "right": 0, "right_slope": 1}

ACTIVATIONS: dict[str, Activation] = {
    "linear": Activation(lambda z: z, lambda a: 1.0),
    "relu": Activation(lambda z: np.maximum(z, 0), lambda a: np.where(a > 0, 1.0, 0.0)),
    "leaky_relu": Activation(
        lambda z, leak: np.where(z > 0, z, leak * z),
        lambda a, leak: np.where(a > 0, 1.0, leak),
        {"leak": 0.2},
        free=("leak",),
    ),
    "elu": Activation(
        lambda z, alpha: np.where(z > 0, z, alpha * (np.exp(np.minimum(z, 0)) - 1)),
        lambda a, alpha: np.where(a > 0, 1.0, a + alpha),
        {"alpha": 1.0},
        free=("alpha",),
    ),
    "tanh": Activation(lambda z: np.tanh(z), lambda a: 1 - a * a),
    "sigmoid": Activation(sigmoid, lambda a: a * (1 - a)),
    "softsign": Activation(lambda z: z / (1 + abs(z)), lambda a: (1 - abs(a)) * (1 - abs(a))),
    "softmax": Activation(_wide_softmax, across_units=True),
    "log_softmax": Activation(_log_softmax, across_units=True),
    "sparsemax": Activation(_sparsemax, across_units=True),
    "rectifier": Activation(_rectifier, None, {"leak": 0, "cap": math.inf, "threshold": 0}, ("leak", "cap")),
    "clip": Activation(
        lambda z, low, cap: np.minimum(np.maximum(z, low), cap), None, {"low": 0, "cap": math.inf}, ("cap",)
    ),
    "srelu": Activation(_srelu, None, _KNEES),
    "capped_srelu": Activation(_capped_srelu, None, _KNEES),
    "relu6": Activation(lambda z: np.clip(z, 0, 6)),
    "selu": Activation(
        lambda z, alpha, gain: gain * np.where(z > 0, z, alpha * np.expm1(np.minimum(z, 0))),
        settings={"alpha": 1.6732632423543772, "gain": 1.0507009873554805},
        free=("alpha", "gain"),
    ),
    "celu": Activation(
        lambda z, alpha: np.maximum(z, 0) + alpha * np.expm1(np.minimum(z, 0) / alpha),
        None,
        {"alpha": 1},
        ("alpha",),
    ),
    "gelu": Activation(lambda z: z * (1 + _erf(z / math.sqrt(2))) / 2),
    "gelu_tanh": Activation(lambda z: z * (1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3))) / 2),
    "silu": Activation(lambda z: z * sigmoid(z)),
    "mish": Activation(lambda z: z * np.tanh(_softplus(z))),
    "softplus": Activation(_softplus),
    "squareplus": Activation(lambda z: (z + np.sqrt(z * z + 4)) / 2),
    "sparse_plus": Activation(lambda z: np.where(z >= 1, z, np.square(np.maximum(z + 1, 0)) / 4)),
    "log_sigmoid": Activation(lambda z: -_softplus(-z)),
    "sparse_sigmoid": Activation(lambda z: np.clip((z + 1) / 2, 0, 1)),
    "hard_sigmoid": Activation(
        lambda z, gain, middle: np.clip(gain * z + middle, 0, 1),
        None,
        {"gain": 1 / 6, "middle": 0.5},
        ("gain",),
    ),
    "hard_silu": Activation(lambda z: z * np.clip(z / 6 + 0.5, 0, 1)),
    "hard_tanh": Activation(lambda z: np.clip(z, -1, 1)),
    "hard_shrink": Activation(lambda z, gap: np.where(abs(z) <= gap, 0, z), None, {"gap": 0.5}),
    "soft_shrink": Activation(lambda z, gap: z - np.clip(z, -gap, gap), None, {"gap": 0.5}),
    "tanh_shrink": Activation(lambda z: z - np.tanh(z)),
    "exponential": Activation(np.exp),
    # No framework offers these by name, but exporters build from them.
    "erf": Activation(_erf),
    "trunc": Activation(np.trunc),
    "power": Activation(np.power, None, {"exponent": 2}),
    **{f.__name__: Activation(f) for f in (np.abs, np.sqrt, np.log, np.reciprocal, np.sin, np.cos, np.sign)},
}

FIXED = tuple(name for name, activation in ACTIVATIONS.items() if activation.derivative)
"""Those that can be trained, and have no weights of their own."""


@dataclass(frozen=True)
class Learned:
    """An activation with weights of its own for each unit. Each function takes them in order."""

    activation: str
    start: tuple[float | None, ...]
    """Each weight's first value, as in Keras. None is drawn from Glorot's range."""
    settings: Callable[..., tuple[Values, ...]]
    """The activation's settings."""
    derivatives: Callable[..., tuple[Values, ...]]
    """Takes `z` first. Gives the derivative with respect to that, and then to each weight."""


def _srelu_derivatives(
    z: Values, left: Values, left_slope: Values, span: Values, right_slope: Values
) -> tuple[Values, ...]:
    right = left + abs(span)
    derivative = np.where(z < left, left_slope, np.where(z > right, right_slope, 1.0))
    by_span = np.where(z > right, np.where(span < 0, right_slope - 1, 1 - right_slope), 0.0)
    return derivative, 1 - derivative, np.minimum(z - left, 0), by_span, np.maximum(z - right, 0)


LEARNED: dict[str, Learned] = {
    "prelu": Learned(
        "leaky_relu",
        (0,),
        lambda leak: (leak,),
        lambda z, leak: (np.where(z > 0, 1.0, leak), np.minimum(z, 0)),
    ),
    "srelu": Learned(
        "srelu",
        (0, None, None, 1),
        lambda left, left_slope, span, right_slope: (left, left_slope, left + abs(span), right_slope),
        _srelu_derivatives,
    ),
}
TRAINABLE = (*FIXED, *LEARNED)
