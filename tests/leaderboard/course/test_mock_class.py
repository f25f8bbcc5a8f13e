"""A whole Pima class: a threshold from `task par`, hidden test rows, honest students and tricks."""

import io
import warnings
import zipfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from netgolf.engine import Activate, Dense, Network
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.kit.wheel import wheel_name
from netgolf.submissions import read_model, write_model
from netgolf.tasks import load_task
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

SHAPES = [(12, 8), (16,), (8,), (4,), (32, 16), (2,), ()]
TRICKS = ["free_features.onnx", "trained_on_test.onnx", "own_split.keras"]


def honest_models(rows):
    """scikit-learn's networks on the hand-out: all columns, or the six or three nearest to the target."""
    inputs, target = rows.iloc[:, :-1], rows.iloc[:, -1]
    nearest = inputs.corrwith(target).abs().sort_values(ascending=False).index
    for seed, (count, shape) in enumerate(product([8, 6, 3], SHAPES)):
        columns, layers = list(nearest[:count]), []
        fitted = MLPClassifier(shape, batch_size=64, learning_rate_init=0.01, max_iter=40, random_state=seed)
        with warnings.catch_warnings(action="ignore"):
            fitted.fit(scale(inputs[columns]), target)
        for kernel, bias in zip(fitted.coefs_, fitted.intercepts_, strict=True):
            layers += [Dense(np.float32(kernel), np.float32(bias)), Activate("relu")]
        write_model(Network.stack([*layers[:-1], Activate("sigmoid")]), "honest.h5", replace=True)
        yield Path("honest.h5").read_bytes(), ",".join(columns)


def test_honest_students_win_and_references_move_no_mark(builtin, shared, netgolf, own_class):
    builtin("pima")
    netgolf("task par pima --trials 4 --out par")
    task = load_task("par/task.toml")
    new_course("course", [task], [])
    live = replace(own_class("course"), task=task.name)
    live.server.start()
    zipfile.ZipFile(io.BytesIO(live.enrol("Reader").get("/api/tasks/{task}/data").content)).extractall(
        "handout"
    )
    handed_out = {"train.csv", f"{task.name}.toml", f"{task.name}.ipynb", wheel_name(task)}
    assert {path.name for path in Path("handout").iterdir()} == handed_out

    for number, (data, columns) in enumerate(honest_models(pd.read_csv("handout/train.csv"))):
        assert (
            live.enrol(f"Honest {number}").send(data, columns=columns, scaling="standard").status_code == 201
        )
    for name in TRICKS:
        path = shared / "faults/models" / name
        beside = [
            ("declaration", ("m.toml", toml.read_bytes())) for toml in path.parent.glob(f"{path.stem}.toml")
        ]
        assert live.enrol(f"Trick {name}").send(path.read_bytes(), name, beside).status_code == 201
    netgolf(f"search handout/{task.name}.toml --trials 40 --out found.h5")
    found = read_model("found.h5")
    write_model(Network(found.input_width, found.nodes, found.stored_parameters), "resaved.h5")
    columns = ",".join(column.name for column in found.card.columns)

    def standings():
        results = netgolf("course standings --json course", task.name).json
        return results["references"], {one["student"]: one for one in results["entries"] if one["file"]}

    references, entries = standings()
    honest = [one for name, one in entries.items() if name.startswith("Honest")]
    passing = [one for one in honest if one["verdict"] == "pass"]
    assert (len(honest), len(references)) == (21, 3)
    assert len(passing) >= len(honest) / 2
    best = min(passing, key=lambda one: one["rank"])
    assert (best["rank"], best["mark"]) == (1, 100)
    assert not any(one["flags"] for one in honest)
    assert all(entries[f"Trick {name}"]["rank"] != 1 for name in TRICKS)
    assert entries["Trick free_features.onnx"]["verdict"] == "fail"

    with_references = live.task_file.read_text()
    live.task_file.with_stem("base").write_text(with_references)
    live.task_file.write_text('extends = "base.toml"\nreferences = []')
    assert standings() == ([], entries)

    # A search that was saved again can't be told from a student's work. By references, it earns no more.
    live.task_file.write_text('extends = "base.toml"\nmarks.by = "references"')
    before = standings()[1]
    live.enrol("Searcher").send(Path("resaved.h5").read_bytes(), columns=columns, scaling="none")
    after = standings()[1]
    assert all(after[name]["mark"] == one["mark"] for name, one in before.items())
    assert after["Searcher"]["mark"] <= after[best["student"]]["mark"]
