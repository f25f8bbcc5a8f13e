"""Operator fusion: how exporters spell out what Keras has one name for.

Read step by step, such a formula would cost more and lie deeper than the same network saved by Keras. Each
new term is looked up here, so a formula may build on what an earlier one was replaced by.
"""

from collections.abc import Callable, Sequence
from math import inf, pi, sqrt

import numpy as np
from numpy.typing import ArrayLike

from ...engine.layers import Activate, Layer, Mirror, Normalise, Reduce, Scale
from .maps.fusions import MAP_FUSIONS
from .patterns import Anything, Found, Pattern, Scaled, Wanted, close, root, square, step
from .terms import Term

Replacement = Callable[[Found], Sequence[Layer]]
"""The layers that compute the same from x. None at all, if the numbers found don't allow it."""

SOFTPLUS_IS_LINEAR = 15
"""From here on, softplus(x) and x are the same float32."""

x = Anything("x")


def _named(name: str, *settings: Wanted, when: Callable[[Found], ArrayLike] = lambda _: True) -> Replacement:
    def replacement(found: Found) -> Sequence[Layer]:
        numbers = tuple(found[one] if isinstance(one, str) else one for one in settings)
        return [Activate(name, numbers, found.get("positions", 1))] if np.all(when(found)) else []

    return replacement


def _reduced(how: str, inner: Pattern) -> Pattern:
    return step(f"reduce_{how}", inner, "positions")


def _spread(inner: Pattern) -> Pattern:
    return step("spread", inner, "positions")


def _above(inner: Pattern, threshold: Wanted) -> Pattern:
    return step("greater", inner, step("constant", threshold))


def _below(inner: Pattern, threshold: Wanted) -> Pattern:
    return step("greater", step("constant", threshold), inner)


def _by_sign(positive: Pattern, negative: Pattern) -> Pattern:
    """For two branches that meet at 0, where it doesn't matter which of them is taken."""
    return step("where", _above(x, 0), positive, negative) | step("where", _below(x, 0), negative, positive)


def _gated(gate: Pattern, factor: float) -> Pattern:
    """x * gate * factor, multiplied in any order."""
    return (x * factor) * gate | x * (gate * factor) | (x * gate) * factor


def _leaky(found: Found) -> Sequence[Layer]:
    return [Activate("leaky_relu", (-found["opposite"],))]


def _elu(found: Found) -> Sequence[Layer]:
    return [Activate("elu", (found["alpha"],))] if close(found["alpha"], -found["floor"]) else []


def _softplus(found: Found) -> Sequence[Layer]:
    if np.all(found["threshold"] >= SOFTPLUS_IS_LINEAR) and close(found["beta"] * found["gain"], 1):
        return [Scale(found["beta"]), Activate("softplus"), Scale(found["gain"])]
    return []


def _average(found: Found) -> Sequence[Layer]:
    fits = close(found["gain"], found["positions"] / found["x"].width)
    return [Reduce("average", found["positions"])] if fits else []


def _normalise(*, centre: bool) -> Replacement:
    def replacement(found: Found) -> Sequence[Layer]:
        if np.ndim(found["epsilon"]):
            return []
        after = Scale(found.get("gamma", 1.0), found.get("beta", 0.0))
        return [Normalise(found["epsilon"], centre, found["positions"]), after]

    return replacement


def _deviation(variance: Pattern) -> Pattern:
    return root(Scaled(variance, 1, "epsilon"))


def _inverse_deviation(variance: Pattern) -> Pattern:
    return step("reciprocal", _deviation(variance)) | step("power", Scaled(variance, 1, "epsilon"), -0.5)


def _over_deviation(inner: Pattern, variance: Pattern) -> Pattern:
    return inner / _spread(_deviation(variance)) | inner * _spread(_inverse_deviation(variance))


def _share(inner: Pattern) -> Pattern:
    return inner / _spread(_reduced("add", inner))


