"""How bad a network's error may turn out on private rows, judged without looking at them."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..engine import Layer, Network
from ..tasks import Task

STANDARD_ERRORS = 2.0
OPTIMISM = 1.5
"""How much more a search flatters its winner's training error than fitting one network would."""
TRAINING_SHARE = 1 / 3
BLUR = 5.0
"""Over the root of the rows, the lead in logits below which a right class still counts as partly wrong."""


def is_cautious(task: Task) -> bool:
    return bool(len(task.rows["private"]))


def private_risk(task: Task, layers: Sequence[Layer], rows: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """The test error, plus a margin for the luck of drawing the test rows and the private ones.

    The training error, with what training has hidden of it, can only raise that: a network that does better
    on the test rows than on its own was lucky. `rows` has the inputs and targets of both parts.
    """
    network, metric = Network.stack(layers[:-1]), task.metric
    misses = [_misses(task, network.predict(inputs).astype(np.float64), truth) for inputs, truth in rows]
    (train, test), parameters = misses, network.stored_parameters
    if metric.for_classes:
        allowed = metric.error(task.threshold)
        hidden, spread = math.sqrt(parameters * (train.sum() + 1)) / 2, math.sqrt(allowed * (1 - allowed))
    else:
        hidden, spread = 2 * parameters * train.mean(), np.concatenate(misses).std()  # as in Mallows's Cp
    corrected = (train.sum() + OPTIMISM * hidden) / len(train)
    expected = test.mean() + TRAINING_SHARE * max(0, corrected - test.mean())
    risk = expected + STANDARD_ERRORS * spread * math.sqrt(1 / len(test) + 1 / len(task.rows["private"]))
    return float(risk if metric.for_classes else math.sqrt(risk))


def _misses(task: Task, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's squared error, or how wrong its class is, from 0 to 1.

    On a few rows many networks make as many mistakes. Blurring prefers those that are right by more.
    """
    if not task.metric.for_classes:
        return np.asarray(np.square(outputs[:, 0] - truth))
    logits = outputs if outputs.shape[1] > 1 else outputs * [0, 1]
    is_true = truth[:, None] == np.arange(logits.shape[1])
    leads = logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1)
    return np.asarray(expit(-leads * math.sqrt(len(truth)) / BLUR))
