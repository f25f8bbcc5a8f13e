"""What is ranked: a student's graded model as plain values, which can be stored and outlive the file."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from ..common.text import listed
from ..engine import Network
from ..submissions import Grade, UnreadableModel
from ..submissions.grading.grader import score
from ..submissions.grading.record import Record, record_of
from ..tasks import Task


@dataclass(frozen=True, order=True, slots=True)
class Student:
    id: str
    """What tells two students of one name apart: a course system's number, a user name or an address."""
    name: str
    system: str = ""
    """The course system that gave the id, if any did."""
    members: tuple["Student", ...] = ()
    """Of a group that handed in together, where the download names them."""
    rows: tuple[int, ...] = field(default=(), compare=False)
    """In the gradebook, once `class_list` has matched them."""


@dataclass(frozen=True, slots=True)
class Entry:
    student: Student
    grade: Record
    file: str | None = None
    """None for a student who handed in no model."""
    attempt: int = 0
    """Higher for a later one."""
    days_late: int = 0
    private: float | None = None
    """From `private_score`. It stands apart from the grade, so that showing a grade can't give it away."""


def names_listed(names: Iterable[str], most: int = 10) -> str:
    return listed((f'"{name}"' if "," in name else name for name in names), most)


def invalid_record(task: Task, reason: str) -> dict[str, Any]:
    return record_of(Grade("model", task.name, "invalid", reason, task.metric, task.baseline()))


def missing_entry(task: Task, student: Student) -> Entry:
    return Entry(student, invalid_record(task, "no model file was handed in"))


def private_score(task: Task, network: Network, grade: Grade) -> float | None:
    """None unless the grade is a pass, the task has private rows, and the outputs on them are finite."""
    if grade.verdict == "pass" and grade.pipeline and len(task.rows["private"]):
        with suppress(UnreadableModel):
            return float(score(task, network, grade.pipeline, "private"))
    return None


def days_late(handed_in: datetime, deadline: datetime) -> int:
    """Part of a day counts as one."""
    return max(0, -((deadline - handed_in) // timedelta(days=1)))
