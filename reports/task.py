"""The page that describes a task. Every figure and plot of its table comes from the training rows."""

import math
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from ..common.number_display import DIGITS, show_number, show_percent, ungrouped
from ..tasks import Column, Task
from ..tasks.tables.categories import recoded
from . import disclosure
from .correlations import association, correlation
from .histograms import REST, Groups, commonest_categories, histogram
from .rendering import render

MAX_ROWS, MAX_POINTS = 20_000, 400
MAX_HISTOGRAMS, MAX_CORRELATED, MAX_SCATTERED = 24, 12, 5
MAX_COLOURS, MAX_LISTED = 8, 100
EXACT = 12
"""Digits, for a number that a reader may need to type in."""
FIGURES = {"Least": 0, "25%": 0.25, "Median": 0.5, "75%": 0.75, "Most": 1}


def task_page(
    task: Task, *, public: bool = False, show_marking: bool = False, template: str = "task.html", **more: Any
) -> str:
    """One self-contained page. `more` goes to the template, which may be one that extends task.html.

    A `public` page shows nothing of single rows of a table that the user supplied. Unless `show_marking`, it
    also leaves out how marks are given, since that turns a leaderboard into a list of marks.
    """
    data = _data(task, guarded=public and not disclosure.may_plot_rows(task)) if task.has_data else None
    return render(template, task=task, data=data, show_marking=show_marking or not public, **more)


@lru_cache(32)  # a server shows it to every student
def _data(task: Task, guarded: bool) -> dict[str, Any]:
    if task.image_shape:
        from .images import image_data

        fewest = {"named": disclosure.MIN_NAMED}
        return {
            "guarded": guarded,
            "fewest": fewest,
            "classes": _classes(task, guarded),
            **image_data(task, guarded),
        }
    columns = [task.definition.columns[name] for name in (*task.columns, task.target.name)]
    table = task.values("train", [column.name for column in columns], task.sample("train", MAX_ROWS))
    target, targets = len(columns) - 1, table[:, -1]
    groups = _groups(task.target, targets)
    strengths = [
        -association(column, cells, groups if task.target.categories else targets)
        for column, cells in zip(columns[:-1], table.T, strict=False)
    ]
    nearest = np.argsort(strengths, kind="stable").tolist()
    drawn, correlated = ([*sorted(nearest[:most]), target] for most in (MAX_HISTOGRAMS, MAX_CORRELATED))
    scattered = sorted(nearest[:MAX_SCATTERED]) + ([] if task.target.categories else [target])
    codes = [
        recoded(table[:, n], columns[n].ordinals) if columns[n].categories else table[:, n]
        for n in correlated
    ]
    colours = Groups(["rows"], np.zeros(len(table), int)) if guarded else groups
    histograms = [histogram(columns[n], table[:, n], colours, guarded) for n in drawn]
    some = table[:MAX_POINTS, scattered]
    return {
        "rows": len(table),
        "guarded": guarded,
        "fewest": {"rows": disclosure.MIN_ROWS, "named": disclosure.MIN_NAMED},
        "classes": _classes(task, guarded),
        "groups": colours.names,
        "headings": ["Mean", "Std. dev.", *list(FIGURES)[slice(1, -1) if guarded else slice(None)]],
        "summaries": [
            _summary(task, column, cells, guarded) for column, cells in zip(columns, table.T, strict=True)
        ],
        "drawn": len(drawn) - 1,
        "histograms": list(filter(None, histograms)),
        "correlated": [columns[n].name for n in correlated],
        "correlations": [
            [correlation(one, other, guarded) for other in codes[:n]] for n, one in enumerate(codes)
        ],
        "scattered": [columns[n].name for n in scattered],
        "points": len(some),
        "scatter": {}
        if guarded
        else _scatter([columns[n] for n in scattered], some, groups.of_rows[:MAX_POINTS]),
    }


def _groups(target: Column, cells: np.ndarray) -> Groups:
    """What the plots are coloured by: the classes, or about the thirds of a regression's target."""
    if target.categories:
        return commonest_categories(target, cells, MAX_COLOURS, guarded=False)
    cuts = np.unique(_rounded(np.quantile(cells, [1 / 3, 2 / 3]), cells))
    shown = ungrouped([show_number(cut, 15) for cut in cuts])
    return Groups([*(f"up to {cut}" for cut in shown), f"above {shown[-1]}"], np.searchsorted(cuts, cells))


