"""Columns that would spoil a task: identifiers, constants, and those that give the target away."""

import re

import numpy as np

from ...common.text import as_argument, listed
from ..tables.column import Column
from ..tables.headers import NAMES_A_ROW
from ..task import Task
from .leakage import dominant_column

ROWS_TO_JUDGE_ON = 5000
LOPSIDED = 3
"""How many times as large the largest class is as the smallest."""
GROUP_HINT = "If the model is to work for new ones, give --group {}, or the test score will flatter it."
NAMES_A_GROUP = re.compile(
    r"(?i)(subject|subj|patient|participant|person|customer|client|user|student|speaker|household|firm)"
    r"[\W_]?(id|no|nr|num|number|code)?"
)
MIN_GROUPS, MIN_NAMED_GROUPS = 20, 5
FIXED_COLUMNS = 2
"""How many others must never change within a column's groups, as sex and year of birth don't."""
MAX_COMPARED = 60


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


def recurring_ids(columns: list[Column], values: np.ndarray, target: Column) -> list[str]:
    """A note on each column that seems to say whose row it is, where many have several rows."""
    notes, sample = [], values[:ROWS_TO_JUDGE_ON]
    for place, (column, cells) in enumerate(zip(columns, values.T, strict=True)):
        is_named = bool(NAMES_A_ROW.fullmatch(column.name) or NAMES_A_GROUP.fullmatch(column.name))
        if (
            column == target
            or np.nan_to_num(sample[:, place] % 1).any()
            or not (is_named or place < MAX_COMPARED)
        ):
            continue
        _, sizes = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if (
            len(sizes) < (MIN_NAMED_GROUPS if is_named else MIN_GROUPS)
            or sizes[sizes > 1].sum() < len(cells) / 4
        ):
            continue
        compared = sample[:, place], sample[:, :MAX_COMPARED]
        if is_named or _fixed_within(*compared) >= FIXED_COLUMNS or _numbers_series(*compared):
            notes.append(
                f"{column.name} looks like an id that recurs: {len(sizes):,} values in {len(cells):,} rows. "
                + GROUP_HINT.format(as_argument(column.name))
            )
    return notes


def _fixed_within(ids: np.ndarray, table: np.ndarray) -> int:
    """How many columns never change among the rows of one id, though they often do from one to the next.

    Those that only rise or fall with it, as an age group does with age, don't count.
    """
    order = np.argsort(ids, kind="stable")
    same, steps = np.diff(ids[order]) == 0, np.sign(np.diff(np.nan_to_num(table[order]), axis=0))
    if min(same.sum(), (~same).sum()) < MIN_GROUPS - 1:
        return 0
    turns = np.minimum((steps[~same] > 0).mean(axis=0), (steps[~same] < 0).mean(axis=0))
    return int(np.count_nonzero(~steps[same].any(axis=0) & (turns > 0.05)))


def _numbers_series(ids: np.ndarray, table: np.ndarray) -> bool:
    """Whether the ids count runs of rows, in each of which another column starts again and rises."""
    steps, others = np.diff(ids), np.diff(table, axis=0)
    if ids[0] not in (0, 1) or not np.isin(steps, (0, 1)).all() or steps.sum() < MIN_GROUPS - 1:
        return False
    starts = table[1:][steps == 1]
    return bool(((others[steps == 0] > 0).all(axis=0) & (starts == table[0]).all(axis=0)).any())


def cautions(task: Task) -> list[str]:
    """What the author of a task should know of its public rows."""
    rows = task.sample("train", ROWS_TO_JUDGE_ON)
    targets, notes = task.targets("train")[rows], []
    in_time = task.targets("train")[task.in_time_order(rows)] if task.definition.split.time_order else targets
    dominant, alone, others = dominant_column(task) or (None, 0, 0)
    for name in task.columns:
        values = task.values("train", [name], rows)[:, 0]
        if _gives_away(values, targets, in_time, task.metric.is_classification):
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


def is_lopsided(task: Task) -> bool:
    """Whether it goes by plain accuracy, which its largest class all but decides."""
    if not task.metric.counts_rows or task.metric.balanced:
        return False
    sizes = np.bincount(task.targets("train").astype(np.intp))
    return bool(sizes.max() >= LOPSIDED * sizes.min())


def of_classes(task: Task) -> list[str]:
    sizes, notes = np.bincount(task.targets("train").astype(np.intp)), []
    if rare := [repr(label) for label, size in zip(task.target.categories, sizes, strict=False) if size < 2]:
        notes.append(
            f"These classes have one training row each, or none: {listed(rare)}. Check them for typing slips."
        )
    if is_lopsided(task):
        large, small = (task.target.categories[int(at)] for at in (sizes.argmax(), sizes.argmin()))
        notes.append(
            f"The classes are lopsided: {sizes.max():,} training rows are {large!r} and {sizes.min():,} "
            f"{small!r}. For balanced accuracy, which weighs all classes alike, make the task with "
            "--metric balanced_accuracy."
        )
    return notes


def _gives_away(values: np.ndarray, targets: np.ndarray, in_time: np.ndarray, are_classes: bool) -> bool:
    """Whether neighbours by this column have far closer targets than those in the given, random order.

    They must be closer than neighbours in time too, which any column with a trend would match.
    """

    def roughness(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        if are_classes:  # even a perfect column must step from each class to the next
            return float(np.count_nonzero(steps) - (len(np.unique(ordered)) - 1))
        return float(np.square(steps).sum())

    by_chance, by_column = roughness(targets), roughness(targets[np.argsort(values, kind="stable")])
    closest = min(0.03 * by_chance, 0.7 * roughness(in_time))
    return len(targets) >= 20 and by_chance > 5 * are_classes and by_column < closest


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
