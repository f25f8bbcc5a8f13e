"""Whether a network passes in every framework, and not just by one way of rounding."""

from collections.abc import Sequence

import numpy as np

from ..engine import Layer
from ..engine.rounding import output_bounds
from ..tasks import Task
from ..tasks.metrics import Score

ROWS_AT_ONCE = 4096


def worst_score(task: Task, layers: Sequence[Layer], inputs: np.ndarray, truth: np.ndarray) -> Score:
    """The score if float32 rounding went against the network on every row."""
    blocks = [slice(start, start + ROWS_AT_ONCE) for start in range(0, len(truth), ROWS_AT_ONCE)]
    answers = [_worst_answers(task, layers, inputs[block], truth[block]) for block in blocks]
    return task.metric.score(np.concatenate(answers), truth)


def _worst_answers(task: Task, layers: Sequence[Layer], inputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    outputs, bounds = output_bounds(layers, inputs)
    if not task.metric.for_classes:
        return np.asarray(outputs[:, 0] + np.copysign(bounds[:, 0], outputs[:, 0] - truth))
    if outputs.shape[1] == 1:  # one sigmoid is a softmax whose first class always has 0
        outputs, bounds = (np.column_stack([np.zeros(len(truth)), array]) for array in (outputs, bounds))
    is_true = truth[:, None] == np.arange(outputs.shape[1])
    sure = (outputs - bounds)[is_true] > np.where(is_true, -np.inf, outputs + bounds).max(axis=1)
    return np.where(sure, truth, -1)
