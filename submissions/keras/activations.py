"""Keras's activation functions and activation layers, as the engine's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...engine.activations import ACTIVATIONS
from ...engine.layers import Activate, Array, Scale
from ..errors import shown
from .spec import Version
from .tensors import Call, Tensor

SINCE: dict[str, Version] = {
    **dict.fromkeys(["linear", "relu", "elu", "selu", "tanh", "sigmoid", "hard_sigmoid", "softmax"], ()),
    **dict.fromkeys(["softplus", "softsign", "exponential"], ()),
    # TensorFlow's own functions could be given to any Keras, which saved their names.
    **dict.fromkeys(["leaky_relu", "relu6", "silu", "log_softmax", "log_sigmoid"], ()),
    "gelu": (2, 4),
    "mish": (2, 11),
    **dict.fromkeys(["celu", "glu", "hard_shrink", "hard_silu", "hard_tanh", "soft_shrink"], (3, 0)),
    **dict.fromkeys(["sparse_plus", "sparse_sigmoid", "sparsemax", "squareplus", "tanh_shrink"], (3, 0)),
}
"""The first version to have each name. In a file from before then, the name is that of its author's code."""
SYNONYMS = {
    "swish": "silu",
    "hard_swish": "hard_silu",
    "softmax_v2": "softmax",
    "log_softmax_v2": "log_softmax",
}
MATHEMATICS = {
    **{name: name for name in ("absolute", "cos", "erf", "log", "reciprocal", "sign", "sin", "sqrt")},
    "abs": "absolute",
    "exp": "exponential",
    "square": "power",
}
"""Functions that are no activation of Keras's, and so are known only if the file says where they are from."""


def is_from_keras(module: object) -> bool:
    packages = ("keras", "tf_keras", "keras_core", "tensorflow")
    return isinstance(module, str) and module.partition(".")[0] in packages


def apply_option(call: Call, x: Tensor) -> Tensor:
    """Apply the layer's `activation`, unless that is a layer object, which gets a call of its own."""
    given = call.options.get("activation") or "linear"
    vouched = False
    if isinstance(given, dict):
        if given["class_name"] not in ("function", "__lambda__"):
            return x
        vouched = is_from_keras(given.get("module"))
        given = given["config"] if given["class_name"] == "function" else "lambda"
        # Keras 3 at first lost the module of TensorFlow's softmax, but nobody else gives that name.
        known = vouched or given in ("softmax_v2", "log_softmax_v2")
    else:
        known = True
    name = SYNONYMS.get(given, given)
    if vouched and name in MATHEMATICS:
        return call.activate(x, MATHEMATICS[name])
    if not known or name not in SINCE or () < call.version < SINCE[name]:
        raise call.refusal(
            f"has the custom activation {shown(given)}, whose code is not in the file: use one of Keras's"
        )
    return named(call, x, name)


def named(call: Call, x: Tensor, name: str, axis: Any = -1) -> Tensor:
    if name == "linear":
        return x
    if name == "glu":
        (along,) = call.axes(axis, len(x.shape))
        values = call.rearrange(x, lambda row: np.split(row, 2, along)[0])
        gates = call.rearrange(x, lambda row: np.split(row, 2, along)[1])
        return call.merge("multiply", [values, call.activate(gates, "sigmoid")])
    if name == "hard_sigmoid" and call.version < (3, 0):
        if not call.version:
            raise call.refusal("uses hard_sigmoid, but the file doesn't say which Keras's: save it again")
        return call.activate(x, name, 0.2, 0.5)
    if ACTIVATIONS[name].across_units:
        return call.across(x, axis, lambda positions: Activate(name, positions=positions))
    return call.activate(x, name)


def rectify(call: Call, x: Tensor, leak: float, cap: float, threshold: float) -> Tensor:
    """Under its simplest name, so that it is counted and shown as it would be from any other file."""
    if not threshold and cap == math.inf:
        return call.activate(x, "leaky_relu", leak) if leak else call.activate(x, "relu")
    if not threshold and not leak and cap == 6:
        return call.activate(x, "relu6")
    return call.activate(x, "rectifier", leak, cap, threshold)


def times(call: Call, x: Tensor, factor: Array) -> Tensor:
    """MobileNetV3 spells hard_sigmoid as relu6(z + 3) / 6, which is no more of a choice than the name is."""
    if call.convolutional and x.value and factor.size == 1 and np.float32(factor.item()) == np.float32(1 / 6):
        capped = call.graph.nodes[x.value - 1]
        shifted = call.graph.nodes[capped.inputs[0] - 1]
        match capped.layer, shifted.layer:
            case Activate("relu6"), Scale(float(1), float(3)) if capped.inputs[0]:
                return call.in_place(Activate("hard_sigmoid"), replace(x, value=shifted.inputs[0]))
    return call.scale(x, factor)


def relu(call: Call, x: Tensor) -> Tensor:
    leak, cap = call.number("negative_slope", default=0), call.number("max_value", default=math.inf)
    return rectify(call, x, leak, cap, call.number("threshold", default=0))


def leaky_relu(call: Call, x: Tensor) -> Tensor:
    return rectify(call, x, call.number("negative_slope", "alpha", default=0.3), math.inf, 0)


def thresholded_relu(call: Call, x: Tensor) -> Tensor:
    return rectify(call, x, 0, math.inf, call.number("theta", default=1))


def elu(call: Call, x: Tensor) -> Tensor:
    alpha = call.number("alpha", default=1)
    return call.activate(x, "elu") if alpha == 1 else call.activate(x, "elu", alpha)


def softmax(call: Call, x: Tensor) -> Tensor:
    return named(call, x, "softmax", call.options.get("axis", -1))


# The weights of these three have length 1 along any shared axis, so `shared_axes` need not be read.


def prelu(call: Call, x: Tensor) -> Tensor:
    return call.activate(x, "leaky_relu", *call.weights)


def srelu(call: Call, x: Tensor) -> Tensor:
    left, left_slope, span, right_slope = (array.astype(np.float64) for array in call.weights)
    name = "capped_srelu" if call.on_theano else "srelu"
    return call.activate(x, name, left, left_slope, left + np.abs(span), right_slope)


def parametric_softplus(call: Call, x: Tensor) -> Tensor:
    outer, inner = call.weights
    return call.scale(call.activate(call.scale(x, inner), "softplus"), outer)
