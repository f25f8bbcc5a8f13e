"""Files that Keras 3 writes, against what Keras 3 predicts."""

import keras
import numpy as np
import pytest
from keras import layers, ops
from netgolf.submissions.errors import UnreadableModel
from netgolf.submissions.keras.activations import SINCE


def functional(body, shape=(4,)):
    start = keras.Input(shape)
    return keras.Model(start, body(start))


def side_by_side(results):
    return layers.Concatenate()([layers.Flatten()(result) for result in results])


def test_every_named_activation_matches(agrees):
    agrees(functional(lambda x: side_by_side(layers.Activation(name)(x) for name in SINCE), (2, 4)))


def test_every_activation_that_keras_names_is_known():
    names = {function.__name__ for function in vars(keras.activations).values() if callable(function)}
    # `threshold` can't be called without arguments.
    assert names - set(SINCE) == {"get", "serialize", "deserialize", "threshold"}


LAYERS = {
    "activations": lambda: [
        layers.ReLU(),
        layers.ReLU(6),
        layers.ReLU(1.5, 0.1, 0.5),
        layers.ReLU(negative_slope=0.1, threshold=1),
        layers.LeakyReLU(),
        layers.ELU(0.5),
        layers.PReLU(),
        layers.PReLU(shared_axes=[1]),
        layers.Softmax(axis=1),
        layers.Softmax(axis=[1, 2]),
        layers.Dense(2, activation=layers.PReLU()),
        layers.Dense(2, activation=ops.sin, use_bias=False),
    ],
    "normalisations": lambda: [
        layers.BatchNormalization(axis=1, epsilon=0.1),
        layers.BatchNormalization(scale=False),
        layers.LayerNormalization(axis=1, center=False),
        layers.LayerNormalization(axis=[1, 2]),
        layers.LayerNormalization(scale=False, center=False),
        layers.GroupNormalization(2),
        layers.RMSNormalization(epsilon=0.1),
        layers.UnitNormalization(axis=1),
    ],
    "scalers": lambda: [
        layers.Normalization(axis=1),
        layers.Normalization(axis=None),
        layers.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1], invert=True),
        layers.Normalization(mean=2, variance=9),
        layers.Rescaling([1, 2, 3, 4], offset=-1),
    ],
    "rearrangements": lambda: [
        layers.Permute([2, 1]),
        layers.Flatten(data_format="channels_first"),
        keras.Sequential([layers.Reshape([-1, 2]), layers.Dense(3)]),
        keras.Sequential([layers.Flatten(), layers.RepeatVector(2)]),
        layers.Identity(),
        layers.SpatialDropout1D(0.5),
        layers.GaussianNoise(1),
    ],
}


@pytest.mark.parametrize("family", LAYERS)
def test_layers_match_on_rows_with_two_axes(agrees, family):
    agrees(functional(lambda x: side_by_side(layer(x) for layer in LAYERS[family]()), (3, 4)))


def test_merges_match_and_broadcast(agrees):
    def body(x):
        wide, narrow, flat = layers.Dense(4)(x), layers.Dense(1)(x), layers.Dense(4)(layers.Flatten()(x))
        kinds = [layers.Add, layers.Average, layers.Multiply, layers.Maximum, layers.Minimum]
        return side_by_side(
            [
                *(kind()([wide, narrow, flat]) for kind in kinds),
                layers.Subtract()([x, wide]),
                layers.Concatenate(axis=1)([x, wide]),
                layers.Concatenate()([narrow, x]),
                layers.Dot(1)([flat, flat]),
                layers.Dot(2, normalize=True)([x, wide]),
                layers.Dot([2, 1])([x, flat]),
            ]
        )

    agrees(functional(body, (3, 4)))


def test_operations_on_tensors_match(agrees):
    def body(x):
        y = layers.Dense(4)(x)
        arithmetic = [
            x + y,
            x - y,
            x * y,
            x / 4.0,
            2 - x,
            3 / (abs(x) + 1),
            -x,
            x**2,
            y[:, :1] * np.arange(3),
        ]
        bounded = [ops.maximum(x, y), ops.maximum(x, 0), ops.minimum(x, 1), ops.clip(x, -1, 2)]
        picked = [x[:, 1:3], x[..., ::-2], x[:, 0, None], ops.take(x, [3, 0], axis=1), ops.stack([x, y], -1)]
        shaped = [ops.reshape(x, (-1, 2, 2))[:, 1], ops.squeeze(ops.expand_dims(x, 1), 1)]
        reduced = [ops.sum(x, 1, keepdims=True), ops.max(ops.concatenate([x, y], -1), -1, keepdims=True)]
        activated = [ops.leaky_relu(x, 0.1), ops.gelu(x), keras.activations.gelu(x), ops.elu(x, 0.5)]
        activated += [keras.activations.relu(x, max_value=1), ops.softmax(x), ops.hard_sigmoid(x), ops.exp(x)]
        return side_by_side(arithmetic + bounded + picked + shaped + reduced + activated)

    agrees(functional(body))


@pytest.mark.parametrize("shape", [(4, 1), (1, 4)])
def test_an_input_with_a_spare_axis_takes_flat_rows(agrees, shape):
    model = keras.Sequential([keras.Input(shape), layers.Dense(3), layers.Flatten(), layers.Dense(1)])
    assert agrees(model).input_width == 4


