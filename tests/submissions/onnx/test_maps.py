"""Operators on feature maps, in the forms that no exporter at hand writes, against onnxruntime."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine.layers import Select
from netgolf.submissions import read_model
from onnx import helper

IMAGE = ("rows", 3, 7, 6)


def conv(g, x, inputs=3, outputs=4, window=(1, 1), **settings):
    return g.Conv(x, g.weights(outputs, inputs, *window) / 2, g.weights(outputs), **settings)


def last(g, x):
    return g.Transpose(x, perm=[0, 2, 3, 1])


def shuffled_last(g, x):
    split = g.Transpose(g.Reshape(last(g, x), [0, 7, 6, 2, 2]), perm=[0, 1, 2, 4, 3])
    return g.Mul(g.Reshape(split, [0, 7, 6, 4]), g.weights(4))


ON_MAPS = {
    "same, upper": lambda g, x: conv(g, x, 4, 2, (4, 3), auto_pad="SAME_UPPER", strides=[2, 2]),
    "same, lower": lambda g, x: conv(g, x, 4, 2, (4, 3), auto_pad="SAME_LOWER", strides=[2, 2]),
    "valid": lambda g, x: conv(g, x, 4, 2, (2, 3), auto_pad="VALID", group=1, kernel_shape=[2, 3]),
    "uneven pads": lambda g, x: conv(g, x, 2, 6, (2, 3), pads=[0, 1, 2, 3], group=2, dilations=[2, 1]),
    "pooling, same": lambda g, x: g.MaxPool(x, kernel_shape=[2, 3], auto_pad="SAME_LOWER", strides=[2, 1]),
    "average, same": lambda g, x: g.AveragePool(x, kernel_shape=[2, 3], auto_pad="SAME_UPPER"),
    "global maximum": lambda g, x: g.GlobalMaxPool(x),
    "on its side": lambda g, x: conv(g, g.Transpose(x, perm=[0, 1, 3, 2]), 4, 2, (2, 3)),
    "rows as channels": lambda g, x: conv(g, last(g, x), 7),
    "pad some axes": lambda g, x: g.Pad(x, [1, 0, 2, 3], 1.5, [-1, 1]),
    "pad, channels last": lambda g, x: g.Pad(last(g, x), [0, 1, 2, 0, 0, 2, -1, 0], mode="reflect"),
    "flip": lambda g, x: g.Slice(x, [-1, 3], [-99, 0], [3, 1], [-1, -2]),
    "slice across sides": lambda g, x: g.Slice(g.Reshape(x, [0, 4, 42]), [3], [30], [2], [4]),
    "one channel": lambda g, x: g.Relu(g.Gather(x, 2, axis=1)),
    "chosen channels": lambda g, x: conv(g, g.Gather(x, [3, 0, 1], axis=1)),
    "tiled": lambda g, x: conv(g, g.Tile(x, [1, 2, 1, 2]), 8),
    "shuffle, channels last": shuffled_last,
    "depth to space": lambda g, x: conv(g, g.DepthToSpace(conv(g, x, 4, 8), blocksize=2), 2),
    "pixel shuffle": lambda g, x: g.DepthToSpace(conv(g, x, 4, 8), blocksize=2, mode="CRD"),
    "space to depth": lambda g, x: g.SpaceToDepth(conv(g, x, 4, 2, (2, 1)), blocksize=2),
    "doubled": lambda g, x: g.Resize(x, "", [1.0, 1, 2, 3]),
    "resized": lambda g, x: g.Resize(x, "", "", [5, 9], axes=[2, 3], mode="linear"),
    "joined by rows": lambda g, x: conv(g, g.Concat(x, g.Tanh(x), axis=2), 4),
    "joined, channels last": lambda g, x: g.Concat(last(g, x), last(g, conv(g, x, 4, 1)), axis=-1),
    "joined when flat": lambda g, x: g.Concat(g.Flatten(x), g.Flatten(g.GlobalMaxPool(x)), axis=1),
    "sum of pixels": lambda g, x: g.ReduceSum(x, [2, 3]),
    "least of pixels": lambda g, x: g.ReduceMin(x, [2, 3]),
    "mean of all": lambda g, x: g.Sub(x, g.ReduceMean(x, [1, 2, 3])),
    "maximum of rows and channels": lambda g, x: g.ReduceMax(x, [1, 2], keepdims=0),
    "rows times columns": lambda g, x: g.Mul(g.ReduceMean(x, [2]), g.ReduceMax(x, [3])),
    "three merged": lambda g, x: g.Sum(x, g.GlobalMaxPool(x), g.ReduceMean(x, [1])),
    "a number for each pixel": lambda g, x: g.Mul(g.Add(x, g.weights(7, 6)), g.weights(4, 1, 1)),
    "a number for each column": lambda g, x: g.PRelu(x, g.weights(6)),
    "expanded": lambda g, x: conv(g, g.Expand(conv(g, x, 4, 1), [1, 3, 1, 1])),
    "grey to colour": lambda g, x: g.Sub(conv(g, x, 4, 1), g.weights(3, 1, 1)),
    "softmax of channels": lambda g, x: g.Softmax(x, axis=1),
    "softmax of columns": lambda g, x: g.Softmax(x, axis=3),
    "layer norm of pixels": lambda g, x: g.LayerNormalization(x, g.weights(7, 6), axis=2),
    "weights across columns": lambda g, x: g.MatMul(x, g.weights(6, 2)),
    "a leak by where": lambda g, x: g.Where(g.Greater(x, 0.0), x, g.Mul(x, g.weights(4, 1, 1))),
}


@pytest.mark.parametrize("batch", ["rows", 1, 4])
@pytest.mark.parametrize("name", ON_MAPS)
def test_an_operator_on_a_map_agrees_with_onnxruntime(agree, name, batch):
    agree(lambda g, x: ON_MAPS[name](g, conv(g, x)), shape=(batch, *IMAGE[1:]))


def test_group_normalisation_as_one_operator(agree):
    def graph(g, x):
        return g.GroupNormalization(conv(g, x), g.weights(4), g.weights(4), num_groups=2)

    assert agree(graph, shape=IMAGE, opset=21).parameters == 16 + 8


def test_a_network_as_cntk_writes_it(agree):
    """The model zoo's MNIST: biases are added apart, and the last weights are reshaped in the graph."""

    def graph(g, x):
        x = g.Conv(x, g.weights(2, 1, 5, 5), auto_pad="SAME_UPPER", kernel_shape=[5, 5], group=1)
        x = g.Relu(g.Add(x, g.weights(2, 1, 1)))
        x = g.MaxPool(x, kernel_shape=[3, 3], strides=[3, 3], pads=[0, 0, 0, 0], auto_pad="NOTSET")
        weights = g.Reshape(g.weights(2, 3, 3, 10), [18, 10])
        return g.Add(g.MatMul(g.Reshape(x, [1, 18]), weights), g.weights(1, 10))

    model = agree(graph, shape=(1, 1, 10, 10), opset=8)
    assert model.parameters == model.stored_parameters == 52 + 190


