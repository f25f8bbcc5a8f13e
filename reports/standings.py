"""The leaderboard and its entries' pages.

They are public, so they show nothing that a student typed: no file's or layer's name, and no reason or note
that could quote one. Each function takes a `template` that may extend its own, and passes `more` on to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..common.number_display import tick_labels
from ..submissions import Grade
from ..tasks import Task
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
class Dot:
    row: Row
    x: float
    y: float


def leaderboard_page(
    task: Task, rows: Sequence[Row], *, final: bool = False, template: str = "leaderboard.html", **more: Any
) -> str:
    return render(template, task=task, rows=rows, final=final, chart=_chart(task, rows), **more)


def entry_page(task: Task, row: Row, *, template: str = "entry.html", **more: Any) -> str:
    return render(template, task=task, row=row, grade=row.grade, drawing=_drawing(row.grade), **more)


def _chart(task: Task, rows: Sequence[Row]) -> dict[str, Any] | None:
    """Parameters against the worse of the two public scores, which is what must meet the threshold."""
    error = task.metric.to_error
    points = sorted(
        (row.grade.parameters or 0, max(error(row.grade.train), error(row.grade.test)), number)
        for number, row in enumerate(rows)
        if row.grade.counts and row.grade.train is not None and row.grade.test is not None
    )
    if not points:
        return None
    threshold, baseline = error(task.threshold), error(rows[0].grade.baseline)
    # One wild entry must not flatten the rest: it is drawn at the edge.
    worst = 2 * max(baseline, threshold)
    across = count_axis([size for size, _, _ in points])
    up = linear_axis(
        [task.metric.to_score(min(miss, worst)) for miss in (threshold, baseline, *(p[1] for p in points))]
    )

    def height(miss: float) -> float:
        return round(100 - up.place(task.metric.to_score(min(miss, worst))), 2)

    dots: dict[tuple[float, float, str, bool], Dot] = {}
    front: list[Dot] = []
    least = float("inf")
    for size, miss, number in points:
        dot = Dot(rows[number], across.place(size), height(miss))
        dots.setdefault((round(dot.x * 2), round(dot.y), dot.row.grade.verdict, dot.row.own), dot)
        if miss < least and all(check.kind == "score" for check in dot.row.grade.broken):
            front, least = [*front, dot], miss
    ticks = [tick for tick in up.ticks if error(tick) > -1e-9]
    scale, unit = (100, "%") if task.metric.is_classification else (1, "")
    labels = [label + unit for label in tick_labels([tick * scale for tick in ticks])]
    return {
        "dots": sorted(dots.values(), key=lambda dot: (dot.row.own, dot.row.rank == 1)),
        "front": front,
        "threshold": height(threshold),
        "baseline": height(baseline),
        "across": [*zip(map(across.place, across.ticks), tick_labels(across.ticks), strict=True)],
        "up": [(round(100 - up.place(tick), 2), label) for tick, label in zip(ticks, labels, strict=True)],
    }


def _drawing(grade: Grade) -> dict[str, Any] | None:
    """Columns of units in a box 600 wide, if the network is a short chain of layers."""
    layers = grade.layers
    if not layers or any(layer.inputs != [before] for before, layer in enumerate(layers[1:])):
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
