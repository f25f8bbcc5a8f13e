import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.submissions import write_model

COMMAND = [sys.executable, "-m", "netgolf.cli"]
GRADE_KEYS = (
    "task verdict reason parameters stored_parameters hidden_layers metric train test baseline inputs checks"
)


def test_tasks_are_listed_and_shown_without_their_data(netgolf):
    listing = {task["name"]: task["data"] for task in netgolf("task list --json").json["tasks"]}
    assert [listing[name] for name in ("iris", "pima", "song-year")] == ["ready", "to supply", "to download"]
    assert "netgolf task add-data song-year FILE" in netgolf("task show song-year").stdout
    assert "70.69%" in netgolf("task show breast-cancer").stdout
    assert "netgolf task add-data pima FILE" in netgolf("search pima --out m.h5", status=2).stderr


def test_show_and_export_say_which_cells_were_missing(netgolf):
    assert netgolf("task show breast-cancer --json").json["missing"] == {"node-caps": 8, "breast-quad": 1}
    assert "8 in node-caps, 1 in breast-quad" in netgolf("task export breast-cancer rows").stderr
    assert not netgolf("task export breast-cancer ages --columns age").stderr


def test_show_says_that_a_download_needs_no_command_and_keeps_unusual_spaces(netgolf):
    Path("t.toml").write_text('extends = "heart-failure"\ntitle = "Week\\u00a02"')
    text = netgolf("task show t.toml").stdout
    assert all(words in text for words in ("downloaded on first use", "DEATH_EVENT (0, 1)", "Week\xa02"))


@pytest.mark.parametrize(
    ("line", "message"),
    [("grade iris", "MODEL"), ("task list --all", "--all"), ("demo --time 0", "--time")],
)
def test_a_line_that_cannot_be_parsed_still_answers_in_json(netgolf, line, message):
    assert message in netgolf(f"{line} --json", status=2).json["error"]
    assert not netgolf(line, status=2).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("task export iris m.h5 --force", "m.h5: Not a directory"),
        ("demo --out m.h5", "not an empty folder"),
        ("grade m.h5 iris", "m.h5 is not a task file"),
    ],
)
def test_a_file_in_the_wrong_place_is_named_and_left_alone(netgolf, line, message):
    Path("m.h5").write_bytes(b"\x89HDF")
    assert message in netgolf(line, status=2).stderr
    assert Path("m.h5").read_bytes() == b"\x89HDF"


def test_an_error_while_writing_names_the_file_and_not_its_draft(netgolf):
    Path("rows/train.csv").mkdir(parents=True)
    assert "rows/train.csv: Is a directory" in netgolf("task export iris rows --force", status=2).stderr


def test_add_data_makes_a_task_usable(netgolf, pima_file):
    assert "768 rows" in netgolf("task add-data pima", pima_file).stdout
    assert netgolf("task show pima --json").json["rows"] == {"train": 668, "test": 100, "private": 0}


def test_search_grade_inspect_and_predict_agree(netgolf):
    found = netgolf("search iris --trials 15 --out m.h5 --json").json
    graded = netgolf("grade iris m.h5 --json").json
    assert set(GRADE_KEYS.split()) <= set(graded)
    assert graded.items() <= found.items()
    assert {"trials", "networks_trained", "seconds", "recipe", "unseen_estimate"} <= set(found)
    assert netgolf("inspect m.h5 --json").json["parameters"] == graded["parameters"]
    netgolf("task export iris rows")
    predicted = pd.read_csv(io.StringIO(netgolf("predict m.h5 rows/test.csv").stdout))
    assert np.mean(predicted["class"] == pd.read_csv("rows/test.csv")["species"]) == graded["test"]
    assert set(predicted["prediction"]) == {"setosa", "versicolor", "virginica"}
    text = netgolf("grade iris m.h5").stdout
    assert all(
        words in text for words in ("PASS", "at least 95.00%", "at most 5,000", "unverified", "32.00%")
    )


def test_predict_does_not_pass_over_a_scaling_that_is_declared_inside_the_file(netgolf):
    model = [(np.array([[1.0], [2.0], [3.0], [4.0]]), None, "linear")]
    Path("rows.csv").write_text("a,b,c,d\n1,1,1,1\n")
    write_model(model, "scaled.onnx", scaling="standard")
    assert "--task" in netgolf("predict scaled.onnx rows.csv", status=1).stderr
    write_model(model, "unscaled.onnx", scaling="none", epochs=3)
    assert netgolf("predict unscaled.onnx rows.csv").stdout.split() == ["output_0", "10"]


