"""A course follows a change of contest, and keeps its references."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.course.admin.maintenance import back_up, regrade
from netgolf.leaderboard.course.admin.results import course_results, publish
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.errors import UnusableInput
from netgolf.leaderboard.references import references_of
from netgolf.submissions import read_model

MODELS = Path(__file__).parents[2] / "models"


def set_keys(live, keys, tables=""):
    live.task_file.write_text(f"{keys}\n{live.task_file.read_text()}{tables}")


def test_the_board_follows_a_change_of_contest_without_a_regrade(live, ann, bob, model_bytes):
    ann.send(model_bytes(0, (5, 1100)), scaling="none")
    ann.send(model_bytes(3), scaling="none")
    bob.send(model_bytes(2), scaling="none")
    assert [(one["parameters"], one["test"] < 1) for one in ann.board()] == [(3, True), (9, False)]
    set_keys(live, 'rank_by = "score"\nsize = "macs"')
    board = ann.get("/api/tasks/{task}/leaderboard").json()
    assert (board["rank_by"], board["size"], board["outdated"]) == ("score", "macs", False)
    assert [(one["macs"], one["test"]) for one in board["entries"]] == [(6, 1), (9, 1)]
    assert [one["best"] for one in ann.history()] == [False, True]


def test_a_grade_without_the_size_ranks_last_and_asks_for_a_regrade(live, ann, bob, model_bytes):
    number = ann.send(model_bytes()).json()["id"]
    bob.send(model_bytes(2))
    with closing(sqlite3.connect(live.folder / "course.db")) as database, database:
        database.execute("UPDATE submissions SET grade = json_remove(grade, '$.macs') WHERE id = ?", [number])
    set_keys(live, 'size = "macs"')
    board = ann.get("/api/tasks/{task}/leaderboard").json()
    assert ([one["macs"] for one in board["entries"]], board["outdated"]) == ([6, None], True)
    assert ann.get("/tasks/{task}/leaderboard").ok
    with Course(live.folder) as course:
        with pytest.raises(UnusableInput, match="course regrade"):
            course_results(course, live.task)
        regrade(course, live.task)
    assert [one["macs"] for one in ann.board()] == [2, 6]


def test_students_see_a_reference_but_not_its_file(live, ann, model_bytes):
    (file := Path("secret.h5").absolute()).write_bytes(model_bytes(2))
    set_keys(
        live,
        'marks.by = "references"',
        f'[[references]]\nname = "Par"\nfile = {json.dumps(str(file))}\nmark = 90\n',
    )
    ann.send(model_bytes())
    pages = [
        ann.get(path)
        for path in ("/api/tasks/{task}/leaderboard", "/tasks/{task}/leaderboard", "/tasks/{task}")
    ]
    assert [(one["name"], one["parameters"]) for one in pages[0].json()["references"]] == [("Par", 9)]
    assert all("Par" in page.text.replace("Param", "") and "secret" not in page.text for page in pages)
    Path("data.zip").write_bytes(ann.get("/api/tasks/{task}/data").content)
    shutil.unpack_archive("data.zip", "data")
    assert {path.suffix for path in Path("data").iterdir()} == {".toml", ".csv", ".whl", ".ipynb"}
    for suffix in ".toml", ".ipynb":
        assert "secret" not in Path("data", live.task + suffix).read_text()


def test_a_course_and_its_backup_keep_a_reference_with_its_declaration_and_weights(make_task):

    Path("own").mkdir()
    for name in "tutorial.onnx", "tutorial.onnx.data":
        shutil.copy(MODELS / "torch_dynamo" / name, "own")
    Path("own/tutorial.toml").write_text('scaling = "minmax"')
    model = read_model("own/tutorial.onnx")
    inputs, classes = (
        np.random.default_rng(0).normal(size=(60, model.input_width)),
        max(model.nodes[-1].width, 2),
    )
    extra = '[[references]]\nname = "Tutorial"\nfile = "own/tutorial.onnx"'
    task = make_task(inputs, np.arange(60) % classes, test=20, threshold=0.9, classes=classes, extra=extra)
    [original] = references_of(task)
    new_course("course", [task], [])
    shutil.rmtree("own")
    with Course("course") as course:
        back_up(course, "backup")
    shutil.rmtree("course")
    with Course("backup") as course:
        [kept] = references_of(course.assignment("made").task)
        publish(course, "site")
    assert kept.to_json() == original.to_json()
    assert kept.grade.inputs.scaling == "minmax"
    assert "Tutorial <i>reference</i>" in Path("site/index.html").read_text()
