from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from netgolf.engine import Hidden
from netgolf.engine.training.initialisers import INITIALISERS
from netgolf.nas import Recipe, train
from netgolf.tasks import load_task

TRAIN = "train heart-disease --epochs 20"


@pytest.mark.parametrize(
    ("hidden", "suffix", "parameters"),
    [
        *(("4:prelu,3:leaky_relu:leak=0.05:dropout=0.1", suffix, 83) for suffix in ("h5", "keras", "onnx")),
        ("4:srelu:noise=0.1,3:srelu", "onnx", 107),
    ],
)
def test_learned_activations_run_in_the_format_s_own_framework_and_replay(
    netgolf, hidden, suffix, parameters
):
    result = netgolf(f"{TRAIN} --hidden {hidden} --softmax --input-noise 0.1 --out m.{suffix} --json").json
    assert result["parameters"] == result["stored_parameters"] == parameters
    netgolf(f"replay heart-disease m.{suffix}")
    task = load_task("heart-disease")
    rows = task.inputs(task.form(), "train")[0].astype(np.float32)
    if suffix == "onnx":
        (theirs,) = onnxruntime.InferenceSession("m.onnx").run(None, {"input": rows})
    else:
        theirs = keras.saving.load_model(f"m.{suffix}")(rows)
    np.testing.assert_allclose(
        theirs, train(task, Recipe.from_json(result["recipe"])).predict(rows), atol=1e-4
    )


@pytest.mark.parametrize("name", INITIALISERS)
def test_settings_reach_the_recipe(netgolf, name):
    options = f"--initialiser {name} --optimiser sgd --rate-decay 0.001 --momentum 0.8"
    settings = netgolf(f"{TRAIN} --hidden none {options} --out m.h5 --json").json["recipe"]["settings"]
    assert [settings[key] for key in ("initialiser", "rate_decay", "momentum")] == [name, 0.001, 0.8]


def test_the_history_is_written_drawn_and_printed(netgolf):
    options = "--patience 3 --look-every 2 --monitor 0.5 0.5 --history h.csv --plot c.png"
    result = netgolf(f"{TRAIN} --hidden 8 {options} --out m.h5 --json").json
    table, history = pd.read_csv("h.csv", index_col="epoch"), result["history"]
    assert table.loc[history["kept"], "test_accuracy"] == pytest.approx(result["test"])
    np.testing.assert_allclose(table["validation_loss"], history["validation_loss"], rtol=1e-6)
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert "the monitor's choice" in netgolf(f"{TRAIN} --hidden 8 {options} --out m.h5 --force").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--hidden 8:srelu", "write a .onnx file"),
        ("--hidden 8:relu:dropout=1", "dropout must be"),
        ("--hidden 8:tanh:leak=0.1", "only leaky_relu"),
        ("--hidden 8:relu:drop=0.1", ":dropout=0.5"),
        ("--hidden 8 --validation 0.1", "--patience"),
        ("--hidden 8 --patience 2 --validation 1", "below 1"),
        ("--hidden 8 --patience 2 --validation 0.999", "none to train on"),
        ("--hidden 8 --patience 2 --look-every 500000", "would never look"),
        ("--hidden 8 --monitor 80 5", "shares such as 0.8"),
        ("--hidden 8 --plot c.gif", ".png or .svg or .pdf"),
    ],
)
def test_a_wrong_call_is_refused_before_training(netgolf, options, cause):
    assert cause in netgolf(f"train heart-disease --epochs 100000 {options} --out m.h5", status=2).stderr
    assert not Path("m.h5").exists()


def test_layers_are_read_as_people_write_them():
    expected = Hidden(8, dropout=0.5), Hidden(4, "leaky_relu", leak=0.01, noise=0.1)
    assert Hidden.parse(" 8 : dropout = .5, 4:Leaky-ReLU:noise=0.1:leak=1e-2") == expected
