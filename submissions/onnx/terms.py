"""Steps computed from a row, held back until it is known which of them the network needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...engine.graph import Graph, Node
from ...engine.layers import Array, Dense, Layer, Merge
from ...engine.maps import Concatenate, Convolution, Shape
from ...engine.topology import COLOURS
from ..errors import UnreadableModel
from ..preparation import Cell
from .refusals import USE_DENSE, rounds

Number = float | Array
"""One number for all units, or one for each. On a feature map, it may be one for each channel."""


@dataclass(frozen=True, eq=False)
class Pending:
    """A step that no layer computes, such as a comparison.

    It must turn out to be part of a known activation, or of the label. Otherwise the file is refused.
    """

    kind: str
    value: Number = 0.0
    """Of a "constant"."""
    classes: tuple[str, ...] = ()
    """Of a "label", a "table" of scores or "names", if the file gives them. A "cast" names its type."""


@dataclass(frozen=True, eq=False)
class Lookup(Pending):
    """An imputer or an encoder."""

    tables: Sequence[Mapping[Cell, float | str]] = ()
    """For each unit, what some values become."""
    default: float | str | None = None
    """What the others become. With None they stay as they are."""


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
    """Set on a shift that can be the bias of the Dense layer or convolution before it."""
    shape: Shape | None = None
    """Of a feature map."""

    def is_pending(self, *kinds: str) -> bool:
        return isinstance(self.layer, Pending) and self.layer.kind in kinds


def compact(values: Array) -> Number:
    flat = np.asarray(values, np.float64).ravel()
    return float(flat[0]) if np.all(flat == flat[0]) else flat


def _computed(term: Term) -> tuple[Layer | Pending, tuple[Term, ...]]:
    """A map is spread over a larger one only while formulas are looked for, since a Merge broadcasts."""
    if isinstance(term.layer, Merge):
        return term.layer, tuple(one.inputs[0] if _broadcasts(one) else one for one in term.inputs)
    if (
        _broadcasts(term)
        and term.shape
        and term.inputs[0].shape == (*term.shape[:2], 1)
        and term.shape[2] <= COLOURS
    ):
        return Concatenate(), term.inputs * term.shape[2]
    return term.layer, term.inputs


def _broadcasts(term: Term) -> bool:
    if not (term.is_pending("broadcast") and term.shape and (given := term.inputs[0].shape)):
        return False
    return given[2] in (1, term.shape[2])


def uses_of(output: Term) -> Counter[Term]:
    """The terms that `output` needs, and how often each."""
    uses, waiting = Counter([output]), [output]
    while waiting:
        for source in _computed(waiting.pop())[1]:
            uses[source] += 1
            if uses[source] == 1:
                waiting.append(source)
    return uses


def nodes_of(start: Term, output: Term) -> tuple[Node, ...]:
    """The network that computes `output` from `start`."""
    uses = uses_of(output)
    terms = sorted(uses.keys() - {start}, key=lambda term: term.number)
    if pending := [term for term in terms if isinstance(_computed(term)[0], Pending)]:
        raise _refusal(pending[-1])
    biases = {term.inputs[0]: term for term in terms if term.bias is not None and uses[term.inputs[0]] == 1}
    graph, values = Graph(start.width), {start: 0}
    for term in terms:
        layer, inputs = _computed(term)
        if term in values or isinstance(layer, Pending):
            continue
        if isinstance(layer, Dense | Convolution) and term in biases:
            layer = replace(layer, bias=biases[term].bias)
        values[term] = graph.add(layer, *(values[source] for source in inputs), name=term.name)
        if term in biases:
            values[biases[term]] = values[term]
    return graph.leading_to(values[output])


def _refusal(term: Term) -> UnreadableModel:
    if isinstance(term.layer, Pending) and term.layer.kind == "cast":
        return rounds(term.layer.classes[0])
    advice = f"{USE_DENSE}, and output its scores"
    if term.is_pending("where", "equal", "lookup"):
        advice += (
            ". Only the columns as they come in can be encoded, or filled, as by where(x == 0, median, x)"
        )
    return UnreadableModel(
        f"it uses the operator {term.operator} on its data in a way that is not supported: {advice}"
    )
