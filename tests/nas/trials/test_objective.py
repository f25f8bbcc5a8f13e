from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Hidden, Settings
from netgolf.engine.trainer import Stop
from netgolf.nas import NothingTrained, Recipe, replay, search
from netgolf.nas.feature_selection.forward import forward_selection
from netgolf.nas.inputs import whole_columns
from netgolf.nas.recipe import Qualifier
from netgolf.nas.trials.generalisation import private_risk
from netgolf.nas.trials.objective import run_trial
from netgolf.nas.trials.resources import TrialResources
from netgolf.tasks import load_task
from sklearn.metrics import balanced_accuracy_score


@pytest.fixture
def lopsided(make_task):
    """One row in twenty is of class 1, and x2 tells which, though not surely."""

    def make(rows, extra=""):
        inputs, targets = np.random.default_rng(0).normal(size=(rows, 4)), np.arange(rows) % 20 == 0
        inputs[:, 2] += 2.5 * targets
        make_task(inputs, targets, test=rows // 4, threshold=0.5, extra=extra)
        Path("balanced.toml").write_text(
            'extends = "made.toml"\nmetric = "balanced_accuracy"\nthreshold = 0.84'
        )
        return load_task("balanced.toml")

    return make


@pytest.mark.parametrize("rows", [2000, 12_000])
def test_a_search_for_balanced_accuracy_weighs_the_rare_class_throughout(lopsided, rows):
    result = search(task := lopsided(rows), trials=25)
    assert (result.grade.verdict, result.grade.inputs.columns) == ("pass", ("x2",))
    scores = [
        balanced_accuracy_score(task.targets(part), result.network.predict(inputs)[:, 0] > 0.5)
        for part in ("train", "test")
        for inputs in task.inputs(result.grade.inputs, part)
    ]
    assert result.score(result.history[-1][1]) == pytest.approx(min(scores), abs=1e-3)
    assert (result.unseen_estimate.baseline, result.unseen_estimate.meets) == (0.5, True)
    assert result.unseen_estimate.score == pytest.approx(scores[0], abs=0.015)  # two weights hardly overfit
    assert replay(task, result.network).matches
    result.write_report("page.html")
    assert "To pass: balanced accuracy" in Path("page.html").read_text()


def test_the_private_estimate_sees_that_ignoring_the_rare_class_is_half_wrong_and_its_few_rows_unsure(
    lopsided,
):
    task = lopsided(2000, 'split.private = ["0-399"]')
    truths = [task.targets(part)[:, None] for part in ("train", "test")]
    assert private_risk(task, 2, *(0 * truth - 50 for truth in truths)) > 0.5
    perfect = [100 * truth - 50 for truth in truths]
    assert private_risk(task, 2, *perfect) > 1.4 * private_risk(load_task("made.toml"), 2, *perfect)


def test_the_column_of_a_rare_class_ranks_first_if_it_counts_as_much(make_task):
    random, targets = np.random.default_rng(0), np.where(np.arange(3000) % 100, np.arange(3000) % 2, 2)
    inputs = random.normal(size=(3000, 3)) + np.column_stack([0 * targets, targets == 1, 3 * (targets == 2)])
    plain = make_task(inputs, targets, test=500, threshold=0.5, classes=3)
    Path("balanced.toml").write_text('extends = "made.toml"\nmetric = "balanced_accuracy"')
    rankings = (forward_selection(task, whole_columns(task)) for task in (plain, load_task("balanced.toml")))
    assert [ranking.ranked[0].column for ranking in rankings] == ["x1", "x2"]


@pytest.mark.parametrize("rate", [1e3, 1e30])
@pytest.mark.parametrize(("rows", "qualifies"), [(200, False), (5000, False), (5000, True)])
def test_a_run_that_explodes_or_overflows_finds_nothing(make_task, rows, qualifies, rate):
    inputs = np.random.default_rng(0).normal(size=(rows, 3))
    task = make_task(inputs, inputs[:, 0], test=50, threshold=1e12, classes=0)
    wild = Settings(3, 64, learning_rate=rate)
    recipe = Recipe(
        task.form(),
        (Hidden(4), Hidden(4, "leaky_relu")),
        wild,
        qualifier=Qualifier(500, wild) if qualifies else None,
    )
    outcome = run_trial(TrialResources(task), Stop(), recipe)
    assert (outcome.candidate, outcome.finished) == (None, True)


@pytest.mark.parametrize("rows", [200, 5000])
def test_a_search_in_which_every_run_diverges_has_no_winner(make_task, monkeypatch, rows):
    monkeypatch.setattr("netgolf.nas.profiles.small.VALUE_RATES", (1e25, 1e26))
    monkeypatch.setattr("netgolf.nas.profiles.large.VALUE_RATES", (1e25, 1e26))
    inputs, stacks = np.random.default_rng(0).normal(size=(rows, 3)), 'limits.layers = ["dense"]'
    with pytest.raises(NothingTrained, match="none stayed finite"):  # stepwise selection has no rate to spoil
        search(make_task(inputs, inputs[:, 0], test=50, threshold=1e12, classes=0, extra=stacks), trials=10)
