"""The leaderboard and its entries' pages.

They are public, so they show nothing that a student typed: no file's or layer's name, and no reason or note
that could quote one. Each function takes a `template` that may extend its own, and passes `more` on to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from ..common.number_display import tick_labels
from ..submissions import Grade
from ..tasks import Task
from . import disclosure
from .axes import count_axis, linear_axis
from .rendering import render

MAX_DRAWN_UNITS, MAX_DRAWN_LAYERS = 10, 8


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    """As the public may see it."""
    link: str
    """To the entry's page."""
    rank: int | None
    grade: Grade
    own: bool = False
    """Whether it is the reader's."""


@dataclass(frozen=True, slots=True)
class ReferenceRow:
    name: str
    grade: Grade
    below: int
    """How many of the entries' rows stand above it."""


@dataclass(frozen=True, slots=True)
class Dot:
    row: Row
    size: int
    x: float
    y: float


def leaderboard_page(
    task: Task,
    rows: Sequence[Row],
    references: Sequence[ReferenceRow] = (),
    *,
    final: bool = False,
    template: str = "leaderboard.html",
    **more: Any,
) -> str:
    lines: list[Row | ReferenceRow] = list(rows)
    for reference in reversed(references):
        lines.insert(reference.below, reference)
    private = next(filter(None, (row.grade.private_check for row in rows if final)), None)
    return render(
        template,
        task=task,
        rows=rows,
        lines=[(one, isinstance(one, ReferenceRow), _cells(task, one.grade, bool(private))) for one in lines],
        references=references,
        final=final,
        private=private,
        chart=_chart(task, rows, references),
        **more,
    )


def _cells(task: Task, grade: Grade, final: bool) -> Markup:
    return _rendered_cells(
        task=task,
        final=final,
        verdict=grade.verdict,
        shortfall=grade.shortfall if grade.verdict == "fail" else "",
        size=grade.size(task.contest.size),
        hidden="" if grade.parameters is None else grade.hidden,
        train=grade.train,
        test=grade.test,
        private=check.found if final and (check := grade.private_check) else "",
    )


@lru_cache(2**12)
def _rendered_cells(**values: Any) -> Markup:
    """Remembered, since a live leaderboard changes by a row at a time."""
    return Markup(render("leaderboard-cells.html", **values))


def entry_page(task: Task, row: Row, *, template: str = "entry.html", **more: Any) -> str:
    named = disclosure.named_classes(task, not disclosure.may_plot_rows(task)) if row.grade.images else {}
    classes = {number: name for number, name in named.items() if name != str(number)}
    return render(
        template, task=task, row=row, grade=row.grade, classes=classes, drawing=_drawing(row.grade), **more
    )


def _chart(task: Task, rows: Sequence[Row], references: Sequence[ReferenceRow]) -> dict[str, Any] | None:
    points = sorted((*point, number) for number, row in enumerate(rows) if (point := _point(task, row.grade)))
    marks = [(*point, one.name) for one in references if (point := _point(task, one.grade))]
    if not (every := [*points, *marks]):
        return None
    error = task.metric.to_error
    threshold, baseline = error(task.threshold), error((rows or references)[0].grade.baseline)
    # One wild entry must not flatten the rest: it is drawn at the edge.
    worst = 2 * max(baseline, threshold)
    across = count_axis([size for size, _, _ in every])
    up = linear_axis(
        [task.metric.to_score(min(miss, worst)) for miss in (threshold, baseline, *(p[1] for p in every))]
    )

    def height(miss: float) -> float:
        return round(100 - up.place(task.metric.to_score(min(miss, worst))), 2)

    dots: dict[tuple[float, float, str, bool], Dot] = {}
    front: list[Dot] = []
    least = float("inf")
    for size, miss, number in points:
        dot = Dot(rows[number], size, across.place(size), height(miss))
        dots.setdefault((round(dot.x * 2), round(dot.y), dot.row.grade.verdict, dot.row.own), dot)
        if miss < least and all(check.kind == "score" for check in dot.row.grade.broken):
            front, least = [*front, dot], miss
    ticks = [tick for tick in up.ticks if error(tick) > -1e-9]
    scale, unit = (100, "%") if task.metric.counts_rows else (1, "")
    labels = [label + unit for label in tick_labels([tick * scale for tick in ticks])]
    return {
        "dots": sorted(dots.values(), key=lambda dot: (dot.row.own, dot.row.rank == 1)),
        "front": front,
        "references": [(name, across.place(size), height(miss)) for size, miss, name in marks],
        "threshold": height(threshold),
        "baseline": height(baseline),
        "across": [*zip(map(across.place, across.ticks), tick_labels(across.ticks), strict=True)],
        "up": [(round(100 - up.place(tick), 2), label) for tick, label in zip(ticks, labels, strict=True)],
    }


def _point(task: Task, grade: Grade) -> tuple[int, float] | None:
    """Its size, and its error: on the test rows if only that counts, or else the worse of the public two."""
    size, error = grade.size(task.contest.size), task.metric.to_error
    if not grade.counts or size is None or grade.train is None or grade.test is None:
        return None
    if task.contest.rank_by == "score" or "train" not in task.judged_on:
        return size, error(grade.test)
    return size, max(error(grade.train), error(grade.test))


def _drawing(grade: Grade) -> dict[str, Any] | None:
    """Columns of units in a box 600 wide, if the network is a short chain of Dense layers."""
    layers = grade.layers
    if not layers or any(layer.shape or layer.inputs != [before] for before, layer in enumerate(layers[1:])):
        return None
    widths = [layer.width for layer in layers if layer.type.startswith(("Input", "Dense"))]
    if not 2 <= len(widths) <= MAX_DRAWN_LAYERS:
        return None
    tallest = min(max(widths), MAX_DRAWN_UNITS)
    columns = []
    for number, width in enumerate(widths):
        drawn = min(width, MAX_DRAWN_UNITS)
        heights = [16 + 13 * (tallest - drawn) + 26 * unit for unit in range(drawn)]
        columns.append((50 + 500 * number // (len(widths) - 1), heights, width))
    return {"columns": columns, "height": 26 * tallest + 44, "cut": max(widths) > tallest and tallest}
