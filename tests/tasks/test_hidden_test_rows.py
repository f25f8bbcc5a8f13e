"""With split.hide_test students get the training rows, and nothing that comes from any other."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Dense
from netgolf.leaderboard.gradescope.autograder import results_for, run
from netgolf.leaderboard.task_version import task_version
from netgolf.nas import search
from netgolf.submissions import Declaration, Model, grade, write_model
from netgolf.tasks import Choices, UnusableTask, copy_task, load_task, new_task

TASK = """name = "shop"
target = "y"
metric = "accuracy"
threshold = "70%"
data.file = "{file}.csv"
split.test = ["80-99"]
split.hide_test = {hide}
columns.y.categories = ["1", "2"]
columns.x = {{}}
columns.size.categories = ["10", "{secret}", "30"]
columns.town.categories = ["Rome", "Town{secret}", "Oslo"]
"""


def shop(file="shop", secret=17, hide="true"):
    """Its class is the sign of x. The secret is in test rows alone, and in all their numbers."""
    random = np.random.default_rng(0)
    x = random.normal(size=100).round(3)
    frame = pd.DataFrame({"y": 1 + (x > 0), "x": x})
    frame["size"], frame["town"] = random.choice([10, 30], 100), random.choice(["Rome", "Oslo", ""], 100)
    frame.loc[80:, ["size", "town"]] = secret, f"Town{secret}"
    frame.loc[80:, "x"] *= secret
    frame.loc[[3, 7, 20], "x"] = np.nan
    frame.to_csv(f"{file}.csv", index=False)
    Path(f"{file}.toml").write_text(TASK.format(file=file, secret=secret, hide=hide))
    return load_task(f"{file}.toml")


def contents(folder):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def write_sign(path="m.h5", sign=1, inputs=3):
    write_model(Model.stack([Dense(sign * np.eye(inputs, 1, dtype="f4"), None)]), path)
    return path


def test_the_handout_is_the_same_whatever_the_test_rows_hold():
    copy_task(shop(), "one")
    copy_task(shop("other", 23), "two")
    assert contents("one") == contents("two")
    assert set(contents("one")) == {"shop.toml", "train.csv"}


@pytest.mark.parametrize("hide", ["true", "false"])
@pytest.mark.parametrize("encoding", ["ordinal", "onehot"])
def test_a_handout_feeds_what_the_task_feeds_and_has_no_unsplit_table(hide, encoding):
    task = shop(hide=hide)
    form = task.form(encoding=encoding, scaling="standard")
    home, parts = load_task(copy_task(task, "out")[0]), task.public_parts
    assert set(contents("out")) == {"shop.toml", *(f"{part}.csv" for part in parts)}
    for one in home, load_task(copy_task(task, "scaled", form)[0]):
        for part in parts:
            np.testing.assert_array_equal(one.inputs(form, part), task.inputs(form, part))
            np.testing.assert_array_equal(one.targets(part), task.targets(part))
    np.testing.assert_array_equal(
        np.loadtxt("scaled/train.csv", delimiter=",", skiprows=1)[:, :-1], task.inputs(form, "train")[0]
    )


def test_at_home_nobody_is_told_that_they_passed(netgolf):
    shop()
    netgolf("task export shop.toml out --for-students")
    in_class = netgolf(f"grade shop.toml {write_sign()} --json").json
    home = netgolf("grade out/shop.toml m.h5 --json").json
    assert (home["verdict"], home["train"], home["test"]) == ("unverified", in_class["train"], None)
    differing = [one for one in home["checks"] if one not in in_class["checks"]]
    assert [(one["rule"], one["status"]) for one in differing] == [("test_accuracy", "unverified")]
    text = netgolf("grade out/shop.toml m.h5").stdout
    assert text.startswith("UNVERIFIED")
    assert "on the training rows, by always" in text
    assert netgolf(f"grade out/shop.toml {write_sign('zero.h5', 0)}", status=1).stdout.startswith("FAIL")


def test_a_declaration_need_not_list_a_hidden_category_and_no_reason_names_one():
    task, model = shop(), write_sign()
    assert grade(task, model, Declaration(categories={"town": ("Oslo", "Rome")})).verdict == "pass"
    assert "Town17" not in grade(task, model, Declaration(categories={"town": ("Bern",)})).reason
    assert task_version(task) != task_version(shop("public", hide="false"))
    assert task_version(task) == task_version(load_task(copy_task(task, "server", private=True)[0]))


def test_a_students_commands_work_and_the_instructor_can_replay_their_models(netgolf):
    shop()
    netgolf("task export shop.toml out --for-students")
    assert "hidden" in netgolf("task show out/shop.toml --html page.html").stdout
    train = "train out/shop.toml --hidden 2:tanh --epochs 300 --learning-rate 0.05 --patience 50"
    trained = netgolf(f"{train} --out t.h5 --json").json
    assert (trained["verdict"], "test_loss" in trained["history"]) == ("unverified", False)
    assert "hidden test rows" in netgolf(f"{train} --validation 0 --out u.h5", status=2).stderr
    found = netgolf("search out/shop.toml --trials 6 --out s.h5 --report s.html --json").json
    assert (found["verdict"], found["test"]) == ("unverified", None)
    assert "held out in their place" in Path("s.html").read_text()
    for model in "t.h5", "s.h5":
        for task in "shop.toml", "out/shop.toml":
            assert netgolf(f"replay {task} {model} --json").json["matches"]
    assert len(netgolf("predict s.h5 out/train.csv --task out/shop.toml --json").json["classes"]) == 80
    with pytest.raises(UnusableTask, match="with_validation_rows"):
        search(load_task("out/shop.toml"), trials=1)


def test_what_needs_test_rows_refuses_the_students_copy(netgolf):
    copy_task(shop(), "out")
    Path("class").mkdir()
    write_sign("class/ann.h5")
    for line in "rank out/shop.toml class --out results", "gradescope out/shop.toml --out a.zip":
        assert "students' copy" in netgolf(line, status=2).stderr


def test_gradescope_gives_the_test_score_and_prints_no_row(netgolf):
    shop()
    netgolf("gradescope shop.toml --out a.zip")
    zipfile.ZipFile("a.zip").extractall("source")
    Path("in").mkdir()
    write_sign("in/m.h5")
    write_sign("in/other.h5")
    Path("in/other.toml").write_text('categories.town = ["Bern"]')
    results = str(results_for(load_task("source/task/shop.toml"), Path("in")))
    assert "(20 of 20)" in results
    assert "Bern" in results
    assert "Town17" not in results


def test_gradescope_gives_only_so_many_test_scores_in_a_day(netgolf):
    shop()
    assert "20 models" in netgolf("gradescope shop.toml --out a.zip").stdout
    netgolf("gradescope shop.toml --out a.zip --daily-quota 3 --force")
    zipfile.ZipFile("a.zip").extractall("source")
    Path("submission").mkdir()
    write_sign("submission/one.h5")
    write_sign("submission/two.h5")
    earlier = []

    def submit(time):
        metadata = {"created_at": f"2030-01-{time}:00.000000-07:00", "previous_submissions": earlier}
        Path("submission_metadata.json").write_text(json.dumps(metadata))
        run(Path())
        results = json.loads(Path("results/results.json").read_text())
        earlier.append({"submission_time": metadata["created_at"], "results": results})
        return "20 of 20" in str(results)

    assert [*map(submit, ["01T10:00", "02T09:59", "02T10:01"])] == [True, False, True]


def test_overflowing_on_a_hidden_row_is_a_failure_that_uses_quota(netgolf):
    """Were it invalid, and so free, a student could raise the gain until it gave away the largest x."""
    task = shop()
    Path("in").mkdir()
    write_model(Model.stack([Dense(np.float32([[5e37], [0], [0]]), None)]), "in/m.h5")
    Path("in/m.toml").write_text('scaling = "none"')
    result = grade(task, "in/m.h5")
    assert (result.verdict, result.test) == ("fail", None)
    assert "test accuracy is not finite" in result.reason
    assert results_for(task, Path("in"))["extra_data"] == {"models_scored": 1}
    [entry] = netgolf("rank shop.toml in --out results --json").json["entries"]
    assert (entry["verdict"], entry["test"]) == ("fail", None)
    assert grade(shop("open", hide="false"), "in/m.h5").verdict == "invalid"


@pytest.mark.parametrize("left", ["test.csv", "shop-table.csv", "private.csv"])
def test_a_folder_in_which_withheld_rows_are_left_is_refused(left):
    Path("out").mkdir()
    Path("out", left).touch()
    with pytest.raises(UnusableTask, match=f"{left} would reach the students"):
        copy_task(shop(), "out", replace=True)


def test_a_handouts_rows_are_never_replaced_and_a_change_is_noticed(netgolf):
    copy_task(shop(hide="false"), "out")
    assert "the task itself" in netgolf("task export out/shop.toml out --force", status=2).stderr
    netgolf("task show out/shop.toml")
    pd.read_csv("out/test.csv").iloc[1:].to_csv("out/test.csv", index=False)
    assert "has changed" in netgolf("task show out/shop.toml", status=2).stderr
    Path("out/test.csv").unlink()
    assert "together" in netgolf(f"grade out/shop.toml {write_sign()}", status=2).stderr


def test_a_new_task_hides_its_test_rows_and_lists_no_category_of_theirs(netgolf):
    frame = pd.DataFrame({"x": np.arange(100) % 7, "y": np.resize(["no", "yes"], 100)})
    frame["town"] = [f"Town{n}" if n < 30 else "Rome" for n in range(100)]
    frame.to_csv("t.csv", index=False)
    task = new_task("t.csv", "y", "t.toml", Choices(threshold="50%")).task
    assert set(task.definition.columns["town"].categories) == set(frame["town"].iloc[task.rows["train"]])
    assert netgolf("task show t.toml --json").json["hide_test"]
    new = "task new t.csv --target y --threshold 50% --out p.toml --public-test --json"
    assert not netgolf(new).json["hide_test"]
