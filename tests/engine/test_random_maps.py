"""Whatever `Graph.add` accepts can be counted and run, and onnxruntime's optimiser doesn't change it."""

from contextlib import suppress

import numpy as np
import onnxruntime
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.graph import BadGraph, Graph
from netgolf.engine.layers import Merge, Normalise, Reduce, Scale, Select
from netgolf.engine.lowering import lower
from netgolf.engine.maps import (
    PAD_MODES,
    POOLINGS,
    AdaptivePool,
    Concatenate,
    Convolution,
    Crop,
    GroupNormalise,
    Pad,
    Pool,
    Rearrange,
    Resize,
    as_map,
    flatten,
)
from netgolf.engine.topology import layers_used


def random_layer(random, shape):
    def one_of(*options):
        return options[random.integers(len(options))]

    def pair(low, high):
        return one_of((low, low), tuple(random.integers(low, high + 1, 2).tolist()))

    def numbers(*size):
        return random.normal(size=size).astype(np.float32)

    (height, width, channels), size = shape, int(np.prod(shape))
    groups, padding, flag = one_of(1, 1, 2, channels), (pair(0, 2), pair(0, 2)), one_of(False, True)
    outputs = groups * one_of(1, 2, 16 // groups or 1)
    kernel = numbers(*pair(1, 3), channels // groups, outputs)
    return one_of(
        *[Convolution(kernel, one_of(None, numbers(outputs)), pair(1, 3), padding, pair(1, 2), groups)] * 3,
        *[Pool(one_of(*POOLINGS), pair(2, 3), pair(1, 3), padding, pair(1, 2), flag, one_of(False, True))]
        * 3,
        AdaptivePool(one_of(*POOLINGS), pair(1, 4)),
        Resize(one_of("nearest", "bilinear"), pair(2, 6)),
        Pad(padding),
        Pad(padding, one_of(*PAD_MODES), one_of(0.0, 1.0), pair(0, 1)),
        Crop(range(height)[:: one_of(1, -2)], range(width)[flag:], range(channels)[flag:]),
        one_of(GroupNormalise(1.0, groups), Normalise(1.0, flag, height * width)),
        Scale(numbers(one_of(1, channels, size)), one_of(0.0, numbers(channels))),
        Scale(numbers(channels), numbers(channels)),
        Activate(
            one_of("relu", "linear", "tanh", "silu", "gelu", "hard_silu", "relu6", "softmax"),
            (),
            height * width,
        ),
        Activate(one_of("leaky_relu", "elu"), (numbers(one_of(1, channels)),)),
        Activate("clip", one_of((-1.0, 0.5), (1.0, -1.0), (0.0, np.inf))),
        Reduce(one_of("add", "maximum"), height * width),
        *[Merge(one_of("add", "add", "multiply", "maximum", "average"))] * 2,
        Concatenate(),
        one_of(flatten(shape, flag), Rearrange(shape, (1, 0, 2), (width, height, channels))),
        Dense(numbers(size, 6), one_of(None, numbers(6))),
        Select(random.integers(size, size=6)),
        as_map((one_of(1, 2), one_of(1, 3), max(size // 6, 1)), flag),
    )


def random_network(seed):
    random, graph = np.random.default_rng(seed), Graph(7 * 6 * 2)
    graph.add(as_map((7, 6, 2), channels_first=bool(seed % 2)), 0)
    while (last := len(graph.nodes)) < 9:
        layer = random_layer(random, graph.shape(last) or (1, 1, graph.width(last)))
        others = [int(random.integers(1, last + 1))] * isinstance(layer, Merge | Concatenate)
        with suppress(BadGraph):
            graph.add(layer, last, *others)
    return Network(graph.input_width, tuple(graph.nodes), 0)


@pytest.mark.parametrize("seed", range(100))
def test_a_random_graph_is_counted_and_run(seed):
    network, options = random_network(seed), onnxruntime.SessionOptions()
    rows = np.random.default_rng(seed).normal(size=(3, network.input_width)).astype(np.float32)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    plain = onnxruntime.InferenceSession(lower(rows.shape[1:], network.nodes), options)
    [expected] = plain.run(None, {"input": rows})
    assert expected.shape == (3, network.output_width)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(network.predict(rows), expected, atol=1e-3 * scale)
    weighted = [node.layer for node in network.nodes if isinstance(node.layer, Dense | Convolution)]
    assert network.parameters >= network.nonzero >= sum(layer.weights for layer in weighted)
    assert ("convolution" in layers_used(network.input_width, network.nodes)) == any(
        isinstance(layer, Convolution) for layer in weighted
    )
