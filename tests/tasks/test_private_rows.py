"""Nothing that is handed out comes from a private row."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Dense
from netgolf.submissions import Card, Declaration, Model, grade, read_model, write_model
from netgolf.submissions.grading.grader import answers
from netgolf.tasks import Choices, Column, copy_task, export, load_task, new_task

OLD = Path(__file__).parent / "written_by_0.1.0"
"""Its one judge, with the one dose of 17, is in a private row."""


def handed_out(task, folder):
    paths = copy_task(task, folder, task.form(encoding="onehot"))
    return "".join(path.read_text() for path in paths)


def model_for(task, encoding):
    width = len(task.encoder(task.form(encoding=encoding)).names)
    write_model(Model.stack([Dense(np.linspace(-1, 1, width, dtype="f4")[:, None], None)]), "m.h5")
    return "m.h5"


@pytest.fixture
def made():
    """A task with many categories that one row alone has, so that some fall among the private rows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=100).round(3), "y": np.resize(["no", "yes"], 100)})
    frame["town"] = [f"Town{chr(65 + n)}" if n < 26 else ["Rome", ""][n % 2] for n in range(100)]
    frame["band"] = [f"{n * 10}-{n * 10 + 9}" if n < 26 else "900-909" for n in range(100)]
    frame.to_csv("t.csv", index=False)
    new_task("t.csv", "y", "t.toml", Choices(threshold="50%", hide_test=False))
    return load_task("t.toml"), frame


def test_a_new_task_lists_the_categories_of_its_public_rows_alone(made):
    task, frame = made
    public, text = frame.drop(task.rows["private"]), Path("t.toml").read_text() + handed_out(task, "out")
    for name in "town", "band":
        secrets = set(frame[name]) - set(public[name])
        assert secrets
        assert set(task.definition.columns[name].categories) == {word or "(blank)" for word in public[name]}
        assert not [word for word in secrets if f'"{word}"' in text or f"={word}" in text]
        unlisted = frame[name].isin(secrets).iloc[task.rows["private"]]
        assert np.isnan(task.values("private", [name])[:, 0]).tolist() == unlisted.tolist()
    assert "unused" not in text
    whole = load_task(copy_task(task, "server", private=True)[0])
    np.testing.assert_array_equal(whole.table, task.table)


def test_a_column_that_varies_only_in_private_rows_is_left_out():
    frame = pd.DataFrame({"x": np.arange(60) / 7, "y": np.resize(["no", "yes"], 60)})
    frame = frame.join(pd.DataFrame(np.eye(60, 20)).add_prefix("rare"))
    frame.to_csv("t.csv", index=False)
    task = new_task("t.csv", "y", "t.toml", Choices(threshold="50%", hide_test=False)).task
    hidden = set(task.rows["private"]) & set(range(20))
    assert hidden
    assert task.columns == ("x", *(f"rare{row}" for row in range(20) if row not in hidden))


def test_an_earlier_task_file_feeds_what_it_fed_and_its_handout_still_opens():
    task, copy = load_task(OLD / "jobs.toml"), load_task(OLD / "handout/jobs.toml")
    assert export(task, "out", private=True)[2].read_text() == (OLD / "fed-private.csv").read_text()
    np.testing.assert_array_equal(copy.table[copy.rows["train"]], task.table[task.rows["train"]])


def test_the_handout_of_an_earlier_task_file_is_the_same_whatever_its_private_rows_hold():
    shutil.copytree(OLD, "other")
    for path in Path("other").glob("jobs.*"):
        text = path.read_text().replace("judge", "mayor").replace(",17,", ",12,").replace('"17"', '"12"')
        path.write_text(text)
    text = handed_out(load_task(OLD / "jobs.toml"), "one")
    assert text == handed_out(load_task("other/jobs.toml"), "two")
    assert "judge" not in text


def test_neither_a_card_nor_a_reason_names_a_private_category():
    task = load_task(OLD / "jobs.toml")
    assert "judge" not in Card.of(task, task.form(), "a test", 1, {}).model_dump_json()
    model = model_for(task, "onehot")
    for wrong in {"categories": {"job": ("clerk",)}}, {"scale": {"job": 2.0}}:
        reason = grade(task, model, Declaration(**wrong)).to_json()["reason"]
        assert "nurse" in reason
        assert "judge" not in reason


@pytest.mark.parametrize("encoding", ["ordinal", "onehot"])
@pytest.mark.parametrize("is_old", [False, True])
def test_a_model_gets_the_same_grade_from_the_handout_and_can_be_scored_in_private(made, is_old, encoding):
    task = load_task(OLD / "jobs.toml") if is_old else made[0]
    home = load_task(copy_task(task, "out")[0])
    form, model = home.form(encoding=encoding, scaling="standard"), model_for(home, encoding)
    np.testing.assert_array_equal(*(np.vstack(one.inputs(form, "train", "test")) for one in (home, task)))
    listed = {name: home.definition.columns[name].categories[::-1] for name in home.columns[1:]}
    for declared in {}, {"categories": listed}, {"scale": dict.fromkeys(home.encoder(form).names, 2.0)}:
        at_home, in_class = (grade(one, model, Declaration(**declared)) for one in (home, task))
        assert at_home.verdict != "invalid"
        assert at_home.to_json() == in_class.to_json()
    assert len(answers(task, read_model(model), in_class.pipeline, "private")) == len(task.rows["private"])


def test_a_placeholder_hides_its_code_and_keeps_the_others():
    column = Column(name="dose", categories=("0", "17", "20")).showing({0, 2})
    assert (column.categories, column.ordinals) == (("0", "(unused 2)", "20"), (0, 1, 20))


def test_a_class_that_only_a_private_row_has_is_not_named_either():
    shutil.copytree(OLD, "jobs")
    file = Path("jobs/jobs.toml")
    file.write_text(file.read_text().replace('target = "y"', 'target = "job"'))
    task = load_task(file)
    write_model(Model.stack([Dense(np.eye(4, dtype="f4"), None)]), "m.h5")
    reason = grade(task, "m.h5", Declaration(categories={"job": ("clerk",)})).to_json()["reason"]
    assert "baker, (unused 3), nurse" in reason
    assert not re.search(r"\bjudge\b", handed_out(task, "out") + str(task.summary()))
