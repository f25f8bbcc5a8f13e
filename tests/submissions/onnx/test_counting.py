"""A network counts the same however its exporter spells it, and no constant goes uncharged."""

from math import pi, sqrt

import numpy as np
import pytest
from netgolf.engine.layers import Activate, Dense, Normalise, Scale

PLAIN = (6 * 4 + 4) + (4 * 3 + 3)


def between(middle):
    return lambda g, x: g.dense(middle(g, g.dense(x, 6, 4)), 4, 3)


def erf_gate(g, x):
    return g.Add(g.Erf(g.Div(x, sqrt(2))), 1.0)


def tanh_gate(g, x, cube):
    return g.Add(1.0, g.Tanh(g.Mul(sqrt(2 / pi), g.Add(x, g.Mul(0.044715, cube)))))


def relu6(g, x):
    return g.Clip(g.Add(x, 3.0), 0.0, 6.0)


def keras_relu(g, x):
    kept = g.Max(g.Min(g.Mul(x, g.Cast(g.Greater(x, 0.4), to=1)), 2.0), 0.0)
    return g.Sub(kept, g.Mul(0.1, g.Relu(g.Add(g.Neg(x), 0.4))))


def softplus_with_beta(g, x):
    scaled = g.Mul(x, 2.0)
    return g.Where(g.Greater(scaled, 20.0), x, g.Div(g.Softplus(scaled), 2.0))


def soft_shrink(g, x):
    high = g.Where(g.Greater(x, 0.5), g.Sub(x, 0.5), 0.0)
    return g.Add(high, g.Where(g.Less(x, -0.5), g.Add(x, 0.5), 0.0))


SPELLINGS = [
    ("gelu", lambda g, x: g.Mul(g.Mul(x, erf_gate(g, x)), 0.5)),
    ("gelu", lambda g, x: g.Mul(g.Mul(0.5, x), erf_gate(g, x))),
    ("gelu", lambda g, x: g.Mul(x, g.Mul(0.5, erf_gate(g, x)))),
    ("gelu", lambda g, x: g.Mul(g.Mul(0.5, x), g.Sub(1.0, g.Erf(g.Mul(g.Neg(x), sqrt(0.5)))))),
    ("gelu_tanh", lambda g, x: g.Mul(g.Mul(x, 0.5), tanh_gate(g, x, g.Pow(x, 3.0)))),
    ("gelu_tanh", lambda g, x: g.Mul(0.5, g.Mul(x, tanh_gate(g, x, g.Mul(x, g.Mul(x, x)))))),
    ("silu", lambda g, x: g.Mul(g.Sigmoid(x), x)),
    ("mish", lambda g, x: g.Mul(x, g.Tanh(g.Softplus(x)))),
    ("softsign", lambda g, x: g.Div(x, g.Add(g.Abs(x), 1.0))),
    ("softplus", lambda g, x: g.Where(g.Greater(x, 20.0), x, g.Softplus(x))),
    ("softplus", softplus_with_beta),
    ("softplus", lambda g, x: g.Log(g.Add(g.Exp(x), 1.0))),
    ("sigmoid", lambda g, x: g.Div(1.0, g.Add(1.0, g.Exp(g.Neg(x))))),
    ("log_sigmoid", lambda g, x: g.Neg(g.Softplus(g.Neg(x)))),
    ("hard_sigmoid", lambda g, x: g.Max(g.Min(g.Add(g.Mul(x, 0.2), 0.5), 1.0), 0.0)),
    ("hard_sigmoid", lambda g, x: g.Div(relu6(g, x), 6.0)),
    ("hard_silu", lambda g, x: g.Mul(x, g.HardSigmoid(x, alpha=1 / 6))),
    ("hard_silu", lambda g, x: g.Div(g.Mul(x, relu6(g, x)), 6.0)),
    ("hard_tanh", lambda g, x: g.Clip(x, -1.0, 1.0)),
    ("relu", lambda g, x: g.Max(x, 0.0)),
    ("relu", lambda g, x: g.Clip(x, 0.0, np.finfo(np.float32).max)),
    ("relu6", lambda g, x: g.Min(g.Relu(x), 6.0)),
    ("clip", lambda g, x: g.Clip(g.Relu(x), 0.0, 2.5)),
    ("leaky_relu", lambda g, x: g.Max(x, g.Mul(x, 0.1))),
    ("leaky_relu", lambda g, x: g.Where(g.GreaterOrEqual(x, 0.0), x, g.Mul(x, 0.1))),
    ("leaky_relu", lambda g, x: g.Sub(g.Relu(x), g.Mul(0.1, g.Relu(g.Neg(x))))),
    ("elu", lambda g, x: g.Where(g.Greater(x, 0.0), e := g.Elu(x), g.Mul(0.7, e))),
    ("elu", lambda g, x: g.Where(g.Less(x, 0.0), g.Mul(g.Sub(g.Exp(x), 1.0), 0.7), x)),
    ("selu", lambda g, x: g.Mul(g.Elu(x, alpha=1.6732632), 1.050701)),
    ("tanh_shrink", lambda g, x: g.Sub(x, g.Tanh(x))),
    ("hard_shrink", lambda g, x: g.Where(g.LessOrEqual(g.Abs(x), 0.5), 0.0, x)),
    ("hard_shrink", lambda g, x: g.Where(g.Or(g.Greater(x, 0.5), g.Less(x, -0.5)), x, 0.0)),
    ("soft_shrink", soft_shrink),
    ("softmax", lambda g, x: g.Div(e := g.Exp(x), g.ReduceSum(e, [1]))),
]


