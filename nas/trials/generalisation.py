"""How bad a network's error may turn out on private rows, judged without looking at them."""

import math

import numpy as np
from scipy.special import expit

from ...tasks import Part, Task

STANDARD_ERRORS, LIKELY = 1.7, 0.5
"""The margins that make a network safe, and likely to hold."""
MISTAKES_HIDDEN = 0.2
"""Scales the mistakes that even a few parameters hide. Set by cross-validating trials on real tables."""
PICKED_MISTAKES, PICKED_SQUARES = 0.8, 5
"""The mistakes, or mean squared errors, that a weight hides if it was picked from many, on real tables."""
BLUR = 2.0
"""Over the root of the rows, the lead in logits below which a right class still counts as partly wrong."""
GAIN_FOR_A_DOUBLING = 0.7
"""In standard errors of the test score."""


def private_risk(
    task: Task, parameters: int, on_training: np.ndarray, on_test: np.ndarray, *, is_sparse: bool = False
) -> float:
    """The error to expect on new rows, plus a margin for the luck of that estimate and of the private rows.

    The estimate pools the test error with the training error, to which is added what training has hidden. The
    more that is, the less sure it is, and the less the training rows count. The arrays are logits,
    or a regression's values.
    """
    metric, effect = task.metric, task.metric.design_effect(task.targets("train"))
    train, test = _misses(task, on_training, "train"), _misses(task, on_test, "test")
    if metric.counts_rows:
        spread = metric.standard_error(float(task.threshold), 1, design_effect=effect)
        hidden = max(
            parameters * (PICKED_MISTAKES * effect if is_sparse else 2 * spread**2),
            MISTAKES_HIDDEN * spread * math.sqrt(parameters * len(train)),
        )
    elif not metric.is_squared:  # for log-loss this is Akaike's, and the others are taken to be alike
        spread = metric.standard_error(float(task.threshold), 1, design_effect=effect)
        hidden = parameters * spread**2 / (metric.to_error(task.threshold) or 1)
    else:  # in squared errors, whose spread is measured
        spread = np.concatenate([train, test]).std()
        hidden = (PICKED_SQUARES if is_sparse else 2) * parameters * train.mean()  # 2 is Mallows's
    seen = test.mean() - train.mean() - spread * math.sqrt(1 / len(test) + 1 / len(train))
    optimism = max(hidden / len(train), seen)
    # So many new rows would tell as much as the training rows do.
    rows = spread**2 / (spread**2 / len(train) + optimism**2) if spread else 0
    expected = (rows * (train.mean() + optimism) + test.sum()) / (rows + len(test))
    luck = spread * math.sqrt(1 / (rows + len(test)) + 1 / len(task.rows["private"]))
    risk = expected + STANDARD_ERRORS * luck
    return float(math.sqrt(risk) if metric.is_squared else risk)


def price_of_doubling(task: Task) -> float:
    """The risk that a network of twice the size must save.

    The least risk among many is mostly luck, which a large network has as often as a small one.
    """
    return GAIN_FOR_A_DOUBLING * _luck(task, len(task.rows["test"])) if task.has_private_rows else 0


def likely_excess(task: Task) -> float:
    """By how much a small network's risk may miss the threshold while it is still likely to hold."""
    if not task.has_private_rows:
        return math.inf
    private = len(task.rows["private"])
    return (STANDARD_ERRORS - LIKELY) * _luck(task, len(task.table) - private, private)


def _luck(task: Task, *rows: int) -> float:
    effect = task.metric.design_effect(task.targets("train"))
    return task.metric.standard_error(float(task.threshold), *rows, design_effect=effect)


def _misses(task: Task, outputs: np.ndarray, part: Part) -> np.ndarray:
    """Each row's squared error, or how wrong its class is, from 0 to 1, times its weight in the score.

    On a few rows many networks make as many mistakes. Blurring prefers those that are right by more.
    Under any other metric, each row has the error of them all.
    """
    outputs, truth = outputs.astype(np.float64), task.targets(part)
    if (metric := task.metric).is_squared:
        return np.asarray(np.square(outputs[:, 0] - truth))
    if not metric.counts_rows:
        given = metric.from_logits(outputs) if metric.is_classification else outputs[:, 0]
        return np.full(len(truth), metric.to_error(metric.score(given, truth)))
    logits = outputs if outputs.shape[1] > 1 else outputs * [0, 1]
    is_true = truth[:, None] == np.arange(logits.shape[1])
    leads = logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1)
    wrong = expit(-leads * math.sqrt(len(truth) / task.metric.design_effect(truth)) / BLUR)
    weights = task.metric.row_weights(truth)
    return np.asarray(wrong if weights is None else wrong * weights)