def _is_symmetric(found: Found) -> bool:
    return close(found["gap"], -found["low"]) and bool(np.all(found["gap"] >= 0))


_zero = step("constant", 0)
_relu, _exp = step("relu", x), step("exponential", x)
_cube = step("power", x, 3) | square(x) * x
_erf_gate = (step("erf", x * sqrt(0.5)) + 1, -step("erf", x * -sqrt(0.5)) + 1)
_tanh_gate = (
    step(
        "tanh",
        (x + _cube * 0.044715) * sqrt(2 / pi) | (x * sqrt(2 / pi)) * ((x * 0.044715) * x + 1),
    )
    + 1
)
_beta_x = Scaled(x, "beta")
_beyond_gap = _above(step("absolute", x), "gap")
_negative_part = Scaled(step("relu", -x), "leak")
_mean = _reduced("average", x)
_centred = x - _spread(_mean)
_mean_square = _reduced("average", square(x))
_variance = _reduced("average", square(_centred)) | _mean_square - square(_mean)
_gain = Scaled(_spread(_inverse_deviation(_variance)), "gamma")

FUSIONS: list[tuple[Pattern, Replacement]] = [
    # Keras's ReLU layer with a threshold, a cap or a leak.
    (
        step("where", _above(x, "threshold"), x, _zero) | x * _above(x, "threshold"),
        _named("rectifier", 0, inf, "threshold"),
    ),
    (
        step("clip", step("rectifier", x, 0, inf, "threshold"), 0, "cap"),
        _named("rectifier", 0, "cap", "threshold", when=lambda found: found["cap"] < inf),
    ),
    (
        step("rectifier", x, 0, "cap", "threshold")
        - Scaled(step("relu", Scaled(x, -1, "threshold")), "leak"),
        _named("rectifier", "leak", "cap", "threshold"),
    ),
    (
        step("clip", x, 0, "cap") - _negative_part,
        _named("rectifier", "leak", "cap", 0, when=lambda found: found["cap"] < inf),
    ),
    (step("relu6", x) - _negative_part, _named("rectifier", "leak", 6, 0)),
    # Min, Max and Clip.
    (step("clip", step("clip", x, "low", inf), -inf, "cap"), _named("clip", "low", "cap")),
    (step("clip", _relu, -inf, "cap") | step("clip", _relu, 0, "cap"), _named("clip", 0, "cap")),
    (
        step("clip", step("clip", x, -inf, "cap"), "low", inf),
        _named("clip", "low", "cap", when=lambda found: found["low"] <= found["cap"]),
    ),
    (
        step("relu", step("clip", x, -inf, "cap")),
        _named("clip", 0, "cap", when=lambda found: found["cap"] >= 0),
    ),
    (step("clip", x, 0, inf) | _by_sign(x, _zero) | step("rectifier", x, 0, inf, 0), _named("relu")),
    (step("clip", x, 0, 6), _named("relu6")),
    (step("clip", x, -1, 1), _named("hard_tanh")),
    (step("clip", x * 0.2 + 0.5, 0, 1), _named("hard_sigmoid", 0.2, 0.5)),
    (step("clip", x * (1 / 6) + 0.5, 0, 1) | step("relu6", x + 3) * (1 / 6), _named("hard_sigmoid")),
    (step("clip", x * 0.5 + 0.5, 0, 1), _named("sparse_sigmoid")),
    # SReLU, which ONNX has no operator for.
    (
        step("clip", x, "left", "right")
        - Scaled(step("relu", Scaled(x, -1, "left")), "left_slope")
        + Scaled(step("relu", Scaled(x, 1, "back")), "right_slope"),
        _named(
            "srelu",
            *("left", "left_slope", "right", "right_slope"),
            when=lambda found: (
                close(found["right"], -found["back"]) and np.all(found["left"] <= found["right"])
            ),
        ),
    ),
    # Leaks, and the exponential units.
    (_relu + Scaled(step("relu", -x), "opposite"), _leaky),
    (
        _relu - _negative_part
        | _relu + Scaled(step("clip", x, -inf, 0), "leak")
        | _by_sign(x, Scaled(x, "leak")),
        _named("leaky_relu", "leak"),
    ),
    (
        step("maximum", x, Scaled(x, "leak")),
        _named("leaky_relu", "leak", when=lambda found: found["leak"] <= 1),
    ),
    (_by_sign(x | step("elu", x, 1), Scaled(step("elu", x, 1), "alpha")), _named("elu", "alpha")),
    (_by_sign(x, Scaled(_exp, "alpha", "floor")), _elu),
    (_relu + Scaled(step("exponential", step("clip", x, -inf, 0)), "alpha", "floor"), _elu),
    (step("elu", x, 1.6732632423543772) * 1.0507009873554805, _named("selu")),
    # x times a gate.
    (x * step("sigmoid", x), _named("silu")),
    (x * step("tanh", step("softplus", x)), _named("mish")),
    (x * step("hard_sigmoid", x, 1 / 6, 0.5) | _gated(step("relu6", x + 3), 1 / 6), _named("hard_silu")),
    *((_gated(gate, 0.5), _named("gelu")) for gate in _erf_gate),
    (_gated(_tanh_gate, 0.5), _named("gelu_tanh")),
    # Other activations.
    (x / (step("absolute", x) + 1), _named("softsign")),
    (step("reciprocal", step("exponential", -x) + 1), _named("sigmoid")),
    (step("log", _exp + 1), _named("softplus")),
    (step("where", _above(_beta_x, "threshold"), x, Scaled(step("softplus", _beta_x), "gain")), _softplus),
    (step("log", step("sigmoid", x)) | -step("softplus", -x), _named("log_sigmoid")),
    ((x + root(square(x) + 4)) * 0.5, _named("squareplus")),
    (x - step("tanh", x), _named("tanh_shrink")),
    # SGDClassifier's probability under modified_huber.
    (
        (step("hard_tanh", x) + 1) * 0.5,
        lambda _: [Scale(np.array(3.0), np.array(0.0)), Activate("hard_sigmoid")],
    ),
    (step("where", _beyond_gap, x, _zero), _named("hard_shrink", "gap")),
    (
        step("where", step("or", _above(x, "gap"), _below(x, "low")), x, _zero),
        _named("hard_shrink", "gap", when=_is_symmetric),
    ),
    (
        step("where", _above(x, "gap"), Scaled(x, 1, "low"), _zero)
        + step("where", _below(x, "low"), Scaled(x, 1, "gap"), _zero)
        | step(
            "where",
            _above(x, "gap"),
            Scaled(x, 1, "low"),
            step("where", _below(x, "low"), Scaled(x, 1, "gap"), _zero),
        ),
        _named("soft_shrink", "gap", when=_is_symmetric),
    ),
    # Across units.
    (_share(step("exponential", x - _spread(_reduced("maximum", x)))) | _share(_exp), _named("softmax")),
    (step("log", step("softmax", x, "positions")), _named("log_softmax")),
    (step("pair", -x + 1, x), lambda _: [Mirror()]),
    (Scaled(_reduced("add", x), "gain"), _average),
    (_over_deviation(_centred, _variance), _normalise(centre=True)),
    (_over_deviation(x, _mean_square), _normalise(centre=False)),
    (  # TensorFlow multiplies the bracket out
        x * _gain + (Scaled(_spread(_mean) * _gain, -1, "beta") | Scaled(_spread(-_mean) * _gain, 1, "beta")),
        _normalise(centre=True),
    ),
]


def recognise(term: Term) -> tuple[Term, Sequence[Layer]] | None:
    """An earlier term, and the layers that compute `term` from it more plainly."""
    for pattern, replacement in (*FUSIONS, *MAP_FUSIONS) if term.shape else FUSIONS:
        for found in pattern.matches(term, {}):
            if layers := replacement(found):
                return found["x"], layers
    return None
