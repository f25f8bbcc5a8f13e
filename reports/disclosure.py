"""What a public page may say of a table that is not public: only what many rows have in common."""

from functools import lru_cache

import numpy as np

from ..tasks import Task
from ..tasks.definition import BUILTIN

MIN_ROWS = 10
"""In a bar of a histogram, and beyond each quartile."""
MIN_NAMED = 20
"""In a category that is named. A category may be a person, with several rows."""


def may_plot_rows(task: Task) -> bool:
    data = task.definition.data
    return task.definition.plot_rows or bool(data.url) or bool(data.file and data.file.parent == BUILTIN)


@lru_cache(32)
def named_classes(task: Task, guarded: bool) -> dict[int, str]:
    """Those that may be shown, by their numbers."""
    sizes = np.bincount(task.targets("train").astype(np.intp))
    named = np.flatnonzero(sizes >= (MIN_NAMED if guarded else 1)).tolist()
    return {number: task.target.categories[number] for number in named}


def is_crowded(cells: np.ndarray) -> bool:
    """Whether the mean, spread and correlations of these numbers give no row away.

    They do if there are few rows, if few differ from the rest, or if one makes half of the variance.
    """
    if len(cells) < 4 * MIN_ROWS or np.count_nonzero(cells != np.median(cells)) < MIN_ROWS:
        return False
    squares = np.square(cells - cells.mean())
    return bool(squares.max() < squares.sum() / 2)


def without_extremes(cells: np.ndarray) -> np.ndarray:
    """Top and bottom coding: the outermost values become the one that MIN_ROWS rows reach."""
    if len(cells) < 2 * MIN_ROWS:
        return cells[:0]
    coded: np.ndarray = np.clip(cells, *np.sort(cells)[[MIN_ROWS - 1, -MIN_ROWS]])
    return coded
