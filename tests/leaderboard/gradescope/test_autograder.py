"""The whole of setup.sh takes a network, so it runs only where NETGOLF_TEST_SETUP is set."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Dense, Network
from netgolf.leaderboard.gradescope.autograder import results_for
from netgolf.leaderboard.gradescope.bundle import write_autograder
from netgolf.leaderboard.marks import failing_mark
from netgolf.nas import Recipe, train
from netgolf.submissions import grade, read_model, write_model
from netgolf.tasks import load_task
from onnx import TensorProto, helper, numpy_helper

PROJECT = Path(__file__).parents[3]
RECORD = PROJECT / "benchmarks/records/heart-disease-5.h5"
TASK = load_task("heart-disease")
needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


def staged(task, root):
    """A folder as Gradescope lays it out."""
    write_autograder(task, root / "autograder.zip")
    with zipfile.ZipFile(root / "autograder.zip") as archive:
        archive.extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)
    (root / "submission").mkdir()
    return root


def give_python(root, code):
    (python := root / "source/python/bin/python").parent.mkdir(parents=True)
    python.write_text(f"#!/usr/bin/env bash\n{code}\n")
    python.chmod(0o755)


def run_script(root, name, **more):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    subprocess.run(["bash", root / name], env=environment | {"AUTOGRADER": str(root), **more}, check=True)


def results_of(root):
    run_script(root, "run_autograder")
    return json.loads((root / "results/results.json").read_text())


def hand_in_each_format(folder):
    for suffix in ".h5", ".keras", ".onnx":
        write_model(read_model(RECORD), folder / f"model{suffix}")


def guesser(path):
    """Better than the baseline, but no pass."""
    write_model(train(TASK, Recipe(TASK.form(["cp", "ca"], scaling="standard"), ())), path)
    return path


@pytest.fixture
def submission(tmp_path):
    (tmp_path / "submission").mkdir()
    return tmp_path / "submission"


def test_a_pass_has_its_rules_and_leaderboard_columns(submission):
    shutil.copy(RECORD, submission)
    results, wanted = results_for(TASK, submission), grade(TASK, RECORD)
    assert results["score"] == 60
    assert results["leaderboard"] == [
        {"name": "parameters", "value": 5, "order": "asc"},
        {"name": "test accuracy", "value": pytest.approx(float(wanted.test)), "order": "desc"},
        {"name": "train accuracy", "value": pytest.approx(float(wanted.train)), "order": "desc"},
    ]
    assert [test["status"] for test in results["tests"]] == ["passed"] * 5
    assert "unverified" in results["output"]


def test_a_failing_model_has_its_mark_and_no_leaderboard_entry(submission):
    wanted = failing_mark(TASK, grade(TASK, guesser(submission / "model.h5")))
    results = results_for(TASK, submission)
    assert 0 < results["score"] == wanted
    assert results["leaderboard"] == []
    assert [test["status"] for test in results["tests"]][:3] == ["failed", "failed", "passed"]


@pytest.mark.parametrize(
    ("name", "said"), [("notes.pdf", "no model file"), ("model.h5", "cut off"), ("all.zip", "damaged")]
)
def test_without_a_model_that_can_be_read_the_student_is_told_why(submission, name, said):
    (submission / name).write_text("nothing")
    results = results_for(TASK, submission)
    assert (results["score"], results["leaderboard"]) == (0, [])
    assert said in results["output"]
    assert [test["status"] for test in results["tests"]] == ["failed"]


def test_the_best_of_several_files_counts_and_names_stay_text(submission):
    guesser(submission / "a.h5")
    with zipfile.ZipFile(submission / "work.zip", "w") as archive:
        archive.write(RECORD, "mine/<b>x\x1b.h5")
        archive.writestr("__MACOSX/mine/._x.h5", "debris")
    results = results_for(TASK, submission)
    assert results["output"].startswith("File: work.zip/mine/<b>x\\x1b.h5, the best of your 2 files")
    assert "Also graded:\na.h5: " in results["output"]
    assert {results[f"{key}_format"] for key in ("output", "test_output", "test_name")} == {"text"}


def test_the_packed_task_has_the_same_public_rows_and_no_private_one(make_task, tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 2))
    extra = 'split.private = ["5-9", 30]\nmarks.last_pass = 70\nlimits.units = 3'
    task = make_task(rows, rows @ [1, 2], test=10, threshold=0.1, classes=0, extra=extra)
    root = staged(task, tmp_path)
    packed = load_task(root / "source/task/made.toml")
    for part in "train", "test":
        np.testing.assert_array_equal(packed.table[packed.rows[part]], task.table[task.rows[part]])
    assert (len(packed.table), len(packed.rows["private"])) == (54, 0)
    rules = [one.definition.model_dump(exclude={"data", "split"}) for one in (packed, task)]
    assert rules[0] == rules[1]
    write_model(Network.stack([Dense(np.array([[1.0], [2.0]]), None)]), root / "submission/model.onnx")
    columns = results_for(packed, root / "submission")["leaderboard"]
    assert [(column["name"], column["order"]) for column in columns[1:]] == [
        ("test rmse", "asc"),
        ("train rmse", "asc"),
    ]


@pytest.fixture
def installed(tmp_path, python_with):
    """Stages a task, with a Python that has only the wheel and the pinned libraries."""

    def install(task):
        root = staged(task, tmp_path)
        pinned = [line.partition("==")[0] for line in (root / "source/requirements.txt").read_text().split()]
        give_python(root, f'exec {shlex.quote(python_with(next(root.glob("source/*.whl")), *pinned))} "$@"')
        return root

    return install


@needs_bash
def test_it_grades_a_convolutional_network_on_hidden_images(installed, image_task):
    root = installed(task := image_task(hide_test=True))
    shapes = {"x": [1, 1, 6, 8], "y": [1, 3]}
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items())
    nodes = [  # the sums of rows 0, 2 and 4
        helper.make_node("Conv", ["x", "kernel"], ["sums"], strides=[2, 1]),
        helper.make_node("Flatten", ["sums"], ["y"]),
    ]
    kernel = numpy_helper.from_array(np.ones((1, 1, 1, 8), np.float32), "kernel")
    model = helper.make_model(helper.make_graph(nodes, "bars", [x], [y], [kernel]))
    (root / "submission/bars.onnx").write_bytes(model.SerializeToString())
    wanted = grade(task, root / "submission/bars.onnx")
    columns = {column["name"]: column["value"] for column in results_of(root)["leaderboard"]}
    assert (columns["parameters"], columns["test accuracy"]) == (
        wanted.parameters,
        pytest.approx(wanted.test),
    )
    assert wanted.test > 0.9


@needs_bash
def test_run_autograder_needs_only_the_wheel_and_the_pinned_libraries(installed):
    root = installed(TASK)
    hand_in_each_format(root / "submission")
    results = results_of(root)
    assert results["leaderboard"][0]["value"] == 5
    assert results["output"].count("passes, with 5 parameters") == 2


@needs_bash
@pytest.mark.parametrize("python", [None, "kill -9 $$"])
def test_a_broken_install_or_a_crash_still_leaves_a_result(tmp_path, python):
    root = staged(TASK, tmp_path)
    if python:
        give_python(root, python)
    results = results_of(root)
    assert (results["score"], results["leaderboard"]) == (0, [])
    assert "tell your instructor" in results["output"]


@pytest.mark.skipif(
    not os.environ.get("NETGOLF_TEST_SETUP"), reason="downloads Python: set NETGOLF_TEST_SETUP"
)
def test_setup_brings_a_python_that_grades(tmp_path):
    root = staged(TASK, tmp_path)
    run_script(root, "source/setup.sh")
    hand_in_each_format(root / "submission")
    assert results_of(root) == results_for(TASK, root / "submission")


def test_setup_outlives_an_installer_that_crashes_as_python_shuts_down(tmp_path):
    (tmp_path / "rattler.py").write_text(
        "import atexit, os, unittest.mock as mock\n"
        "VirtualPackage, solve, install = mock.Mock(), mock.AsyncMock(), mock.AsyncMock()\n"
        "atexit.register(os._exit, 139)\n"
    )
    script = (PROJECT / "leaderboard/gradescope/setup.sh").read_text()
    program = script.partition("<<'PYTHON'\n")[2].partition("\nPYTHON\n")[0]
    assert "install(" in program
    subprocess.run([sys.executable, "-c", program, "python=3.11", "python"], cwd=tmp_path, check=True)


def test_the_command_writes_executable_scripts_and_replaces_nothing_unasked(netgolf):
    assert netgolf("gradescope iris --json").json["points"] == 100
    with zipfile.ZipFile("autograder.zip") as archive:
        for name in "setup.sh", "run_autograder":
            assert archive.getinfo(name).external_attr >> 16 == 0o100755
    assert "--force" in netgolf("gradescope heart-disease", status=2).output
    assert "Wrote autograder.zip" in netgolf("gradescope heart-disease --force").output
    assert "add-data" in netgolf("gradescope pima --out pima.zip", status=2).output
    assert not Path("pima.zip").exists()
