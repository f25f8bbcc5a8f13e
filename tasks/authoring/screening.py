"""Columns that would spoil a task: identifiers, constants, and those that give the target away."""

import numpy as np

from ...common.text import listed
from ..tables.headers import NAMES_A_ROW
from ..task import Task
from .leakage import dominant_column

ROWS_TO_JUDGE_ON = 5000
LOPSIDED = 3
"""How many times as large the largest class is as the smallest."""


def why_drop(name: str, values: np.ndarray, *, may_identify: bool) -> str | None:
    """Why no model should take a column, if so."""
    present = values[~np.isnan(values)]
    if not len(present):
        return "is empty"
    if present.min() == present.max():
        return "is constant" if len(present) == len(values) else "is constant but for its missing cells"
    if not may_identify or (present[:100] % 1).any():
        return None
    counts_rows = len(values) >= 20 and np.ptp(present) + 1 == len(values) and present.min() in (0, 1)
    if not counts_rows and not NAMES_A_ROW.fullmatch(name):
        return None
    different = len(np.unique(present))
    is_identifier = different == len(values) if counts_rows else different > len(values) / 2
    return "looks like an identifier" if is_identifier else None


def cautions(task: Task) -> list[str]:
    """What the author of a task should know of its public rows."""
    rows = task.sample("train", ROWS_TO_JUDGE_ON)
    targets, notes = task.targets("train")[rows], []
    dominant, alone, others = dominant_column(task) or (None, 0, 0)
    for name in task.columns:
        values = task.values("train", [name], rows)[:, 0]
        if _gives_away(values, targets, task.metric.is_classification):
            notes.append(
                f"{name} gives the target away: it predicts {task.target.name} almost perfectly by itself. "
                "Unless it will be known for new rows, list it under ignore."
            )
        elif name == dominant:
            notes.append(
                f"{name} may give the target away: alone it explains {alone:.0%} of the variance of "
                f"{task.target.name}, and the other columns together about {others:.0%}. Unless it "
                "will be known for new rows, list it under ignore."
            )
        if not task.definition.columns[name].categories:
            notes += _of_numbers(name, values[~np.isnan(values)])
    if not task.metric.is_classification:
        return notes + _of_numbers(task.target.name, targets, is_input=False)
    return notes + of_classes(task)


def of_classes(task: Task) -> list[str]:
    sizes, notes = np.bincount(task.targets("train").astype(np.intp)), []
    if rare := [repr(label) for label, size in zip(task.target.categories, sizes, strict=False) if size < 2]:
        notes.append(
            f"These classes have one training row each, or none: {listed(rare)}. Check them for typing slips."
        )
    if not task.metric.balanced and sizes.max() >= LOPSIDED * sizes.min():
        large, small = (task.target.categories[int(at)] for at in (sizes.argmax(), sizes.argmin()))
        notes.append(
            f"The classes are lopsided: {sizes.max():,} training rows are {large!r} and {sizes.min():,} "
            f"{small!r}. For balanced accuracy, which weighs all classes alike, make the task with "
            "--metric balanced_accuracy."
        )
    return notes


def _gives_away(values: np.ndarray, targets: np.ndarray, are_classes: bool) -> bool:
    """Whether neighbours by this column have far closer targets than those in the given, random order."""

    def roughness(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        if are_classes:  # even a perfect column must step from each class to the next
            return float(np.count_nonzero(steps) - (len(np.unique(ordered)) - 1))
        return float(np.square(steps).sum())

    by_chance, by_column = roughness(targets), roughness(targets[np.argsort(values, kind="stable")])
    return len(targets) >= 20 and by_chance > 5 * are_classes and by_column < 0.03 * by_chance


def _of_numbers(name: str, values: np.ndarray, *, is_input: bool = True) -> list[str]:
    if len(values) < 2:
        return []
    notes, spread, middle = [], values.std(), np.median(values)
    if 0 < spread < 1000 * np.spacing(np.float32(abs(middle))):
        notes.append(
            f"{name} varies by about {spread:.2g} around {middle:.9g}, which is too fine for a "
            "network's float32. Subtract that offset in the table."
        )
    are_serial = values.min() > 0 and values.max() < 10 * values.min() and not (values % 1).any()
    if is_input and are_serial and len(values) >= 50 and len(np.unique(values)) == len(values):
        notes.append(f"{name} may be an identifier: no two rows share a value. If so, list it under ignore.")
    return notes
