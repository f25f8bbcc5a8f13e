"""Layers on feature maps, against PyTorch's own."""

import pickle

import numpy as np
import pytest
import torch
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.activations import ACTIVATIONS
from netgolf.engine.graph import BadGraph, Graph
from netgolf.engine.layers import Merge, Mirror, Normalise, Reduce, Scale, Select
from netgolf.engine.maps import (
    PAD_MODES,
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
    same_padding,
)
from torch.nn import functional

SHAPE = 9, 11, 4
IMAGES = np.random.default_rng(0).normal(size=(5, *SHAPE)).astype(np.float32)
ROWS = IMAGES.reshape(5, -1)
PLANES = torch.tensor(IMAGES).permute(0, 3, 1, 2)


def chain(*layers, width=ROWS.shape[1]):
    graph = Graph(width)
    for value, layer in enumerate(layers):
        graph.add(layer, value)
    return finished(graph)


def finished(graph):
    return Network(graph.input_width, tuple(graph.nodes), 0)


def assert_gives(network, planes):
    expected = np.moveaxis(np.asarray(planes), 1, -1)
    assert network.nodes[-1].shape == expected.shape[1:]
    np.testing.assert_allclose(network.predict(ROWS), expected.reshape(5, -1), atol=2e-5, rtol=1e-4)


def pair(random, low, high):
    return tuple(random.integers(low, high + 1, 2).tolist())


