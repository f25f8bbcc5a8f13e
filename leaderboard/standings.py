"""Putting entries in order, and marking them. No student's file is read here."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..submissions import Grade
from ..tasks import Task
from ..tasks.rules import check_private, private_bar
from .entries import Entry, Student
from .flags import Flag, FlagKind, copy_flags, own_flags
from .marks import Override, failing_mark, less_penalty, passing_mark, reference_mark, show_mark
from .merit import Merit, merit_of
from .references import reference_flags, references_of
from .too_good import too_good_flags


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
    raised: tuple[Flag, ...] = ()
    """For the instructor alone."""
    earlier: Entry | None = None
    """An entry that earns more on the public rows than a late best one does after its penalty."""
    marked_on_earlier: bool = False
    """It gives the mark, unless the private rows leave it with less than the best one."""
    overrides: tuple[Override, ...] = ()
    """A team's own comes before its members'."""

    @property
    def student(self) -> Student:
        return self.entry.student

    @property
    def grade(self) -> Grade:
        return self.entry.grade

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(flag.words for flag in self.raised)

    def has_flag(self, kind: FlagKind) -> bool:
        return any(flag.kind == kind for flag in self.raised)

    @property
    def contenders(self) -> list[Entry]:
        """In final results, the grades of these entries include the private rows. No other's ever does."""
        return [self.entry, self.earlier] if self.earlier else [self.entry]

    @property
    def marked(self) -> Entry:
        return self.earlier if self.earlier and self.marked_on_earlier else self.entry

    @property
    def override(self) -> Override | None:
        """The one that gives `mark`."""
        return next((one for one in self.overrides if one.whose == self.student.id), None)

    def overridden(self, overrides: Mapping[str, Override]) -> "Standing":
        """With those that are this student's, or this team's and its members'. They go by id."""
        people = [one for one in (self.student, *self.student.members) if one.id in overrides]
        own, flags = [overrides[one.id] for one in people], []
        for person, override in zip(people, own, strict=True):
            whose = "mark" if person is self.student else f"mark of {person.name}"
            words = f"{whose} set to {show_mark(override.mark)} in place of {show_mark(self.mark) or 'none'}"
            flags.append(Flag("overridden", f"{words}: {override.reason}"))
        mark = overrides[self.student.id].mark if self.student.id in overrides else self.mark
        return replace(self, mark=mark, raised=(*self.raised, *flags), overrides=tuple(own))

    def for_each_member(self) -> list["Standing"]:
        """A team's standing as each member's own, with their mark. Anyone else's is given as it is."""
        standings = []
        for member in self.student.members:
            override = next((one for one in self.overrides if one.whose == member.id), self.override)
            standings.append(
                replace(
                    self,
                    entry=replace(self.entry, student=member),
                    mark=override.mark if override else self.mark,
                    overrides=(replace(override, whose=member.id),) if override else (),
                )
            )
        return standings or [self]

    def in_words(self, name: Callable[[Entry], str]) -> Iterator[str]:
        """Which entries count, and what became of them. All that tells a student so reads it here."""
        role = "is ranked" if self.rank else "is on the leaderboard without a rank"
        outcome = (
            f", but it was late. Your mark comes from {name(self.marked)}, "
            "which earns more after late penalties."
            if self.marked_on_earlier
            else " and gives your mark."
        )
        yield f"Your best entry, {name(self.entry)}, {role}{'.' if self.override else outcome}"
        for entry in self.contenders:
            if check := entry.grade.private_check:
                yield (
                    f"On the private rows, {name(entry)} {'passed' if check.status == 'pass' else 'failed'}: "
                    f"it scored {check.found}, and needed {check.wanted}."
                )

    def _whose_mark(self) -> dict[str, Any]:
        reason = self.override and self.override.reason
        return {"student": self.student.name, "id": self.student.id, "mark": self.mark, "override": reason}

    def to_json(self) -> dict[str, Any]:
        earlier = self.earlier and {
            "file": self.earlier.file,
            "days_late": self.earlier.days_late,
            "gives_mark": self.marked_on_earlier,
            **self.earlier.grade.to_record(),
        }
        return {
            **self._whose_mark(),
            "team": self.student.team or None,
            "members": [one._whose_mark() for one in self.for_each_member() if one is not self],
            "rank": self.rank,
            "flags": list(self.flags),
            "file": self.entry.file,
            "days_late": self.entry.days_late,
            "earlier": earlier,
            **self.grade.to_record(),
        }


