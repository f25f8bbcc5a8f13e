import logging
import pickle
import random
import re
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import keras
import numpy as np
import pandas as pd
import pytest
import torch
from netgolf.submissions import UnreadableModel, grade, read_model, write_model
from netgolf.tasks import load_task
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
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


class Forward(nn.Module):
    """A Linear layer with a forward() of the test's own."""

    def __init__(self, forward):
        super().__init__()
        self.linear, self.own = nn.Linear(4, 3), forward

    def forward(self, x):
        return self.own(self, x)


def random_states():
    return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002


def test_a_torch_model_is_left_as_it_was_and_nothing_is_printed(capfd, recwarn):
    model = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Dropout(), nn.Linear(5, 3), nn.Dropout())
    model.double()(torch.tensor(X)).sum().backward()
    model[4].eval()
    model[0].bias.requires_grad_(False)
    model.lock = threading.Lock()  # which can't be copied

    def state():
        weights = {name: (one.dtype, one.tolist()) for name, one in model.state_dict().items()}
        gradients = [(id(one), one.requires_grad, one.grad.tolist()) for one in model.parameters()]
        return weights, gradients, [one.training for one in model.modules()], random_states()

    before = state()
    result = grade(IRIS, model, scaling="none")
    assert state() == before
    assert (capfd.readouterr(), list(recwarn), logging.root.manager.disable) == (("", ""), [], 0)

    [note] = [note for note in result.notes if "training mode" in note]
    eval(re.search("`(.*)`", note)[1])
    assert (model(torch.tensor(X)).argmax(1).numpy() == Y).mean() == float(result.train)


def test_a_keras_model_is_left_as_it_was():
    layers = keras.layers.BatchNormalization(), keras.layers.Dropout(0.5), keras.layers.Dense(3)
    model = keras.Sequential([keras.Input((4,)), *layers])
    before = [one.numpy().tolist() for one in model.variables], random_states()
    write_model(model, "model.onnx", task=IRIS)  # with the BatchNorm folded in
    assert grade(IRIS, "model.onnx").checks == grade(IRIS, model).checks != ()
    assert ([one.numpy().tolist() for one in model.variables], random_states()) == before


def test_a_pipeline_is_left_as_it_was():
    model = make_pipeline(SimpleImputer(missing_values=0), LogisticRegression(tol=0.1)).fit(X, Y)
    before = pickle.dumps(model)
    assert float(grade(IRIS, model).train) == model.score(X, Y)
    assert pickle.dumps(model) == before


@pytest.fixture
def without(monkeypatch):
    return lambda name: monkeypatch.setitem(sys.modules, name, None)


def by_the_first_row(self, x):
    return self.linear(x) if x[0, 0].item() < 3 else -self.linear(x)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Forward(by_the_first_row), "other outputs than the model itself, on 100 of 100 rows"),
        (lambda: Forward(lambda self, x: self.linear(x).softmax(0)), "mixes rows"),
        (lambda: Forward(lambda self, x: (self.linear(x), x)), "returns a tuple: return one tensor"),
        (lambda: Forward(lambda self, x: self.linear(x).no_such), "doesn't run on inputs of shape"),
        (lambda: Forward(lambda self, x: self.linear(torch.from_numpy(x.numpy()))), "leaves PyTorch"),
        (lambda: nn.Linear(3, 3), "it takes 3 inputs.*as keywords"),
        (lambda: nn.LazyLinear(3), "no weights yet"),
        (lambda: nn.Linear(4, 3).state_dict(), "state_dict"),
        (lambda: nn.Linear, "the class Linear"),
        (lambda: KNeighborsClassifier().fit(X, Y), "KNeighborsClassifier, which is no neural network"),
        (lambda: make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(X, Y), "no neural network"),
        (lambda: make_pipeline(FunctionTransformer(np.log), Ridge()).fit(X, Y), "skl2onnx can't export"),
        (lambda: [(np.eye(4, 3), np.zeros(3), np.tanh)], "not a name in quotes"),
        (lambda: [(np.eye(4, 3), np.zeros(3), "sofmax")], "did you mean 'softmax'"),
        (lambda: [(np.eye(4, 3), None, "relu"), (np.eye(2, 3), None, "relu")], "the next takes 2 inputs"),
        (lambda: [(np.eye(4, 3) * np.nan, None, "linear")], "NaN"),
        (lambda: None, "it is a NoneType"),
    ],
)
def test_a_model_that_has_no_faithful_file_is_invalid_and_is_not_written(make, words, without):
    without("onnxscript")  # whose exporter would take seconds to agree
    result = grade(IRIS, model := make(), scaling="none")
    assert result.verdict == "invalid"
    assert re.search(words, result.reason), result.reason
    with pytest.raises(UnreadableModel):
        write_model(model, "model.onnx", task=IRIS, scaling="none")
    assert not Path("model.onnx").exists()


def test_dropout_that_stays_on_is_named_with_the_line_that_mends_it(follow):
    model = Forward(lambda self, x: nn.functional.dropout(self.linear(x), 0.5))
    reason = grade(IRIS, model).reason
    model.own = lambda self, x: follow(
        reason, {"F": nn.functional, "self": self, "x": self.linear(x), "p": 0.5}
    )
    assert grade(IRIS, model).parameters == 15


