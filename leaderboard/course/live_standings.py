"""A course's live standings, kept up to date by reading only the submissions that can count."""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from ...tasks import UnusableTask
from ..entries import Entry, Student, team_id
from ..errors import UnusableInput
from ..export.aliases import Alias, aliases
from ..standings import Standing, standings_of
from .assignment import Assignment, entry_of, lateness
from .course import Course
from .disqualification import with_disqualifications
from .receipts import Receipt
from .store import Submission


@dataclass(frozen=True)
class View:
    standings: list[Standing]
    aliases: dict[str, Alias]
    """Pseudonyms, by the id of each team and each student who works alone."""
    outdated: bool
    """Whether some submissions were graded before the task last changed."""

    def standing_of(self, student: str) -> Standing | None:
        return next((one for one in self.standings if one.student.id == student), None)


class Board:
    """Of one task."""

    def __init__(self, course: Course) -> None:
        self._course, self._store = course, course.store
        self._lock = threading.Lock()
        self._kept: dict[str, tuple[object, list[Entry]]] = {}
        """For each entrant, what its contenders depend on, and those."""
        self._seen: object = None
        """What all of them were last refreshed for."""
        self._view = View([], {}, False)
        self._ranked_by: object = None
        """None while the view lags behind the contenders."""

    def view(self, assignment: Assignment) -> View:
        with self._lock, self._course.steady():
            teams, edits = self._course.teams, self._store.edits()
            if self._seen != (now := (teams, edits, assignment.task, assignment.terms)):
                entrants = teams.entrants(assignment.name)
                for gone in self._kept.keys() - entrants.keys():
                    del self._kept[gone]
                    self._ranked_by = None
                for one in entrants.values():
                    count = sum(edits[own.id] for own in one.members) if one.members else edits[one.id]
                    self._refresh(assignment, one, count)
                self._seen = now
            if self._ranked_by != (rules := (assignment.task, assignment.terms.released)):
                self._view, self._ranked_by = self._ranked(assignment), rules
            return self._view

    def choice(self, assignment: Assignment, entrant: Student) -> Standing | None:
        """Says which entries of theirs count, if any does.

        Its rank and its mark are not to be shown: the class is ranked only if the choice depends on it.
        """
        with self._lock:
            own = self._refresh(assignment, entrant, self._store.edits_of(entrant))
        if len(own) > 1:
            standing = self.view(assignment).standing_of(entrant.id)
        else:
            standing = next(iter(_standings(assignment, own)), None)
        return standing if standing and standing.grade.counts else None

    def _refresh(self, assignment: Assignment, entrant: Student, edits: int) -> list[Entry]:
        student, deadline = entrant.id, assignment.terms.deadline_for(entrant.id)
        basis = assignment.version, assignment.task.contest, deadline, edits, entrant.members
        if student not in self._kept or self._kept[student][0] != basis:
            self._kept[student] = basis, list(self._contenders(assignment, student))
            self._ranked_by = self._seen = None
        return self._kept[student][1]

    def _contenders(self, assignment: Assignment, student: str) -> Iterator[Entry]:
        """The best entry, and each that is less late than all better ones. No other can count."""
        least = math.inf
        for number, received in self._store.best_first(student, assignment.name, assignment.task.contest):
            if (late := lateness(assignment.terms, student, received)) < least:
                [stored] = self._store.submissions(id=number)
                [submission] = with_disqualifications(self._course, [stored])
                yield entry_of(assignment.terms, submission, Student(student, ""))
                if submission is stored:  # or it is worse than its place in the index says
                    least = late
            if not least:
                return

    def _ranked(self, assignment: Assignment) -> View:
        shown = self._view.aliases
        if shown.keys() != self._kept.keys():
            shown = aliases(self._store.pseudonym_key, dict.fromkeys(self._kept, ""))
        entries = (entry for _, contenders in self._kept.values() for entry in contenders)
        standings = _standings(assignment, entries)
        outdated = self._store.outdated(assignment.name, assignment.version)
        return View(
            standings, shown, bool(outdated) or any(assignment.lacks_size(one.grade) for one in standings)
        )


def _standings(assignment: Assignment, entries: Iterable[Entry]) -> list[Standing]:
    return standings_of(assignment.task, entries, final=assignment.terms.released, flagged=False)


class Boards:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._boards: dict[str, Board] = {}

    def view(self, assignment: Assignment) -> View:
        return self._board(assignment).view(assignment)

    def receipts(self, submissions: Iterable[Submission], reader: str = "") -> Iterator[Receipt]:
        """`reader` is the id of the student who is shown them, whose own mark may have been set by hand."""
        teams = self._course.teams

        @cache
        def assignment_of(task: str) -> Assignment | None:
            with suppress(UnusableInput, UnusableTask):  # a task that is gone leaves its submissions
                return self._course.assignment(task)
            return None

        @cache
        def choice_of(task: str, whose: str) -> Standing | None:
            assignment, entrant = assignment_of(task), teams.entrants(task).get(whose)
            choice = self._board(assignment).choice(assignment, entrant) if assignment and entrant else None
            if choice and (override := self._course.store.override(task, reader, whose)):
                return choice.overridden({whose: replace(override, whose=whose)})
            return choice

        for one in with_disqualifications(self._course, submissions):
            assignment, choice = assignment_of(one.task), choice_of(one.task, one.entrant)
            entry = entry_of(assignment.terms if assignment else None, one, Student(one.entrant, ""))
            outdated = bool(
                assignment and (assignment.version != one.task_version or assignment.lacks_size(one.grade))
            )
            team = "" if one.entrant == one.student else one.entrant.removeprefix(team_id(""))
            attached = self._course.store.attachments(one)
            receipt = Receipt(one, entry, outdated, teams.members[one.student].name, team, attached)
            if not choice:
                yield receipt
                continue
            yield replace(
                receipt,
                entry=next((counted for counted in choice.contenders if counted.attempt == one.id), entry),
                is_best=choice.entry.attempt == one.id,
                gives_mark=choice.marked.attempt == one.id and not choice.override,
                standing=tuple(choice.in_words(lambda counted: f"submission {counted.attempt}")),
            )

    def _board(self, assignment: Assignment) -> Board:
        return self._boards.setdefault(assignment.name, Board(self._course))
