"""Files that only their own framework can load. The advice that refuses each is run, and must work."""

import pickle
import re
from pathlib import Path

import joblib
import keras
import numpy as np
import pytest
import torch
from netgolf.submissions import grade
from netgolf.tasks import load_task
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from torch import nn

TASK = load_task("heart-disease")
(X,), Y = TASK.inputs(TASK.form(), "train"), TASK.targets("train").astype(int)
PIPELINE = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)
# The same classifier as a network with two ReLUs, of which one passes what is positive and one the rest.
W = (PIPELINE[1].coef_ / PIPELINE[0].scale_).T
B = PIPELINE[1].intercept_ - PIPELINE[0].mean_ @ W
ARRAYS = {"w1": W * [1, -1], "b1": B * [1, -1], "w2": np.array([[1.0], [-1.0]]), "b2": np.zeros(1)}


def in_torch():
    model = nn.Sequential(nn.Linear(13, 1), nn.Sigmoid())
    model.load_state_dict({"0.weight": torch.tensor(W.T), "0.bias": torch.tensor(B)})
    return model


def in_keras():
    model = keras.Sequential([keras.Input((13,)), keras.layers.Dense(1, "sigmoid")])
    model.set_weights([W, B])
    return model


def pickled(protocol=None):
    return lambda model, name: Path(name).write_bytes(pickle.dumps(model, protocol))


def exported_program(model, name):
    torch.export.save(torch.export.export(model, (torch.zeros(2, 13),)), name)


def old_torch_save(model, name):
    torch.save(model.state_dict(), name, _use_new_zipfile_serialization=False)


MODELS = {"torch": in_torch, "keras": in_keras, "sklearn": lambda: PIPELINE, "arrays": lambda: ARRAYS}
SIGNS = {"torch": "torch.onnx.export", "keras": "Keras model", "sklearn": "skl2onnx", "arrays": "(w1, b1"}
SAVED = [
    ("torch", "whole.pt", torch.save),
    ("torch", "state.pth", lambda model, name: torch.save(model.state_dict(), name)),
    ("torch", "old.pth", old_torch_save),
    ("torch", "script.pt", lambda model, name: torch.jit.trace(model, torch.zeros(2, 13)).save(name)),
    ("torch", "program.pt2", exported_program),
    ("torch", "state.safetensors", lambda model, name: save_file(model.state_dict(), name)),
    ("torch", "torch.pkl", pickled()),
    ("keras", "keras.pkl", pickled()),
    ("keras", "keras.joblib", joblib.dump),
    *(("sklearn", f"protocol{number}.sav", pickled(number)) for number in range(6)),
    *(("sklearn", f"model.joblib{end}", joblib.dump) for end in ("", ".z", ".gz", ".bz2", ".xz", ".lzma")),
    ("sklearn", "compressed.pkl", lambda model, name: joblib.dump(model, name, compress=3)),
    ("arrays", "weights.npz", lambda model, name: np.savez(name, **model)),
    ("arrays", "compressed.npz", lambda model, name: np.savez_compressed(name, **model)),
    ("arrays", "weights.npy", lambda model, name: np.save(name, model)),
    *(("arrays", f"arrays{number}.pkl", pickled(number)) for number in (0, 1, 5)),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("framework", "name", "save"), SAVED, ids=[name for _, name, _ in SAVED])
def test_the_advice_for_a_refused_file_gives_one_with_its_authors_score(framework, name, save, follow):
    save(model := MODELS[framework](), name)
    refused = grade(TASK, name)
    assert refused.verdict == "invalid"
    assert SIGNS[framework] in refused.reason
    assert grade(TASK, Path(name).rename("renamed.h5")).reason == refused.reason

    follow(refused.reason, {"model": model, **ARRAYS})
    written = re.search(r"hand in (model\.\w+)", refused.reason)[1]
    assert float(grade(TASK, written).train) == PIPELINE.score(X, Y)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(X, Y), "no neural network"),
        (PIPELINE[0], "such as a scaler, with no network in it"),
    ],
)
def test_a_pickle_that_no_export_would_help_is_named_for_what_it_is(model, words):
    joblib.dump(model, "model.joblib", compress=3)
    assert words in grade(TASK, "model.joblib").reason


def test_a_pickle_is_not_unpickled_and_the_advice_for_an_unknown_one_works(follow):
    class Marker:
        def __reduce__(self):
            return open, (str(Path("ran").absolute()), "w")

    joblib.dump(Marker(), "model.joblib", compress=3)
    reason = grade(TASK, "model.joblib").reason
    assert not Path("ran").exists()
    follow(reason, {"model": in_keras()})
    assert float(grade(TASK, "model.onnx").train) == PIPELINE.score(X, Y)
