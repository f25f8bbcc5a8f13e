"""Convolutional networks that Keras 2 and 3 wrote, against what they predicted and counted."""

from pathlib import Path

import numpy as np
import pytest
from netgolf.submissions import UnreadableModel, grade, read_model
from netgolf.submissions.keras import read_h5, read_keras
from netgolf.submissions.model import image_shape

FOLDED = {
    # BatchNorm after a layer without a bias: its scale folds in, and its shift becomes the bias.
    "no_dense_layer": 4,
    "resnet": 3 * 3 + 3 * 4,
    "inverted_residual": 3 + 6 + 3,
    # After a layer that has a bias, or before one that doesn't pad, both fold in.
    "batch_norm_after_bias": 2 * 4 + 3,
    "batch_norm_after_activation": 2 * 4 + 2 * 4,  # and none through the max pooling
    "separable": 2 * 2,
    "mixed_precision": 2 * 3,
    "channels_first": 2 * 4,
    "frozen_base": 3 + 2 * 2,
    # So do the scale and shift of other normalisations, into a Dense layer that follows.
    "group_norm": 2,
    "layer_norm": 2 * (4 * 3 * 2),
    "convnext": 2 * 4 + 2 * 4,
}
"""Worked out from the layers in make_keras_images.py. In the other networks nothing folds away."""


def read(file, images=None):
    token = image_shape.set(images)
    try:
        return {".h5": read_h5, ".keras": read_keras}[file.suffix](file.read_bytes())
    finally:
        image_shape.reset(token)


@pytest.fixture(scope="module", params=["2/*.h5", "2/*.keras", "3/*.h5", "3/*.keras"])
def networks(request, keras_images):
    """By name, each as it is read, and Keras's answers."""
    answers = {file: dict(np.load(file.with_suffix(".npz"))) for file in keras_images.glob(request.param)}
    assert len(answers) >= 60
    return {file.stem: (read(file, (11, 9, 3)), known) for file, known in answers.items()}


def test_each_network_gives_the_outputs_of_keras(networks):
    for name, (model, known) in networks.items():
        allowed = 1e-3 if name == "mixed_precision" else 1e-5
        assert model.input_shape == known["inputs"].shape[1:], name
        assert np.ptp(known["outputs"], axis=0).max() > 5 * allowed, name
        ours = model.predict(known["inputs"].reshape(4, -1))
        np.testing.assert_allclose(ours, known["outputs"], rtol=0, atol=allowed, err_msg=name)


def test_each_network_counts_as_in_keras_less_what_folds_away(networks):
    assert FOLDED.keys() < networks.keys()
    ours = {name: (one.stored_parameters, one.parameters, one.macs) for name, (one, _) in networks.items()}
    assert ours == {
        name: (
            known["count_params"],
            known["count_params"] - known["statistics"] - FOLDED.get(name, 0),
            known["macs"],
        )
        for name, (_, known) in networks.items()
    }


def test_a_dense_network_on_images_needs_no_feature_maps(keras_images):
    assert not read(keras_images / "3/dense_only.keras").has_maps


def test_an_open_size_is_that_of_the_images_and_the_grade_says_so(keras_images):
    file = keras_images / "3/any_size.keras"
    assert read(file).input_shape == (32, 32, 3)
    assert "read as (20, 14, 3)" in read_model(file, (20, 14, 3)).notes[0]


def test_a_network_for_any_size_is_graded_on_the_tasks_images(files, image_task):
    config = files.stack(files.layer("GlobalMaxPooling2D"), shape=(None, None, 3))
    Path("open.h5").write_bytes(files.h5(config, {}))
    result = grade(image_task(channels=3), "open.h5")
    assert result.verdict == "fail"
    assert "read as (6, 8, 3)" in " ".join(result.notes)


