"""From a place or a score to a mark."""

from ..submissions import Grade
from ..tasks import Task
from ..tasks.marking_scheme import Marks


def passing_mark(marks: Marks, rank: int, last_rank: int, size: float, smallest: float) -> float:
    if marks.by == "ratio":
        share = smallest / size if size > smallest else 1
    else:
        share = 1 - (rank - 1) / max(last_rank - 1, 1)
    return round(marks.last_pass + share * (marks.best - marks.last_pass), 2)


def failing_mark(task: Task, grade: Grade) -> float:
    """It depends on no other entry."""
    start, goal = task.metric.to_error(float(grade.baseline)), task.metric.to_error(task.threshold)
    if grade.breaks_a_limit or start <= goal:
        return 0.0
    share = (start - grade.worst_error) / (start - goal)
    return round(task.definition.marks.best_fail * min(max(share, 0.0), 1.0), 2)


def less_penalty(marks: Marks, mark: float, days_late: int) -> float:
    return round(max(mark - marks.late_penalty * days_late, 0.0), 2)


def show_mark(mark: float | None) -> str:
    return "" if mark is None else f"{mark:.2f}".rstrip("0").removesuffix(".")