def test_a_bias_of_zeros_is_no_bias(agree):
    assert agree(lambda g, x: g.Conv(x, g.weights(2, 3, 1, 1), np.zeros(2)), shape=IMAGE).parameters == 6


def test_a_dense_network_on_images_has_no_maps(agree):
    def graph(g, x):
        return g.dense(g.Flatten(g.Sub(x, g.weights(3, 1, 1))), 126, 2)

    assert not agree(graph, shape=IMAGE).has_maps


def test_reading_takes_no_memory_for_each_pixel_of_each_map(build, read):
    def graph(g, x):
        x = conv(g, x, 1, 64)
        for _ in range(10):
            y = g.BatchNormalization(conv(g, x, 64, 64), *np.abs(g.weights(4, 64)))
            y = g.Mul(g.PRelu(y, g.weights(64, 1, 1)), g.Sigmoid(g.GlobalAveragePool(y)))
            y = g.InstanceNormalization(g.Reshape(y, [0, 2, -1]), np.ones(2), np.zeros(2))
            y = g.Transpose(g.Reshape(y, [0, 2, 32, 64, 64]), perm=[0, 2, 1, 3, 4])
            halves = g.Split(g.Reshape(y, [0, 64, 64, 64]), axis=1, outputs=2, num_outputs=2)
            x = g.Add(x, g.Concat(*halves[::-1], axis=1))
        return g.Flatten(g.GlobalMaxPool(x))

    data = build(graph, shape=("rows", 1, 64, 64)).SerializeToString()
    read(data)  # makes the one array of places that all maps share
    tracemalloc.start()
    model = read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64**3 * 4, "as much as a single map"
    assert not any(isinstance(node.layer, Select) for node in model.nodes)


