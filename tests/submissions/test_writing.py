from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Hidden, Settings
from netgolf.engine.activations import FIXED
from netgolf.nas import Recipe, train
from netgolf.submissions import grade, read_model, write_model
from netgolf.tasks import load_task

STACKS = [",".join(f"5:{name}" for name in FIXED[start : start + 5]) for start in range(0, len(FIXED), 5)]
"""Every activation, in networks within the usual limit on depth, beyond which a model isn't scored."""


def trained(task, hidden):
    return train(task, Recipe(task.form(scaling="standard"), Hidden.parse(hidden), Settings(epochs=20)))


@pytest.fixture(params=["heart-disease", "iris", "regression"])
def task(request, make_task):
    rows = np.random.default_rng(0).normal(50, 10, size=(90, 3))
    if request.param == "regression":
        make_task(rows, 1900 + rows.sum(axis=1), test=30, threshold=5, classes=0)
    base = "made.toml" if request.param == "regression" else request.param
    Path("deep.toml").write_text(f'extends = "{base}"\nlimits.hidden_layers = {len(FIXED)}')
    return load_task("deep.toml")


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
@pytest.mark.parametrize("hidden", ["none", *STACKS])
def test_real_keras_loads_what_we_write_and_scores_it_the_same(task, hidden, name):
    import keras

    write_model(trained(task, hidden), name)
    ours, theirs, result = (
        read_model(name),
        keras.models.load_model(name),
        grade(task, name),
    )
    (rows,) = task.inputs(task.form(), "test")
    np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows, verbose=0), rtol=1e-5, atol=1e-5)
    assert theirs.count_params() == ours.parameters == ours.stored_parameters
    assert theirs.evaluate(rows, task.targets("test"), verbose=0)[1] == pytest.approx(
        float(result.test), rel=1e-4
    )


def test_real_onnxruntime_runs_what_we_write_and_predicts_the_same(task):
    import onnxruntime

    write_model(ours := trained(task, ",".join(f"5:{name}" for name in FIXED)), "model.onnx")
    theirs, (rows,) = onnxruntime.InferenceSession("model.onnx"), task.inputs(task.form(), "test")
    (outputs,) = theirs.run(None, {theirs.get_inputs()[0].name: rows.astype(np.float32)})
    np.testing.assert_allclose(ours.predict(rows), outputs, rtol=1e-5, atol=1e-5)
    assert grade(task, "model.onnx").to_json() == grade(task, ours).to_json()


def test_a_file_keeps_its_card_and_is_not_replaced_unasked():
    first, second = (trained(load_task("iris"), hidden) for hidden in ("2", "3"))
    write_model(first, "model.h5")
    with pytest.raises(FileExistsError):
        write_model(second, "model.h5")
    assert Recipe.from_json(read_model("model.h5").card.recipe) == Recipe.from_json(first.card.recipe)
    write_model(second, "model.h5", replace=True)
    assert read_model("model.h5").hidden_layers == [3]
    assert {path.name for path in Path().iterdir()} == {"home", "model.h5"}
