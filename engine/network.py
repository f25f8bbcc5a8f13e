"""A network: a small graph of layers, and the one piece of code that predicts with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .layers import Dense, Layer

ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Node:
    layer: Layer
    inputs: tuple[int, ...]
    """Which values the layer takes: 0 is the network's input, and n the result of the n-th node."""


@dataclass(frozen=True, eq=False)
class Network:
    input_width: int
    nodes: tuple[Node, ...]
    """In the order that they run. The last gives the output."""
    stored_parameters: int

    @classmethod
    def stack(cls, layers: Sequence[Layer]) -> Self:
        """The network in which each layer feeds the next. The first must be Dense."""
        dense = [layer for layer in layers if isinstance(layer, Dense)]
        nodes = tuple(Node(layer, (index,)) for index, layer in enumerate(layers))
        return cls(len(dense[0].kernel), nodes, sum(layer.weights for layer in dense))

    @property
    def parameters(self) -> int:
        return sum(node.layer.weights for node in self.nodes if isinstance(node.layer, Dense))

    @property
    def hidden_layers(self) -> list[int]:
        return [node.layer.kernel.shape[1] for node in self.nodes if isinstance(node.layer, Dense)][:-1]

    def predict(self, rows: ArrayLike) -> np.ndarray:
        """Outputs of shape (n, outputs) for rows of shape (n, input_width)."""
        table = np.asarray(rows)
        if table.ndim != 2 or table.shape[1] != self.input_width:
            raise ValueError(f"the network takes rows of shape (n, {self.input_width}), not {table.shape}")
        starts = range(0, max(len(table), 1), ROWS_AT_ONCE)
        return np.concatenate([self.values(table[start : start + ROWS_AT_ONCE])[-1] for start in starts])

    def values(self, rows: np.ndarray) -> list[np.ndarray]:
        """The input and each node's result.

        A layer is computed in float64 and then rounded to float32. That overflows and ties where the
        frameworks do, yet doesn't depend on the order in which this machine's BLAS happens to add.
        """
        with np.errstate(all="ignore"):
            values = [rows.astype(np.float32)]
            for node in self.nodes:
                result = node.layer(*(values[index].astype(np.float64) for index in node.inputs))
                values.append(result.astype(np.float32))
        return values
