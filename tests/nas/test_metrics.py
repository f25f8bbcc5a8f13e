"""The metrics that the trainer's loop can't sum, from a table to a winner."""

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Activate, Dense, Hidden, Network, Settings
from netgolf.engine.trainer import Stop
from netgolf.nas import MinimalNetClassifier, Recipe, find_par, replay, search, train
from netgolf.nas.training.calibration import at_temperature, calibrated
from netgolf.nas.trials.acceptance import judged
from netgolf.nas.trials.pareto import Candidate
from netgolf.submissions import Declaration, grade, write_model
from netgolf.submissions.grading.grader import score
from netgolf.tasks import Choices, task_from_data
from sklearn.linear_model import LogisticRegression, QuantileRegressor

NAMES = "auc", "f1", "log_loss", "mae"


def task_for(metric, **choices):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 2)), columns=["a", "b"]).assign(
        tick=random.integers(2, size=400)
    )
    amount = 10 * (frame["a"] + frame["tick"] + random.exponential(0.6, 400))
    target = amount if metric == "mae" else np.where(amount > 22, "bad", "good")
    return task_from_data(frame, target, Choices(metric, **choices)).task


def linear_error(task):
    """The worse of those on the training and the test rows."""
    metric, inputs = task.metric, task.inputs(task.form(), "train", "test")
    model = LogisticRegression(C=100) if metric.is_classification else QuantileRegressor(alpha=0)
    model.fit(inputs[0], task.targets("train"))
    given = (
        metric.from_logits(model.predict_log_proba(rows)) if metric.is_classification else model.predict(rows)
        for rows in inputs
    )
    return max(metric.to_error(metric.score(next(given), task.targets(part))) for part in ("train", "test"))


@pytest.mark.parametrize("private", [0, 0.2])
@pytest.mark.parametrize("metric", NAMES)
def test_a_search_does_about_as_well_as_the_true_kind_of_model_and_its_winner_replays(metric, private):
    task = task_for(metric, private=private, threshold=1)
    task = task_for(
        metric, private=private, threshold=round(task.metric.to_score(1.1 * linear_error(task)), 3)
    )
    result = search(task, trials=12, jobs=1)
    assert not task.metric.meets(task.baseline(), task.threshold)
    assert grade(task, result.network).verdict == "pass"
    assert replay(task, result.network).matches
    estimate = result.unseen_estimate
    if private:
        assert estimate.score == pytest.approx(
            float(score(task, result.network, result.grade.pipeline, "private"))
        )
    else:
        assert task.metric.to_error(estimate.score) < 0.7 * task.metric.to_error(estimate.baseline)


@pytest.mark.parametrize("metric", NAMES)
def test_a_history_is_in_the_tasks_metric(metric):
    task = task_for(metric, threshold=0.5)
    model = train(
        task, Recipe(task.form(scaling="standard"), Hidden.parse("2:tanh"), Settings(30)), history=True
    )
    graded = grade(task, model)
    assert [model.history.scores[part][-1] for part in ("train", "test")] == pytest.approx(
        [float(graded.train), float(graded.test)], rel=1e-4
    )


@pytest.mark.parametrize("metric", NAMES)
@pytest.mark.parametrize("kernel", [[-1, 0, -1], [0, 0, -1]])
def test_the_searchs_verdict_is_the_graders_but_for_rounding(metric, kernel):
    """The second network gives only two different outputs, so most rows tie."""
    task = task_for(metric, threshold=0.5, private=0)
    last = Activate("linear" if metric == "mae" else "sigmoid")
    network = Network.stack([Dense(np.float32(kernel)[:, None], np.float32([0.5])), last])
    candidate = Candidate(Recipe(task.form(), (), Settings(1)), network, 4, 4, 0, False, 0, False, 0)
    graded = grade(task, network, Declaration(scaling="none", target_scaling="none"))
    error = max(map(task.metric.to_error, (graded.train, graded.test)))
    assert error - 1e-12 <= judged(task, candidate, Stop()).error < error + 1e-3


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_par_recommends_a_threshold_that_beats_guessing_and_is_met(metric):
    task = task_for(metric)
    found = find_par(task, trials=2).to_json()
    assert task.metric.to_error(found["recommended"]) < 0.7 * task.metric.to_error(task.baseline())
    assert {one["threshold"]: one for one in found["thresholds"]}[found["recommended"]]["pass_rate"] >= 2 / 3


def test_for_auc_a_single_weight_goes_to_the_column_that_ranks_best():
    """Without a bias in training, the loss would want the column that is most like a constant."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.normal(65, 10, 900), "year": random.normal(2000, 1, 900)})
    dies = random.random(900) < 1 / (1 + np.exp((75 - frame["age"].to_numpy()) / 5))
    result = search(task_from_data(frame, dies, Choices("auc", 0.8)).task, trials=12, size=1)
    assert (result.grade.verdict, result.size, result.grade.inputs.columns) == ("pass", 1, ("age",))
    with pytest.warns(UserWarning, match="only ranks rows.*max_parameters=2"):
        model = MinimalNetClassifier(metric="auc", max_parameters=1, trials=12, random_state=0).fit(
            frame, dies
        )
    assert (model.network_.parameters, model.columns_) == (1, ("age",))


def test_for_auc_the_smallest_has_no_output_bias_and_the_best_within_a_size_is_calibrated(netgolf):
    """The years are so far from 0 that a sigmoid would round them all to 1."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"year": random.normal(2000, 1, 1500), "noise": random.normal(size=1500)})
    chances = 1 / (1 + np.exp(2 * (2001 - frame["year"].to_numpy())))
    task = task_from_data(frame, random.random(1500) < chances, Choices("auc", 0.8)).task
    smallest, within = search(task, trials=12, jobs=1), search(task, trials=12, jobs=1, size=2)
    assert (smallest.size, smallest.grade.verdict) == (1, "pass")
    assert smallest.grade.test == pytest.approx(within.grade.test, abs=1e-3)
    assert "not probabilities" in " ".join(smallest.summary())
    years = task.values("train", ["year"])
    peer = LogisticRegression(C=100).fit(years - 2000, task.targets("train")).predict_proba(years - 2000)
    for model in within.network, calibrated(task, at_temperature(within.network, 0.2)):
        assert np.abs(model.predict(years)[:, 0] - peer[:, 1]).mean() < 0.02
    assert all(replay(task, one.network).matches for one in (smallest, within))
    frame.to_csv("new.csv")
    for result in smallest, within:
        write_model(result.network, "m.onnx", replace=True)
        for use in "predict m.onnx new.csv", "inspect m.onnx --formula", "export m.onnx --out m.c --force":
            assert ("only ranks" in netgolf(use).stderr) == (result is smallest)
