"""Filling in missing cells as a model's author did, and what that costs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from math import isclose
from typing import TypeVar

import numpy as np

from ....common.text import listed
from ....engine.counting import Charge
from ....tasks import Encoder, Part, Task
from ...preparation import Cell
from ..declaration import Declaration, Fill

Value = TypeVar("Value")
TOLERANCE = 1e-5
"""What a mean that was summed in float32 can be off by."""
WHOLE_TABLE = (
    "A fill was worked out on the test rows too, which is a small leak: use the training rows alone."
)


def _most_frequent(cells: np.ndarray) -> float:
    values, counts = np.unique(cells, return_counts=True)
    return float(values[counts.argmax()])


STATISTICS: dict[str, Callable[[np.ndarray], float | np.floating]] = {
    "median": np.median,
    "mean": np.mean,
    "most_frequent": _most_frequent,
}


@lru_cache(1024)
def usual_fills(task: Task, name: str, missing: tuple[float, ...] = ()) -> dict[str, float]:
    """What each rule gives for a column in which these values are missing too. Training rows come first."""
    fills, ordinals = {}, np.array(task.column(name).ordinals)
    sources: dict[str, tuple[Part, ...]] = {"": ("train",), "table_": task.public_parts}
    for prefix, parts in sources.items():
        cells = task.cells(name, parts)
        cells = cells[~np.isnan(cells)]
        cells = ordinals[cells.astype(np.intp)] if len(ordinals) else cells
        measured = cells[~np.isin(cells.astype(np.float32), np.array(missing, np.float32))]
        for suffix, counted in ("", measured), ("_with_zeros", cells):
            for statistic, function in STATISTICS.items():
                fills[prefix + statistic + suffix] = float(function(counted)) if len(counted) else 0.0
    return fills


def rules_giving(task: Task, name: str, missing: tuple[float, ...], value: float) -> list[str]:
    fills = usual_fills(task, name, missing)
    return [rule for rule, fill in fills.items() if isclose(fill, value, rel_tol=TOLERANCE)]


def saw_the_gaps(task: Task, name: str, fill: float) -> bool:
    """Whether an imputer with this fill was fitted on a column's empty cells.

    The hand-out has them filled in. Where test rows are hidden, students have no other table.
    """
    median, is_raw = usual_fills(task, name)["median"], bool(rules_giving(task, name, (), fill))
    is_handed_out = any(
        isclose(statistic(np.nan_to_num(task.cells(name, parts), nan=median)), fill, rel_tol=TOLERANCE)
        for parts in {("train",), task.public_parts}
        for statistic in (np.mean, _most_frequent)
    )
    return is_raw and not is_handed_out if task.definition.split.hide_test else is_raw or not is_handed_out


def fill_charges(task: Task, name: str, table: Mapping[Cell, float]) -> Iterator[Charge | str]:
    """Charges, and any note, for a column in which some cells are replaced, in the file or as declared."""
    missing = tuple(key for key in table if isinstance(key, float))
    for key in missing:
        if key or task.column(name).categories:
            yield Charge(1, f"the value that it takes as missing in {name} counts")
    for value in {value for key, value in table.items() if key is not None or task.has_gaps(name)}:
        if not (rules := rules_giving(task, name, missing, value)):
            yield Charge(1, f"its fill for {name} counts, since it is no median or mean of the training rows")
        elif rules[0].startswith("table_"):
            yield WHOLE_TABLE


def filled(encoder: Encoder, missing: Mapping[str, float], fills: Mapping[str, float]) -> Encoder:
    """The encoder, with these values taken as missing and these fills."""
    names = [column.name for column in encoder.columns]
    return replace(
        encoder,
        fills=tuple(fills.get(name, fill) for name, fill in zip(names, encoder.fills, strict=True)),
        missing=tuple(missing.get(name) for name in names) if missing else (),
    )


def declared_fills(
    task: Task, columns: tuple[str, ...], declared: Declaration, own: Mapping[str, float]
) -> tuple[dict[str, float], dict[str, float]]:
    """By column, the value that is missing and the fill. `own` has the fills of the file's own imputer."""
    if declared.missing is None and declared.fill is None:
        return {}, {}
    given = declared.missing or {}
    missing = _by_column(task, "missing", given if isinstance(given, dict) else dict.fromkeys(given, 0.0))
    gappy = [name for name in columns if task.has_gaps(name) and not task.column(name).categories]
    rules: dict[str, Fill] = {name: own.get(name, "median") for name in missing}
    if isinstance(declared.fill, dict):
        rules |= (named := _by_column(task, "fill", declared.fill))
        idle = [name for name in named if name not in missing and not task.has_gaps(name)]
    else:
        if declared.missing is not None and task.definition.split.hide_test:
            gappy = []  # as at home, where the hand-out has none
        rules |= {} if declared.fill is None else dict.fromkeys([*missing, *gappy], declared.fill)
        idle = list(columns) if declared.fill is not None and not rules else []
    if idle and declared.missing is None:
        raise ValueError(
            f"it declares a fill, but no cell of {listed(idle)} is empty: "
            'list the columns whose zeros were filled too, as in missing = ["a", "b"]'
        )
    missing = {name: value for name, value in missing.items() if name in columns}
    return missing, {
        name: usual_fills(task, name, (missing[name],) if name in missing else ())[rule]
        if isinstance(rule, str)
        else rule
        for name, rule in rules.items()
        if name in columns
    }


def _by_column(task: Task, key: str, given: Mapping[str, Value]) -> dict[str, Value]:
    names = task.form(given).columns if given else ()
    if worded := [name for name in names if task.column(name).categories]:
        raise ValueError(f"{key} names {listed(worded)}, and is only for columns of numbers: leave those out")
    return dict(zip(names, given.values(), strict=True))
