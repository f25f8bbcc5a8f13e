"""How bad a network's error may turn out on private rows, judged without looking at them."""

import math

import numpy as np

from ..tasks import Task

STANDARD_ERRORS = 1.5
OPTIMISM = 1.5
"""How much more a search flatters its winner's training error than fitting one network would."""


def is_cautious(task: Task) -> bool:
    return bool(len(task.rows["private"]))


def private_risk(task: Task, parameters: int, misses: list[np.ndarray]) -> float:
    """The error over all public rows, plus what training has hidden, plus a margin for the luck of the draw.

    `misses` has each training and each test row's error: 0 or 1, or for a regression its square.
    """
    (train, test), metric = misses, task.metric
    public, private = len(train) + len(test), len(task.rows["private"])
    if metric.for_classes:
        allowed = metric.error(task.threshold)
        hidden, spread = math.sqrt(parameters * (train.sum() + 1)) / 2, math.sqrt(allowed * (1 - allowed))
    else:
        hidden, spread = 2 * parameters * train.mean(), np.concatenate(misses).std()  # as in Mallows's Cp
    expected = (train.sum() + OPTIMISM * hidden + test.sum()) / public
    risk = expected + STANDARD_ERRORS * spread * math.sqrt(1 / public + 1 / private)
    return float(risk if metric.for_classes else math.sqrt(risk))