def standings_of(
    task: Task, entries: Iterable[Entry], *, final: bool = False, flagged: bool = True
) -> list[Standing]:
    """One for each student, best first, whatever the order of `entries`.

    Passing entries rank as the task's contest says, and after two equal firsts comes the third.
    Failing entries follow unranked, nearest miss first, and then the invalid and the missing.
    Private scores are read only if `final`, and only once each student's entry is fixed.
    Only the instructor sees flags, so a live board saves the time of being `flagged`.
    """
    entries, by_student = list(entries), defaultdict(list)
    for entry in entries:
        by_student[entry.student.id].append(entry)
    references, preference = references_of(task), partial(_preference, task)
    best = [min(own, key=preference) for own in by_student.values()]
    bar = private_bar(task) if final and task.has_private_rows else None
    shown = [_as_shown(task, entry, bar) for entry in best]
    public = _field(task, best)
    field = public if bar is None else _field(task, shown)
    paying = [_best_paying(task, public, *pair) for pair in zip(best, by_student.values(), strict=True)]
    copied, standings = copy_flags(entries, [*best, *paying]) if flagged else {}, []
    for own, first, entry, second in zip(by_student.values(), best, shown, paying, strict=True):
        rank, mark = _place(task, field, entry, entry)
        earlier, pays = None, False
        if second is not first:
            earlier = _as_shown(task, second, bar)
            _, other = _place(task, field, entry, earlier)
            if pays := (other or 0) > (mark or 0):
                mark = other
        if any(one.grade.is_pending for one in own):
            mark = None  # that entry may be the best
        flags: tuple[Flag, ...] = ()
        if flagged:
            flags = (
                *own_flags(entry, earlier if pays else None, own),
                *copied.get(entry.student.id, ()),
                *too_good_flags(task, [first] if earlier is None else [first, second]),
                *(reference_flags(references, own) if references else ()),
            )
        standings.append(Standing(entry, rank, mark, _merit(task, entry), len(own), flags, earlier, pays))
    return sorted(standings, key=lambda one: (one.merit, one.student.name, one.student.id))


def _merit(task: Task, entry: Entry) -> Merit:
    """Those who handed in nothing come last."""
    return merit_of(task.contest, entry.grade) if entry.file or entry.grade.counts else (3,)


def _preference(task: Task, entry: Entry) -> tuple[Merit, int, int, str]:
    """Lowest for the best entry on the public rows. Of equals, for the least late, and then the newest."""
    return _merit(task, entry), entry.days_late, -entry.attempt, entry.file or ""


def _best_paying(task: Task, field: list[Merit], best: Entry, own: list[Entry]) -> Entry:
    """The entry with the highest mark after its penalty.

    Each is held against the other students' best, which no entry of this student's can change. So handing
    in one more never lowers a mark.
    """
    if not (best.days_late and task.definition.marks.late_penalty):
        return best
    return min(own, key=lambda one: (-(_place(task, field, best, one)[1] or 0), _preference(task, one)))


def _as_shown(task: Task, entry: Entry, bar: float | None) -> Entry:
    grade = entry.grade
    if bar is not None and grade.verdict == "pass":
        grade = grade.with_check(check_private(task, entry.private, bar))
    return (
        entry if grade is entry.grade and entry.private is None else replace(entry, grade=grade, private=None)
    )


def _field(task: Task, entries: list[Entry]) -> list[Merit]:
    return sorted(merit_of(task.contest, entry.grade) for entry in entries if entry.grade.verdict == "pass")


def _place(task: Task, field: list[Merit], ranked: Entry, entry: Entry) -> tuple[int | None, float | None]:
    """The rank and the mark of `entry`, were it to stand in the field in place of `ranked`."""
    marks, grade = task.definition.marks, entry.grade
    if not grade.counts:
        return None, None
    merit, gone = _merit(task, entry), _merit(task, ranked)
    least = reference_mark(task, merit) if marks.by == "references" else 0.0
    if grade.verdict == "fail":
        return None, less_penalty(marks, max(failing_mark(task, grade), least), entry.days_late)

    def rank_of(one: Merit) -> int:
        return 1 + bisect_left(field, one) - (gone < one) + (merit < one)

    # Taking one out of the field can change only these of its ends.
    first, last = field[:2], field[-2:]
    for end in first, last:
        if gone in end:
            end.remove(gone)
    rank = rank_of(merit)
    mark = passing_mark(task, rank, rank_of(max([merit, *last])), merit, min([merit, *first]))
    return rank, less_penalty(marks, max(mark, least), entry.days_late)
