"""How far float32 rounding can move a network's outputs, whichever framework computes them."""

import numpy as np

from .layers import Dense, Select, flat
from .network import Network

ROUNDOFF = 2.0**-24
# Frameworks approximate tanh, sigmoid and exp, each to within a few roundings.
ACTIVATION_ERROR = 16 * ROUNDOFF


def output_bounds(network: Network, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The output layer's exact pre-activations, and a bound on any float32 evaluation's distance from them.

    The network has Dense layers, slices and activations that never fall, and ends in the output activation.
    The bound holds for sums taken in any order, with or without fused multiply-adds.
    """
    values = rows.astype(np.float64)
    bounds = ROUNDOFF * np.abs(values)
    found = [(values, bounds)]
    with np.errstate(all="ignore"):
        for node in network.nodes[:-1]:
            layer, (values, bounds) = flat(node.layer), found[node.inputs[0]]
            if isinstance(layer, Dense):
                size = Dense(np.abs(layer.kernel), None if layer.bias is None else np.abs(layer.bias))
                roundings = len(layer.kernel) + 2
                bounds = bounds @ size.kernel + roundings * ROUNDOFF * size(np.abs(values) + bounds)
                values = layer(values)
            elif isinstance(layer, Select):
                values, bounds = (layer(*(found[value][side] for value in node.inputs)) for side in (0, 1))
            else:
                low, values, high = layer(values - bounds), layer(values), layer(values + bounds)
                bounds = np.maximum(high - values, values - low) + ACTIVATION_ERROR * (1 + np.abs(values))
            found.append((values, bounds))
    is_linear = getattr(network.nodes[-1].layer, "name", None) == "linear"
    return values, bounds if is_linear else bounds + ACTIVATION_ERROR * (1 + np.abs(values))
