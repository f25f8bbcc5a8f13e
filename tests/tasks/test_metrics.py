import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from netgolf.tasks.metrics import METRICS, metric_for
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss, roc_auc_score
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


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "rmse"])
def test_a_standard_error_is_the_spread_of_scores_over_many_draws_of_the_rows(name):
    metric, random, truth = METRICS[name], np.random.default_rng(0), 1.0 * (np.arange(400) < 40)
    if metric.is_classification:
        true_score, draws = 0.8, np.where(random.random((2000, 400)) < 0.8, truth, 1 - truth)
    else:
        true_score, draws = 2**0.5, truth + random.laplace(size=(2000, 400))
    spread = np.std([float(metric.score(draw, truth)) for draw in draws])
    expected = metric.standard_error(true_score, 400, design_effect=metric.design_effect(truth), kurtosis=6)
    assert expected == pytest.approx(spread, rel=0.06)


@pytest.mark.parametrize(("name", "within"), [("auc", 0.25), ("f1", 0.2), ("log_loss", 0.25), ("mae", 0.06)])
def test_the_other_standard_errors_are_near_that_spread(name, within):
    """These depend on more than the score, so their formulas are approximate."""
    metric, random, scores = METRICS[name], np.random.default_rng(0), []
    for _ in range(1000):
        logits = random.normal(-2, 2, (400, 1))
        truth = 1.0 * (random.logistic(size=400) < logits[:, 0])
        given = metric.from_logits(logits) if metric.is_classification else truth + random.normal(size=400)
        scores.append(float(metric.score(given, truth)))
    expected = metric.standard_error(np.mean(scores), 400, design_effect=metric.design_effect(truth))
    assert expected == pytest.approx(np.std(scores), rel=within)


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_auc_is_scikit_learns_with_ties(levels):
    random = np.random.default_rng(0)
    truth, ranking = 1.0 * (random.random(200) < 0.2), random.integers(levels, size=200)
    assert float(METRICS["auc"].score(ranking, truth)) == pytest.approx(roc_auc_score(truth, ranking))
    assert np.isnan(METRICS["auc"].score(ranking, 0 * truth))


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(("called", "found"), [(0.3, 0.2), (0, 0.2), (0.3, 0), (0, 0), (1, 1)])
def test_f1_is_scikit_learns(positive, called, found):
    given, truth = 1 * (np.random.default_rng(0).random((2, 99)) < [[called], [found]])
    score = metric_for("f1", "ab", "ab"[positive]).score(given, truth)
    assert float(score) == pytest.approx(f1_score(truth, given, pos_label=positive, zero_division=0))


def test_log_loss_is_scikit_learns_with_certainties_and_a_class_that_no_row_has():
    chances, truth = np.float32([[1, 0, 0], [1, 0, 0], [0.25, 0.25, 0.5]]), np.array([0.0, 1, 1])
    assert METRICS["log_loss"].score(chances, truth) == pytest.approx(
        log_loss(truth, chances, labels=range(3))
    )
