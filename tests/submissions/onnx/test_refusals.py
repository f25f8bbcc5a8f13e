"""Files that are unsupported, broken or hostile."""

import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from netgolf.submissions.errors import UnreadableModel
from netgolf.submissions.onnx import read_onnx
from onnx import TensorProto, helper

HUGE = 10**6
KERNEL = np.arange(12, dtype="<f4").reshape(6, 2)


def chain(operator, length, *constants):
    def graph(g, x):
        for _ in range(length):
            x = getattr(g, operator)(x, *constants)
        return x

    return graph


def doubling(g, x):
    for _ in range(60):
        x = g.Concat(x, x, axis=1)
    return x


def declared(*dims, data_type=TensorProto.FLOAT, **fields):
    return lambda g, x: g.MatMul(x, TensorProto(dims=dims, data_type=data_type, **fields))


def external(**entries):
    listed = [{"key": key, "value": value} for key, value in entries.items()]
    return declared(6, 2, data_location=TensorProto.EXTERNAL, external_data=listed)


UNSUPPORTED = [
    (lambda g, x: g.ConvTranspose(g.Det(x), g.weights(1, 1, 3)), "operator ConvTranspose,"),
    (lambda g, x: g.LSTM(g.ScatterND(x)), "operator LSTM,"),
    (lambda g, x: g.TreeEnsembleRegressor(x, domain="ai.onnx.ml"), "not a neural network"),
    (lambda g, x: g.MatMul(x, g.DequantizeLinear(np.ones((6, 1), np.int8), 0.1)), "quantised"),
    (lambda g, x: g.If(True, then_branch=helper.make_graph([], "", [], [])), "branches and loops"),
    (lambda g, x: g.Relu(x, domain="com.example"), "com.example.Relu"),
    (lambda g, x: g.Relu(x, alpha=0.5), "attribute 'alpha'"),
    (lambda g, x: g.ReduceMean(g.weights(2), axes=[0]), "attribute 'axes'"),
    (lambda g, x: g.Relu(x, 0.5), "too many inputs"),
    (lambda g, x: g.Elu(x, alpha=2), "wrong type"),
    (lambda g, x: g.Cast(x, to=TensorProto.INT32), "casts its data to int32"),
    (lambda g, x: g.Cast(x, to=TensorProto.FLOAT16), "casts its data to float16"),
    (lambda g, x: g.Cast(x, to=TensorProto.BFLOAT16), "BFLOAT16"),
    (lambda g, x: g.Floor(x), "operator Floor"),
    (lambda g, x: g.Where(g.Greater(x, 3.0), x, g.Softplus(x)), "operator Where"),
    (lambda g, x: g.Where(g.Greater(x, 0.0), g.weights(6), 0.0), "operator Where"),
    (lambda g, x: g.Dropout(x, outputs=2)[1], "not a supported output"),
    (lambda g, x: g.BatchNormalization(x, *np.ones((4, 6)), training_mode=1), "model.eval()"),
    (lambda g, x: g.MatMul(x, np.full((6, 1), np.nan)), "NaN"),
    (lambda g, x: g.Div(x, np.arange(6.0)), "divides by a constant 0"),
    (lambda g, x: g.MatMul(x, g.weights(5, 1)), "multiplies 6 values by 5"),
    (lambda g, x: g.Gather(x, [6], axis=1), "Gather node can't be run"),
    (lambda g, x: g.Slice(x, [3], [3], [1]), "empty"),
    (lambda g, x: g.Add(x, "v0_0"), "any earlier node"),
    (declared(6, 2, raw_data=b"1234"), "as many numbers as it declares"),
    (declared(-6, -2, raw_data=KERNEL.tobytes()), "negative size"),
]
MIXING = [
    lambda g, x: g.Softmax(x, axis=0),
    lambda g, x: g.Sub(x, g.ReduceMean(x, [0])),
    lambda g, x: g.ReduceSum(x),
    lambda g, x: g.MatMul(x, g.Transpose(x)),
    lambda g, x: g.Gemm(x, g.weights(4, 2), transA=1),
    lambda g, x: g.Add(g.ReduceSum(x, [1]), g.ReduceSum(x, [1], keepdims=0)),
    lambda g, x: g.Add(x, g.weights(4, 6)),
    lambda g, x: g.Reshape(x, [6, -1]),
    lambda g, x: g.Reshape(g.Transpose(x), [-1, 6]),
    lambda g, x: g.Slice(x, [1], [2**62], [0]),
    lambda g, x: g.Slice(x, [-1], [-(2**62)], [0], [-1]),
    lambda g, x: g.Gather(x, [0]),
    lambda g, x: g.Concat(x, x, axis=0),
    lambda g, x: g.Tile(x, [2, 1]),
    lambda g, x: g.Add(x, g.Unsqueeze(g.Cast(g.Range(0, g.Squeeze(g.rows(x)), 1), to=1), [1])),
    lambda g, x: g.ArgMax(x),
]
OVERSIZED = [
    declared(HUGE, HUGE),
    declared(0, HUGE, HUGE),
    lambda g, x: g.Mul(x, g.ConstantOfShape([HUGE, HUGE])),
    lambda g, x: g.Mul(x, g.Expand(1.0, [HUGE, HUGE])),
    lambda g, x: g.Mul(x, g.Tile([1.0], [HUGE * HUGE])),
    lambda g, x: g.Mul(x, g.Range(0.0, 1e12, 1.0)),
    lambda g, x: g.Mul(x, g.Add(g.Expand(1.0, [HUGE, 1]), g.Expand(1.0, [HUGE]))),
    lambda g, x: g.Mul(x, g.MatMul(g.Expand(1.0, [HUGE, 1]), g.Expand(1.0, [1, HUGE]))),
    lambda g, x: g.Mul(x, g.Gather(g.Expand(1.0, [1, HUGE]), g.Expand(0, [HUGE]))),
    lambda g, x: g.Mul(x, g.Concat(*[g.Expand(1.0, [HUGE])] * 50, axis=0)),
    lambda g, x: g.Relu(g.Expand(g.Unsqueeze(x, [1]), [HUGE, 6])),
    lambda g, x: g.MatMul(x, g.Expand(1.0, [6, HUGE // 2])),
    lambda g, x: g.Mul(x, chain("Transpose", 100)(g, g.Expand(1.0, [HUGE]))),
    chain("Identity", 10_001),
]


@pytest.mark.parametrize(("graph", "cause"), UNSUPPORTED)
def test_what_would_change_predictions_is_refused_by_name(refusal, graph, cause):
    assert cause in refusal(graph)


@pytest.mark.parametrize(("graph", "batch"), [(graph, batch) for graph in MIXING for batch in ("rows", 4)])
def test_rows_may_not_be_mixed(refusal, graph, batch):
    assert "mixes rows" in refusal(graph, shape=(batch, 6))


@pytest.mark.parametrize(
    "graph",
    [
        lambda g, x: g.Div(x, g.Cast(g.rows(x), to=1)),
        lambda g, x: g.Gather(x, g.Min(g.rows(x), 5), axis=1),
        lambda g, x: g.Mul(x, g.Where(g.Equal(g.rows(x), 100), 1.0, 2.0)),
        lambda g, x: g.Reshape(x, [1, 6]),
    ],
)
def test_an_open_batch_size_may_not_change_the_answer(refusal, graph):
    assert "depends on the batch size" in refusal(graph)


@pytest.mark.parametrize("graph", OVERSIZED)
def test_a_size_past_the_limits_is_refused_before_it_is_allocated(build, refusal, graph):
    data = build(graph).SerializeToString()
    tracemalloc.start()
    try:
        assert "more than the limit" in refusal(data)
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("graph", [doubling, chain("Tanh", 2_001)])
def test_a_graph_that_grows_past_the_limits_is_refused(refusal, graph):
    assert "more than the limit" in refusal(graph)


def test_a_long_chain_of_rewrites_does_not_exhaust_the_stack(read):
    assert len(read(lambda g, x: g.Min(chain("Relu", 1_200)(g, x), 2.0)).nodes) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"opset": 6}, "opset 6"),
        ({"opset": 99}, "opset 99"),
        ({"shape": ("rows", "columns")}, "how many columns"),
        ({"shape": ("rows", HUGE, HUGE)}, "more than the limit"),
        ({"dtype": np.float16}, "not float32"),
    ],
)
def test_an_input_or_opset_that_cannot_be_followed_is_refused(refusal, options, cause):
    assert cause in refusal(lambda g, x: g.Relu(x), **options)


