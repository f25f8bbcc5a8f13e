"""A network: a small graph of layers, and the one piece of code that predicts with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .counting import Charge, charges
from .graph import Graph, Node
from .layers import Activate, Dense, Layer, Scale, Select, is_affine
from .topology import depth, hidden_widths

VALUES_AT_ONCE = 2**20
"""Rows are taken in blocks, so that all nodes' results together hold no more numbers than this."""


@dataclass(frozen=True, eq=False)
class Network:
    input_width: int
    nodes: tuple[Node, ...]
    """In the order that they run. The last gives the output."""
    stored_parameters: int
    """Every weight that its file keeps, once: Keras's `count_params()`."""

    def __repr__(self) -> str:
        widths = "-".join(map(str, (self.input_width, *self.hidden_layers, self.output_width)))
        return f"<{type(self).__name__} {widths}, {self.parameters:,} parameters>"

    @classmethod
    def stack(cls, layers: Sequence[Layer], **facts: Any) -> Self:
        """The network in which each layer feeds the next. `facts` are for a subclass's own fields."""
        dense = [layer for layer in layers if isinstance(layer, Dense)]
        graph = Graph(len(dense[0].kernel))
        for value, layer in enumerate(layers):
            graph.add(layer, value)
        settings = (one for layer in layers if isinstance(layer, Activate) for one in layer.settings)
        stored = sum(layer.weights for layer in dense) + sum(np.size(one) for one in settings if np.ndim(one))
        return cls(graph.input_width, tuple(graph.nodes), stored, **facts)

    def after(self, layer: Scale) -> Self:
        """This network, with `layer` applied to its inputs first."""
        moved = (replace(node, inputs=tuple(value + 1 for value in node.inputs)) for node in self.nodes)
        return replace(self, nodes=(Node(layer, (0,), self.input_width), *moved))

    @cached_property
    def charges(self) -> list[Charge]:
        """What each node adds to `parameters`, and why."""
        return charges(self.input_width, self.nodes)

    @property
    def parameters(self) -> int:
        """Its weights and its other choices. Like each size, it is the same in any format."""
        return sum(charge.parameters for charge in self.charges)

    @property
    def nonzero(self) -> int:
        """`parameters`, less the Dense weights and biases that are zero once scalers are folded in."""
        return sum(charge.parameters - charge.zeros for charge in self.charges)

    @property
    def macs(self) -> int:
        """Multiplications by weights for one row, zeros too. Other steps cost as in `parameters`."""
        return sum(charge.parameters - charge.biases for charge in self.charges)

    def size(self, measure: str) -> int:
        """By a task's `size`: "parameters", "nonzero" or "macs"."""
        size: int = getattr(self, measure)
        return size

    @property
    def hidden_layers(self) -> list[int]:
        return hidden_widths(self.nodes)

    @property
    def depth(self) -> int:
        return depth(self.nodes)

    @property
    def output_width(self) -> int:
        return self.nodes[-1].width if self.nodes else self.input_width

    def predict(self, rows: ArrayLike) -> np.ndarray:
        """Outputs of shape (n, output_width) for rows of shape (n, input_width)."""
        table = np.asarray(rows)
        if table.ndim != 2 or table.shape[1] != self.input_width:
            raise ValueError(f"the network takes rows of shape (n, {self.input_width}), not {table.shape}")
        block = max(16, VALUES_AT_ONCE // (self.input_width + sum(node.width for node in self.nodes)))
        starts = range(0, max(len(table), 1), block)
        return np.concatenate([self._outputs(table[start : start + block]) for start in starts])

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        """Each layer is computed in float64 and then rounded to float32.

        That overflows and ties where the frameworks do, yet doesn't depend on the order in which this
        machine's BLAS happens to add. A scaler is the exception: it is counted as folded into its neighbours,
        so it is computed that way. Otherwise adding 2**24 and taking it away again would be a free staircase.
        """
        has_scaler = any(isinstance(node.layer, Scale) for node in self.nodes)
        with np.errstate(all="ignore"):
            values = [rows.astype(np.float32)]
            unrounded: dict[int, _Unrounded] = {}
            for node in self.nodes:
                if has_scaler and (folded := _folded(node, values, unrounded)):
                    unrounded[len(values)] = folded
                    result = folded.varying + folded.constant
                else:
                    result = node.layer(*(values[index].astype(np.float64) for index in node.inputs))
                values.append(result.astype(np.float32))
        return values[-1]


@dataclass(frozen=True, eq=False)
class _Unrounded:
    """A value as two terms that are not yet added, so that no size of shift can cost the rows a digit."""

    varying: np.ndarray
    constant: np.ndarray
    """Shape (1, width)."""
    scaled: bool = False
    """Whether it has been through a scaler since the last Dense layer."""

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(values.astype(np.float64), np.zeros((1, values.shape[1])))


def _folded(node: Node, values: list[np.ndarray], unrounded: dict[int, _Unrounded]) -> _Unrounded | None:
    """The node's result, if it is a step that a scaler folds into or through."""
    if not is_affine(node.layer) and not isinstance(node.layer, Dense | Select):
        return None
    given = [unrounded.get(index) or _Unrounded.of(values[index]) for index in node.inputs]
    first = given[0]
    match layer := node.layer:
        case Scale():
            return _Unrounded(first.varying * layer.scale, layer(first.constant), scaled=True)
        case Dense():
            first = first if first.scaled else _Unrounded.of(values[node.inputs[0]])
            return _Unrounded(replace(layer, bias=None)(first.varying), layer(first.constant))
        case Select():
            varying, constant = layer(*(x.varying for x in given)), layer(*(x.constant for x in given))
            return _Unrounded(varying, constant, any(x.scaled for x in given))
    return first
