"""Where the compiled code finds each layer's numbers.

A layer's weights lie as [unit][input], with any bias as the weight of a last input that is always 1. Its
values lie as [unit][row]. Rows go through in passes of at most PASS, whatever the batch size, so that the
values stay in the processor's nearest cache.
"""

import numpy as np

from .activations import TRAINABLE
from .plan import Architecture

PASS = 16
# The columns of the table, which has a row for each Dense layer. The last three are offsets, in lanes.
INPUTS, UNITS, ACTIVATION, WEIGHTS, VALUES, DELTAS = range(6)


def layout(architecture: Architecture) -> tuple[np.ndarray, int]:
    """The table of layers, and how many lanes of scratch space it needs.

    Scratch space starts with one row's outputs, and ends with a pass of input rows.
    """
    table: list[list[int]] = []
    weights, scratch = 0, architecture.outputs
    for layer in architecture.layers:
        code = TRAINABLE.index(layer.activation) if len(table) < len(architecture.hidden) else -1
        values, deltas = scratch, scratch + (layer.units + 1) * PASS
        table.append([layer.inputs + layer.bias, layer.units, code, weights, values, deltas])
        weights, scratch = weights + (layer.inputs + layer.bias) * layer.units, deltas + layer.units * PASS
    return np.array(table, np.int64), scratch + architecture.inputs + 1
