"""From a place or a score to a mark."""

from dataclasses import dataclass

from ..submissions import Grade
from ..tasks import Task
from ..tasks.marking_scheme import Marks
from .merit import Merit, matches
from .references import references_of


@dataclass(frozen=True, slots=True)
class Override:
    """A mark that the instructor set by hand. It changes no rank, and nobody else's mark."""

    whose: str
    """A student's id, or a team's."""
    mark: float
    reason: str


def passing_mark(task: Task, rank: int, last_rank: int, merit: Merit, first: Merit) -> float:
    """`first` is the winner's. Marks by references start from `last_pass`: see `reference_mark`."""
    marks, own, best = task.definition.marks, merit[1], first[1]
    if marks.by == "references":
        share = 0.0
    elif marks.by == "rank":
        share = 1 - (rank - 1) / max(last_rank - 1, 1)
    elif own <= best:
        share = 1
    elif task.contest.rank_by == "size":
        share = best / own
    else:
        goal = task.metric.to_error(task.threshold)
        share = (goal - own) / (goal - best) if own < goal else 0
    return round(marks.last_pass + share * (marks.best - marks.last_pass), 2)


def reference_mark(task: Task, merit: Merit) -> float:
    """The highest among those of the references that it matches, or 0."""
    return max((one.mark or 0.0 for one in references_of(task) if matches(merit, one.merit)), default=0.0)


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
