from dataclasses import replace

import numpy as np
import pytest
from netgolf.leaderboard.entries import Entry, Student
from netgolf.leaderboard.standings import standings_of
from netgolf.leaderboard.too_good import outdone
from netgolf.submissions import Grade

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(500, 4))
NOISY = INPUTS[:, 0] + RANDOM.normal(size=500)
"""No model can expect more than 75% of its signs right, or an RMSE below 1."""


def scoring(task, train, test, parameters):
    return replace(Grade.unmeasured(task, None, "pass"), train=train, test=test, parameters=parameters)


@pytest.mark.parametrize(
    ("train", "test", "parameters", "is_flagged"),
    [
        (0.95, 0.95, 800, True),
        (0.76, 0.95, 40, True),
        (0.95, 0.95, 40, False),  # too small to have learnt so many rows by heart
        (1.0, 0.8, 800, False),
    ],
)
def test_a_score_is_too_good_only_if_seeing_the_rows_explains_it(
    make_task, train, test, parameters, is_flagged
):
    task = make_task(INPUTS, NOISY > 0, test=100, threshold=0.7)
    assert bool(outdone(task, scoring(task, train, test, parameters))) == is_flagged


def test_a_regression_is_judged_too(make_task):
    task = make_task(INPUTS, 1000 + 50 * NOISY, test=100, threshold=60, classes=0)
    assert outdone(task, scoring(task, 25, 25, 2000)).error == pytest.approx(50, rel=0.15)
    assert not outdone(task, scoring(task, 25, 47, 2000))


def test_beating_a_linear_model_is_not_enough(make_task):
    task = make_task(INPUTS, INPUTS[:, 0] * INPUTS[:, 1] > 0, test=100, threshold=0.7)
    assert not outdone(task, scoring(task, 1, 0.97, 5000))


def test_nor_is_following_a_winding_border(make_task):
    turn, classes = 1 + 11 * np.random.default_rng(0).random(500), np.arange(500) % 2
    points = turn * np.exp(1j * (turn + np.pi * classes))
    task = make_task(np.c_[points.real, points.imag], classes, test=100, threshold=0.9)
    assert not outdone(task, scoring(task, 1, 1, 5000))


def test_the_flag_changes_no_mark_and_hidden_test_rows_get_none(make_task):
    def standings(extra):
        task = make_task(INPUTS, NOISY > 0, test=100, threshold=0.7, extra=extra)
        grades = {"ann": scoring(task, 0.76, 0.97, 40), "bob": scoring(task, 0.76, 0.76, 50)}
        return standings_of(task, [Entry(Student(who, who), one, "m.h5") for who, one in grades.items()])

    public, hidden = standings(""), standings("split.hide_test = true")
    assert [one.has_flag("too_good") for one in public + hidden] == [True, False, False, False]
    assert "97.00%" in public[0].flags[0]
    assert [(one.rank, one.mark) for one in public] == [(one.rank, one.mark) for one in hidden]
