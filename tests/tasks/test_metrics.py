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
