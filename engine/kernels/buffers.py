"""Where the compiled code finds each layer's numbers.

All memory is in *slots* of sixteen floats, one for each SIMD lane. Rows go through in passes, whatever the
batch size, so that a pass's values stay in the processor's caches.

                 in a cohort                       in a single network
    values       [unit][row]: 16 restarts          [unit][slot]: 16 rows
    weights      [unit][input]: 16 restarts        [unit][input]: plain numbers, padded to slots by unit

    state        | weights | gradients | first moments | second moments | a mask, if it is sparse |
      each       | kernel 1 | kernel 2 | ... | params of layer 1 | params of layer 2 | ... | skips
    scratch      | a slot for each output | by_row | param_deltas | the input | layer 1 | layer 2 | ...
      the input  | values, 1 | by_row | targets | row_weights |
      a layer    | values, 1 | activations, if it has dropout or noise | pre_activations, if kept | deltas |

A bias is the weight of that last value of 1. A buffer that a layer lacks is the one before it, overwritten.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..activations import FIXED, LEARNED
from ..training.architecture import LANES, Architecture, Hidden

COHORT_PASS, SINGLE_PASS = 16, 32
"""The most rows in a pass."""

LAYER = np.dtype(
    [
        ("number", np.int64),
        ("units", np.int64),
        ("fan_in", np.int64),  # a unit's weights, with its bias
        ("span", np.int64),  # the slots that one row of the layer's values fills, with the 1 after them
        ("activation", np.int64),  # its place among FIXED, or among LEARNED if it has params
        ("param_count", np.int64),  # the activation's weights for each unit
        ("setting", np.float64),
        ("dropout", np.float64),
        ("noise", np.float64),
        # The rest are offsets, in slots.
        ("weights", np.int64),
        ("skip", np.int64),  # its weights on the inputs, as [unit][input], or 0 if it has none
        ("params", np.int64),  # as [weight][unit]
        ("pre_activations", np.int64),
        ("activations", np.int64),
        ("values", np.int64),  # what the next layer takes: the activations after noise and dropout
        ("deltas", np.int64),  # the loss's gradients
        ("param_deltas", np.int64),
        ("by_row", np.int64),  # the values as plain numbers, [row][unit]
        ("targets", np.int64),
        ("row_weights", np.int64),
    ]
)
"""The first layer is the input, and the only one with targets and row weights."""


class Pass(NamedTuple):
    single: bool
    first: int
    """The place of its first row in the epoch."""
    rows: int
    slots: int


class Links(NamedTuple):
    """Where a sparse network's weights on the inputs lie, counted in plain numbers."""

    groups: np.ndarray
    """For each hidden unit and the output layer: its first weight, the step between units, and its units."""
    step: int
    """From one input's weight to the next's."""
    inputs: int
    budget: int
    anchored: int
    """So many first groups are the first layer's, and each keeps at least one input."""


@dataclass(frozen=True, eq=False)
class BufferLayout:
    layers: np.ndarray
    size: int
    """The slots that all weights fill."""
    scratch: int
    """The slots that a pass needs. They begin with room for one slot of each output."""
    places: np.ndarray
    """Where each parameter is, in a single network."""
    links: Links


def slots_for(numbers: int) -> int:
    return -(-numbers // LANES)


def layout(architecture: Architecture, input_noise: float, single: bool) -> BufferLayout:
    max_rows, max_slots = (SINGLE_PASS, SINGLE_PASS // LANES) if single else (COHORT_PASS, COHORT_PASS)
    ends = {"scratch": architecture.outputs, "weights": 0}
    places = [np.arange(0)]

    def room(kind: str, slots: int) -> int:
        ends[kind] += int(slots)
        return ends[kind] - int(slots)

    def values(units: int) -> int:
        return room("scratch", (slots_for(units) * LANES if single else units) * max_slots)

    def weights(runs: int, length: int, span: int) -> int:
        start = room("weights", runs * (span if single else length))
        if single:
            places.append(((start + span * np.arange(runs))[:, None] * LANES + np.arange(length)).ravel())
        return start

    plans = [
        Hidden(architecture.inputs, "linear", noise=input_noise),
        *architecture.hidden,
        Hidden(architecture.outputs, "linear", architecture.output_bias),
    ]
    widest = max(max(plan.units + 1, plan.params_per_unit * plan.units) for plan in plans[1:])
    by_row, param_deltas = room("scratch", single * max_rows * slots_for(widest)), values(widest)
    layers = np.zeros(len(plans), LAYER)
    for index, (layer, plan) in enumerate(zip(layers, plans, strict=True)):
        units, layer["number"], layer["param_count"] = plan.units, index, plan.params_per_unit
        layer["units"], layer["span"], layer["values"] = units, slots_for(units + 1), values(units + 1)
        layer["setting"], layer["dropout"], layer["noise"] = plan.setting, plan.dropout, plan.noise
        layer["activation"] = list(LEARNED if plan.params_per_unit else FIXED).index(plan.activation)
        if not index:
            layer["by_row"] = room("scratch", max_rows * layer["span"])
            layer["targets"], layer["row_weights"] = room("scratch", max_slots), room("scratch", max_slots)
            continue
        layer["fan_in"], layer["by_row"] = plans[index - 1].units + plan.bias, by_row
        layer["weights"] = weights(units, layer["fan_in"], layers[index - 1]["span"])
        layer["activations"] = values(units) if plan.dropout or plan.noise else layer["values"]
        layer["pre_activations"] = values(units) if plan.keeps_input else layer["activations"]
        layer["deltas"], layer["param_deltas"] = values(units), param_deltas
    for layer in layers:
        if count := layer["param_count"] * layer["units"]:
            layer["params"] = weights(1, count, slots_for(count))
    for layer in (layers[number + 1] for number in architecture.skips):
        layer["skip"] = weights(layer["units"], architecture.inputs, layers[0]["span"])
    links = _links(architecture, layers, single)
    return BufferLayout(layers, ends["weights"], ends["scratch"], np.concatenate(places), links)


def _links(architecture: Architecture, layers: np.ndarray, single: bool) -> Links:
    sparsity, inputs, groups = architecture.sparsity, int(architecture.inputs), list[tuple[int, int, int]]()
    for layer in layers[1 + np.array([0, *architecture.skips])] if sparsity else ():
        start, units = LANES * layer["skip"], layer["units"]
        run = LANES * (layers[0]["span"] if single else inputs if start else layer["fan_in"])
        is_output = layer["number"] == len(layers) - 1
        groups += [(start, run, units)] if is_output else [(start + run * n, 0, 1) for n in range(units)]
    table = np.array(groups, np.int64).reshape(-1, 3)
    budget = min(sparsity.links, architecture.parameters) if sparsity else 0
    anchored = architecture.hidden[0].units if architecture.hidden else 1
    return Links(table, 1 if single else LANES, inputs, int(budget), int(anchored))
