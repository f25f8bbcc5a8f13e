import keras
import numpy as np
import pytest
from netgolf.submissions import grade, read_model, write_model
from netgolf.tasks import load_task
from sklearn.linear_model import LogisticRegression
from torch import nn

IRIS = load_task("iris")
(X,), Y = IRIS.inputs(IRIS.form(), "train"), IRIS.targets("train").astype(int)
MODELS = {
    "torch": lambda: nn.Sequential(nn.Linear(4, 3), nn.Dropout(), nn.ReLU(), nn.Linear(3, 3)),
    "keras": lambda: keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)]),
    "scikit-learn": lambda: LogisticRegression(tol=0.1).fit(X, Y),
    "arrays": lambda: [(np.eye(4, 3), np.zeros(3), "softmax")],
}


@pytest.mark.parametrize("suffix", [".onnx", ".keras", ".h5"])
@pytest.mark.parametrize("framework", MODELS)
def test_a_written_file_holds_its_declaration_and_gets_the_live_grade(framework, suffix, tmp_path):
    model, said = MODELS[framework](), {"offset": X.mean(axis=0), "scale": [1, 2, 3, 4], "epochs": 5}
    write_model(model, path := tmp_path / "alone" / f"model{suffix}", task=IRIS, **said)
    assert list(path.parent.iterdir()) == [path]
    live, written = grade(IRIS, model, **said), grade(IRIS, path)
    assert written.own_scaler
    assert written.checks == live.checks
    assert [check.value for check in written.checks if check.rule == "epochs"] == [5]


def keras_image_model(shape, channels="channels_last"):
    layers = keras.layers.Conv2D(2, 3, data_format=channels), keras.layers.GlobalMaxPooling2D(channels)
    return keras.Sequential([keras.Input(shape), *layers, keras.layers.Dense(3)])


@pytest.mark.parametrize(
    ("channels", "shape", "make"),
    [
        (3, (3, 6, 8), lambda: nn.Sequential(nn.Conv2d(3, 2, 3), nn.Flatten(), nn.Linear(48, 3))),
        (1, (1, 6, 8), lambda: nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(48, 3))),
        (3, (144,), lambda: nn.Sequential(nn.Flatten(), nn.Linear(144, 3))),
        (3, (6, 8, 3), lambda: keras_image_model((6, 8, 3))),
        (1, (48,), lambda: [(np.eye(48, 3), None, "softmax")]),
    ],
)
def test_a_model_of_images_is_exported_in_the_shape_that_it_takes(channels, shape, make, image_task):
    task, model = image_task(channels), make()
    write_model(model, path := "model.keras" if shape[-1] == 3 else "model.onnx", task=task, scaling="minmax")
    assert read_model(path, task.image_shape).input_shape == shape
    assert grade(task, model, scaling="minmax").checks == grade(task, path).checks != ()
