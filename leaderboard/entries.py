"""What is ranked: a student's graded model as plain values, which can be stored and outlive the file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from ..common.text import listed
from ..submissions import Grade
from ..tasks import Task
from .copies import Fingerprint


@dataclass(frozen=True, order=True, slots=True)
class Student:
    id: str
    """What tells two students of one name apart: a course system's number, a user name or an address."""
    name: str
    system: str = ""
    """The course system that gave the id, if any did."""
    members: tuple["Student", ...] = ()
    """Of a team, or of a group that handed in together, where the download names them."""
    rows: tuple[int, ...] = field(default=(), compare=False)
    """In the gradebook, once `class_list` has matched them."""
    team: str = ""
    """The name of the roster's team that this is, or that this member of one is in."""


def team_id(name: str) -> str:
    return f"team:{name}"


def as_team(name: str, members: Iterable[Student]) -> Student:
    """A team is ranked as one student."""
    own = tuple(sorted(replace(one, team=name) for one in members))
    return Student(team_id(name), name, "", own, tuple(row for one in own for row in one.rows), name)


@dataclass(frozen=True, slots=True)
class Entry:
    student: Student
    grade: Grade
    file: str | None = None
    """None for a student who handed in no model."""
    attempt: int = 0
    """Higher for a later one."""
    days_late: int = 0
    private: float | None = None
    """A pass's score on the private rows. It stands apart, so that showing a grade can't give it away."""
    fingerprint: Fingerprint | None = None


def names_listed(names: Iterable[str], most: int = 10) -> str:
    return listed((f'"{name}"' if "," in name else name for name in names), most)


def missing_entry(task: Task, student: Student) -> Entry:
    return Entry(student, Grade.unmeasured(task, "no model file was handed in"))


def days_late(handed_in: datetime, deadline: datetime) -> int:
    """Part of a day counts as one."""
    return max(0, -((deadline - handed_in) // timedelta(days=1)))
