import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Hidden, Settings
from netgolf.engine.trainer import Cohort, Stop
from netgolf.nas import Recipe, replay, search, train
from netgolf.nas.profiles import profile_for
from netgolf.nas.recipe import Qualifier
from netgolf.nas.training.dataset import TrainingData
from netgolf.nas.trials.objective import run_trial
from netgolf.nas.trials.resources import TrialResources
from netgolf.submissions import UnreadableModel, grade, read_model, write_model
from netgolf.tasks import load_task


@pytest.fixture(autouse=True)
def short_trials(monkeypatch):
    """So little work that 20,000 rows need a qualifier, as half a million usually do."""
    monkeypatch.setattr("netgolf.nas.profiles.large.MAX_WORK", 3e6)


def curved(rows=24_000):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(rows, 6))
    return 50 + 3 * inputs, np.abs(inputs[:, 4]) + inputs[:, 1] + random.normal(0, 0.2, rows)


@pytest.fixture
def task(make_task):
    return make_task(*curved(), test=4000, threshold=0.25, classes=0)


def qualified(task, generation=4, bias=True):
    hidden, qualifier = (Hidden(4, "leaky_relu", bias),), Qualifier(3000, Settings(8, generation=generation))
    return Recipe(task.form(scaling="standard"), hidden, Settings(4, 256), seed=5, qualifier=qualifier)


@pytest.mark.parametrize(("generation", "bias"), [(4, True), (None, True), (4, False)])
def test_a_trial_with_a_qualifier_replays_and_its_error_is_on_all_rows(task, generation, bias):
    candidate = run_trial(TrialResources(task), Stop(), qualified(task, generation, bias)).candidate
    write_model(again := train(task, candidate.recipe), "m.h5")
    inputs = task.inputs(task.form(), "test")[0]
    assert np.array_equal(again.predict(inputs), candidate.network.predict(inputs))
    assert replay(task, read_model("m.h5")).epochs == 12
    assert replay(task, read_model("m.h5")).matches
    graded = grade(task, again)
    assert candidate.error == pytest.approx(max(graded.train, graded.test), rel=1e-3)


def test_a_forged_qualifier_cannot_ask_for_any_amount_of_work(task):
    model = train(task, qualified(task))
    recipe = model.card.recipe | {"qualifier": {"rows": 9, "settings": {"epochs": 10**6}}}
    with pytest.raises(UnreadableModel, match="5,000 epochs"):
        replay(task, replace(model, card=model.card.model_copy(update={"recipe": recipe})))


def test_a_weak_recipe_is_dropped_on_training_rows_alone(task, make_task, monkeypatch):
    inputs, targets = curved()
    other = make_task(
        inputs, np.r_[targets[:-4000], -targets[-4000:]], test=4000, threshold=0.25, classes=0, name="b"
    )
    seen, advance = [], Cohort.advance
    monkeypatch.setattr(Cohort, "advance", lambda *a, **k: seen.append(advance(*a, **k)) or seen[-1])
    dropped = run_trial(TrialResources(task), Stop(), qualified(task), prune_above=0.1)
    assert (dropped.candidate, dropped.finished, len(seen)) == (None, True, 1)
    assert run_trial(TrialResources(other), Stop(), qualified(task), prune_above=1).sampled == dropped.sampled
    flipped = [one.tobytes() for one in seen[1:]]
    seen.clear()
    assert run_trial(TrialResources(task), Stop(), qualified(task), prune_above=1).candidate.passes
    assert [one.tobytes() for one in seen] == flipped


def test_a_search_repeats_resumes_replays_and_reports(task):
    one, two = search(task, trials=40, jobs=1), search(task, trials=40, jobs=2, study="study")
    assert (one.recipe, one.unseen_estimate) == (two.recipe, two.unseen_estimate)
    assert (one.grade.verdict, one.grade.inputs.columns) == ("pass", ("x1", "x4"))
    assert one.unseen_estimate.score < 0.3
    assert b'"sampled"' in Path("study/journal.log").read_bytes()
    resumed = search(task, trials=44, study="study")
    assert resumed.trials == 44
    assert resumed.grade.parameters <= one.grade.parameters
    assert replay(task, resumed.network).matches
    replace(one, recipe=qualified(task)).write_report("page.html")
    assert "a qualifier on 3,000 of the rows" in Path("page.html").read_text()


@pytest.mark.parametrize("limits", ["epochs = 1", "epochs = 17, all_columns = true, units = 3"])
def test_a_qualifier_counts_towards_the_limits(task, limits):
    Path("strict.toml").write_text(f'extends = "made.toml"\nlimits = {{{limits}}}')
    result = search(strict := load_task("strict.toml"), trials=12)
    assert all(candidate.recipe.epochs_trained <= strict.limits.epochs for candidate in result.front)
    assert [
        check.rule for check in result.grade.checks if check.status == "fail" and "rmse" not in check.rule
    ] == []


def test_private_rows_give_a_large_table_its_estimate(make_task):
    task = make_task(*curved(), test=4000, threshold=0.3, classes=0, extra='split.private = ["0-1999"]')
    result = search(task, trials=15)
    assert (result.grade.verdict, result.unseen_estimate.meets) == ("pass", True)


@pytest.mark.parametrize("bias", [True, False])
def test_a_large_table_is_scaled_as_a_small_one_is(task, monkeypatch, bias):
    large = TrainingData.of(profile_for(task), qualified(task, bias=bias))
    monkeypatch.setattr("netgolf.nas.profiles.MAX_SMALL_ROWS", 10**6)
    small = TrainingData.of(profile_for(task), qualified(task, bias=bias))
    np.testing.assert_allclose(large.training.rows, small.training.rows, atol=1e-5)
    np.testing.assert_array_equal(large.training.targets, small.training.targets)


@pytest.mark.parametrize(("rows", "fit"), [(1_500_000, 2), (10**9, 1)])
def test_as_many_trials_run_at_once_as_have_memory_and_the_next_waits(task, rows, fit):
    resources, entered, leave = TrialResources(task), threading.Semaphore(0), threading.Semaphore(0)

    def hold():
        with resources.room_for(qualified(task), rows, Stop()):
            entered.release()
            leave.acquire()

    with ThreadPoolExecutor(fit + 1) as pool:
        try:
            for _ in range(fit + 1):
                pool.submit(hold)
            assert all(entered.acquire(timeout=120) for _ in range(fit))
            assert not entered.acquire(timeout=0.2)
            leave.release()
            assert entered.acquire(timeout=120)
        finally:
            leave.release(fit + 1)