def test_predict_takes_categories_as_words_or_as_codes(netgolf):
    from netgolf.tasks import load_task

    task = load_task("breast-cancer")
    netgolf("train breast-cancer --hidden 4 --encoding onehot --out m.h5")
    netgolf("task export breast-cancer rows")
    words = netgolf("predict m.h5 --json", task.definition.data.file)
    codes = netgolf("predict m.h5 rows/train.csv --json").json
    assert np.array_equal(np.array(words.json["outputs"])[task.rows["train"]], codes["outputs"])
    assert "usual value: 9" in words.stderr


def test_a_search_that_finds_nothing_shows_the_nearest_miss_and_exits_1(netgolf):
    Path("hard.toml").write_text('extends = "breast-cancer"\nthreshold = 1')
    text = netgolf("search hard.toml --trials 3 --out m.h5", status=1).stdout
    assert "No network passed" in text
    assert "FAIL: m.h5 on hard" in text


@pytest.mark.parametrize("first", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_termination_writes_the_best_so_far(netgolf, first):
    arguments = ["search", "breast-cancer", "--time", "600", "--out", "m.h5", "--json"]
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            next(line for line in process.stderr if "parameters" in line)
            process.send_signal(first)
            printed, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    found = json.loads(printed)
    assert found["cut_short"] == "it was interrupted"
    assert "Traceback" not in errors
    assert netgolf("grade breast-cancer m.h5 --json", status=process.returncode).json.items() <= found.items()


def test_no_command_replaces_a_file_unasked(netgolf):
    Path("m.h5").write_text("precious")
    for line in "train iris --hidden 2 --out m.h5", "search iris --out m.h5":
        assert "--force" in netgolf(line, status=2).stderr
    netgolf("demo --out .", status=2)
    assert Path("m.h5").read_text() == "precious"
    netgolf("train iris --hidden 2 --out m.h5 --force")
    assert netgolf("inspect m.h5 --json").json["hidden_layers"] == [2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train iris --hidden 8x --out m.h5", "such as 8:relu"),
        ("train iris --hidden 8:rleu --out m.h5", "choose from linear, relu"),
        ("train iris --hidden 9999,9999 --out m.h5", "at most 2,000,000 parameters"),
        ("train iris --hidden 8 --learning-rate 0 --out m.h5", "learning rate must be above 0"),
        ("train iris --hidden 8 --columns petal --out m.h5", "no input column 'petal'"),
        ("train iris --hidden 8 --out m.txt", "must end in .h5"),
        ("search iris --time 5 --trials 5 --out m.h5", "not both"),
        ("search iris --time nan --out m.h5", "above 0"),
        ("task export iris rows --with-private", "no private rows"),
        ("rank iris nowhere", "not a folder"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(netgolf, line, message):
    result = netgolf(f"{line} --json", status=2)
    assert message in result.json["error"]
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("command", ["grade iris m.h5", "inspect m.h5", "predict m.h5 rows.csv"])
@pytest.mark.parametrize(("keep", "cause"), [(None, "No such file"), (0, "empty"), (3000, "cut off")])
def test_a_missing_empty_or_cut_off_model_gets_one_clear_line(netgolf, command, keep, cause):
    if keep is not None:
        netgolf("train iris --hidden 2 --out whole.h5")
        Path("m.h5").write_bytes(Path("whole.h5").read_bytes()[:keep])
    (line,) = netgolf(command, status=1).output.splitlines()
    assert "m.h5" in line
    assert cause in line


def test_a_label_that_looks_like_a_formula_stays_text(netgolf, make_task):
    path = Path(make_task(np.array([[0], [1]] * 9), [0, 1] * 9, test=2, threshold=1).source)
    path.write_text(path.read_text().replace("[0, 1]", '["=1+1", "b"]'))
    netgolf("train made.toml --hidden none --learning-rate 0.1 --out m.h5")
    assert list(csv.reader(netgolf("predict m.h5 made.csv").stdout.splitlines()))[1][0] == "'=1+1"


def test_grading_imports_nothing_that_only_training_needs(netgolf):
    netgolf("train iris --hidden 2 --out m.h5")
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "grade", "iris", "m.h5"]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"numba", "optuna", "sklearn", "matplotlib", "pandas", "scipy", "keras", "onnx"}
    assert "netgolf.tasks.authoring.api" not in imported
