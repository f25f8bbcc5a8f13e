"""The page that describes a task. Every figure and plot on it comes from the training rows."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..tasks import Column, Task
from ..tasks.definition import BUILTIN
from .axes import round_step
from .look import render

MOST_ROWS, MOST_POINTS = 20_000, 400
MOST_HISTOGRAMS, MOST_CORRELATED, MOST_SCATTERED = 24, 12, 5
MOST_BARS, MOST_COLOURS = 16, 8


@dataclass(frozen=True)
class Histogram:
    name: str
    labels: list[str]
    """Of each bar."""
    ends: tuple[str, str]
    counts: list[list[int]]
    """For each bar, the rows of each group."""


def task_page(task: Task, *, public: bool = False, template: str = "task.html", **more: Any) -> str:
    """One self-contained page. A `public` one shows no single rows of a table that the user supplied.

    `more` goes to the template, which may be one that extends task.html.
    """
    data = _data(task, not public or may_plot_rows(task)) if task.has_data else None
    return render(template, task=task, data=data, **more)


def may_plot_rows(task: Task) -> bool:
    data = task.definition.data
    return task.definition.plot_rows or bool(data.url) or bool(data.file and data.file.parent == BUILTIN)


def _data(task: Task, single_rows: bool) -> dict[str, Any]:
    columns = [task.definition.columns[name] for name in (*task.columns, task.target.name)]
    table = task.values("train", [column.name for column in columns], _sample(task, MOST_ROWS))
    group_names, groups = _groups(task, table[:, -1])
    correlations = _correlations(table)
    nearest = np.argsort(-np.abs(correlations[-1, :-1]), kind="stable").tolist()
    target = len(columns) - 1
    drawn, correlated = ([*sorted(nearest[:most]), target] for most in (MOST_HISTOGRAMS, MOST_CORRELATED))
    scattered = sorted(nearest[:MOST_SCATTERED]) + ([] if task.target.categories else [target])
    some = np.random.default_rng(0).permutation(len(table))[:MOST_POINTS]
    return {
        "rows": len(table),
        "single_rows": single_rows,
        "groups": group_names,
        "figures": [_figures(column, cells) for column, cells in zip(columns, table.T, strict=True)],
        "histograms": [_histogram(columns[n], table[:, n], groups, len(group_names)) for n in drawn],
        "correlated": [columns[n].name for n in correlated],
        "correlations": correlations[np.ix_(correlated, correlated)].tolist(),
        "scattered": [columns[n].name for n in scattered],
        "points": len(some),
        "scatter": _scatter([columns[n] for n in scattered], table[np.ix_(some, scattered)], groups[some])
        if single_rows
        else {},
    }


def _sample(task: Task, most: int) -> np.ndarray | slice:
    rows = len(task.rows["train"])
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False)) if rows > most else slice(None)


def _groups(task: Task, targets: np.ndarray) -> tuple[list[str], np.ndarray]:
    """What the plots are coloured by: the classes, or the thirds of a regression's target."""
    if names := list(task.target.categories):
        names = names if len(names) <= MOST_COLOURS else [*names[: MOST_COLOURS - 1], "any other"]
        return names, np.minimum(targets.astype(int), MOST_COLOURS - 1)
    cuts = np.unique(np.quantile(targets, [1 / 3, 2 / 3]))
    names = [*(f"up to {cut:.4g}" for cut in cuts), f"above {cuts[-1]:.4g}"]
    return names, np.searchsorted(cuts, targets)


def _figures(column: Column, cells: np.ndarray) -> dict[str, Any]:
    present = cells[~np.isnan(cells)]
    numbers = []
    if len(present) and not column.categories:
        numbers = [present.mean(), present.std(), *np.quantile(present, [0, 0.25, 0.5, 0.75, 1])]
    shares = [f"{name} ({np.mean(cells == place):.0%})" for place, name in enumerate(column.categories[:50])]
    return {"column": column, "missing": len(cells) - len(present), "numbers": numbers, "shares": shares}


def _histogram(column: Column, cells: np.ndarray, groups: np.ndarray, group_count: int) -> Histogram:
    groups, cells = groups[~np.isnan(cells)], cells[~np.isnan(cells)]
    if column.categories:
        labels, bars = list(column.categories), cells.astype(int)
        if len(labels) > MOST_BARS:
            labels, bars = [*labels[: MOST_BARS - 1], "any other"], np.minimum(bars, MOST_BARS - 1)
        ends = labels[0], labels[-1]
    else:
        edges = _edges(cells)
        labels = [f"from {edge:.4g}" for edge in edges[:-1]]
        last = edges[
            -2 if np.isin(cells, edges).sum() > 0.9 * len(cells) else -1
        ]  # where each bar is one value
        labels[0], ends = f"below {edges[1]:.4g}", (f"{edges[0]:.4g}", f"{last:.4g}")
        bars = np.searchsorted(edges[1:-1], cells, side="right")
    counts = np.zeros((len(labels), group_count), int)
    np.add.at(counts, (bars, groups), 1)
    return Histogram(column.name, labels, ends, counts.tolist())


def _edges(cells: np.ndarray) -> np.ndarray:
    """Round ones. The outer bars take in the tails, so that no outlier squeezes the rest or stands alone."""
    low, high = np.quantile(cells, [0.01, 0.99]) if len(cells) else (0, 0)
    step = round_step((high - low) / MOST_BARS) if high > low else 1
    step = max(step, 1) if np.all(cells % 1 == 0) else step
    return np.arange(np.floor(low / step), np.floor(high / step) + 2) * step


def _correlations(table: np.ndarray) -> np.ndarray:
    """Pearson's. A missing cell counts as its column's mean, and a constant column correlates with none."""
    means = np.nansum(table, axis=0) / np.maximum((~np.isnan(table)).sum(axis=0), 1)
    centred = np.nan_to_num(table - means)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    correlations: np.ndarray = unit.T @ unit
    return correlations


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