def attention(g, x):
    tokens = g.Reshape(conv(g, x), [0, 4, 42])
    return g.MatMul(g.Transpose(tokens, perm=[0, 2, 1]), tokens)


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        (attention, "attention is not supported"),
        (lambda g, x: g.LSTM(conv(g, x)), "LSTM, and recurrent layers"),
        (lambda g, x: g.LRN(conv(g, x), size=3), "operator LRN"),
        (lambda g, x: conv(g, g.Unsqueeze(x, [2]), window=(1, 1, 1)), "Conv with 3 dimensions"),
        (lambda g, x: g.Conv(x, g.Reshape(x, [-1, 3, 7, 6])), "weights that are computed from the data"),
        (lambda g, x: conv(g, g.Reshape(x, [-1, 1, 7, 6]), 1), "several maps for each image"),
        (lambda g, x: conv(g, g.Transpose(x, perm=[1, 0, 2, 3])), "mixes rows"),
        (lambda g, x: g.ReduceMean(conv(g, x), [0, 2, 3]), "mixes rows"),
        (lambda g, x: g.Pad(x, [1, 0, 0, 0, 0, 0, 0, 0]), "mixes rows"),
        (lambda g, x: conv(g, x, inputs=2), "don't fit the 7 x 6 x 3 values"),
        (lambda g, x: conv(g, x, window=(8, 1)), "don't fit the 7 x 6 x 3 values"),
        (lambda g, x: conv(g, x, strides=[0, 1]), "don't fit the 7 x 6 x 3 values"),
        (lambda g, x: conv(g, x, auto_pad="SAME"), "auto_pad=SAME"),
        (lambda g, x: conv(g, x, pads=[9000] * 4), "values in one feature map"),
    ],
)
def test_what_is_refused_is_named(refusal, graph, words):
    assert words in refusal(graph, shape=IMAGE)


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "cubic"},
        {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
        {"mode": "linear", "coordinate_transformation_mode": "asymmetric"},
        {"mode": "linear", "antialias": 1},
        {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
    ],
)
def test_resizing_that_takes_other_pixels_than_ours_is_refused(refusal, settings):
    message = refusal(lambda g, x: g.Resize(x, "", "", [5, 9], axes=[2, 3], **settings), shape=IMAGE)
    assert "Resize in a way that is not supported" in message


def test_gathering_pixels_is_refused_unless_it_pools_them(refusal):
    def graph(g, x):
        pixels = g.GatherND(g.Transpose(conv(g, x), perm=[2, 3, 0, 1]), [[[[0, 0], [3, 1]]]])
        return g.Add(g.ReduceMean(g.Transpose(pixels, perm=[3, 4, 0, 1, 2]), [4], keepdims=0), conv(g, x))

    assert "GatherND for other than adaptive pooling" in refusal(graph, shape=IMAGE)


def test_arithmetic_on_bytes_is_refused(refusal):
    def graph(g, x):
        return conv(g, g.Cast(g.Add(g.Identity(x), np.uint8(200)), to=1))

    assert "Add on uint8 pixels" in refusal(graph, shape=IMAGE, dtype=np.uint8)


@pytest.mark.parametrize("channels_last", [False, True])
def test_an_open_height_and_width_are_those_of_the_task(build, channels_last):
    def graph(g, x):
        return g.GlobalMaxPool(conv(g, g.Transpose(x, perm=[0, 3, 1, 2]) if channels_last else x))

    shape = ("rows", "height", "width", 3) if channels_last else ("rows", 3, "height", "width")
    Path("open.onnx").write_bytes(build(graph, shape=shape).SerializeToString())
    model = read_model("open.onnx", (9, 5, 3))
    assert model.input_shape == ((9, 5, 3) if channels_last else (3, 9, 5))
    assert "leaves the size of its input open" in model.notes[0]


@pytest.mark.parametrize("axis", [1, 2])
def test_an_if_squeezes_an_axis_only_where_its_length_is_one(agree, axis):
    def graph(g, x):
        def branch(operator, **settings):
            node = helper.make_node(operator, [pooled], [operator], **settings)
            return helper.make_graph([node], operator, [], [helper.make_empty_tensor_value_info(operator)])

        pooled = g.GlobalMaxPool(conv(g, x))
        is_one = g.Equal(g.Gather(g.Shape(pooled), [axis]), [1])
        chosen = g.If(is_one, then_branch=branch("Squeeze", axes=[2]), else_branch=branch("Identity"))
        return g.Concat(chosen, chosen, axis=-2)  # the order depends on how many axes are left

    agree(graph, shape=IMAGE, opset=11)
