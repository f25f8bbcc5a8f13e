"""Sparse networks, in which training chooses the inputs that each unit reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..layers import Dense, Layer, Select
from ..network import Network


@dataclass(frozen=True)
class Sparsity:
    """A *link* is a weight on an input. The output layer's units gain or lose an input together."""

    links: int
    """The most that are kept."""
    skips: tuple[int, ...] = ()
    """Later layers, counting the first as 0, that read the inputs too."""


def pruned_network(inputs: int, layers: Sequence[Layer]) -> Network:
    """The network without the links that are zero. A hidden unit with links is a Dense layer on a slice.

    `layers` are Dense layers and their activations in turn. A layer that skips has its links last.
    """
    graph, below = Graph(inputs), list[int]()
    for dense, activation in zip(layers[::2], layers[1::2], strict=True):
        assert isinstance(dense, Dense)
        own, values, (fan_in, width) = sum(map(graph.width, below)), [], dense.kernel.shape
        for units in np.split(np.arange(width), width if fan_in > own and dense is not layers[-2] else 1):
            read = np.flatnonzero(dense.kernel[own:, units].any(axis=1))
            read = read if own or len(read) else np.arange(1)
            kernel, sources = dense.kernel[np.r_[:own, own + read]][:, units], list(below)
            if len(read):
                sources.append(graph.add(Select(read), 0) if len(read) < inputs else 0)
            source = graph.add(Select(np.arange(len(kernel))), *sources) if len(sources) > 1 else sources[0]
            sums = graph.add(Dense(kernel, None if dense.bias is None else dense.bias[units]), source)
            values.append(graph.add(activation, sums))
        below = values
    return Network.of(graph)