def one_layer(files, class_name, shape=(4, 4, 1), version="2.15.0", **options):
    return read_h5(files.h5(files.stack(files.layer(class_name, **options), shape=shape), {}, version))


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ((1, None, None), (1, 6, 4)),
        ((None, None, None), (6, 4, 1)),
        ((None, 4), (6, 4)),
        ((None, 1), (24, 1)),
    ],
)
def test_open_lengths_are_filled_in_any_layout(files, declared, expected):
    Path("open.h5").write_bytes(
        files.h5(files.stack(files.layer(f"GlobalMaxPooling{len(declared) - 1}D"), shape=declared), {})
    )
    assert read(Path("open.h5"), (6, 4, 1)).input_shape == expected


@pytest.mark.parametrize(
    ("class_name", "options", "cause"),
    [
        ("MultiHeadAttention", {}, r"an attention layer.*\(MultiHeadAttention\)"),
        ("ConvLSTM2D", {}, "a recurrent layer"),
        ("Conv2DTranspose", {}, "a transposed convolution"),
        ("Conv3D", {}, "a 3D layer"),
        ("AutoContrast", {}, "unsupported.*AutoContrast"),
        ("MaxPooling1D", {"pool_size": [2]}, r"takes 2 axes.*\(4, 4, 1\).*Reshape"),
        ("MaxPooling2D", {"pool_size": [5, 5]}, "doesn't fit the 4 x 4 x 1 values"),
        ("Cropping2D", {"cropping": [[2, 2], [0, 0]]}, "fit its input"),
        ("Resizing", {"height": 2, "width": 2, "interpolation": "bicubic"}, '"bilinear" or "nearest"'),
        ("Resizing", {"height": 2, "width": 2, "antialias": True}, '"bilinear" or "nearest"'),
        ("Resizing", {"height": 2, "width": 3, "pad_to_aspect_ratio": True}, "ZeroPadding2D"),
        ("RandomCrop", {"height": 2, "width": 2, "version": "3.6.0"}, "upgrade Keras"),
        ("UpSampling2D", {"size": [2, 2], "interpolation": "bilinear", "version": "2.2.4"}, "half a pixel"),
        ("UpSampling2D", {"size": [10_000, 10_000]}, "limit"),
    ],
)
def test_what_is_not_read_is_refused_by_name(files, class_name, options, cause):
    with pytest.raises(UnreadableModel, match=cause):
        one_layer(files, class_name, **options)


@pytest.mark.parametrize(("version", "width"), [("2.15.0", 4), ("3.3.3", 4), ("3.8.0", 16)])
def test_a_random_crop_resizes_at_prediction_until_keras_3_8(files, version, width):
    assert one_layer(files, "RandomCrop", version=version, height=2, width=2).output_width == width


def test_only_the_training_flag_that_keras_overrides_is_ignored(files):
    tensor = {"class_name": "__keras_tensor__", "config": {"keras_history": ["in", 0, 0]}}
    call = {"args": [tensor], "kwargs": {"training": True}}
    config = files.graph(files.layer("RandomFlip", "it", call, trainable=True))
    assert read_h5(files.h5(config, {}, "3.8.0")).parameters == 0
    with pytest.raises(UnreadableModel, match="training=True"):
        read_h5(files.h5(config, {}, "3.16.0"))


def test_a_convolution_from_theano_is_refused(files):
    config = files.stack(
        files.layer("Conv2D", filters=1, kernel_size=[2, 2], use_bias=False), shape=(4, 4, 1)
    )
    weights = {"it": {"kernel": np.ones((2, 2, 1, 1), "f4")}}
    with pytest.raises(UnreadableModel, match="Theano, which flips its kernels"):
        read_h5(files.h5(config, weights, "2.2.4", lambda file: file.attrs.update(backend="theano")))


def test_a_scaler_folds_through_the_cropping_of_a_sequence_as_through_that_of_an_image():
    import keras

    layers = keras.layers
    scaler = layers.Rescaling([2.0, 3.0, 4.0], 1.0)
    steps = layers.Conv1D(3, 3, activation="relu"), scaler, layers.Cropping1D((2, 1)), layers.Conv1D(2, 3)
    model = keras.Sequential([keras.Input((9, 4)), *steps, layers.Flatten(), layers.Dense(2)])
    model.save("cropped.keras")
    assert read(Path("cropped.keras")).parameters == model.count_params()
