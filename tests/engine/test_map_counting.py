"""What networks with feature maps count as, the limits on their work, and tricks that must not pay."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.graph import BadGraph, Graph
from netgolf.engine.layers import Merge, Normalise, Reduce, Scale, Select, flat
from netgolf.engine.maps import (
    AdaptivePool,
    Concatenate,
    Convolution,
    Crop,
    GroupNormalise,
    Pad,
    Pool,
    Rearrange,
    as_map,
    flatten,
)
from netgolf.engine.topology import activations_used, layers_used
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

IMAGE, SAME = (28, 28, 1), ((1, 1), (1, 1))
RELU, HALVE, GLOBAL = Activate("relu"), Pool("maximum", (2, 2), (2, 2)), AdaptivePool("average")


SEEDS = count(2)


def numbers(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape).astype(np.float32)


def conv(inputs, outputs, size=3, bias=True, **settings):
    kernel = numbers(size, size, inputs, outputs, seed=next(SEEDS))
    return Convolution(kernel, numbers(outputs) if bias else None, **settings)


def dense(inputs, units):
    return Dense(numbers(inputs, units, seed=next(SEEDS)), None)


def scaler(size):
    return Scale(numbers(size, seed=next(SEEDS)), numbers(size, seed=1))


class Builder(Graph):
    def __init__(self, shape=IMAGE):
        super().__init__(int(np.prod(shape)))
        self.image = self.add(as_map(shape), 0)

    def then(self, value, *layers):
        for layer in layers:
            value = self.add(layer, value)
        return value

    def network(self):
        return Network(self.input_width, self.leading_to(len(self.nodes)), 0)


def chain(*layers, shape=IMAGE):
    graph = Builder(shape)
    graph.then(graph.image, *layers)
    return graph.network()


def pixel(row, column):
    return Crop(range(row, row + 1), range(column, column + 1), range(1))


@pytest.mark.parametrize("seed", range(20))
def test_a_random_network_counts_as_pytorch_does_less_what_folds(seed):
    random, graph, modules = np.random.default_rng(seed), Builder((16, 16, 2)), []
    value, folded = graph.image, 0
    for _ in range(3):
        inputs, outputs = graph.shape(value)[2], 2 * int(random.integers(2, 5))
        stride, groups, bias = int(random.integers(1, 3)), int(random.integers(1, 3)), random.random() < 0.5
        layer = conv(inputs // groups, outputs, 3, bias, stride=(stride, stride), padding=SAME, groups=groups)
        value = graph.add(layer, value)
        modules.append(nn.Conv2d(inputs, outputs, 3, stride, 1, 1, groups, bias))
        if random.random() < 0.5:
            value, folded = graph.add(scaler(outputs), value), folded + outputs * (1 + bias)
            modules.append(nn.BatchNorm2d(outputs))
        else:
            value = graph.then(value, GroupNormalise(1e-5, 2), scaler(outputs))
            modules.append(nn.GroupNorm(2, outputs))
        if random.random() < 0.5:
            value = graph.add(Activate("leaky_relu", (numbers(outputs, seed=next(SEEDS)),)), value)
            modules.append(nn.PReLU(outputs))
        else:
            value = graph.add(RELU, value)
    graph.then(value, GLOBAL, flatten((1, 1, outputs)), Dense(numbers(outputs, 10), numbers(10)))
    peer = nn.Sequential(*modules, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(outputs, 10)).eval()
    with FlopCounterMode(display=False) as flops:
        peer(torch.zeros(1, 2, 16, 16))
    network = graph.network()
    assert network.parameters == network.nonzero == sum(one.numel() for one in peer.parameters()) - folded
    assert network.macs == flops.get_total_flops() // 2
    assert (network.depth, len(network.hidden_layers), network.weightless_steps) == (3, 3, 0)


def test_batch_norm_counts_the_same_folded_or_not():
    rest = RELU, HALVE, conv(8, 10, 1, False), GLOBAL, flatten((1, 1, 10)), Activate("log_softmax")
    networks = [
        chain(conv(1, 8), *rest),
        chain(conv(1, 8), scaler(8), *rest),
        chain(conv(1, 8, bias=False), scaler(8), *rest),
        chain(replace(conv(1, 8), bias=np.zeros(8)), scaler(8), *rest),
    ]
    assert {(one.parameters, one.nonzero, one.macs) for one in networks} == {(160, 160, 72 * 676 + 80 * 169)}
    assert all(layers_used(784, one.nodes) == {"convolution", "pooling"} for one in networks)
    assert activations_used(networks[0].nodes, classifies=True) == {"relu"}


@pytest.mark.parametrize(
    ("after", "cost"),
    [
        ([conv(4, 6)], 0),
        ([conv(4, 6, bias=False)], 4),
        ([conv(4, 2, bias=False)], 2),
        ([conv(4, 6, padding=SAME)], 4),
        ([Pad(SAME), conv(4, 6)], 4),
        ([Pad(SAME, "reflect"), conv(4, 6)], 0),
        ([HALVE, conv(4, 6)], 8),
        ([GLOBAL, flatten((1, 1, 4)), Dense(numbers(4, 6), numbers(6))], 0),
        ([GLOBAL, flatten((1, 1, 4))], 8),
        ([Rearrange((26, 26, 4), (2, 0, 1), (4, 26, 26)), conv(26, 2)], 8),
    ],
)
def test_batch_norm_after_an_activation_is_free_as_far_as_it_folds_into_the_next_layer(after, cost):
    start = conv(1, 4), RELU
    with_it, without = chain(*start, scaler(4), *after), chain(*start, *after)
    assert (with_it.parameters - without.parameters, with_it.macs) == (cost, without.macs)


def test_skips_gates_and_dense_connections_are_free():
    graph = Builder()
    maps = [graph.then(graph.image, conv(1, 8), RELU)]
    for known in range(1, 13):
        x = graph.then(graph.add(Concatenate(), *maps), conv(8 * known, 8, padding=SAME), scaler(8))
        squeezed = graph.then(x, GLOBAL, flatten((1, 1, 8)), dense(8, 8), Activate("sigmoid"))
        x = graph.add(Merge("multiply"), x, graph.add(as_map((1, 1, 8)), squeezed))
        maps.append(graph.add(RELU, graph.add(Merge("add"), x, maps[-1])))
    weighted = (node.layer for node in graph.nodes if isinstance(node.layer, Convolution | Dense))
    assert graph.network().parameters == sum(layer.weights for layer in weighted)


@pytest.mark.parametrize("first", [False, True])
def test_scaling_the_image_is_free_however_it_is_written(first):
    shape, layer = (8, 8, 3), conv(3, 4, bias=False, padding=SAME)
    spread = (np.repeat(one, 64) if first else np.tile(one, 64) for one in (numbers(3), numbers(3, seed=1)))
    graph = Graph(192)
    graph.add(layer, graph.add(as_map(shape, first), 0))
    outside = Network(192, tuple(graph.nodes), 0).after(Scale(*spread))
    outside = outside.after(flatten(shape, channels_first=True)) if first else outside
    inside = chain(Scale(2.0), Scale(numbers(3) / 2, numbers(3, seed=1)), layer, shape=shape)
    assert (inside.parameters, inside.macs) == (outside.parameters, outside.macs) == (108, 108 * 64)
    np.testing.assert_allclose(inside.predict(numbers(2, 192)), outside.predict(numbers(2, 192)), rtol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_merging_a_run_of_scalers_and_rearrangements_keeps_its_outputs(seed):
    random, graph, rows = np.random.default_rng(seed), Builder((2, 3, 4)), numbers(3, 24)
    expected = rows.astype(float)
    for value in range(1, 7):
        size = int(random.choice([1, (graph.shape(value) or [24])[-1], 24]))
        shape = [None, (2, 3, 4), (4, 3, 2)][random.integers(3)]
        move = Rearrange((2, 3, 4), tuple(random.permutation(3).tolist()), shape)
        graph.add(layer := [scaler(size), move][random.integers(2)], value)
        if layer is not move:
            layer = Scale(np.tile(layer.scale, 24 // size), np.tile(layer.shift, 24 // size))
        expected = flat(layer)(expected)
    np.testing.assert_allclose(graph.network().predict(rows), expected, rtol=1e-5)


def test_one_slope_for_each_level_is_free():
    leaky = [Activate("leaky_relu", (leak,)) for leak in (0.1, 0.2)]
    assert chain(conv(1, 1), leaky[0], conv(1, 1), leaky[1]).parameters == 20
    assert chain(conv(1, 1), *leaky).parameters == 11


@pytest.mark.parametrize(
    ("layers", "cost"),
    [
        ([Scale(numbers(784)), GLOBAL], 784),
        ([Scale(numbers(784)), conv(1, 1)], 784 + 10),
        ([conv(1, 1), Scale(1.0, numbers(676)), GLOBAL], 676 + 10),
        ([Scale(numbers(784)), GLOBAL, flatten((1, 1, 1)), Dense(numbers(1, 2), None)], 784 + 2),
        ([Activate("leaky_relu", (numbers(784),)), GLOBAL], 784),
        ([Rearrange((784,), (0,), (1, 1, 784)), scaler(784), Reduce("add")], 2 * 784),
        ([Rearrange((784,), (0,), (1, 1, 784)), Scale(numbers(784)), as_map(IMAGE), conv(1, 1)], 784 + 10),
        ([Pad(SAME, value=0.3), GLOBAL], 1),
        ([flatten(IMAGE), Select(np.array([3, 90, 91, 500])), as_map((2, 2, 1)), GLOBAL], 4),
    ],
)
def test_numbers_and_choices_for_single_pixels_count(layers, cost):
    assert chain(*layers).parameters == cost


def test_a_classifier_of_crops_and_sums_pays_for_them():
    graph = Builder()
    graph.add(Merge("add"), *(graph.add(pixel(at, 27 - at), graph.image) for at in range(20)))
    assert graph.network().parameters == graph.network().macs == 12 * 784 + 20


def test_repeating_a_map_does_not_make_free_whole_number_weights():
    graph = Builder()
    one, other = graph.add(pixel(3, 4), graph.image), graph.add(pixel(9, 9), graph.image)
    graph.add(Reduce("add"), graph.add(Concatenate(), *[one] * 7, *[other] * 3))
    assert graph.network().parameters == 20
    one, other = (graph.add(flatten((1, 1, 1)), value) for value in (one, other))
    graph.then(graph.add(Select(np.arange(10)), *[one] * 7, *[other] * 3), as_map((2, 5, 1)), GLOBAL)
    assert graph.network().parameters == 20


def test_four_weights_buy_a_free_step_unless_they_are_zero_or_used_again():
    blur = Pool("average", (2, 2), (1, 1), ((0, 1), (0, 1)))
    assert chain(*[blur] * 8).parameters == 0
    assert chain(*[blur] * 10).parameters == 2 * 784
    assert chain(*[blur] * 12, *(conv(1, 1, 1, False) for _ in range(11))).parameters == 2 * 784 + 11
    assert chain(*[conv(1, 1, 1, False)] * 20).parameters == 20 - 8
    assert chain(*[blur] * 10, Convolution(np.zeros((5, 5, 1, 9)), None)).nonzero == 2 * 784


def test_a_narrow_network_has_steps_for_normalising_gates_and_skips_in_every_block():
    graph, silu = Builder(), Activate("silu")
    x = graph.add(conv(1, 2), graph.image)
    for _ in range(20):
        y = graph.then(x, conv(1, 2, padding=SAME, groups=2), GroupNormalise(1e-5, 1), silu)
        gate = graph.then(y, GLOBAL, conv(2, 1, 1), RELU, conv(1, 2, 1), Activate("sigmoid"))
        y = graph.then(graph.add(Merge("multiply"), y, gate), conv(2, 2, 1), Normalise(1e-5, True, 676))
        x = graph.add(silu, graph.add(Merge("add"), x, y))
    assert graph.network().parameters == 20 + 20 * (20 + 3 + 4 + 6)


def test_a_block_that_is_called_again_counts_once_but_multiplies_each_time():
    layer, slopes = conv(4, 4, bias=False, padding=SAME), Activate("leaky_relu", (numbers(4),))
    rest = scaler(4), GroupNormalise(1e-5, 2), scaler(4), slopes
    copies = (one for _ in range(5) for one in (replace(layer, kernel=layer.kernel.copy()), *rest))
    network = chain(conv(1, 4), *copies)
    assert network.parameters == network.nonzero == 40 + 148 + 8 + 4
    assert network.macs == 676 * (36 + 5 * 144)


def test_a_gate_that_shares_its_dense_layers_between_two_poolings_counts_them_once():
    graph, shared = Builder(), (flatten((1, 1, 4)), dense(4, 2), RELU, dense(2, 4))
    x = graph.add(conv(1, 4), graph.image)
    both = graph.add(
        Merge("add"), *(graph.then(x, one, *shared) for one in (GLOBAL, AdaptivePool("maximum")))
    )
    graph.add(Merge("multiply"), x, graph.then(both, Activate("sigmoid"), as_map((1, 1, 4))))
    assert (graph.network().parameters, graph.network().macs) == (40 + 16, 36 * 676 + 2 * 16)


@pytest.mark.parametrize("on_maps", [True, False])
def test_a_scaler_for_one_call_of_a_shared_layer_is_not_free(on_maps):
    start, layer = [conv(1, 4), GLOBAL, RELU], conv(4, 4, 1, False) if on_maps else dense(4, 4)
    start += [] if on_maps else [flatten((1, 1, 4)), dense(4, 4), RELU]
    plain = chain(*start, layer, RELU, layer).parameters
    assert plain == chain(*start).parameters + 16
    assert chain(*start, Scale(numbers(4)), layer, RELU, layer).parameters == plain + 4
    assert chain(*start, layer, RELU, Scale(numbers(4)), layer).parameters == plain + 4
    assert chain(*start, layer, RELU, layer, Scale(numbers(4))).parameters == plain + 16


def test_picked_pixels_are_not_summed_for_free_by_a_shared_layer_or_a_merge():
    graph, total = Builder(), dense(20, 1)
    x = graph.then(graph.image, HALVE, flatten((14, 14, 1)))
    picks = [graph.add(Select(np.random.default_rng(seed).permutation(196)[:20]), x) for seed in range(5)]
    graph.add(Select(np.arange(5)), *(graph.add(total, one) for one in picks))
    assert graph.network().parameters == 100
    graph.add(Merge("add"), *picks)
    assert graph.network().parameters == 100


@pytest.mark.parametrize(
    "steps", [[Scale(1.0, 1.0), RELU], [HALVE, Scale(1.0, 1.0), RELU], [Activate("clip", (-1, np.inf))]]
)
def test_one_shift_for_all_channels_counts_as_their_biases(steps):
    assert chain(conv(1, 4, bias=False), *steps, conv(4, 4, bias=False), *steps).parameters == 40 + 148


def test_scalers_are_no_way_around_macs():
    network = chain(conv(1, 4, 1, False), *[Activate("leaky_relu", (numbers(4),))] * 3)
    assert network.macs == 4 * 4 * 784


@pytest.mark.parametrize("between", [[], [flatten(IMAGE), as_map(IMAGE)]])
def test_scalers_that_cancel_can_not_blank_pixels_by_rounding(between):
    huge = np.where(np.arange(784) % 3, 2.0**30, 0)
    network = chain(RELU, Scale(1.0, huge), *between, Scale(1.0, -huge))
    assert network.parameters == 0
    np.testing.assert_array_equal(network.predict(numbers(1, 784)), numbers(1, 784))


def test_a_shift_behind_two_that_cancel_still_counts_on_flat_values():
    graph = Graph(5)
    for value, layer in enumerate([Scale(1.0, 1e30), Scale(1.0, -1e30), Scale(1.0, numbers(5))]):
        graph.add(layer, value)
    assert Network(5, tuple(graph.nodes), 0).parameters == 5


@pytest.mark.parametrize(
    ("layers", "is_dense"),
    [
        ([conv(1, 10, 28)], True),
        ([Pad(((20, 20), (20, 20))), conv(1, 10, 28), GLOBAL], True),
        ([conv(1, 4, padding=SAME), HALVE, conv(4, 10, 14)], True),
        ([as_map((1, 1, 784)), conv(784, 10, 1)], True),
        ([conv(1, 4), flatten((26, 26, 4)), as_map((1, 1, 2704)), conv(2704, 10, 1)], True),
        ([Rearrange((7, 4, 7, 4), (0, 2, 1, 3), (7, 7, 16)), conv(16, 10, 7)], True),
        ([conv(1, 4, 9), GLOBAL, conv(4, 10, 1)], False),
        ([conv(1, 4, padding=SAME), HALVE, HALVE, conv(4, 10, 7)], False),
    ],
)
def test_a_convolution_over_a_whole_large_map_is_a_dense_layer(layers, is_dense):
    assert ("dense" in layers_used(784, chain(*layers).nodes)) == is_dense


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([Pad(((0, 3000), (0, 3000)))], "a feature map of 9,168,784 values, and the limit is 4,194,304"),
        ([conv(1, 512), *[conv(512, 512, padding=SAME)] * 3], "4,000,000,000 multiply-adds"),
        ([Pad(((0, 400), (0, 400))), Pool("maximum", (200, 200), (1, 1))], "values read"),
        ([Pad(((0, 400), (0, 400))), conv(1, 1, 200)], "values read"),
        (
            [Pool("maximum", (2, 2), (60_000, 60_000), dilation=(50_000, 50_000), ceil=True)],
            "all its feature",
        ),
        (
            [Convolution(np.ones((2200, 2200, 1, 1), "f4"), None, padding=((0, 2172), (0, 2172)))],
            "all its feature",
        ),
        ([Pad(((0, 900), (0, 900))), *[RELU] * 5], "values in all its feature maps"),
    ],
)
def test_too_much_work_is_refused_before_anything_runs(layers, message):
    with pytest.raises(BadGraph, match=message):
        chain(*layers)


def test_a_wide_cifar_resnet_fits():
    graph = Builder((32, 32, 3))
    x = graph.add(conv(3, 128, padding=SAME), graph.image)
    block = conv(128, 128, padding=SAME), scaler(128), RELU, conv(128, 128, padding=SAME), scaler(128)
    for _ in range(9):
        x = graph.add(RELU, graph.add(Merge("add"), x, graph.then(x, *block)))
    assert graph.network().macs == 1024 * 128 * (27 + 18 * 9 * 128) > 2.7e9