def test_a_second_input_is_refused_unless_it_is_a_weight(build, read, refusal):
    file = build(lambda g, x: g.MatMul(x, KERNEL))
    file.graph.input.append(helper.make_tensor_value_info("c0", TensorProto.FLOAT, [6, 2]))
    assert read(file).parameters == 12
    file.graph.input[1].name = "other"
    assert "2 inputs" in refusal(file)


def test_a_local_function_cannot_pose_as_a_standard_operator(build, refusal):
    file = build(lambda g, x: g.Relu(x))
    file.functions.append(
        helper.make_function("", "Relu", ["a"], ["b"], [helper.make_node("Neg", "a", "b")], [])
    )
    assert "operator of its own, Relu" in refusal(file)


def test_a_name_cannot_stand_for_two_values(build, refusal):
    file = build(lambda g, x: g.Add(g.Relu(x), 1.0))
    file.graph.node[0].output[0] = file.graph.node[1].input[0] = "c0"
    assert "same name" in refusal(file)


def test_an_unknown_operator_that_leads_nowhere_does_no_harm(read):
    assert read(lambda g, x: [g.LSTM(x), g.dense(x, 6, 1)][1]).parameters == 7


@pytest.mark.parametrize("training", [False, True])
def test_a_dropout_in_training_mode_is_ignored_with_a_note(read, training):
    model = read(lambda g, x: g.Dropout(x, 0.5, training))
    assert (model.nodes, len(model.notes)) == ((), training)


