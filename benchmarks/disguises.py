"""A network of Dense layers and slices, changed as a student might change it to hide a copy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.graph import Graph
from netgolf.engine.layers import Select
from netgolf.engine.topology import activation_names, hidden_calls


class Moved(NamedTuple):
    """The copy's `value` holds the original's units in this `order`, times `factors`, plus `shifts`."""

    value: int
    order: np.ndarray
    factors: np.ndarray
    shifts: np.ndarray


def disguise(
    network: Network,
    order: np.ndarray,
    scale: np.ndarray,
    offset: np.ndarray,
    noise: float,
    chance: np.random.Generator,
) -> Network:
    """The copy takes unscaled inputs in this `order`. Its hidden units are shuffled and rescaled."""
    graph, moved = Graph(len(order)), {0: Moved(0, order, scale[order], offset[order])}
    names, hidden = activation_names(network.nodes), hidden_calls(network.nodes)

    def noisy(weights: np.ndarray) -> np.ndarray:
        return np.asarray(weights * chance.normal(1, noise, weights.shape))

    for value in _any_order(network, chance):
        node = network.nodes[value - 1]
        given, units, layer = [moved[source] for source in node.inputs], np.arange(node.width), node.layer
        factors, shifts = np.ones(node.width), np.zeros(node.width)
        if isinstance(layer, Dense):
            if value in hidden:
                units = chance.permutation(units)
                factors = _harmless_factors(names.get(value, "linear"), node.width, chance)
            kernel = noisy(layer.kernel)[given[0].order] / given[0].factors[:, None]
            bias = (0 if layer.bias is None else noisy(layer.bias)) - given[0].shifts @ kernel
            kernel, bias = ((one[..., units] * factors).astype("f4") for one in (kernel, bias))
            layer = Dense(kernel, None if layer.bias is None and not bias.any() else bias)
        elif isinstance(layer, Select):
            starts = np.cumsum([0, *(len(one.order) for one in given[:-1])])
            places = np.concatenate([start + one.order for start, one in zip(starts, given, strict=True)])
            layer = Select(np.argsort(places)[layer.units])
            factors = np.concatenate([one.factors for one in given])[layer.units]
            shifts = np.concatenate([one.shifts for one in given])[layer.units]
        else:
            assert isinstance(layer, Activate)
            _, units, factors, shifts = given[0]
        moved[value] = Moved(graph.add(layer, *(one.value for one in given)), units, factors, shifts)
    return Network.of(graph)


def _harmless_factors(activation: str, units: int, chance: np.random.Generator) -> np.ndarray:
    """Those that pass through the activation, so that the next layer can undo them."""
    if activation in ("relu", "leaky_relu", "linear"):
        return 10 ** chance.uniform(-1, 1, units)
    return chance.choice([-1.0, 1.0], units) if activation in ("tanh", "softsign") else np.ones(units)


def _any_order(network: Network, chance: np.random.Generator) -> Iterator[int]:
    """Its values, each after those that it is made from. An activation stays with its layer."""
    waiting = dict(enumerate(network.nodes, 1))
    while waiting:
        ready = [value for value, node in waiting.items() if waiting.keys().isdisjoint(node.inputs)]
        activations = [value for value in ready if isinstance(waiting[value].layer, Activate)]
        yield (value := int(chance.choice(activations or ready)))
        del waiting[value]
