"""Where the compiled code finds each layer's numbers.

All memory is in *slots* of sixteen floats, one for each SIMD lane. Rows go through in passes, whatever the
batch size, so that a pass's values stay in the processor's caches.

                 in a cohort                       in a single network
    values       [unit][row]: 16 restarts          [unit][slot]: 16 rows
    weights      [unit][input]: 16 restarts        [unit][input]: plain numbers, padded to slots by unit

    state        | weights | gradients | first moments | second moments | a mask, if it is sparse |
      each       | kernel 1 | kernel 2 | ... | params of layer 1 | params of layer 2 | ... | skips
    scratch      | a slot for each output | the input | layer 1 | layer 2 | ...
      the input  | values, 1 | by_row | targets | row_weights | queue |
      a layer    | values, 1 | by_row | activations, if it has dropout or noise | pre_activations, if kept
                 | deltas | param_deltas | param_rows |

A bias is the weight of that last value of 1. A buffer that a layer lacks is the one before it, overwritten.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..activations import FIXED, LEARNED
from ..training.architecture import LANES, Architecture, Hidden
from .pointers import Pointer

COHORT_PASS, SINGLE_PASS, TEAM_PASS = 32, 64, 128
"""The most rows in a pass. Threads that share a network wait for each other after each."""
FETCH = 16
"""Fetching a slot of a row takes about as long as so many multiply-adds."""
ADDRESSES = 8
"""That fit in a slot."""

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
        ("param_rows", np.int64),  # the same as plain numbers, [row][weight][unit]
        ("by_row", np.int64),  # the values as plain numbers, [row][unit]
        ("targets", np.int64),
        ("row_weights", np.int64),
        ("queue", np.int64),
    ]
)
"""The first layer is the input, and the only one with targets, row weights and a prefetch queue."""

BLOCK = np.dtype(
    [(name, np.int64) for name in ("layer", "below", "weights", "first_unit", "units", "fan_in", "is_early")]
)
"""The weights of some of a layer's units on the values `below`. If that is the layer itself, its params.

If it is early, a team's first pass sums its own gradients for it, and the block's owner adds the rest.
"""


class Pass(NamedTuple):
    single: bool
    first: int
    """The place of its first row in the epoch."""
    rows: int
    slots: int
    queue: Pointer
    """The thread's prefetch queue: see `prefetching.py`."""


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
    max_rows: int
    places: np.ndarray
    """Where each parameter is, in a single network."""
    links: Links
    blocks: np.ndarray
    """All weights, in order. They are cut so that each thread has about as many."""
    shares: np.ndarray
    """Each thread's first block and slot of weights, and whether it reads the inputs. Then the ends."""


def slots_for(numbers: int) -> int:
    return -(-numbers // LANES)


@lru_cache(16)
def layout(architecture: Architecture, input_noise: float, single: bool, threads: int = 1) -> BufferLayout:
    max_rows = TEAM_PASS if threads > 1 else SINGLE_PASS if single else COHORT_PASS
    max_slots = max_rows // LANES if single else max_rows
    ends = {"scratch": architecture.outputs, "weights": 0}
    places, blocks = [np.arange(0)], []

    def room(kind: str, slots: int) -> int:
        ends[kind] += int(slots)
        return ends[kind] - int(slots)

    def values(units: int) -> int:
        return room("scratch", (slots_for(units) * LANES if single else units) * max_slots)

    def weights(layer: int, below: int, runs: int, length: int, span: int) -> int:
        start = room("weights", runs * (run := span if single else length))
        blocks.append((layer, below, start, runs, length, run))
        if single:
            places.append(((start + span * np.arange(runs))[:, None] * LANES + np.arange(length)).ravel())
        return start

    plans = [
        Hidden(architecture.inputs, "linear", noise=input_noise),
        *architecture.hidden,
        Hidden(architecture.outputs, "linear", architecture.output_bias),
    ]
    layers = np.zeros(len(plans), LAYER)
    for index, (layer, plan) in enumerate(zip(layers, plans, strict=True)):
        units, layer["number"], layer["param_count"] = plan.units, index, plan.params_per_unit
        layer["units"], layer["span"], layer["values"] = units, slots_for(units + 1), values(units + 1)
        layer["setting"], layer["dropout"], layer["noise"] = plan.setting, plan.dropout, plan.noise
        layer["activation"] = list(LEARNED if plan.params_per_unit else FIXED).index(plan.activation)
        layer["by_row"] = room("scratch", (single or not index) * max_rows * layer["span"])
        if not index:
            layer["targets"], layer["row_weights"] = room("scratch", max_slots), room("scratch", max_slots)
            layer["queue"] = room("scratch", 1 + single * max_rows * layer["span"] // ADDRESSES)
            continue
        layer["fan_in"] = plans[index - 1].units + plan.bias
        layer["weights"] = weights(index, index - 1, units, layer["fan_in"], layers[index - 1]["span"])
        layer["activations"] = values(units) if plan.dropout or plan.noise else layer["values"]
        layer["pre_activations"] = values(units) if plan.keeps_input else layer["activations"]
        layer["deltas"] = values(units)
    for index, layer in enumerate(layers):
        if count := layer["param_count"] * layer["units"]:
            layer["params"] = weights(index, index, 1, count, slots_for(count))
            layer["param_deltas"] = values(count)
            layer["param_rows"] = room("scratch", single * max_rows * slots_for(count))
    for index in (number + 1 for number in architecture.skips):
        layer = layers[index]
        layer["skip"] = weights(index, 0, layer["units"], architecture.inputs, layers[0]["span"])
    links, shared = (
        _links(architecture, layers, single),
        _shared_out(blocks, ends["weights"], threads, layers),
    )
    return BufferLayout(
        layers, ends["weights"], ends["scratch"], max_rows, np.concatenate(places), links, *shared
    )


def _shared_out(
    whole: Sequence[tuple[int, ...]], size: int, threads: int, layers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cut blocks between units. Each is (layer, below, first slot, units, fan_in, slots for a unit).

    An early block's sums move between cores in place of its values. That pays for the output layer. If two
    threads have so few weights that fetching a row takes longer than its gradients, it pays for all.
    """
    is_narrow = threads == 2 and size <= FETCH * layers[0]["span"]
    cuts = [0, 0, size] if is_narrow else [size * n // threads for n in range(threads + 1)]
    blocks: list[tuple[int, ...]] = []
    shares = []
    for ends in pairwise(cuts):
        shares.append(len(blocks))
        for layer, below, start, units, fan_in, run in whole:
            first, end = (min(max(0, (cut - start) // run), units) for cut in ends)
            is_early = is_narrow or (threads > 1 and 0 < below < layer == len(layers) - 1)
            if first < end:
                blocks.append((layer, below, start + first * run, first, end - first, fan_in, is_early))
    starts = [block[2] for block in blocks] + [size]
    bounds = pairwise([*shares, len(blocks), len(blocks)])
    table = [(at, starts[at], any(not below for _, below, *_ in blocks[at:end])) for at, end in bounds]
    return np.array(blocks, BLOCK), np.array(table, np.int64)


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