def activations(model):
    return [node.layer.name for node in model.nodes if isinstance(node.layer, Activate)]


@pytest.mark.parametrize(("name", "spelling"), SPELLINGS)
def test_a_spelled_out_activation_is_the_named_one(agree, name, spelling):
    model = agree(between(spelling))
    assert (activations(model), model.parameters, model.stored_parameters, model.depth) == (
        [name],
        PLAIN,
        PLAIN,
        1,
    )


@pytest.mark.parametrize(("name", "spelling"), SPELLINGS)
def test_a_spelling_takes_no_bias_from_a_layer_that_has_none(agree, name, spelling):
    model = agree(lambda g, x: g.dense(spelling(g, g.MatMul(x, g.weights(6, 4))), 4, 3))
    assert (activations(model), model.parameters) == ([name], PLAIN - 4)


def test_a_spelling_is_found_after_a_scaler_and_a_slice(agree):
    def graph(g, x):
        scaled = g.Slice(g.Mul(g.dense(x, 6, 4), g.weights(4)), [0], [3], [1])
        return g.Mul(g.Mul(scaled, 0.5), erf_gate(g, scaled))

    assert activations(agree(graph)) == ["gelu"]


def test_the_prelu_of_tf2onnx_costs_its_slopes(agree):
    model = agree(between(lambda g, x: g.Add(g.Relu(x), g.Mul(g.Relu(g.Neg(x)), g.weights(4)))))
    assert (activations(model), model.parameters, model.depth) == (["leaky_relu"], PLAIN + 4, 1)


def test_the_relu_layer_of_keras_keeps_all_three_settings(agree):
    layer = agree(between(keras_relu)).nodes[1].layer
    assert (layer.name, layer.settings) == ("rectifier", pytest.approx((0.1, 2, 0.4)))


@pytest.mark.parametrize(
    "almost",
    [
        lambda g, x: g.Mul(x, g.Sigmoid(g.Mul(x, 1.01))),
        lambda g, x: g.Mul(g.Tanh(x), g.Sigmoid(x)),
        lambda g, x: g.Div(x, g.Add(g.Abs(x), 1.01)),
        lambda g, x: g.Mul(x, g.Add(g.Erf(g.Mul(x, 0.71)), 1.0)),
        lambda g, x: g.Max(x, g.Mul(x, 1.5)),
        lambda g, x: g.Clip(x, -1.0, 1.01),
        lambda g, x: g.Pow(x, 3.0),
    ],
)
def test_a_formula_that_is_only_nearly_an_activation_is_charged(agree, almost):
    assert agree(between(almost)).parameters > PLAIN


def torch_norm(g, x):
    centred = g.Sub(x, g.ReduceMean(x, [-1]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), [-1]), 1e-5))
    return g.Add(g.Mul(g.Div(centred, deviation), g.weights(4)), g.weights(4))


def tensorflow_norm(g, x, *, negate_first=False):
    mean = g.ReduceMean(x, [1])
    centred = g.Sub(x, mean)
    variance = g.ReduceMean(g.Mul(centred, centred), [1])
    gain = g.Mul(g.Reciprocal(g.Sqrt(g.Add(variance, 1e-3))), g.weights(4))
    if negate_first:
        return g.Add(g.Mul(x, gain), g.Add(g.Mul(g.Neg(mean), gain), g.weights(4)))
    return g.Add(g.Mul(x, gain), g.Sub(g.weights(4), g.Mul(mean, gain)))


