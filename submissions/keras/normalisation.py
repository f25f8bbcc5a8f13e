"""Keras's scalers and normalisation layers, each with the number of arrays that it keeps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine.layers import Array, Normalise
from ...engine.maps import GroupNormalise
from .spec import Options
from .tensors import Call, Tensor, constant

SMALLEST_DEVIATION = float(np.float32(1e-7))


def scale_and_centre(options: Options) -> tuple[int, int]:
    return bool(options.get("scale", True)) + bool(options.get("center", True)), 0


def _laid_along(call: Call, x: Tensor, axis: Any, arrays: Sequence[Array]) -> list[Array]:
    """Arrays that have just the axes `axis`, shaped to broadcast over a row."""
    axes = call.axes(axis, len(x.shape))
    shape = [length if index in axes else 1 for index, length in enumerate(x.shape)]
    if any(array.size != math.prod(shape) for array in arrays):
        raise call.misfit()
    return [array.astype(np.float64).reshape(shape) for array in arrays]


def _gamma_and_beta(call: Call, arrays: list[Array]) -> tuple[float | Array, float | Array]:
    """Takes them off the front of `arrays`."""
    gamma = arrays.pop(0) if call.options.get("scale", True) else 1.0
    return gamma, arrays.pop(0) if call.options.get("center", True) else 0.0


def _with_gamma_and_beta(call: Call, x: Tensor, axis: Any) -> Tensor:
    if not call.weights:
        return x
    return call.scale(x, *_gamma_and_beta(call, _laid_along(call, x, axis, call.weights)))


def batch_arrays(options: Options) -> tuple[int, int]:
    """Renormalisation keeps three more, which only training reads."""
    return scale_and_centre(options)[0], 5 if options.get("renorm") else 2


def batch(call: Call, x: Tensor) -> Tensor:
    if mode := call.options.get("mode"):
        cause = "each row by itself" if mode == 1 else "by batch statistics, so rows affect one another"
        raise call.refusal(f"is a BatchNormalization of mode={int(mode)}, which scales {cause}: use mode=0")
    arrays = _laid_along(call, x, call.options.get("axis", -1), call.weights)
    gamma, beta = _gamma_and_beta(call, arrays)
    mean, variance = arrays[:2]
    scale = gamma / np.sqrt(variance + call.number("epsilon", default=1e-3))
    return call.scale(x, scale, beta - mean * scale)


def layer(call: Call, x: Tensor) -> Tensor:
    if call.options.get("rms_scaling"):
        raise call.refusal("uses rms_scaling, which Keras has deprecated: use RMSNormalization")
    axis, epsilon = call.options.get("axis", -1), call.number("epsilon", default=1e-3)
    if call.is_map(x) and len(call.axes(axis, len(x.shape))) == len(x.shape):
        x = call.in_place(GroupNormalise(epsilon, 1), call.as_map(x, x.axes[-1]))
        return _with_gamma_and_beta(call, x, axis)
    return _with_gamma_and_beta(call, call.across(x, axis, lambda n: Normalise(epsilon, positions=n)), axis)


def layer_arrays(options: Options) -> tuple[int, int]:
    return (1, 0) if options.get("rms_scaling") else scale_and_centre(options)


def group(call: Call, x: Tensor) -> Tensor:
    axis, groups = call.options.get("axis", -1), call.options["groups"]
    (along,) = call.axes(axis, len(x.shape))
    epsilon, units = call.number("epsilon", default=1e-3), x.shape[along]
    (groups,) = call.checked([units if groups == -1 else groups])
    if axis < -1:  # Keras then averages over the wrong axes
        raise call.refusal("counts its axis from the end: use axis=-1, or a positive axis")
    if call.is_map(x):
        x = call.in_place(GroupNormalise(epsilon, groups), call.as_map(x, along))
        return _with_gamma_and_beta(call, x, axis)
    split = call.reshape(
        x, [math.prod(x.shape[:along]), groups, units // groups, math.prod(x.shape[along + 1 :])]
    )
    normalised = call.across(split, [1, 3, 4], lambda n: Normalise(epsilon, positions=n))
    return _with_gamma_and_beta(call, call.reshape(normalised, x.shape), axis)


def rms(call: Call, x: Tensor) -> Tensor:
    axis, epsilon = call.options.get("axis", -1), call.number("epsilon", default=1e-6)
    normalised = call.across(x, axis, lambda n: Normalise(epsilon, centre=False, positions=n))
    # Keras broadcasts the scale from the last axis, whichever it normalises.
    return call.scale(normalised, *call.weights)


def unit(call: Call, x: Tensor) -> Tensor:
    return to_unit_length(call, x, call.options.get("axis", -1))


def to_unit_length(call: Call, x: Tensor, axis: Any) -> Tensor:
    """The epsilon only keeps a row of zeros at zero."""
    units = math.prod(x.shape[index] for index in call.axes(axis, len(x.shape)))
    normalised = call.across(x, axis, lambda n: Normalise(1e-24 / units, centre=False, positions=n))
    return call.scale(normalised, units**-0.5)


def standardise_arrays(options: Options) -> tuple[int, int]:
    """Once adapted: the mean, the variance and a count of rows."""
    return 0, 3 if options.get("mean") is None else 0


def standardise(call: Call, x: Tensor) -> Tensor:
    axis = call.options.get("axis", -1)
    axis = [] if axis is None else axis
    if call.weights:
        arrays = list(call.weights[:2])
    else:
        kept = [x.shape[index] for index in call.axes(axis, len(x.shape))]
        given = (constant(call.options[key]) for key in ("mean", "variance"))
        arrays = [one if one.size == math.prod(kept) else np.broadcast_to(one, kept) for one in given]
    mean, variance = _laid_along(call, x, axis, arrays)
    # TensorFlow 2.3, which calls its Keras 2.4, put no floor under the deviation.
    if () < call.version <= (2, 4) and not variance.all():
        raise call.refusal(
            "divides by a variance of zero, so its outputs are not finite: drop the constant column"
        )
    deviation = np.maximum(np.sqrt(variance), SMALLEST_DEVIATION)
    if call.options.get("invert"):
        return call.scale(x, deviation, mean)
    return call.scale(x, 1 / deviation, -mean / deviation)


def rescale(call: Call, x: Tensor) -> Tensor:
    return call.scale(x, constant(call.options["scale"]), constant(call.options.get("offset", 0)))
