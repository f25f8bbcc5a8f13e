"""Freely wired networks: any unit may read any input or earlier unit, and has an activation of its own."""

from dataclasses import dataclass

import numpy as np

from ..activations import ACTIVATIONS, FIXED
from ..graph import Graph
from ..layers import Activate, Dense, Select
from ..network import Network
from ..topology import activation_names, hidden_calls, output_layer
from ..wiring import unit_sources

LINK = np.dtype(
    [("unit", "i8"), ("source", "i8"), ("activation", "i8"), ("is_tied", "i8"), ("weight", "f8")], align=True
)
"""One weight. A network is an array of them, unit by unit in the order of evaluation, with the outputs last.

Values are numbered: 0 is the constant 1, then come the inputs, the outputs and the hidden units. A unit's
first link is its bias. A *tied* bias just undoes the centring of the inputs, so the finished unit has none.
`activation` is the unit's, by its place in `FIXED`.
"""
MAX_SIZE, MAX_UNITS, MAX_OUTPUTS, MAX_ROWS = 160, 32, 12, 32_768
WIRABLE = tuple(name for name in FIXED if not ACTIVATIONS[name].keeps_input)


@dataclass(frozen=True)
class Stepwise:
    """Growing and pruning a network, one weight at a time: see `kernels/stepwise.py`."""

    size: int
    """The best network of each size up to this is looked for."""
    passes: int
    """Over the rows, for all those networks together. None of them gets more than the settings' epochs."""
    activations: tuple[str, ...]
    units: int
    layers: int
    """The most hidden units, and the most on a path from an input to an output."""
    rows: int
    """So many of the training rows are used, which the recipe's seed draws."""
    counts_biases: bool = True
    """Whether they add to the size."""
    kept: int | None = None
    """The size of the network kept, once one has been chosen."""
    starts_linear: bool = False
    """Whether the first round adds no unit, so that the later ones grow from sparse linear models."""

    def __post_init__(self) -> None:
        wanted = {
            "size": (1 <= (self.kept or 1) <= self.size <= MAX_SIZE, f"from the size kept to {MAX_SIZE}"),
            "passes": (self.passes >= 1, "at least 1"),
            "activations": (set(self.activations) <= set(WIRABLE), f"among {', '.join(WIRABLE)}"),
            "units": (0 <= self.units <= MAX_UNITS * bool(self.activations), f"at most {MAX_UNITS}"),
            "layers": (0 <= self.layers <= MAX_UNITS, f"at most {MAX_UNITS}"),
            "rows": (1 <= self.rows <= MAX_ROWS, f"from 1 to {MAX_ROWS:,}"),
        }
        for name, (holds, expected) in wanted.items():
            if not holds:
                raise ValueError(f"{name} must be {expected}, not {getattr(self, name)!r}")


def wired_network(links: np.ndarray, scales: np.ndarray, offsets: np.ndarray, activation: str) -> Network:
    """A Dense layer on a slice for each unit, with the scaling folded in, and then the output's `activation`.

    Value n was trained as its own divided by `scales[n]`, less `offsets[n]`.
    """
    units = np.split(links, np.flatnonzero(links["source"] == 0)[1:])
    inputs = int(links["unit"].min()) - 1
    graph, values, outputs = Graph(inputs), dict[int, int](), list[int]()
    for bias, *own in units:
        own.sort(key=lambda link: link["source"])
        read, weights = (np.array([link[key] for link in own]) for key in ("source", "weight"))
        taken, unit = read[read <= inputs] - 1, int(bias["unit"])
        parts = [graph.add(Select(taken), 0) if len(taken) < inputs else 0] if len(taken) else []
        parts += [values[source] for source in read[read > inputs]]
        shift = (bias["weight"] + offsets[unit] - (weights * offsets[read]).sum()) * scales[unit]
        with np.errstate(over="ignore"):
            kernel = (weights / scales[read] * scales[unit]).astype(np.float32)[:, None]
            dense = Dense(kernel, None if bias["is_tied"] else np.array([shift]).astype(np.float32))
        sums = graph.add(dense, _joined(graph, parts))
        if unit in links["source"]:
            values[unit] = graph.add(Activate(FIXED[bias["activation"]]), sums)
        else:
            outputs.append(sums)
    graph.add(Activate(activation), _joined(graph, outputs))
    return Network.of(graph)


def _joined(graph: Graph, values: list[int]) -> int:
    width = sum(map(graph.width, values))
    return graph.add(Select(np.arange(width)), *values) if len(values) > 1 else values[0]


def wired_links(network: Network, scales: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The reverse of `wired_network`."""
    reads, _ = unit_sources(network.input_width, network.nodes)
    names = activation_names(network.nodes[:-1])
    units, links = dict[int, int](), list[tuple[int, int, int, bool, float]]()
    for value in [*output_layer(network.nodes), *hidden_calls(network.nodes)]:
        units[value] = 1 + network.input_width + len(units)
    for value in sorted(units):
        dense, unit, activation = network.nodes[value - 1].layer, units[value], names.get(value, "linear")
        assert isinstance(dense, Dense)
        # A hidden unit's value is that of its activation, which follows its Dense layer.
        read = np.array([units[source - 1] if source else 1 + place for source, place in reads[value]])
        weights = dense.kernel[:, 0] * scales[read] / scales[unit]
        shift = 0 if dense.bias is None else dense.bias[0] / scales[unit]
        bias = shift - offsets[unit] + (weights * offsets[read]).sum()
        links.append((unit, 0, FIXED.index(activation), dense.bias is None, bias))
        links += [(unit, source, links[-1][2], False, one) for source, one in zip(read, weights, strict=True)]
    return np.array(links, LINK)
