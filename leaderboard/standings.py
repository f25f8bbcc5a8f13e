"""Putting entries in order, and marking them. Nothing here reads a file."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..tasks import Task
from ..tasks.errors import listed
from .entries import Entry, Record, Student
from .marks import breaks_a_limit, failing_mark, less_penalty, passing_mark, worst_error
from .private import judged_in_private, private_bar

SEARCHED = "made by netgolf search"
Merit = tuple[float, ...]
"""Lower is better."""


@dataclass(frozen=True, slots=True)
class Standing:
    entry: Entry
    """The one that counts. In final results its grade includes the private rows."""
    rank: int | None
    """None unless the entry passed."""
    mark: float | None
    """After any late penalty. None for an invalid or missing entry."""
    merit: Merit = ()
    """What the order goes by. Equals have the same."""
    entries: int = 1
    """How many the student had to choose from."""
    flags: tuple[str, ...] = ()
    """For the instructor alone."""

    @property
    def student(self) -> Student:
        return self.entry.student

    @property
    def grade(self) -> Record:
        return self.entry.grade

    def to_json(self) -> dict[str, Any]:
        return {
            "student": self.student.name,
            "id": self.student.id,
            "rank": self.rank,
            "mark": self.mark,
            "flags": list(self.flags),
            "file": self.entry.file,
            "days_late": self.entry.days_late,
            **self.grade,
        }


def standings_of(task: Task, entries: Iterable[Entry], *, final: bool = False) -> list[Standing]:
    """One for each student, best first, whatever the order of `entries`.

    Passing entries rank by fewest parameters, then best test score, and after two equal firsts comes the
    third. Failing entries follow unranked, nearest miss first, and then the invalid and the missing.
    Private scores are read only if `final`, and only once each student's entry is fixed.
    """
    by_student: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_student[entry.student.id].append(entry)
    chosen = _counting(task, list(by_student.values()))
    bar = private_bar(task) if final and len(task.rows["private"]) else None
    counted = [_as_shown(task, entry, bar) for entry in chosen]
    place = _placing(task, counted)
    standings = (
        Standing(entry, *place(entry), _merit(task, entry), len(own), _flags(entry, own))
        for entry, own in zip(counted, by_student.values(), strict=True)
    )
    return sorted(standings, key=lambda one: (one.merit, one.student.name, one.student.id))


def preference(task: Task, entry: Entry) -> tuple[Merit, int, int, str]:
    """Lowest for the best entry on the public rows. Of equals, for the least late, and then the newest."""
    return _merit(task, entry), entry.days_late, -entry.attempt, entry.file or ""


def _counting(task: Task, students: list[list[Entry]]) -> list[Entry]:
    best = [min(own, key=partial(preference, task)) for own in students]
    if not task.definition.marks.late_penalty:
        return best
    # A late entry that gains less than its penalty must not displace an earlier one.
    place = _placing(task, best)
    return [
        min(own, key=lambda entry: (-(place(entry)[1] or 0), preference(task, entry)))
        if first.days_late
        else first
        for own, first in zip(students, best, strict=True)
    ]


def _as_shown(task: Task, entry: Entry, bar: float | None) -> Entry:
    grade = entry.grade
    if bar is not None and grade["verdict"] == "pass":
        grade = judged_in_private(task, grade, entry.private, bar)
    return (
        entry if grade is entry.grade and entry.private is None else replace(entry, grade=grade, private=None)
    )


def _merit(task: Task, entry: Entry) -> Merit:
    grade = entry.grade
    if grade["verdict"] == "pass":
        return 0, grade["parameters"], task.metric.error(grade["test"])
    if grade["verdict"] == "fail":
        return 1, breaks_a_limit(grade), worst_error(task, grade), grade["parameters"]
    return 2, entry.file is None


def _placing(task: Task, field: list[Entry]) -> Callable[[Entry], tuple[int | None, float | None]]:
    """A function that gives the rank and the mark that an entry has among those of `field`."""
    marks = task.definition.marks
    passing = sorted(_merit(task, entry) for entry in field if entry.grade["verdict"] == "pass")
    last_rank = bisect_left(passing, passing[-1]) + 1 if passing else 0

    def place(entry: Entry) -> tuple[int | None, float | None]:
        grade, rank = entry.grade, None
        if grade["verdict"] == "invalid":
            return None, None
        if grade["verdict"] == "pass":
            rank = bisect_left(passing, _merit(task, entry)) + 1
            mark = passing_mark(marks, rank, max(rank, last_rank), grade["parameters"], int(passing[0][1]))
        else:
            mark = failing_mark(task, grade)
        return rank, less_penalty(marks, mark, entry.days_late)

    return place


def _flags(counted: Entry, own: list[Entry]) -> tuple[str, ...]:
    searched = sorted({str(entry.file) for entry in own if entry.grade.get("made_by") == "netgolf search"})
    return (
        *(["missing"] if counted.file is None else []),
        *(["late"] if counted.days_late else []),
        *([f"{SEARCHED}: {listed(searched, 3)}"] if searched else []),
    )
