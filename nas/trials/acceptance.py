"""Whether a network passes in every framework, and not just by one way of rounding."""

from collections.abc import Sequence

import numpy as np

from ...engine import Layer
from ...engine.error_bounds import output_bounds
from ...tasks import Task

ROWS_AT_ONCE = 4096


def worst_answers(task: Task, layers: Sequence[Layer], inputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The network's answers if float32 rounding goes against it on every row. A wrong class is -1."""
    blocks = [slice(start, start + ROWS_AT_ONCE) for start in range(0, len(truth), ROWS_AT_ONCE)]
    with np.errstate(all="ignore"):
        return np.concatenate([_worst(task, layers, inputs[block], truth[block]) for block in blocks])


def _worst(task: Task, layers: Sequence[Layer], inputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    outputs, bounds = output_bounds(layers, inputs)
    if not task.metric.for_classes:
        return np.asarray(outputs[:, 0] + np.copysign(bounds[:, 0], outputs[:, 0] - truth))
    if outputs.shape[1] == 1:
        return np.where(outputs[:, 0] * (2 * truth - 1) > bounds[:, 0], truth, -1)
    is_true = truth[:, None] == np.arange(outputs.shape[1])
    sure = (outputs - bounds)[is_true] > np.where(is_true, -np.inf, outputs + bounds).max(axis=1)
    return np.where(sure, truth, -1)
