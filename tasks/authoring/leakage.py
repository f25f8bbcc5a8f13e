"""Target leakage: a column that tells far more of the target than all the others together."""

import numpy as np

from ..data import Part
from ..preprocessing import Scaler
from ..r_squared import adjusted_r2, r2_of_groups
from ..task import Task

PUBLIC: tuple[Part, ...] = ("train", "test")
MIN_ROWS, ROWS_OF_EACH_PART = 50, 1000
BANDS = 8
MAX_CLASSES = 20
MIN_SHARE = 0.3
LEAD = 1.4
"""How many times as much it must explain as the others do."""
ROWS_FOR_EACH_COLUMN = 5
MAX_OTHERS = 200


def dominant_column(task: Task) -> tuple[str, float, float] | None:
    """Its name, the share of the target's variance that it explains, and the share that the others do.

    Alone, a column predicts by its bands of values. The others are given a linear model.
    """
    names = [*task.columns, task.target.name]
    table = np.concatenate(
        [task.values(part, names, task.sample(part, ROWS_OF_EACH_PART)) for part in PUBLIC]
    )
    table, targets = table[:, :-1], table[:, -1]
    if len(targets) < MIN_ROWS or len(task.columns) < 2 or not np.ptp(targets):
        return None
    truth = targets[:, None]
    if task.metric.is_classification:
        classes, sizes = np.unique(targets, return_counts=True)
        truth = 1.0 * (truth == classes[np.argsort(-sizes)[:MAX_CLASSES]])
    truth = truth - truth.mean(axis=0)
    about = [task.definition.columns[name] for name in task.columns]
    groups = [_groups(cells, bool(one.categories)) for one, cells in zip(about, table.T, strict=True)]
    shares = np.array([r2_of_groups(truth, one) for one in groups])
    first, *rest = np.argsort(-shares)[: 1 + min(MAX_OTHERS, len(truth) // ROWS_FOR_EACH_COLUMN)]
    if shares[first] < max(MIN_SHARE, LEAD * shares[rest[0]]):
        return None
    inputs = task.widest_encoder([task.columns[place] for place in rest], len(truth) // 2)(table[:, rest])
    inputs = Scaler.fit(inputs, "standard")(inputs)
    weights, _, rank, _ = np.linalg.lstsq(inputs, truth)
    others = max(adjusted_r2(truth, inputs @ weights, int(rank)), shares[rest[0]], 0)
    return (task.columns[first], shares[first], others) if shares[first] > LEAD * others else None


def _groups(cells: np.ndarray, are_categories: bool) -> np.ndarray:
    """Each row's category, or band of numbers, counted from 0. Missing cells are a group of their own."""
    gaps = np.isnan(cells)
    if not are_categories and not gaps.all():
        cells = np.searchsorted(np.quantile(cells[~gaps], np.arange(1, BANDS) / BANDS), cells)
    return np.where(gaps, -1, cells)