@pytest.mark.parametrize("seed", range(25))
def test_a_convolution_matches_pytorch(seed):
    random = np.random.default_rng(seed)
    groups, stride, dilation = int(random.choice([1, 2, 4])), pair(random, 1, 3), pair(random, 1, 2)
    kernel = random.normal(size=(*pair(random, 1, 4), 4 // groups, 8)).astype(np.float32)
    bias, padding = random.normal(size=8).astype(np.float32), (pair(random, 0, 4), pair(random, 0, 4))
    padded, weight = functional.pad(PLANES, padding[1] + padding[0]), torch.tensor(kernel).permute(3, 2, 0, 1)
    expected = functional.conv2d(padded, weight, torch.tensor(bias), stride, 0, dilation, groups)
    assert_gives(chain(as_map(SHAPE), Convolution(kernel, bias, stride, padding, dilation, groups)), expected)


@pytest.mark.parametrize("seed", range(60))
def test_pooling_matches_pytorch(seed):
    random = np.random.default_rng(seed)
    size, stride, dilation = pair(random, 1, 4), pair(random, 1, 4), pair(random, 1, 2)
    pads = tuple(int(random.integers(one // 2 + 1)) for one in size)
    padding, (ceil, counts) = tuple((one, one) for one in pads), map(bool, pair(random, 0, 1))
    assert_gives(
        chain(as_map(SHAPE), Pool("maximum", size, stride, padding, dilation, ceil)),
        functional.max_pool2d(PLANES, size, stride, pads, dilation, ceil),
    )
    assert_gives(
        chain(as_map(SHAPE), Pool("average", size, stride, padding, ceil=ceil, counts_padding=counts)),
        functional.avg_pool2d(PLANES, size, stride, pads, ceil, counts),
    )


@pytest.mark.parametrize("size", [(1, 1), (3, 1), (4, 5), (9, 11), (12, 2)])
def test_adaptive_pooling_matches_pytorch(size):
    for how, pool in ("average", functional.adaptive_avg_pool2d), ("maximum", functional.adaptive_max_pool2d):
        assert_gives(chain(as_map(SHAPE), AdaptivePool(how, size)), pool(PLANES, size))


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_group_normalisation_matches_pytorch(groups):
    expected = functional.group_norm(PLANES, groups, eps=0.01)
    assert_gives(chain(as_map(SHAPE), GroupNormalise(0.01, groups)), expected)


@pytest.mark.parametrize("mode", PAD_MODES)
def test_padding_matches_numpy(mode):
    expected = np.pad(PLANES, [(0, 0), (1, 0), (2, 3), (0, 4)], mode)
    assert_gives(chain(as_map(SHAPE), Pad(((2, 3), (0, 4)), mode, channels=(1, 0))), expected)


def test_a_crop_may_step_and_run_backwards():
    crop = Crop(range(1, 8, 3), range(10, -1, -2), range(3, 1, -1))
    assert_gives(chain(as_map(SHAPE), crop), PLANES.numpy()[:, 3:1:-1, 1:8:3, ::-2])


@pytest.mark.parametrize(
    "layer",
    [
        *(Activate(name, positions=99) for name in ACTIVATIONS),
        Activate("rectifier", (0.1, 1.0, 0.2)),
        Activate("rectifier", (0.0, 1.0, 0.0)),
        Activate("leaky_relu", (np.linspace(-1, 1, 396),)),
        Scale(np.linspace(-1, 1, 396), 2.0),
        Scale(2.0, -1.0),
        Normalise(0.01, positions=99),
        Normalise(0.01, centre=False, positions=99),
        *(Reduce(how, 99) for how in ("add", "average", "multiply", "maximum", "minimum")),
    ],
    ids=lambda layer: getattr(layer, "name", type(layer).__name__),
)
def test_a_layer_does_the_same_on_a_map_as_on_a_flat_row(layer):
    expected = chain(layer).predict(ROWS)
    for network in chain(as_map(SHAPE), layer), chain(as_map(SHAPE), flatten(SHAPE), layer):
        np.testing.assert_allclose(network.predict(ROWS), expected, atol=2e-5, rtol=1e-4)


def test_flat_layers_run_after_a_map():
    head = Dense(ROWS[:4, :3], ROWS[0, :3], 99), Select(np.array([7])), Mirror()
    network = chain(as_map(SHAPE), flatten(SHAPE), *head)
    np.testing.assert_allclose(network.predict(ROWS), chain(*head).predict(ROWS), atol=1e-5)


def test_squeeze_and_excite_with_numbers_for_each_channel():
    graph, numbers, kernel = Graph(396), ROWS[0, :4], ROWS[:4, :4]
    image = graph.add(Activate("leaky_relu", (numbers,)), graph.add(as_map(SHAPE), 0))
    squeezed = graph.add(flatten((1, 1, 4)), graph.add(AdaptivePool("average"), image))
    gate = graph.add(as_map((1, 1, 4)), graph.add(Dense(kernel, None), squeezed))
    graph.add(Concatenate(), graph.add(Merge("multiply"), gate, image), graph.add(Scale(numbers, 1.0), image))
    x = functional.prelu(PLANES, torch.tensor(numbers))
    excited = x * (x.mean((2, 3)) @ torch.tensor(kernel))[..., None, None]
    assert_gives(finished(graph), torch.cat([excited, x * torch.tensor(numbers)[:, None, None] + 1], 1))


@pytest.mark.parametrize("first", [False, True])
def test_either_order_of_channels_goes_in_and_comes_out(first):
    kernel = np.random.default_rng(1).normal(size=(396, 3)).astype(np.float32)
    network = chain(as_map(SHAPE, True), Activate("relu"), flatten(SHAPE, first), Dense(kernel, None))
    expected = np.maximum(PLANES.reshape(5, -1).numpy() if first else ROWS, 0) @ kernel
    np.testing.assert_allclose(network.predict(PLANES.reshape(5, -1)), expected, atol=1e-4)
    np.testing.assert_allclose(
        network.after(flatten(SHAPE, channels_first=True)).predict(ROWS), expected, atol=1e-4
    )


def test_a_channel_shuffle_matches_pytorch():
    shuffle = Rearrange((99, 2, 2), (0, 2, 1), SHAPE)
    assert_gives(chain(as_map(SHAPE), shuffle), functional.channel_shuffle(PLANES, 2))


def test_same_padding_puts_the_odd_pixel_last():
    assert same_padding((28, 7), (3, 4), (2, 1)) == ((0, 1), (1, 2))


@pytest.mark.parametrize(
    "layer",
    [
        Convolution(np.ones((3, 3, 3, 2)), None),
        Convolution(np.ones((10, 3, 4, 2)), None),
        Convolution(np.ones((3, 3, 2, 3)), None, groups=2),
        Convolution(np.ones((3, 3, 4, 2)), np.ones(3)),
        Convolution(np.ones((3, 3, 4, 2)), None, stride=(0, 1)),
        Pool("maximum", (2, 2), (2, 2), ((2, 0), (0, 0))),
        GroupNormalise(0.1, 3),
        Pad(((-1, 0), (0, 0))),
        Crop(range(10), range(1), range(1)),
        Rearrange((4, 98), (0, 1)),
        Scale(np.ones(5)),
        Dense(np.ones((396, 2)), None),
    ],
)
def test_a_layer_that_does_not_fit_is_refused(layer):
    with pytest.raises(BadGraph, match="doesn't fit the 9 x 11 x 4 values"):
        chain(as_map(SHAPE), layer)


@pytest.mark.parametrize("size", [(18, 22), (5, 30), (4, 4)])
def test_resizing_matches_pytorch(size):
    for how, mode in ("nearest", "nearest-exact"), ("bilinear", "bilinear"):
        assert_gives(chain(as_map(SHAPE), Resize(how, size)), functional.interpolate(PLANES, size, mode=mode))


def test_many_rows_or_none_give_what_each_gives_alone():
    network, rows = chain(as_map(SHAPE), AdaptivePool("maximum")), np.tile(ROWS, (61, 1))
    np.testing.assert_array_equal(network.predict(rows), np.tile(IMAGES.max(axis=(1, 2)), (61, 1)))
    assert pickle.loads(pickle.dumps(network)).predict(rows[:0]).shape == (0, 4)


def test_zeros_that_are_padded_before_pooling_take_part_in_it():
    pad, padded = Pad(((1, 1), (1, 1))), functional.pad(PLANES, (1, 1, 1, 1))
    for how, pool in ("maximum", functional.max_pool2d), ("average", functional.avg_pool2d):
        assert_gives(chain(as_map(SHAPE), pad, Pool(how, (3, 3), (2, 2))), pool(padded, 3, 2))
        network = chain(as_map(SHAPE), pad, Pool(how, (3, 3), (2, 2), pad.padding))
        assert_gives(
            network, pool(padded, 3, 2, 1, **({"count_include_pad": False} if how == "average" else {}))
        )
