"""What an author can hide in a real Keras file is charged, and as it would be in ONNX."""

import keras
import numpy as np
import pytest
from keras import layers
from netgolf.submissions import read_model
from onnx import parser, save

EACH = [2.0, 3.0, 5.0]
W, V = "float[3,3] w = {1,2,3,4,5,6,7,8,9}", "float[3] v = {2,3,5}"


def called_four_times(x):
    layer = layers.Dense(3, "tanh")
    return layer(layer(layer(layer(x))))


def tanh_twenty_times(x):
    for _ in range(20):
        x = layers.Activation("tanh")(x)
    return x


def between_activations(layer):
    return lambda x: layers.Activation("tanh")(layer()(layers.Dense(3, "relu")(x)))


def batch_norm():
    random = keras.initializers.RandomUniform(0.5, 2, seed=keras.random.SeedGenerator(0))
    return layers.BatchNormalization(gamma_initializer=random, beta_initializer=random)


SCALER_BETWEEN = ["Gemm(%, w, v)", "Relu(%)", "Mul(%, v)", "Add(%, v)", "Tanh(%)"]
NETWORKS = {
    "a frozen layer": (lambda x: layers.Dense(3, trainable=False)(x), ["Gemm(%, w, v)"], 12, 0),
    "a scaler on the input": (
        lambda x: layers.Dense(3)(layers.Normalization(mean=EACH, variance=EACH)(x)),
        ["Sub(%, v)", "Div(%, v)", "Gemm(%, w, v)"],
        12,
        0,
    ),
    "BatchNorm after a Dense layer": (
        lambda x: batch_norm()(layers.Dense(3)(x)),
        ["Gemm(%, w, v)", "BatchNormalization(%, v, v, v, v)"],
        12,
        0,
    ),
    "BatchNorm between activations": (between_activations(batch_norm), SCALER_BETWEEN, 12 + 6 + 3, 1),
    "constants in the config": (
        between_activations(lambda: layers.Normalization(mean=[1, 7, 2], variance=EACH)),
        SCALER_BETWEEN,
        12 + 6 + 3,
        1,
    ),
    "a constant in the graph": (
        lambda x: layers.Activation("tanh")(layers.ReLU()(x) * 4.0),
        ["Relu(%)", "Constant<value_float = 4.0>()", "Mul(v1, %)", "Tanh(%)"],
        3 + 1 + 3,
        1,
    ),
    "one layer called four times": (called_four_times, ["Gemm(%, w, v)", "Tanh(%)"] * 4, 48, 3),
    "a long weightless chain": (tanh_twenty_times, ["Tanh(%)"] * 20, 20 * 3, 19),
    "a shortcut": (
        lambda x: layers.Add()([x, layers.Dense(3, "relu")(x)]),
        ["Gemm(%, w, v)", "Relu(%)", "Add(v0, %)"],
        18,
        0,
    ),
}
"""In Keras, then in ONNX with % for the value before, then the parameters and the depth."""


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_counts_the_same_in_every_format(name):
    body, steps, parameters, depth = NETWORKS[name]
    model = keras.Model(x := keras.Input([3]), body(x))
    model.save("model.h5")
    model.save("model.keras")
    lines = "\n".join(f"v{n + 1} = {step.replace('%', f'v{n}')}" for n, step in enumerate(steps))
    head = f"g (float[n,3] v0) => (float[n,3] v{len(steps)}) <{W}, {V}>"
    save(parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {head} {{ {lines} }}'), "model.onnx")
    read = [read_model(f"model.{suffix}") for suffix in ("h5", "keras", "onnx")]
    np.testing.assert_array_equal([(one.parameters, one.depth) for one in read], [(parameters, depth)] * 3)
