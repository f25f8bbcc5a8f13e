import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from netgolf.tasks.metrics import METRICS
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.class_weight import compute_sample_weight


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2, 3], [0, 2]])
def test_balanced_accuracy_and_its_weights_are_scikit_learns(classes):
    random, metric = np.random.default_rng(0), METRICS["balanced_accuracy"]
    truth = random.choice(classes + [0] * 9, 300).astype(float)
    answers = np.where(random.random(300) < 0.6, truth, random.choice(classes, 300))
    assert float(metric.score(answers, truth)) == pytest.approx(balanced_accuracy_score(truth, answers))
    np.testing.assert_allclose(metric.row_weights(truth), compute_sample_weight("balanced", truth))
    assert metric.score(0 * truth, truth) == Fraction(1, len(classes))
    assert METRICS["accuracy"].row_weights(truth) is None


@pytest.mark.parametrize(
    ("name", "threshold", "score", "shown"),
    [
        ("accuracy", "0.85", Fraction(21_249, 25_000), "84.996%"),
        ("accuracy", "0.85", Fraction(17, 20), "85.00%"),
        ("accuracy", "0.85", Fraction(51, 61), "83.61%"),
        ("accuracy", "1", 0.99999, "99.999%"),
        ("accuracy", "1", 1, "100.00%"),
        ("accuracy", "0.66667", 0.66667, "66.667%"),
        ("rmse", "137320", 137_320.2, "137,320.2"),
        ("rmse", "137320", 137_320, "137,320"),
        ("rmse", "1000.001", 1000.001, "1,000.001"),
        ("rmse", "9", 137_320.2, "137,320"),
    ],
)
def test_a_score_has_more_digits_only_where_it_would_read_as_the_threshold(name, threshold, score, shown):
    assert replace(METRICS[name], threshold=Fraction(threshold)).show(score) == shown


@pytest.mark.parametrize("classes", [2, 0])
def test_a_shown_score_meets_the_shown_threshold_exactly_when_the_score_does(classes, make_task):
    random = np.random.default_rng(0)
    for digits in range(1, 9):
        threshold = round(random.uniform(0.1, 0.9) * (1 if classes else 10**digits), digits)
        task = make_task(np.eye(4), [0, 1, 0, 1], test=2, threshold=threshold, classes=classes)
        for score in threshold * (1 + random.normal(size=50) * 10.0 ** random.integers(-12, -1, 50)):
            shown = [Fraction(re.sub("[,%]", "", task.metric.show(one))) for one in (score, task.threshold)]
            assert shown[1] == task.threshold * (100 if classes else 1)
            assert (shown[0] >= shown[1] if classes else shown[0] <= shown[1]) == task.metric.meets(
                score, task.threshold
            )


@pytest.mark.parametrize("name", METRICS)
def test_a_standard_error_is_the_spread_of_scores_over_many_draws_of_the_rows(name):
    metric, random, truth = METRICS[name], np.random.default_rng(0), 1.0 * (np.arange(400) < 40)
    if metric.is_classification:
        true_score, draws = 0.8, np.where(random.random((2000, 400)) < 0.8, truth, 1 - truth)
    else:
        true_score, draws = 2**0.5, truth + random.laplace(size=(2000, 400))
    spread = np.std([float(metric.score(draw, truth)) for draw in draws])
    expected = metric.standard_error(true_score, 400, design_effect=metric.design_effect(truth), kurtosis=6)
    assert expected == pytest.approx(spread, rel=0.06)
