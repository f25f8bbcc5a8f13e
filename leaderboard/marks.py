"""From a place or a score to a mark."""

from ..submissions.grading.checks import breaks_a_limit
from ..submissions.grading.record import Record
from ..tasks import Task
from ..tasks.marking_scheme import Marks


def passing_mark(marks: Marks, rank: int, last_rank: int, parameters: int, fewest: int) -> float:
    if marks.by == "ratio":
        share = fewest / parameters if parameters > fewest else 1
    else:
        share = 1 - (rank - 1) / max(last_rank - 1, 1)
    return round(marks.last_pass + share * (marks.best - marks.last_pass), 2)


def failing_mark(task: Task, grade: Record) -> float:
    """For a failing grade's JSON. It depends on no other entry."""
    start, goal = task.metric.to_error(grade["baseline"]), task.metric.to_error(task.threshold)
    if breaks_a_limit(grade) or start <= goal:
        return 0.0
    share = (start - worst_error(task, grade)) / (start - goal)
    return round(task.definition.marks.best_fail * min(max(share, 0.0), 1.0), 2)


def less_penalty(marks: Marks, mark: float, days_late: int) -> float:
    return round(max(mark - marks.late_penalty * days_late, 0.0), 2)


def worst_error(task: Task, grade: Record) -> float:
    """Over each set of rows that was judged. A score that couldn't be had is the worst of all."""
    scores = [grade[part] for part in ("train", "test", "private") if part in grade]
    return max(float("inf") if score is None else task.metric.to_error(score) for score in scores)


def show_mark(mark: float | None) -> str:
    return "" if mark is None else f"{mark:.2f}".rstrip("0").removesuffix(".")
