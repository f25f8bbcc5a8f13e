"""Catching a network that computes with rounding errors.

Adding a huge number and taking it away again rounds a value, which makes a step or periodic function out of
plain Dense layers. Such a network answers otherwise in another precision, and an ordinary one doesn't.
"""

import numpy as np

from ...engine import Network
from ...tasks import Check, Task
from .input_pipeline import InputPipeline

LARGEST = 128
"""In nonzero parameters. Only the smallest networks gain by it, so no time is spent on others."""
ROWS = 1000
SHARE, FEW = 0.01, 2
"""Of the rows, how many may change. A few always may, since a row can lie right on the boundary."""
CHANGE = 0.1
"""Of a regression's threshold, by which a predicted value must move to count as changed."""


def check_rounding(task: Task, network: Network, pipeline: InputPipeline, trained: np.ndarray) -> list[Check]:
    """A failed check, or none. `trained` are the answers that it gave for the training rows."""
    rows = slice(None, None, -(-len(task.rows["train"]) // ROWS))
    values = task.values("train", pipeline.form.columns, rows)
    others = (
        pipeline.decoder.answers(_finite(pipeline.outputs(network, values, precision)))
        for precision in (np.float32, np.float64)
    )
    slack = 0 if task.metric.is_classification else CHANGE * float(task.threshold)
    changed = max(int(np.count_nonzero(abs(other - trained[rows]) > slack)) for other in others)
    if changed <= (allowed := max(FEW, int(SHARE * len(values)))):
        return []
    wanted = f"at most {allowed} (scale the inputs, and keep the weights moderate)"
    return [Check("rows_decided_by_rounding", allowed, changed, "fail", wanted, str(changed))]


def _finite(outputs: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(outputs), outputs, 0)
