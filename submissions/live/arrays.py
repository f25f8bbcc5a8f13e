"""A network as plain arrays: [(weights, bias, activation), ...]."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...common.text import did_you_mean, plain
from ...engine import Activate, Dense, Network
from ...engine.activations import ACTIVATIONS
from ...engine.graph import BadGraph
from ...engine.layers import Layer
from ..errors import UnreadableModel, quoted
from .model import Shape, as_array

FORM = (
    'give each layer as (weights, bias, activation), as in `[(w1, b1, "relu"), (w2, b2, "sigmoid")]`, '
    'with "linear" for no activation'
)
OTHER_NAMES = {"identity": "linear", "none": "linear", "logistic": "sigmoid", "swish": "silu"}


def network_of(layers: Sequence[Any], shapes: Sequence[Shape]) -> Network:
    if not layers or not all(isinstance(one, list | tuple) and len(one) == 3 for one in layers):
        raise UnreadableModel(f"the list doesn't name each layer's activation: {FORM}")
    try:
        kernels = [as_array(kernel) for kernel, _, _ in layers]
        biases = [None if bias is None else as_array(bias).ravel() for _, bias, _ in layers]
    except (TypeError, ValueError):
        raise UnreadableModel(f"some of its weights are no arrays of numbers: {FORM}") from None
    kernels = [one.reshape(-1, 1) if one.ndim < 2 else one for one in kernels]
    if any(one.ndim > 2 or not one.size for one in kernels):
        raise UnreadableModel(f"its weights must be matrices of shape (inputs, units): {FORM}")
    _check_shapes(kernels, biases, shapes)
    steps: list[Layer] = []
    for kernel, bias, (_, _, activation) in zip(kernels, biases, layers, strict=True):
        name = _activation(activation)
        steps += [Dense(kernel, bias), *([] if name == "linear" else [Activate(name)])]
    try:
        return Network.stack(steps)
    except BadGraph as error:
        raise UnreadableModel(str(error)) from None


def _check_shapes(kernels: list[np.ndarray], biases: list[Any], shapes: Sequence[Shape]) -> None:
    def misfit(kernels: list[np.ndarray]) -> str | None:
        for number, (kernel, bias) in enumerate(zip(kernels, biases, strict=True), 1):
            if bias is not None and len(bias) != kernel.shape[1]:
                return f"layer {number} has weights of shape {kernel.shape}, and {len(bias)} biases"
        for number, (one, following) in enumerate(pairwise(kernels), 1):
            if one.shape[1] != len(following):
                return f"layer {number} has {one.shape[1]} units, and the next takes {len(following)} inputs"
        return None

    fault, turned = misfit(kernels), [one.T for one in kernels]
    fits_better = (len(turned[0]),) in shapes and (len(kernels[0]),) not in shapes
    if not misfit(turned) and (fault or (fits_better and biases[-1] is None)):
        raise UnreadableModel(
            "its weights have the shape (units, inputs), and not (inputs, units): transpose them, with "
            "`model = [(w.T, b, activation) for w, b, activation in model]`"
        )
    if fault:
        raise UnreadableModel(f"{fault}: give each layer's weights the shape (inputs, units)")


def _activation(given: object) -> str:
    """A function is not taken for its name, since what its author calls sigmoid may be anything."""
    if given is not None and not isinstance(given, str):
        raise UnreadableModel(f"an activation is a {type(given).__name__}, and not a name in quotes: {FORM}")
    name = plain(str(given)).replace("leakyrelu", "leaky_relu")
    if (name := OTHER_NAMES.get(name, name)) not in ACTIVATIONS:
        raise UnreadableModel(
            f"there is no activation {quoted(given)}{did_you_mean(name, ACTIVATIONS)}: "
            "the usual ones are linear, relu, tanh, sigmoid and softmax"
        )
    return name
