from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.submissions import Declaration, grade, write_model
from netgolf.tasks import load_task


def sign_of_x0(*hidden, inputs=1):
    """Answers 1 where the first input is positive, through linear layers of the given widths."""
    widths, layers = [inputs, *hidden, 1], []
    for before, after in pairwise(widths):
        layers += [Dense(np.eye(before, after, dtype="f4"), np.zeros(after, "f4")), Activate("linear")]
    return Network.stack([*layers[:-1], Activate("sigmoid")])


@pytest.fixture
def right_on(make_task):
    """A task on which `sign_of_x0` gets so many of 100 training and of 100 test rows right."""

    def make(train, test, extra="", columns=1):
        targets = np.r_[np.arange(100) < train, np.arange(100) < test]
        return make_task(np.ones((200, columns)), targets, test=100, threshold=0.85, extra=extra)

    return make


def failed(result):
    return [check.rule for check in result.checks if check.status == "fail"]


def test_85_of_100_passes_and_84_fails_on_either_set_of_rows(right_on):
    assert grade(right_on(85, 85), sign_of_x0()).verdict == "pass"
    assert failed(grade(right_on(84, 85), sign_of_x0())) == ["train_accuracy"]
    result = grade(right_on(85, 84), sign_of_x0(), Declaration(scaling="none"))
    assert (result.verdict, failed(result)) == ("fail", ["test_accuracy"])
    assert result.reason == "test accuracy is 84.00% (84 of 100), and must be at least 85.00%"


@pytest.mark.parametrize(
    ("extra", "within", "beyond", "rule"),
    [
        ("", [2] * 5, [2] * 6, "hidden_layers"),
        ("", [256], [257], "units"),
        ("limits.parameters = 10", [3], [4], "parameters"),
    ],
)
def test_each_limit_may_be_reached_but_not_passed(right_on, extra, within, beyond, rule):
    task = right_on(90, 90, extra)
    assert failed(grade(task, sign_of_x0(*within))) == []
    assert failed(grade(task, sign_of_x0(*beyond))) == [rule]


def test_fewer_columns_are_allowed_unless_the_task_forbids_it(right_on):
    declared = Declaration(columns=("x1",))
    assert grade(right_on(90, 90, columns=2), sign_of_x0(), declared).verdict == "pass"
    assert failed(grade(right_on(90, 90, "limits.all_columns = true", 2), sign_of_x0(), declared)) == [
        "columns"
    ]


@pytest.mark.parametrize(("epochs", "status"), [(None, "unverified"), (5000, "unverified"), (5001, "fail")])
def test_epochs_are_never_shown_as_passed(right_on, epochs, status):
    result = grade(right_on(90, 90), sign_of_x0(), Declaration(epochs=epochs))
    assert {"rule": "epochs", "limit": 5000, "value": epochs, "status": status} in result.to_json()["checks"]
    assert result.verdict == ("fail" if status == "fail" else "pass")


def test_a_regression_is_graded_by_its_rmse_beside_that_of_the_mean(make_task):
    task = make_task(np.array([[1], [3], [5], [7]]), [1, 3, 8, 4], test=2, threshold=3, classes=0)
    result = grade(task, Network.stack([Dense(np.ones((1, 1), "f4"), None), Activate("linear")]))
    assert (result.verdict, result.train, result.test) == ("pass", 0, 3)
    assert result.baseline == pytest.approx(np.sqrt((6**2 + 2**2) / 2))


def test_a_model_that_does_not_fit_the_task_is_invalid():
    assert "takes 3" in grade(load_task("iris"), sign_of_x0(inputs=4)).reason
    assert grade(load_task("iris"), sign_of_x0(inputs=9)).verdict == "invalid"


def test_a_file_cut_off_anywhere_is_invalid(right_on):
    task = right_on(90, 90)
    write_model(sign_of_x0(3), "whole.h5")
    whole = Path("whole.h5").read_bytes()
    assert grade(task, "whole.h5").verdict == "pass"
    for size in range(0, len(whole), 397):
        Path("cut.h5").write_bytes(whole[:size])
        assert grade(task, "cut.h5").verdict == "invalid"
