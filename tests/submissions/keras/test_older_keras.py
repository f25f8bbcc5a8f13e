"""The ways of Keras 1 and 2, on files put together by hand."""

import numpy as np
import pytest
from netgolf.submissions.errors import UnreadableModel
from netgolf.submissions.keras import read_h5, read_keras

ROW = [[1.0, -1.0]]


@pytest.mark.parametrize(("version", "expected"), [("2.2.4-tf", [0.7, 0.3]), ("3.0.0", [2 / 3, 1 / 3])])
def test_hard_sigmoid_follows_the_version(files, version, expected):
    config = files.stack(files.layer("Activation", activation="hard_sigmoid"))
    np.testing.assert_allclose(read_h5(files.h5(config, version=version)).predict(ROW), [expected], 1e-6)


@pytest.mark.parametrize(("name", "version"), [("gelu", "2.2.4"), ("celu", "2.15.0"), ("sin", "3.3.3")])
def test_an_activation_that_its_keras_did_not_have_is_custom(files, name, version):
    with pytest.raises(UnreadableModel, match=f"custom activation {name}"):
        read_h5(files.h5(files.stack(files.layer("Activation", activation=name)), version=version))


@pytest.mark.parametrize(("ending", "far_left"), [(":0", 5), ("", 2)], ids=["tensorflow", "theano"])
def test_srelu_follows_the_backend(files, ending, far_left):
    values = {"t_left": 0, "a_left": -1, "t_right": -2, "a_right": 0.5}
    weights = {"it": {f"it_{role}{ending}": np.full(4, value, "f") for role, value in values.items()}}
    model = read_h5(files.h5(files.stack(files.layer("SReLU"), shape=[4]), weights, "1.2.2"))
    assert model.predict([[-5, -1, 1, 6]]).tolist() == [[far_left, 1, 1, 4]]


def test_a_bare_list_of_keras_1_layers_takes_its_width_from_the_kernel(files):
    dense = {"class_name": "Dense", "config": {"name": "d", "output_dim": 2, "bias": False}}
    config = {"class_name": "Sequential", "config": [dense, files.layer("ThresholdedReLU", theta=4.5)]}
    model = read_h5(files.h5(config, {"d": {"d_W": files.kernel}}, "1.1.2"))
    assert model.predict([[1, 1], [2, 1]]).tolist() == [[0, 0], [5, 0]]


@pytest.mark.parametrize(("mode", "expected"), [("sum", [2, -1]), ("dot", [1]), ("cos", [0.5**0.5])])
def test_keras_1_merges_go_by_mode(files, mode, expected):
    positive = files.layer("Activation", "relu", [["in", 0, 0]], activation="relu")
    merge = files.layer("Merge", "merge", [["in", 0, 0], ["relu", 0, 0]], mode=mode, dot_axes=-1)
    np.testing.assert_allclose(read_h5(files.h5(files.graph(positive, merge))).predict(ROW), [expected], 1e-6)


def test_tensorflow_functions_take_constants_and_tensors_by_name(files):
    def function(name, call, class_name="TFOpLambda"):
        return files.layer(class_name, name, call, function=name)

    everything = {"start": None, "stop": None, "step": None}
    config = files.graph(
        function("math.subtract", ["_CONSTANT_VALUE", -1, 3.0, {"y": ["in", 0, 0], "name": None}]),
        function(
            "__operators__.getitem",
            ["math.subtract", 0, 0, {"slice_spec": [everything, everything | {"start": 1}]}],
            "SlicingOpLambda",
        ),
        function("concat", [["__operators__.getitem", 0, 0, {"axis": 1}], ["in", 0, 0, {"axis": 1}]]),
    )
    assert read_h5(files.h5(config)).predict(ROW).tolist() == [[4, 1, -1]]


@pytest.mark.parametrize("first", [0, 1])
def test_calls_of_a_nested_model_count_from_0_or_1(files, first):
    inner = files.stack(files.layer("Rescaling", scale=2))
    inner["inbound_nodes"] = [[["in", 0, 0, {}]], [["stack", first, 0, {}]]]
    assert read_h5(files.h5(files.graph(inner, call=first + 1))).predict(ROW).tolist() == [[4, -4]]


@pytest.mark.parametrize("names", [("b/kernel:0", "a/kernel:0"), ("param_0", "param_1")])
def test_a_nested_models_weights_are_found_by_name_or_else_trainable_first(files, names):
    config = files.stack(files.stack(files.dense("a", trainable=False), files.dense("b"), name="inner"))
    weights = {"inner": dict(zip(names, [np.diag([1.0, 10.0]), files.kernel], strict=True))}
    assert read_h5(files.h5(config, weights)).predict(ROW).tolist() == [[-2, -60]]


def test_names_split_over_several_attributes_are_joined(files):
    def split(file):
        attributes = file["model_weights"].attrs
        del attributes["layer_names"]
        attributes.update(layer_names0=np.array([b"a"]), layer_names1=np.array([b"b"]))

    weights = {"a": {"kernel": files.kernel}, "b": {"kernel": np.diag([1.0, 10.0])}}
    data = files.h5(files.stack(files.dense("a"), files.dense("b")), weights, edit=split)
    assert read_h5(data).predict(ROW).tolist() == [[-2, -60]]


@pytest.mark.parametrize(
    ("version", "first", "second"),
    [
        ("2.15.0", "layers\\dense", "layers\\dense_1"),
        ("2.13.1", "_layer_checkpoint_dependencies\\dense", "_layer_checkpoint_dependencies\\dense_2"),
    ],
)
def test_keras_files_saved_on_windows_are_read(files, version, first, second):
    arrays = {f"{first}/vars/0": files.kernel, f"{second}/vars/0": np.diag([1.0, 10.0])}
    members = files.members(files.stack(files.dense("a"), files.dense("b")), arrays, version)
    assert read_keras(files.zip(members)).predict(ROW).tolist() == [[-2, -60]]
