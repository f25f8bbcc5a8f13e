"""Standings as a plain-text table."""

from collections.abc import Sequence

from tabulate import tabulate

from ..tasks import Task
from ..tasks.rules import goal
from ..tasks.text import printable
from .ranking import Standing

HEADERS = ("rank", "student", "parameters", "hidden", "train", "test", "verdict", "reason")
ALIGNMENT = ("right", "left", "right", "left", "right", "right", "left", "left")


def standings_table(task: Task, standings: Sequence[Standing]) -> str:
    rows = []
    for standing in standings:
        grade = standing.grade
        scores = ["" if score is None else grade.metric.show(score) for score in (grade.train, grade.test)]
        size = "" if grade.parameters is None else f"{grade.parameters:,}"
        hidden = "" if grade.hidden_layers is None else ",".join(map(str, grade.hidden_layers)) or "none"
        cells = [
            str(standing.rank or "-"),
            grade.name,
            size,
            hidden,
            *scores,
            grade.verdict,
            grade.reason or "",
        ]
        rows.append([printable(cell) for cell in cells])
    baseline = f"{task.metric.show(task.baseline())} on the test rows, {task.metric.guess}"
    heading = f"{task.name}: {task.metric.name} {goal(task)}. Baseline: {baseline}."
    table = tabulate(rows, HEADERS, disable_numparse=True, colalign=ALIGNMENT if rows else None)
    return f"{printable(heading)}\n\n{table}"
