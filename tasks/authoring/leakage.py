"""A column that tells far more of the target than all the others together, as a leak often does."""

from dataclasses import dataclass

import numpy as np

from ..preprocessing import Scaler
from ..task import Part, Task

PUBLIC: tuple[Part, ...] = ("train", "test")
MIN_ROWS, ROWS_OF_EACH_PART = 50, 1000
BANDS = 8
MAX_CLASSES = 20
MIN_SHARE = 0.3
LEAD = 1.4
"""How many times as much it must explain as the others do."""
ROWS_FOR_EACH_COLUMN = 5
MAX_OTHERS = 200


@dataclass(frozen=True)
class Dominant:
    name: str
    alone: float
    """The share of the target's variance that it explains."""
    others: float


def dominant_column(task: Task) -> Dominant | None:
    """Alone, a column predicts by its bands of values. The others are given a linear model."""
    table, targets = _public_sample(task)
    if len(targets) < MIN_ROWS or len(task.columns) < 2 or not np.ptp(targets):
        return None
    truth = targets[:, None]
    if task.metric.is_classification:
        classes, sizes = np.unique(targets, return_counts=True)
        truth = 1.0 * (truth == classes[np.argsort(-sizes)[:MAX_CLASSES]])
    truth = truth - truth.mean(axis=0)
    about = [task.definition.columns[name] for name in task.columns]
    groups = [_groups(cells, bool(one.categories)) for one, cells in zip(about, table.T, strict=True)]
    shares = np.array([_explained(truth, _group_means(truth, one), one.max()) for one in groups])
    first, *rest = np.argsort(-shares)[: 1 + min(MAX_OTHERS, len(truth) // ROWS_FOR_EACH_COLUMN)]
    if shares[first] < max(MIN_SHARE, LEAD * shares[rest[0]]):
        return None
    form = task.form([task.columns[place] for place in rest], "onehot")
    encoder = task.encoder(form)
    if len(encoder.names) > len(truth) / 2:
        encoder = task.encoder(task.form(form.columns))
    inputs = encoder(table[:, rest])
    inputs = Scaler.fit(inputs, "standard")(inputs)
    weights, _, rank, _ = np.linalg.lstsq(inputs, truth)
    others = max(_explained(truth, inputs @ weights, int(rank)), shares[rest[0]], 0)
    return Dominant(task.columns[first], shares[first], others) if shares[first] > LEAD * others else None


def _public_sample(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The input columns' values and the targets, in some of the training and test rows."""
    tables, targets = [], []
    for part in PUBLIC:
        rows = task.sample(part, ROWS_OF_EACH_PART)
        tables.append(task.values(part, task.columns, rows))
        targets.append(task.targets(part)[rows])
    return np.concatenate(tables), np.concatenate(targets)


def _groups(cells: np.ndarray, are_categories: bool) -> np.ndarray:
    """Each row's category, or band of numbers, counted from 0. Missing cells are a group of their own."""
    gaps = np.isnan(cells)
    if not are_categories and not gaps.all():
        cells = np.searchsorted(np.quantile(cells[~gaps], np.arange(1, BANDS) / BANDS), cells)
    return np.unique(np.where(gaps, -1, cells), return_inverse=True)[1]


def _group_means(truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(groups, column) for column in truth.T])
    return np.asarray((sums / np.bincount(groups)[:, None])[groups])


def _explained(truth: np.ndarray, fitted: np.ndarray, freedom: int) -> float:
    """R squared, adjusted for the `freedom` numbers that were fitted beside the mean."""
    if freedom > len(truth) / 2:
        return 0
    left = np.square(truth - fitted).sum() / np.square(truth).sum()
    return float(1 - left * (len(truth) - 1) / (len(truth) - 1 - freedom))
