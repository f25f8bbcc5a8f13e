from dataclasses import replace

import numpy as np
import pytest
from netgolf.nas import replay, search, train
from netgolf.nas.training.calibration import fitted_temperature
from scipy.special import expit, softmax


def drawn(logits, random):
    return (softmax(logits, axis=1).cumsum(axis=1) < random.random((len(logits), 1))).sum(axis=1)


@pytest.mark.parametrize("factor", [0.2, 1, 9])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_temperature_undoes_a_factor_on_the_true_logits(classes, factor):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (5000, classes))
    given = np.diff(logits) if classes == 2 else logits
    assert fitted_temperature(factor * given, drawn(logits, random)) == pytest.approx(factor, rel=0.06)


def test_twenty_rows_that_are_all_right_give_no_certainty():
    truth = np.arange(20) % 2
    temperature = fitted_temperature(30.0 * (2 * truth[:, None] - 1), truth)
    assert expit(30 / temperature) == pytest.approx(11 / 12, abs=0.002)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_winner_is_calibrated_with_the_same_answers_and_size_and_replays(make_task, classes):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(4800, 2))
    truth = drawn(inputs @ np.array([[1, -1, 0], [0, 0.5, 1]])[:, :classes], random)
    task = make_task(inputs[:800], truth[:800], test=200, threshold=1.3 / classes, classes=classes)
    result = search(task, trials=8, size=9)
    raw = train(task, replace(result.recipe, temperature=1))
    taken = inputs[800:, [task.columns.index(column.name) for column in raw.card.columns]]
    before, after = (model.predict(taken) for model in (raw, result.network))
    before, after = (np.hstack([1 - one, one]) if classes == 2 else one for one in (before, after))
    right = (after.argmax(axis=1) == truth[800:]).mean()
    assert np.array_equal(before.argmax(axis=1), after.argmax(axis=1))
    assert abs(after.max(axis=1).mean() - right) < 0.04 < before.max(axis=1).mean() - right
    assert raw.parameters == result.network.parameters
    assert replay(task, result.network).matches
