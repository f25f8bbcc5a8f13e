import keras
import numpy as np
import pytest
from netgolf.submissions import grade, write_model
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
