"""A large table's training rows, scaled a column at a time, so that no float64 copy of it is ever made."""

from functools import lru_cache

import numpy as np

from ...engine.training.initialisers import seeded
from ...tasks import InputForm, Scaler, Task

MAX_SMALL_ROWS = 3000
"""Larger tables are scaled with other rounding, so a change to this would stop stored recipes replaying."""
COLUMNS_AT_ONCE = 16
"""They fill one cache line of a row."""


def is_large(task: Task) -> bool:
    return len(task.rows["train"]) > MAX_SMALL_ROWS


def fit_targets(task: Task, targets: np.ndarray) -> Scaler:
    return Scaler.fit(targets[:, None], "none" if task.metric.for_classes else "standard")


def spread_rows(rows: int, count: int, seed: int) -> np.ndarray:
    """`count` of so many rows: one by lot from each stretch, so that a sorted table gives a fair sample."""
    if count >= rows:
        return np.arange(rows)
    edges = np.arange(count + 1, dtype=np.int64) * rows // count
    lots = seeded(seed).randint(2**62, size=count, dtype=np.int64)
    return np.asarray(edges[:-1] + lots % np.diff(edges))


class ColumnCache:
    """Scalers are fitted on all training rows. Up to `room` bytes of scaled columns are kept for reuse."""

    def __init__(self, task: Task, room: int = 0) -> None:
        self._task, self.targets = task, task.targets("train")
        self._scaled = lru_cache(room // (4 * len(self.targets)))(self._scale)
        self.target_scaler = fit_targets(task, self.targets)

    def inputs(self, form: InputForm, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, Scaler]:
        """The float32 inputs of some training rows, and what scaled them."""
        inputs = np.empty((len(self.targets[rows]), len(self._task.encoder(form).names)), np.float32)
        scalers, filled = [], 0
        for start in range(0, len(form.columns), COLUMNS_AT_ONCE):
            names = form.columns[start : start + COLUMNS_AT_ONCE]
            scaled = [self._scaled(InputForm((name,), form.encoding, form.scaling)) for name in names]
            block = np.stack([one[rows] for values, _ in scaled for one in values])
            inputs[:, filled : filled + len(block)] = block.T
            filled += len(block)
            scalers += [scaler for _, scaler in scaled]
        offsets, scales = zip(*((one.offset, one.scale) for one in scalers), strict=True)
        return inputs, Scaler(np.hstack(offsets), np.hstack(scales))

    def _scale(self, form: InputForm) -> tuple[np.ndarray, Scaler]:
        encoder = self._task.encoder(form)
        inputs = encoder(self._task.values("train", form.columns))
        scaler = Scaler.fit(inputs, form.scaling, encoder.scalable)
        return scaler(inputs).T.astype(np.float32, order="C"), scaler
