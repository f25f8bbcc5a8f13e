"""How far float32 rounding can move a network's outputs, whichever framework computes them."""

from collections.abc import Sequence

import numpy as np

from .layers import Dense, Layer, flat

ROUNDOFF = 2.0**-24
# Frameworks approximate tanh, sigmoid and exp, each to within a few roundings.
ACTIVATION_ERROR = 16 * ROUNDOFF


def output_bounds(layers: Sequence[Layer], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The output layer's exact pre-activations, and a bound on any float32 evaluation's distance from them.

    `layers` is a stack that ends in the output activation, and whose other activations never fall. The
    bound holds for sums taken in any order, with or without fused multiply-adds.
    """
    values = rows.astype(np.float64)
    bounds = ROUNDOFF * np.abs(values)
    with np.errstate(all="ignore"):
        for layer in map(flat, layers[:-1]):
            if isinstance(layer, Dense):
                size = Dense(np.abs(layer.kernel), None if layer.bias is None else np.abs(layer.bias))
                roundings = len(layer.kernel) + 2
                bounds = bounds @ size.kernel + roundings * ROUNDOFF * size(np.abs(values) + bounds)
                values = layer(values)
            else:
                low, values, high = layer(values - bounds), layer(values), layer(values + bounds)
                bounds = np.maximum(high - values, values - low) + ACTIVATION_ERROR * (1 + np.abs(values))
    is_linear = getattr(layers[-1], "name", None) == "linear"
    return values, bounds if is_linear else bounds + ACTIVATION_ERROR * (1 + np.abs(values))
