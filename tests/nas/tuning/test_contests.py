"""The search follows what a task ranks by, and all of its limits."""

from pathlib import Path

import numpy as np
import pytest
from netgolf.nas import UnusableStudy, find_par, search
from netgolf.nas.par.recipes import careful_recipes, ordinary_recipes
from netgolf.nas.profiles import profile_for
from netgolf.nas.training.dataset import architecture_for
from netgolf.nas.trials.objective import TrialResult
from netgolf.nas.tuning.study import open_study
from netgolf.tasks import UnusableTask


@pytest.fixture
def task_with(make_task):
    """One column and a bias score about 80%, and only all three score above 95%."""
    inputs = np.random.default_rng(0).normal(size=(300, 3))
    targets = inputs @ [2, 1, 1] > 1
    return lambda extra, threshold=0.72: make_task(
        inputs, targets, test=100, threshold=threshold, extra=extra
    )


def test_macs_are_minimised_and_named_as_such(task_with, netgolf):
    task_with('size = "macs"', 0.95)
    found = netgolf("search made.toml --trials 20 --out m.h5 --report page.html --json").json
    assert (found["verdict"], found["size"], found["macs"], found["parameters"]) == ("pass", "macs", 3, 4)
    assert found["history"][-1]["macs"] == 3
    assert 3 in [point["macs"] for point in found["front"]]
    page = " ".join(Path("page.html").read_text(encoding="utf-8").split())
    assert "passed with 3 multiplications" in page
    assert "looking for the fewest multiplications" in page


@pytest.mark.parametrize(
    ("size", "limit"),
    [("parameters", "macs"), ("parameters", "nonzero"), ("macs", "macs"), ("macs", "parameters")],
)
def test_no_trial_breaks_a_limit_on_any_size(task_with, size, limit):
    task, sizes = task_with(f'size = "{size}"\nlimits.{limit} = 12'), set()
    with open_study(profile_for(task), 0, 60, None) as study:
        for _ in range(40):
            proposal = study.propose()
            plan = architecture_for(task, proposal.recipe)
            weights = np.arange(1, plan.parameters + 1, dtype=np.float32)
            whole = plan.network(plan.with_weights(weights)).size(limit)
            sizes.add(whole - (plan.parameters - plan.kept))  # less the links that pruning takes
            study.record(proposal, TrialResult(None, 16, True))
    assert 8 < max(sizes) <= 12


def test_where_the_best_score_wins_it_uses_the_room_that_the_limit_gives(task_with):
    smallest = search(task_with("limits.parameters = 4"), trials=20).grade
    result = search(task_with('rank_by = "score"\nlimits.parameters = 4'), trials=20)
    assert smallest.parameters <= 2
    assert (result.grade.verdict, result.grade.parameters) == ("pass", 4)
    assert result.grade.test >= 0.98 > smallest.test
    result.write_report("page.html")
    page = " ".join(Path("page.html").read_text(encoding="utf-8").split())
    assert f"passed with a test score of {float(result.grade.test):.2%} and 4 parameters" in page
    assert "looking for the best test score" in page


def test_par_is_a_score_where_the_best_score_wins(task_with):
    easiest = find_par(task_with('rank_by = "score"\nlimits.parameters = 4'), trials=2).thresholds[0]
    assert float(easiest.threshold) == 0.72
    assert easiest.par.grade.parameters == 4
    assert easiest.record.grade.test >= easiest.par.grade.test >= 0.97


@pytest.mark.parametrize("change", ['size = "macs"', 'rank_by = "score"', "limits.macs = 50"])
def test_a_study_is_not_resumed_under_other_rules(task_with, change):
    search(task_with(change), trials=2, study="study")
    assert search(task_with(change), trials=3, study="study").trials >= 2
    with pytest.raises(UnusableStudy, match=r"contest|limits"):
        search(task_with(""), trials=4, study="study")


def test_limits_that_no_network_keeps_are_named(make_task):
    inputs, extra = np.eye(6), "limits.macs = 5\nlimits.all_columns = true"
    with pytest.raises(UnusableTask, match="another limit on size"):
        search(make_task(inputs, np.arange(6) % 2, test=2, threshold=0.6, extra=extra), trials=1)


def crossed(make_task, extra):
    """No network without a hidden layer passes."""
    inputs = np.random.default_rng(0).normal(size=(200, 2))
    return make_task(inputs, abs(inputs[:, 0]) > 0.7, test=60, threshold=0.9, extra=extra)


@pytest.mark.parametrize(("listed", "verdict"), [("relu", "pass"), ("sigmoid", "pass"), ("gelu", "fail")])
def test_only_listed_activations_are_tried(make_task, listed, verdict):
    task = crossed(make_task, f'limits.activations = ["{listed}"]\nlimits.layers = ["dense"]')
    result = search(task, trials=12)
    assert (result.grade.verdict, result.grade.breaks_a_limit) == (verdict, False)
    recipes = [*(one.recipe for one in result.front), *ordinary_recipes(task, 0), *careful_recipes(task, 0)]
    trainable = {listed} - {"gelu"}
    assert {layer.activation for recipe in recipes for layer in recipe.hidden} == trainable


@pytest.mark.parametrize("find", [search, find_par])
def test_a_task_without_dense_layers_is_refused(make_task, find):
    with pytest.raises(UnusableTask, match="allows no dense layers"):
        find(crossed(make_task, 'limits.layers = ["pooling"]'), trials=1)