def test_weights_are_read_from_a_file_beside_the_model(read):
    model = read(
        external(location="m.data", offset="3", length="48"), {"m.data": b"abc" + KERNEL.tobytes() + b"z"}
    )
    np.testing.assert_array_equal(model.predict(np.eye(6)), KERNEL)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "other.data"}, "other.data, which was not handed in"),
        ({"offset": "1"}, "cut off"),
        ({"length": "44"}, "cut off"),
        ({"offset": "-48"}, "bad offset"),
        ({"length": "9" * 5000}, "bad offset or length"),
    ],
)
def test_a_side_file_that_is_missing_or_does_not_fit_is_refused(refusal, entries, cause):
    assert cause in refusal(external(**{"location": "m.data", **entries}), {"m.data": KERNEL.tobytes()})


@pytest.mark.parametrize(
    "location", ["", "..", "../w", "/w", "a/w", "a\\w", "c:w", ".w", "w\0", "w\n", "w" * 300]
)
def test_only_a_plain_name_is_ever_asked_for(build, location):
    with pytest.raises(UnreadableModel, match="only a plain file"):
        read_onnx(build(external(location=location)).SerializeToString(), pytest.fail)


@pytest.mark.parametrize(
    "data", [b"", b"\x08", b"\x08\x07", b"\x08\x07\x3a\xff\xff\xff\xff\x0f", b"plain text"]
)
def test_bytes_that_are_no_model_are_refused(refusal, data):
    assert "not a valid ONNX model" in refusal(data)


def test_a_damaged_file_is_read_or_refused_and_never_raises_anything_else(build, read):
    def graph(g, x):
        sizes = g.Concat(g.rows(x), [2, -1], axis=0)
        hidden = g.Flatten(g.Slice(g.Reshape(g.Elu(g.dense(x, 6, 4), alpha=0.5), sizes), [0], [1], [2]))
        return [g.Gather(np.array(["a", "b"]), g.ArgMax(hidden, axis=1)), g.Softmax(hidden)]

    file = build(graph)
    data, random, survivors = file.SerializeToString(), np.random.default_rng(0), 0
    for _ in range(600):
        mutant = bytearray(data)
        mutant[random.integers(len(data))] = random.integers(256)
        with suppress(UnreadableModel):
            model = read(bytes(mutant))
            survivors += model.predict(np.ones((2, model.input_width))).shape == (2, model.output_width)
    assert 0 < survivors < 600
