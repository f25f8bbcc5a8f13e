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
"""How far a prediction must move to count as changed: as a probability, as a share of a regression's
threshold, or as a share of a ranking's interquartile range."""
FLOAT32_NOISE = 1e-6


def check_rounding(task: Task, network: Network, pipeline: InputPipeline, trained: np.ndarray) -> list[Check]:
    """A failed check, or none. `trained` are the answers that it gave for the training rows."""
    rows = slice(None, None, -(-len(task.rows["train"]) // ROWS))
    values = task.values("train", pipeline.form.columns, rows)
    others = (
        pipeline.decoder.scored(_finite(pipeline.outputs(network, values, precision)), task.metric)
        for precision in (np.float32, np.float64)
    )
    slack = _slack(task, given := trained[rows])
    changed = max(
        int((abs(other - given) > slack).reshape(len(given), -1).any(axis=1).sum()) for other in others
    )
    if changed <= (allowed := max(FEW, int(SHARE * len(values)))):
        return []
    wanted = f"at most {allowed} (scale the inputs, and keep the weights moderate)"
    return [Check("rows_decided_by_rounding", allowed, changed, "fail", wanted, str(changed))]


def _slack(task: Task, given: np.ndarray) -> float | np.ndarray:
    if task.metric.takes == "ranking":
        return np.asarray(CHANGE * np.ptp(np.quantile(given, [0.25, 0.75])) + FLOAT32_NOISE * abs(given))
    return {"classes": 0, "probabilities": CHANGE, "values": CHANGE * float(task.threshold)}[
        task.metric.takes
    ]


def _finite(outputs: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(outputs), outputs, 0)