def _rounded(quantiles: np.ndarray, cells: np.ndarray) -> list[float]:
    """To two digits of the range of the middle 60% of the cells. Where that is 0, they are its one value."""
    spread = np.ptp(np.quantile(cells, [0.2, 0.8]))
    return [round(one, 1 - math.floor(math.log10(spread))) if spread else one for one in quantiles.tolist()]


def _classes(task: Task, guarded: bool) -> list[str]:
    if not task.target.categories:
        return []
    return [f"{number} = {name}" for number, name in disclosure.named_classes(task, guarded).items()]


def _summary(task: Task, column: Column, cells: np.ndarray, guarded: bool) -> dict[str, Any]:
    present = cells[~np.isnan(cells)]
    is_filled = task.has_gaps(column.name)
    fill = _fill(task, column, present, guarded) if is_filled else ""
    numbers: list[str] = []
    if not column.categories:
        fill, *numbers = ungrouped([fill, *_numbers(present, guarded, is_filled)])
    return {
        "column": column,
        "missing": len(cells) - len(present),
        "fill": fill,
        "numbers": numbers,
        "shares": _shares(column, present, guarded) if column.categories else [],
    }


def _fill(task: Task, column: Column, present: np.ndarray, guarded: bool) -> str:
    (fill,) = task.encoder(task.form([column.name])).fills
    if guarded and np.count_nonzero(present == fill) < disclosure.MIN_NAMED:
        return "the commonest" if column.categories else "the median"
    if column.categories:
        return column.categories[int(fill)] if len(present) else "the first category"
    return show_number(fill, EXACT)


def _numbers(cells: np.ndarray, guarded: bool, is_filled: bool) -> list[str]:
    if not len(cells) or (guarded and not disclosure.is_crowded(cells)):
        return []
    mean, spread, quantiles = cells.mean(), cells.std(), np.quantile(cells, list(FIGURES.values()))
    if not np.ptp(cells):
        return [show_number(one, EXACT) for one in (cells[0], 0, *quantiles)]
    # A column far from 0, such as a longitude, varies only in its later digits.
    orders = math.floor(math.log10(abs(mean) + spread)) - math.floor(math.log10(spread))
    digits = min(max(DIGITS, 3 + orders), 15)
    places = _rounded(quantiles[1:-1], cells) if guarded else quantiles
    shown = [show_number(one, digits) for one in places]
    if is_filled and not guarded:  # the median is the fill, and must read alike
        shown[2] = show_number(quantiles[2], EXACT)
    return [show_number(mean, digits), show_number(spread), *shown]


def _shares(column: Column, cells: np.ndarray, guarded: bool) -> list[str]:
    """The commonest first."""
    kinds = commonest_categories(column, cells, MAX_LISTED, guarded)
    shares = np.bincount(kinds.of_rows) / len(cells)
    ordered = sorted(zip(kinds.names, shares, strict=False), key=lambda pair: (pair[0] == REST, -pair[1]))
    return [f"{name} ({_whole_percent(share)})" for name, share in ordered]


def _whole_percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if 0.99 < share < 1 else show_percent(share, 0)


def _scatter(
    columns: list[Column], table: np.ndarray, groups: np.ndarray
) -> dict[tuple[int, int], dict[int, str]]:
    """For each pair of columns, an SVG path of dots for each group, in a square of side 200."""
    # Rows of one category would all fall on one line.
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, table.shape)
    table = table + jitter * [bool(column.categories) for column in columns]
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    places = 8 + 184 * (table - low) / np.where(high > low, high - low, 1)

    def dots(points: np.ndarray) -> str:
        return "".join(f"M{x:.0f} {200 - y:.0f}h0" for x, y in points[~np.isnan(points).any(axis=1)])

    return {
        pair: {group: dots(places[groups == group][:, pair]) for group in np.unique(groups).tolist()}
        for pair in combinations(range(len(columns)), 2)
    }
