"""A network: a small graph of layers, and the one piece of code that predicts with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from .counting import Charge, charges
from .graph import Graph, Node
from .layers import Activate, Dense, Layer, Scale, Select, flat, is_affine
from .maps import Rearrange
from .topology import depth, hidden_widths
from .wiring import side_by_side, widest_level
from .workload import Work, work_of

if TYPE_CHECKING:
    from .runtime import Session

Precision = type[np.floating]
VALUES_AT_ONCE = 2**20
"""Rows are taken in blocks, so that all nodes' results together hold no more numbers than this."""


@dataclass(frozen=True, eq=False)
class Network:
    input_width: int
    nodes: tuple[Node, ...]
    """In the order that they run. The last gives the output."""
    stored_parameters: int
    """Every weight that its file keeps, once: Keras's `count_params()`."""
    declared: tuple[Charge, ...] = field(default=(), kw_only=True)
    """For what its author chose outside the graph."""
    input_shape: tuple[int, ...] = field(default=(), kw_only=True)
    """Of one row, as its file declares it, such as (1, 28, 28). Empty if it has no file."""

    def __repr__(self) -> str:
        hidden = map(sum, side_by_side(self.input_width, self.nodes) or [[n] for n in self.hidden_layers])
        widths = "-".join(map(str, (self.input_width, *hidden, self.output_width)))
        return f"<{type(self).__name__} {widths}, {self.parameters:,} parameters>"

    @classmethod
    def stack(cls, layers: Sequence[Layer], **facts: Any) -> Self:
        """The network in which each layer feeds the next. `facts` are for a subclass's own fields."""
        graph = Graph(next(len(layer.kernel) for layer in layers if isinstance(layer, Dense)))
        for value, layer in enumerate(layers):
            graph.add(layer, value)
        return cls.of(graph, **facts)

    @classmethod
    def of(cls, graph: Graph, **facts: Any) -> Self:
        """Of a graph whose only weights are those of its Dense layers and activations."""
        layers = [node.layer for node in graph.nodes]
        dense = [layer for layer in layers if isinstance(layer, Dense)]
        settings = (one for layer in layers if isinstance(layer, Activate) for one in layer.settings)
        stored = sum(layer.weights for layer in dense) + sum(np.size(one) for one in settings if np.ndim(one))
        return cls(graph.input_width, tuple(graph.nodes), stored, **facts)

    def after(self, layer: Scale | Rearrange) -> Self:
        """This network, with `layer` applied to its inputs first."""
        moved = (replace(node, inputs=tuple(value + 1 for value in node.inputs)) for node in self.nodes)
        return replace(self, nodes=(Node(layer, (0,), self.input_width), *moved))

    @cached_property
    def charges(self) -> list[Charge]:
        """What each node adds to each size, and why. Those that were `declared` follow."""
        if self.has_maps:
            from .map_counting import map_charges

            return [*map_charges(self.input_width, self.nodes), *self.declared]
        return [*charges(self.input_width, self.nodes), *self.declared]

    @property
    def parameters(self) -> int:
        """Its weights and its other choices. Like each size, it is the same in any format."""
        return sum(charge.parameters for charge in self.charges)

    @property
    def nonzero(self) -> int:
        """`parameters`, less the weights and biases that are zero once scalers are folded in."""
        return sum(charge.parameters - charge.zeros for charge in self.charges)

    @property
    def macs(self) -> int:
        """Multiplications by weights for one row, zeros too. Other steps cost as in `parameters`."""
        return sum(charge.macs for charge in self.charges)

    def size(self, measure: str) -> int:
        """By a task's `size`: "parameters", "nonzero" or "macs"."""
        size: int = getattr(self, measure)
        return size

    @property
    def weightless_steps(self) -> int:
        """The nonlinear steps that are no Dense unit's own, one for each value."""
        return sum(charge.steps for charge in self.charges)

    @property
    def hidden_layers(self) -> list[int]:
        return hidden_widths(self.nodes)

    @property
    def most_units(self) -> int:
        """In a hidden layer, or in Dense layers side by side."""
        return max([widest_level(self.input_width, self.nodes), *self.hidden_layers])

    @property
    def depth(self) -> int:
        return depth(self.nodes)

    @property
    def output_width(self) -> int:
        return self.nodes[-1].width if self.nodes else self.input_width

    @cached_property
    def has_maps(self) -> bool:
        """Whether any of its values is a feature map."""
        return any(node.shape for node in self.nodes)

    @cached_property
    def work(self) -> Work:
        """Of predicting one row."""
        widths = [self.input_width, *(node.width for node in self.nodes)]
        each = (work_of(n.layer, [widths[value] for value in n.inputs], n.width, n.shape) for n in self.nodes)
        return reduce(Work.plus, each, Work())

    def predict(self, rows: ArrayLike, precision: Precision | None = None) -> np.ndarray:
        """Outputs of shape (n, output_width) for rows of shape (n, input_width).

        With a `precision`, all the arithmetic is done in that, to show what depends on rounding. A network
        with feature maps is always run in float32.
        """
        table = np.asarray(rows)
        if table.ndim != 2 or table.shape[1] != self.input_width:
            raise ValueError(f"the network takes rows of shape (n, {self.input_width}), not {table.shape}")
        if self.has_maps:
            return (
                _session(self).predict(table) if len(table) else np.empty((0, self.output_width), np.float32)
            )
        block = max(16, VALUES_AT_ONCE // (self.input_width + sum(node.width for node in self.nodes)))
        blocks = (table[start : start + block] for start in range(0, max(len(table), 1), block))
        return np.concatenate(
            [self._outputs(one, precision or np.float64, precision or np.float32) for one in blocks]
        )

    def _outputs(self, rows: np.ndarray, computed: Precision, kept: Precision) -> np.ndarray:
        """As a rule, each layer is `computed` in float64 and then `kept` in float32.

        That overflows and ties where the frameworks do, yet doesn't depend on the order in which this
        machine's BLAS happens to add. A scaler is the exception: it is counted as folded into its neighbours,
        so it is computed that way. Otherwise adding 2**24 and taking it away again would be a free staircase.
        """
        has_scaler = any(isinstance(node.layer, Scale) for node in self.nodes)
        with np.errstate(all="ignore"):
            values = [rows.astype(np.float32)]
            unrounded: dict[int, _Unrounded] = {}
            for node in self.nodes:
                node = node if computed is np.float64 else replace(node, layer=_cast(node.layer, computed))
                if has_scaler and (folded := _folded(node, values, unrounded, computed)):
                    unrounded[len(values)] = folded
                    result = folded.varying + folded.constant
                else:
                    result = flat(node.layer)(*(values[index].astype(computed) for index in node.inputs))
                values.append(result.astype(kept))
            return values[-1].astype(np.float32, copy=False)


_sessions: WeakKeyDictionary[Network, "Session"] = WeakKeyDictionary()
"""Kept apart from the networks, so that those can still be pickled."""


def _session(network: Network) -> "Session":
    from .runtime import Session

    if network not in _sessions:
        _sessions[network] = Session(network.input_width, network.nodes, network.work)
    return _sessions[network]


def _cast(layer: Layer, precision: Precision) -> Layer:
    if isinstance(layer, Dense):
        return Dense(layer.kernel.astype(precision), layer.bias, layer.positions)
    if isinstance(layer, Activate):
        return replace(layer, settings=tuple(np.asarray(one, precision) for one in layer.settings))
    return layer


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


def _folded(
    node: Node, values: list[np.ndarray], unrounded: dict[int, _Unrounded], computed: Precision
) -> _Unrounded | None:
    """The node's result, if it is a step that a scaler folds into or through."""
    if not is_affine(node.layer) and not isinstance(node.layer, Dense | Select | Rearrange):
        return None
    given = [unrounded.get(index) or _Unrounded.of(values[index]) for index in node.inputs]
    first = given[0]
    match layer := node.layer:
        case Scale():
            return _Unrounded(first.varying * layer.scale, layer(first.constant), scaled=True)
        case Dense():
            first = first if first.scaled else _Unrounded.of(values[node.inputs[0]])
            return _Unrounded(
                replace(layer, bias=None)(first.varying.astype(computed, copy=False)), layer(first.constant)
            )
        case Select() | Rearrange():
            varying, constant = layer(*(x.varying for x in given)), layer(*(x.constant for x in given))
            return _Unrounded(varying, constant, any(x.scaled for x in given))
    return first