def test_the_advice_for_an_unfitted_estimator_or_a_lone_scaler_works(follow):
    scaler, model = StandardScaler().fit(X), LogisticRegression()
    known = {"model": model, "X_train": scaler.transform(X), "y_train": Y, "task": IRIS, "grade": grade}
    follow(grade(IRIS, model).reason, known)
    result = follow(grade(IRIS, scaler).reason, known | {"scaler": scaler})
    assert float(result.train) == model.score(scaler.transform(X), Y)
    assert (result.inputs.scaling, result.guessed) == ("standard", False)


@pytest.mark.filterwarnings("ignore")
def test_torchscript_is_graded_as_the_module_that_it_came_from():
    model = MODELS["torch"]().eval()
    assert grade(IRIS, torch.jit.script(model)).checks == grade(IRIS, model).checks != ()


def test_a_linear_svc_in_a_pipeline_gets_its_score():
    for task in IRIS, load_task("heart-disease"):
        (rows,), classes = task.inputs(task.form(), "train"), task.targets("train").astype(int)
        model = make_pipeline(StandardScaler(), LinearSVC()).fit(rows, classes)
        assert float(grade(task, model).train) == model.score(rows, classes)


@pytest.mark.filterwarnings("ignore")
def test_the_advice_for_one_hot_targets_works(follow):
    model = MLPClassifier((4,), solver="lbfgs", max_iter=9, random_state=0).fit(X, np.eye(3)[Y])
    follow(grade(IRIS, model).reason, {"model": model, "np": np, "X_train": X, "y_train": np.eye(3)[Y]})
    assert float(grade(IRIS, model, scaling="none").train) == model.score(X, Y)


def test_a_scaler_of_some_columns_needs_their_names(follow):
    rows = pd.DataFrame(X, columns=IRIS.columns).iloc[:, ::-1]
    scaler = StandardScaler().fit(rows[["petal_width"]])
    rows[["petal_width"]] = scaler.transform(rows[["petal_width"]])
    model = LogisticRegression(tol=0.1).fit(rows.to_numpy()[:, :3], Y)
    known = {"model": model, "X_train": rows.iloc[:, :3], "task": IRIS, "grade": grade, "scaler": scaler}
    result = follow(grade(IRIS, model, scaler=scaler).reason, known)
    assert float(result.train) == model.score(rows.to_numpy()[:, :3], Y)


def test_a_model_that_another_format_cannot_hold_keeps_its_own(follow):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3), keras.layers.LayerNormalization()])
    with pytest.raises(UnreadableModel) as refused:
        write_model(model, "model.onnx", task=IRIS)
    follow(str(refused.value), {"write_model": write_model, "model": model, "task": IRIS})
    assert grade(IRIS, "model.keras").checks == grade(IRIS, model).checks != ()


def test_a_saved_model_takes_a_scaler_too():
    model = LogisticRegression().fit((scaler := RobustScaler()).fit_transform(X), Y)
    write_model(model, "plain.onnx")
    write_model("plain.onnx", "whole.onnx", scaler=scaler)
    results = grade(IRIS, "plain.onnx", scaler=scaler), grade(IRIS, "whole.onnx")
    assert [float(one.train) for one in results] == [model.score(scaler.transform(X), Y)] * 2


def test_a_missing_exporter_is_named_with_its_command(without):
    without("skl2onnx")
    with pytest.raises(ModuleNotFoundError, match="`pip install skl2onnx`"):
        grade(IRIS, MODELS["scikit-learn"]())


def test_torchs_newer_exporter_stands_in_for_the_older(monkeypatch, without, capfd):
    def only_the_newer(*arguments, dynamo, real=torch.onnx.export, **options):
        if not dynamo:
            raise RuntimeError("it has been removed")
        return real(*arguments, **options)

    expected = grade(IRIS, model := MODELS["torch"]())
    monkeypatch.setattr(torch.onnx, "export", only_the_newer)
    assert grade(IRIS, model) == expected
    assert capfd.readouterr() == ("", "")
    without("onnxscript")
    with pytest.raises(ModuleNotFoundError, match="`pip install onnxscript`"):
        grade(IRIS, model)


def test_a_wrong_keyword_is_named():
    with pytest.raises(ValueError, match=r"scalling: there is no such key \(did you mean 'scaling'"):
        grade(IRIS, MODELS["arrays"](), scalling="none")


def test_a_damaged_declaration_inside_a_file_costs_only_its_grade():
    write_model(MODELS["arrays"](), "model.onnx", epochs=5)
    Path("model.onnx").write_bytes(Path("model.onnx").read_bytes().replace(b'"epochs"', b'"epocks"'))
    assert "the declaration inside it is wrong (epocks" in grade(IRIS, "model.onnx").reason


def test_no_framework_is_imported_for_a_model_that_has_none():
    code = """
import sys, numpy
from netgolf.submissions import grade
from netgolf.tasks import load_task
result = grade(load_task("iris"), [(numpy.eye(4, 3), None, "softmax")], epochs=1)
result._repr_html_()
print(result.parameters, {"torch", "keras", "sklearn", "numba", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "12 set()\n"


def test_a_notebook_shows_all_that_the_text_says_and_keeps_it_as_text():
    hostile = "<img src=x onerror=alert(1)> & `<b>`"
    result = replace(grade(IRIS, MODELS["arrays"]()), task=hostile, reason=hostile, notes=(hostile,))
    page = ElementTree.fromstring(result._repr_html_())
    assert {one.tag for one in page.iter()} <= {
        "div",
        "p",
        "span",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    words = [word for word in str(result).replace("`", " ").split() if word.strip("-")]
    assert " ".join(page.itertext()).split() == words
