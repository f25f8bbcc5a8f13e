"""Putting entries in order, and marking them. Nothing here reads a file."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..common.text import listed
from ..submissions.grading.checks import breaks_a_limit
from ..submissions.grading.record import Record
from ..tasks import Task
from .account import Account
from .entries import Entry, Student
from .marks import failing_mark, less_penalty, passing_mark, worst_error
from .private_rows import judged_in_private, private_bar

SEARCHED, UNGRADED = "made by netgolf search", "netgolf failed to grade"
Merit = tuple[float, ...]
"""Lower is better."""


@dataclass(frozen=True, slots=True)
class Standing:
    entry: Entry
    """The best, which is ranked. In final results its grade includes the private rows."""
    rank: int | None
    """None unless the entry passed."""
    mark: float | None
    """After any late penalty. None without an entry that counts, or while netgolf has failed on one."""
    merit: Merit = ()
    """What the order goes by. Equals have the same."""
    entries: int = 1
    """How many the student had to choose from."""
    flags: tuple[str, ...] = ()
    """For the instructor alone."""
    earlier: Entry | None = None
    """An entry that earns more on the public rows than a late best one does after its penalty."""
    marked_on_earlier: bool = False
    """It gives the mark, unless the private rows leave it with less than the best one."""

    @property
    def student(self) -> Student:
        return self.entry.student

    @property
    def grade(self) -> Record:
        return self.entry.grade

    @property
    def account(self) -> Account:
        return Account(self.entry, self.earlier, self.marked_on_earlier)

    def to_json(self) -> dict[str, Any]:
        earlier = self.earlier and {
            "file": self.earlier.file,
            "days_late": self.earlier.days_late,
            "gives_mark": self.marked_on_earlier,
            **self.earlier.grade,
        }
        return {
            "student": self.student.name,
            "id": self.student.id,
            "rank": self.rank,
            "mark": self.mark,
            "flags": list(self.flags),
            "file": self.entry.file,
            "days_late": self.entry.days_late,
            "earlier": earlier,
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
    best = [min(own, key=partial(preference, task)) for own in by_student.values()]
    bar = private_bar(task) if final and len(task.rows["private"]) else None
    shown = [_as_shown(task, entry, bar) for entry in best]
    public = _field(task, best)
    field = public if bar is None else _field(task, shown)
    standings = []
    for own, first, entry in zip(by_student.values(), best, shown, strict=True):
        rank, mark = _place(task, field, entry, entry)
        earlier, pays = None, False
        if (paying := _best_paying(task, public, first, own)) is not first:
            earlier = _as_shown(task, paying, bar)
            _, other = _place(task, field, entry, earlier)
            if pays := (other or 0) > (mark or 0):
                mark = other
        if any(one.grade["verdict"] == "ungraded" for one in own):
            mark = None  # that entry may be the best
        flags = _flags(entry, earlier if pays else None, own)
        standings.append(Standing(entry, rank, mark, _merit(task, entry), len(own), flags, earlier, pays))
    return sorted(standings, key=lambda one: (one.merit, one.student.name, one.student.id))


def preference(task: Task, entry: Entry) -> tuple[Merit, int, int, str]:
    """Lowest for the best entry on the public rows. Of equals, for the least late, and then the newest."""
    return _merit(task, entry), entry.days_late, -entry.attempt, entry.file or ""


def _best_paying(task: Task, field: list[Merit], best: Entry, own: list[Entry]) -> Entry:
    """The entry with the highest mark after its penalty.

    Each is held against the other students' best, which no entry of this student's can change. So handing
    in one more never lowers a mark.
    """
    if not (best.days_late and task.definition.marks.late_penalty):
        return best
    return min(own, key=lambda one: (-(_place(task, field, best, one)[1] or 0), preference(task, one)))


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
        return 0, grade["parameters"], task.metric.to_error(grade["test"])
    if grade["verdict"] == "fail":
        return 1, breaks_a_limit(grade), worst_error(task, grade), grade["parameters"]
    return 2, -1 if grade["verdict"] == "ungraded" else entry.file is None


def _field(task: Task, entries: list[Entry]) -> list[Merit]:
    return sorted(_merit(task, entry) for entry in entries if entry.grade["verdict"] == "pass")


def _place(task: Task, field: list[Merit], ranked: Entry, entry: Entry) -> tuple[int | None, float | None]:
    """The rank and the mark of `entry`, were it to stand in the field in place of `ranked`."""
    marks, grade = task.definition.marks, entry.grade
    if grade["verdict"] not in ("pass", "fail"):
        return None, None
    if grade["verdict"] == "fail":
        return None, less_penalty(marks, failing_mark(task, grade), entry.days_late)
    merit, gone = _merit(task, entry), _merit(task, ranked)

    def rank_of(one: Merit) -> int:
        return 1 + bisect_left(field, one) - (gone < one) + (merit < one)

    # Taking one out of the field can change only these of its ends.
    first, last = field[:2], field[-2:]
    for end in first, last:
        if gone in end:
            end.remove(gone)
    rank, fewest = rank_of(merit), int(min([merit, *first])[1])
    mark = passing_mark(marks, rank, rank_of(max([merit, *last])), grade["parameters"], fewest)
    return rank, less_penalty(marks, mark, entry.days_late)


def _flags(counted: Entry, earlier: Entry | None, own: list[Entry]) -> tuple[str, ...]:
    searched = sorted({str(entry.file) for entry in own if entry.grade.get("made_by") == "netgolf search"})
    ungraded = sorted({str(entry.file) for entry in own if entry.grade["verdict"] == "ungraded"})
    lost = earlier and "private" in earlier.grade and earlier.grade["verdict"] == "fail"
    return (
        *([f"{UNGRADED}: {listed(ungraded, 3)}"] if ungraded else []),
        *(["missing"] if counted.file is None else []),
        *(["late"] if counted.days_late else []),
        *([f"marked on an earlier entry: {earlier.file}"] if earlier else []),
        *(["that entry failed on the private rows"] if lost else []),
        *([f"{SEARCHED}: {listed(searched, 3)}"] if searched else []),
    )