def test_nested_models_match_when_frozen_shared_or_with_several_ends(agrees):
    frozen = layers.Dense(4, trainable=False)
    inner = keras.Sequential([keras.Input([4]), frozen, layers.BatchNormalization(), layers.Dense(4)])
    first, second = keras.Input([4]), keras.Input([4])
    pair = keras.Model([first, second], [inner(first), layers.Dense(4)(second)])
    last = functional(layers.Dense(2))
    agrees(functional(lambda x: last(layers.Subtract()(pair([x, pair([x, x])[0]])))))


def test_layers_of_one_name_in_different_models_keep_their_own_weights(agrees):
    def block(name):
        inner = keras.Sequential([keras.Input([4]), layers.Dense(4, name="same")], name="inner")
        return keras.Sequential([keras.Input([4]), inner], name=name)

    assert agrees(functional(lambda x: block("b")(block("a")(x)))).stored_parameters == 40


def test_a_shared_layer_is_stored_once_and_charged_twice(agrees):
    shared = layers.Dense(4, activation="tanh")
    first, second = functional(shared), functional(lambda x: layers.Dense(1)(shared(x)))
    ours = agrees(functional(lambda x: second(first(x))))
    assert ours.nodes[0].layer.kernel is ours.nodes[2].layer.kernel
    assert (ours.stored_parameters, ours.parameters) == (25, 45)


def test_scalers_and_linear_activations_cost_nothing(agrees):
    scaled = [layers.Normalization(), layers.Dense(3, name="hidden"), layers.BatchNormalization()]
    ours = agrees(keras.Sequential([keras.Input([4]), *scaled, layers.LeakyReLU(), layers.Dense(1)]))
    assert (ours.parameters, ours.depth, len(ours.nodes), ours.nodes[1].name) == (19, 1, 5, "hidden")


def test_what_the_file_says_of_its_training_is_kept(reread):
    model = keras.Sequential([keras.Input([2]), layers.Dense(1)])
    plain = reread(model)
    assert (plain.steps, plain.from_logits, plain.notes) == (None, False, ())
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
    model.fit(np.ones((6, 2)), np.ones(6), batch_size=2, epochs=2, verbose=0)
    ours = reread(model)
    assert (ours.steps, ours.from_logits, ours.writer) == (6, True, f"Keras {keras.__version__}")


def test_half_precision_gets_a_note(reread):
    (note,) = reread(functional(layers.Dense(1, dtype="mixed_float16"))).notes
    assert "mixed_float16" in note


class Dense(layers.Dense):
    def call(self, inputs):
        return 2 * super().call(inputs)


def relu(x):
    return 2 * x


@pytest.mark.parametrize("suffix", ["keras"])
@pytest.mark.parametrize("layer", [lambda: Dense(1), lambda: layers.Dense(1, activation=relu)])
def test_custom_code_with_a_built_in_name_is_refused(reread, layer):
    with pytest.raises(UnreadableModel, match="custom"):
        reread(functional(layer()))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda x: layers.Lambda(lambda v: v)(x), "Lambda"),
        (lambda x: layers.Masking()(x), "unsupported.*Masking"),
        (lambda x: layers.Dense(2, lora_rank=1)(x), "LoRA"),
        (lambda x: layers.Dropout(0.5)(x, training=True), "training=True"),
        (lambda x: layers.Softmax()(x, mask=x), "argument mask"),
        (lambda x: layers.Softmax(axis=0)(x), "across rows"),
        (lambda x: layers.Identity(dtype="int32")(x), "int32"),
        (lambda x: layers.LayerNormalization(rms_scaling=True)(x), "rms_scaling"),
        (lambda x: x - ops.mean(x), "across rows"),
        (lambda x: x[::-1, :], "across rows"),
        (lambda x: ops.reshape(x, (-1, 2)), "across rows"),
        (lambda x: ops.sort(x), "unsupported operation"),
        (lambda x: [layers.Dense(1)(x), layers.Dense(1)(x)], "2 outputs"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*rms_scaling")
def test_what_would_change_predictions_is_refused_by_name(reread, body, cause):
    with pytest.raises(UnreadableModel, match=cause):
        reread(functional(body))


@pytest.mark.filterwarnings("ignore:Explicitly requested dtype")
@pytest.mark.parametrize("dtype", ["int64", "int32", "int8"])
@pytest.mark.parametrize("nested", [False, True])
def test_an_input_of_integers_drops_fractions_as_in_keras(agrees, dtype, nested):
    (scaler := layers.Normalization()).adapt(np.arange(40).reshape(10, 4))
    inner = [keras.Sequential([keras.Input((4,), dtype=dtype), layers.Dropout(0.5)])] if nested else []
    ours = agrees(keras.Sequential([keras.Input((4,), dtype=dtype), *inner, scaler, layers.Dense(2)]))
    assert ours.parameters == 10
    assert not ours.notes


def test_an_input_of_integers_is_refused_inside_a_model(reread):
    inner = keras.Sequential([keras.Input((4,), dtype="int32"), layers.Dense(2)])
    with pytest.raises(UnreadableModel, match="into integers"):
        reread(functional(lambda x: inner(layers.Dense(4)(x))))


def test_a_quantized_model_is_refused(reread):
    model = functional(layers.Dense(2))
    model.quantize("int8")
    with pytest.raises(UnreadableModel, match="quantized"):
        reread(model)
