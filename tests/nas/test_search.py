from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.cohort import Cohort, Stop
from netgolf.nas import search, train
from netgolf.nas.certainty import worst_score
from netgolf.nas.study import Study
from netgolf.nas.trial import run_trial
from netgolf.submissions import grade, write_model
from netgolf.tasks import UnusableTask, load_task


def same_weights(one, other):
    pairs = zip(one.nodes[::2], other.nodes[::2], strict=True)
    return all(
        np.array_equal(getattr(a.layer, key), getattr(b.layer, key))
        for a, b in pairs
        for key in ("kernel", "bias")
    )


def noisy(rows=200, columns=4):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(rows, columns))
    return inputs, inputs[:, 0] * inputs[:, 1] + random.normal(0, 0.2, rows) > 0


def test_changing_the_test_rows_changes_no_recipes_trajectory(make_task, monkeypatch):
    inputs, targets = noisy()
    honest = make_task(inputs, targets, test=60, threshold=0.8, name="honest")
    inputs[-60:, 2] += 100
    flipped = make_task(inputs, np.r_[targets[:-60], ~targets[-60:]], test=60, threshold=0.8, name="flipped")
    seen, advance = [], Cohort.advance

    def watched(self, *arguments, **options):
        checkpoints = advance(self, *arguments, **options)
        seen.append(hash(checkpoints.tobytes()))
        return checkpoints

    monkeypatch.setattr(Cohort, "advance", watched)
    study, differed = Study(honest, seed=0, seconds=10), 0
    for _ in range(12):
        proposal, trajectories, outcomes = study.propose(), [], []
        for task in honest, flipped:
            seen.clear()
            outcomes.append(run_trial(task, proposal.recipe, Stop()))
            trajectories.append(list(seen))
        assert trajectories[0]
        assert trajectories[0] == trajectories[1]
        differed += outcomes[0].find.recipe != outcomes[1].find.recipe
    assert differed  # the test rows were looked at: they changed which checkpoint was kept


def test_private_rows_change_nothing_but_the_estimate(make_task):
    inputs, targets = noisy()
    results = [
        search(make_task(inputs, labels, test=50, threshold=0.8, extra='split.private = ["0-39"]'), trials=8)
        for labels in (targets, np.r_[~targets[:40], targets[40:]])
    ]
    assert same_weights(results[0].network, results[1].network)
    assert results[0].unseen_estimate.score == pytest.approx(1 - results[1].unseen_estimate.score)


def test_a_number_of_trials_repeats_whatever_the_jobs_and_the_winner_replays():
    task = load_task("breast-cancer")
    one, three = (search(task, trials=14, seed=3, jobs=jobs) for jobs in (1, 3))
    assert (one.recipe, one.trials, one.unseen_estimate) == (three.recipe, 14, three.unseen_estimate)
    assert same_weights(train(task, one.recipe), one.network)


def test_the_estimate_sees_through_a_network_that_passes_by_luck(make_task):
    random = np.random.default_rng(0)
    task = make_task(random.normal(size=(170, 6)), np.arange(170) % 2, test=20, threshold=0.7)
    result = search(task, trials=20)
    assert result.grade.verdict == "pass"
    assert result.unseen_estimate.score < 0.62


def test_the_search_finds_the_one_column_that_a_regression_needs(make_task):
    inputs = np.random.default_rng(0).normal(100, 5, size=(200, 30))
    result = search(make_task(inputs, 3 * inputs[:, 22] + 1700, test=50, threshold=0.5, classes=0), trials=40)
    assert (result.grade.verdict, result.grade.parameters, result.grade.inputs.columns) == (
        "pass",
        2,
        ("x22",),
    )
    assert result.unseen_estimate.score < 1


def test_the_search_keeps_within_a_tasks_limits():
    limits = "limits = {hidden_layers = 1, units = 2, epochs = 30, parameters = 25, all_columns = true}"
    Path("strict.toml").write_text(f'extends = "breast-cancer"\n{limits}')
    result = search(load_task("strict.toml"), trials=12)
    assert {check.rule for check in result.grade.checks if check.status == "fail"} <= {
        "train_accuracy",
        "test_accuracy",
    }
    Path("strict.toml").write_text(f'extends = "breast-cancer"\n{limits.replace("25", "5")}')
    with pytest.raises(UnusableTask, match="as few as 5 parameters"):
        search(load_task("strict.toml"), trials=1)


def test_a_pass_that_hangs_on_rounding_does_not_count(make_task):
    # Right on every row, but by less than float32 can resolve next to a million.
    inputs = 1e6 + np.array([[0.125], [-0.125]] * 10)
    task = make_task(inputs, [1, 0] * 10, test=10, threshold=1)
    layers = [Dense(np.ones((1, 1), "f4"), np.full(1, -1e6, "f4")), Activate("sigmoid")]
    assert grade(task, Network.stack(layers)).verdict == "pass"
    assert worst_score(task, layers, inputs, task.table[:, 1]) == 0
    assert worst_score(task, layers, 1e6 + (inputs - 1e6) * 100, task.table[:, 1]) == 1


@pytest.mark.parametrize(
    ("name", "trials", "most"),
    [
        ("iris", 30, 15),
        ("heart-disease", 30, 14),
        ("heart-failure", 60, 30),
        ("breast-cancer", 80, 61),
        ("pima", 150, 61),
    ],
)
def test_a_built_in_task_is_passed_and_real_keras_agrees(builtin, name, trials, most):
    import keras

    task = builtin(name)
    result = search(task, trials=trials)
    write_model(result.network, "winner.h5")
    assert grade(task, "winner.h5").to_json() == result.grade.to_json()
    assert result.grade.verdict == "pass"
    assert result.grade.parameters <= most
    theirs = keras.models.load_model("winner.h5")
    for part, score in ("train", result.grade.train), ("test", result.grade.test):
        accuracy = theirs.evaluate(task.inputs(result.grade.inputs, part)[0], task.targets(part), verbose=0)[
            1
        ]
        assert accuracy == pytest.approx(float(score), abs=1e-6)
