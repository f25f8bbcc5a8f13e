"""However a model gives its outputs, its score is scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.layers import Mirror
from netgolf.leaderboard.task_version import task_version
from netgolf.submissions import Declaration, Grade, grade
from netgolf.tasks import Choices, UnusableTask, task_from_data
from netgolf.tasks.rules import goal, private_bar
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, log_loss, mean_absolute_error, roc_auc_score

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"x": RANDOM.normal(size=300).round(1), "other": RANDOM.normal(size=300)})
AMOUNT = X["x"] + RANDOM.normal(0, 0.5, 300)
WORDS = np.where(AMOUNT > 0.6, "sick", "fine")
AS_IS = Declaration(columns=("x",), scaling="none")


def task_for(metric, threshold, target=WORDS, **choices):
    return task_from_data(X, target, Choices(metric, threshold, **choices)).task


def line(slopes, *after):
    return Network.stack([Dense(np.array([slopes], float), -0.6 * np.array(slopes, float)), *after])


SIGMOID = Activate("sigmoid")
FORMS = {
    "logit": line([3]),
    "probability": line([3], SIGMOID),
    "two logits": line([-1, 2]),
    "softmax": line([-1, 2], Activate("softmax")),
    "log_softmax": line([-1, 2], Activate("log_softmax")),
    "1 - p and p": line([3], SIGMOID, Mirror()),
    "swapped logit": line([-3]),
    "swapped softmax": line([2, -1], Activate("softmax")),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("metric", "threshold", "reference"),
    [
        ("auc", 0.8, roc_auc_score),
        ("log_loss", 0.45, log_loss),
        ("f1", 0.6, lambda y, p: f1_score(y, p > 0.7)),
    ],
)
def test_every_form_of_output_scores_alike_and_only_f1_heeds_a_cutoff(form, metric, threshold, reference):
    task = task_for(metric, threshold)
    cutoff = 0.3 if "swapped" in form else 0.7
    output = "logit" if metric == "f1" and form.endswith("logit") else None  # else either cut may do better
    graded = grade(task, FORMS[form], AS_IS.model_copy(update={"cutoff": cutoff, "output": output}))
    chances = expit(3 * (task.values("test", ["x"])[:, 0] - 0.6))
    assert float(graded.test) == pytest.approx(reference(task.targets("test"), chances), rel=1e-5)
    assert graded.verdict == "pass"
    assert Grade.from_record(graded.to_record()).test == float(graded.test)


def test_log_loss_takes_many_classes_in_a_declared_order_and_ones_for_all_gain_nothing():
    task = task_for("log_loss", 1, np.array(["a", "b", "c"])[np.digitize(AMOUNT, [0, 1])])
    declared = AS_IS.model_copy(update={"categories": {"y": ("c", "a", "b")}})
    chances = softmax((task.values("test", ["x"]) - 0.6) * [-2, 0, 2], axis=1)
    assert grade(task, line([2, -2, 0]), declared).test == pytest.approx(
        log_loss(task.targets("test"), chances)
    )
    ones = Network.stack([Dense(np.zeros((1, 3)), np.full(3, 50.0)), SIGMOID])
    assert grade(task, ones, AS_IS).test == pytest.approx(np.log(3))


def test_mae_is_held_against_the_median():
    task = task_for("mae", 1, np.exp(AMOUNT))
    graded, truth = (
        grade(task, line([1]), AS_IS.model_copy(update={"target_scaling": "none"})),
        task.targets("test"),
    )
    assert graded.test == pytest.approx(mean_absolute_error(truth, task.values("test", ["x"]) - 0.6))
    assert graded.baseline == pytest.approx(np.abs(truth - np.median(task.targets("train"))).mean())
    assert graded.errors["mean"].mae == pytest.approx(np.abs(truth - task.targets("train").mean()).mean())


@pytest.mark.parametrize(("metric", "way"), [("auc", 1), ("f1", 1), ("log_loss", -1)])
def test_the_goal_and_the_private_bar_go_the_metrics_way(metric, way):
    task = task_for(metric, 0.5)
    assert goal(task) == f"at {'least' if way > 0 else 'most'} 0.5"
    assert 0 < way * (0.5 - private_bar(task)) < 0.3


@pytest.mark.parametrize(
    ("target", "asked", "positive"),
    [
        (WORDS, None, "sick"),
        (WORDS, "FINE", "fine"),
        (1 * (AMOUNT < 0.6), None, "1"),
        (np.where(AMOUNT > 0.6, "bad", "good"), None, "bad"),
    ],
)
def test_f1_looks_for_the_class_that_is_named_or_usual_or_rare(target, asked, positive):
    task = task_for("f1", 0.5, target, positive=asked)
    truth = np.take(task.target.categories, task.targets("test").astype(int))
    assert task.definition.positive == positive
    assert float(task.baseline()) == pytest.approx(
        f1_score(truth, [positive] * len(truth), pos_label=positive)
    )


def test_another_positive_class_outdates_stored_grades():
    assert len({task_version(task_for("f1", 0.5, positive=one)) for one in ("sick", "fine")}) == 2


@pytest.mark.parametrize(
    ("metric", "target", "choices", "message"),
    [
        ("auc", np.arange(300) % 3, {}, "for two classes, and y has 3"),
        ("f1", np.arange(300) % 3, {}, "for two classes, and y has 3"),
        ("f1", WORDS, {"positive": "ill"}, "expected 'fine' or 'sick'"),
        ("auc", WORDS, {"positive": "sick"}, "it goes with f1"),
        ("auc", np.arange(300) < 2, {}, "private rows are all of one class"),
    ],
)
def test_a_task_that_cannot_be_scored_is_refused(metric, target, choices, message):
    with pytest.raises(UnusableTask, match=message):
        task_for(metric, 0.5, target, **choices)
