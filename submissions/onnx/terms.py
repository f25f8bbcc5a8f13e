"""Steps computed from a row, held back until it is known which of them the network needs."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ...engine.graph import Graph, Node
from ...engine.layers import Array, Dense, Layer
from ..errors import UnreadableModel
from .refusals import USE_DENSE

Number = float | Array
"""One number for all units, or one for each."""


@dataclass(frozen=True, eq=False)
class Pending:
    """A step that no layer computes, such as a comparison.

    It must turn out to be part of a known activation, or of the label. Otherwise the file is refused.
    """

    kind: str
    value: Number = 0.0
    """Of a "constant"."""
    classes: tuple[str, ...] = ()
    """Of a "label", a "table" of scores or a list of "names", where the file gives them."""


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    layer: Layer | Pending
    inputs: tuple["Term", ...]
    width: int
    number: int = 0
    """Higher than that of any of its inputs. The network's input has 0."""
    operator: str = ""
    name: str = ""
    bias: Array | None = None
    """Set on a shift that can be the bias of the Dense layer before it."""

    def is_pending(self, *kinds: str) -> bool:
        return isinstance(self.layer, Pending) and self.layer.kind in kinds


def compact(values: Array) -> Number:
    flat = np.asarray(values, np.float64).ravel()
    return float(flat[0]) if np.all(flat == flat[0]) else flat


def nodes_of(start: Term, output: Term) -> tuple[Node, ...]:
    """The network that computes `output` from `start`."""
    uses, waiting = Counter([output]), [output]
    while waiting:
        for source in waiting.pop().inputs:
            uses[source] += 1
            if uses[source] == 1:
                waiting.append(source)
    terms = sorted(uses.keys() - {start}, key=lambda term: term.number)
    if pending := [term for term in terms if isinstance(term.layer, Pending)]:
        raise UnreadableModel(
            f"it uses the operator {pending[-1].operator} on its data in a way that is not supported: "
            f"{USE_DENSE}, and output its scores"
        )
    biases = {term.inputs[0]: term for term in terms if term.bias is not None and uses[term.inputs[0]] == 1}
    graph, values = Graph(start.width), {start: 0}
    for term in terms:
        if term in values or isinstance(layer := term.layer, Pending):
            continue
        if isinstance(layer, Dense) and term in biases:
            layer = replace(layer, bias=biases[term].bias)
        values[term] = graph.add(layer, *(values[source] for source in term.inputs), name=term.name)
        if term in biases:
            values[biases[term]] = values[term]
    return graph.leading_to(values[output])
