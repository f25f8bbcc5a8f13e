"""Where the compiled code finds each layer's numbers.

Rows go through in passes, whatever the batch size, so that a pass's values stay in the processor's caches.
A layer's values lie as [unit][slot], and a slot is sixteen numbers. In a cohort those belong to one row and
sixteen networks. In a network trained *alone* they belong to sixteen rows.

Weights lie as [unit][input], with any bias as the weight of a last input that is always 1. Alone, they are
plain numbers, and each unit's run of them is padded to whole slots.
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
        ("activation", np.int64),  # its place among FIXED, or among LEARNED if the layer has own weights
        ("param_count", np.int64),  # the activation's weights for each unit
        ("setting", np.float64),
        ("dropout", np.float64),
        ("noise", np.float64),
        # The rest are offsets, in slots. Steps that change nothing share theirs.
        ("weights", np.int64),
        ("params", np.int64),  # as [weight][unit]
        ("pre_activations", np.int64),
        ("activations", np.int64),  # after the activation
        ("values", np.int64),  # after noise and dropout
        ("deltas", np.int64),
        ("param_deltas", np.int64),
        ("by_row", np.int64),  # the values as plain numbers, [row][unit]
    ]
)
"""The first layer is the input. Its sums hold each row's target, and its deltas each row's weight."""


class Pass(NamedTuple):
    single: bool
    first: int
    """The place of its first row in the epoch."""
    rows: int
    slots: int


@dataclass(frozen=True, eq=False)
class BufferLayout:
    layers: np.ndarray
    size: int
    """The slots that all weights fill."""
    scratch: int
    """The slots that a pass needs. They begin with room for one slot of each output."""
    places: np.ndarray
    """Where each parameter is, in a network trained alone."""


def slots_for(numbers: int) -> int:
    return -(-numbers // LANES)


def layout(architecture: Architecture, input_noise: float, single: bool) -> BufferLayout:
    most_rows, most_slots = (SINGLE_PASS, SINGLE_PASS // LANES) if single else (COHORT_PASS, COHORT_PASS)
    ends = {"scratch": architecture.outputs, "weights": 0}
    places = []

    def room(kind: str, slots: int) -> int:
        ends[kind] += slots
        return ends[kind] - slots

    def values(units: int) -> int:
        return room("scratch", (slots_for(units) * LANES if single else units) * most_slots)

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
    turned, param_deltas = room("scratch", single * most_rows * slots_for(widest)), values(widest)
    table: list[tuple[float, ...]] = []
    for below, plan in zip([None, *plans], plans, strict=False):
        units, span, passed_on = plan.units, slots_for(plan.units + 1), values(plan.units + 1)
        if below is None:
            fan_in, kernel, by_row = 0, 0, room("scratch", most_rows * span)
            activations, sums, deltas = passed_on, room("scratch", most_slots), room("scratch", most_slots)
        else:
            fan_in, by_row = below.units + plan.bias, turned
            kernel = weights(units, fan_in, slots_for(below.units + 1))
            activations = values(units) if plan.dropout or plan.noise else passed_on
            sums, deltas = values(units) if plan.params_per_unit else activations, values(units)
        activation = list(LEARNED if plan.params_per_unit else FIXED).index(plan.activation)
        shape = units, fan_in, span, activation, plan.params_per_unit, plan.setting, plan.dropout, plan.noise
        table.append(
            (len(table), *shape, kernel, 0, sums, activations, passed_on, deltas, param_deltas, by_row)
        )
    layers = np.array(table, LAYER)
    for index, plan in enumerate(plans):
        if count := plan.params_per_unit * plan.units:
            layers["params"][index] = weights(1, count, slots_for(count))
    return BufferLayout(
        layers, ends["weights"], ends["scratch"], np.concatenate(places) if single else np.arange(0)
    )