def rows_as_channels(g, x):
    image = g.Reshape(x, [1, -1, 4, 1])
    mean = g.ReduceMean(image, [0, 2, 3])
    variance = g.Div(g.ReduceSumSquare(g.Sub(image, mean), [0, 2, 3], keepdims=0), 4.0)
    gain, shift = (g.Expand(value, g.rows(x)) for value in (1.0, 0.0))
    result = g.BatchNormalization(image, gain, shift, g.Squeeze(mean, [0, 2, 3]), variance, epsilon=1e-3)
    return g.Add(g.Mul(g.Reshape(result, g.Shape(x)), g.weights(4)), g.weights(4))


def rms_norm(g, x):
    return g.Mul(g.Div(x, g.Sqrt(g.Add(g.ReduceMean(g.Mul(x, x), [1]), 1e-6))), g.weights(4))


@pytest.mark.parametrize("batch", ["rows", 1, 4])
@pytest.mark.parametrize(
    "norm",
    [
        torch_norm,
        tensorflow_norm,
        lambda g, x: tensorflow_norm(g, x, negate_first=True),
        rows_as_channels,
        rms_norm,
    ],
)
def test_a_spelled_out_layer_normalisation_is_one_step_and_free(agree, norm, batch):
    model = agree(between(norm), shape=(batch, 6))
    kinds = [type(node.layer) for node in model.nodes if not isinstance(node.layer, Scale)]
    assert (kinds, model.parameters, model.depth) == ([Dense, Normalise, Dense], PLAIN, 1)


def twice(g, x):
    kernel = g.store(g.weights(6, 6))
    return g.MatMul(g.Tanh(g.MatMul(x, g.Transpose(kernel))), g.Transpose(g.Identity(kernel)))


def mirrored(g, x):
    probability = g.Sigmoid(g.dense(x, 6, 1))
    return g.Concat(g.Sub(1.0, probability), probability, axis=1)


COUNTS = {
    "a bias of zeros": (lambda g, x: g.Add(g.MatMul(x, g.weights(6, 4)), np.zeros(4)), 28, 28),
    "a single zero bias": (lambda g, x: g.Add(g.MatMul(x, g.weights(6, 1)), [0.0]), 7, 7),
    "one shift for all units": (lambda g, x: g.Gemm(x, g.weights(6, 4), 0.5), 28, 25),
    "an input scaler": (lambda g, x: g.dense(g.Div(g.Sub(x, g.weights(6)), g.weights(6)), 6, 1), 7, 7),
    "a scaler on some columns": (
        lambda g, x: g.dense(g.Mul(g.Gather(x, [0, 2], axis=1), g.weights(2)), 2, 1),
        3,
        3,
    ),
    "a scaler between activations": (between(lambda g, x: g.Relu(g.Mul(g.Tanh(x), g.weights(4)))), 51, 47),
    "one kernel used twice": (twice, 72, 36),
    "a kernel at two positions": (lambda g, x: g.dense(g.Reshape(x, [0, 2, 3]), 3, 1), 8, 4),
    "a mirrored probability": (mirrored, 7, 7),
    "weights kept as integers": (lambda g, x: g.MatMul(x, g.Cast(np.arange(6), to=1)), 6, 0),
    "weights that are computed": (lambda g, x: g.MatMul(x, g.Sin(g.Range(0.0, 6.0, 1.0))), 6, 0),
    "weights without a product": (lambda g, x: g.ReduceSum(g.Mul(g.Relu(x), g.weights(6)), [1]), 18, 6),
    "a sum of columns": (lambda g, x: g.ReduceSum(g.Gather(x, [0, 0, 0, 2], axis=1), [1]), 4, 0),
    "thresholds for each unit": (lambda g, x: g.Max(x, g.weights(6)), 12, 6),
    "a layer that leads nowhere": (lambda g, x: [g.dense(x, 6, 2), g.dense(x, 6, 1)][1], 7, 21),
}


@pytest.mark.parametrize("name", COUNTS)
def test_the_ranked_and_the_stored_count(agree, name):
    graph, ranked, stored = COUNTS[name]
    model = agree(graph)
    assert (model.parameters, model.stored_parameters) == (ranked, stored)


def test_each_use_of_a_tensor_gets_the_same_kernel(read):
    first, _, second = (node.layer for node in read(twice).nodes)
    assert first.kernel is second.kernel
