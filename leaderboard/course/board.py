"""One task's live standings, kept up to date by reading only the submissions that can count."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from ..entries import Entry, Student
from ..pseudonyms import pseudonyms
from ..site import file_stems
from ..standings import Standing, standings_of
from .assignment import Assignment, lateness
from .folder import Course


@dataclass(frozen=True)
class View:
    standings: list[Standing]
    names: dict[str, str]
    """Pseudonyms, by student id."""
    slugs: dict[str, str]
    """The same, as they stand in addresses."""
    outdated: int
    """How many submissions were graded before the task last changed."""

    def standing_of(self, student: str) -> Standing | None:
        return next((one for one in self.standings if one.student.id == student), None)


class Board:
    def __init__(self, course: Course) -> None:
        self._store = course.store
        self._lock = threading.Lock()
        self._kept: dict[str, tuple[object, list[Entry]]] = {}
        """For each student, what their contenders depend on, and those."""
        self._view = View([], {}, {}, 0)
        self._ranked_by: object = None
        """None while the view lags behind the contenders."""

    def view(self, assignment: Assignment) -> View:
        with self._lock:
            for student, edits in self._store.edits().items():
                basis = assignment.version, assignment.terms.deadline_for(student), edits
                if student not in self._kept or self._kept[student][0] != basis:
                    self._kept[student] = basis, list(self._contenders(assignment, student))
                    self._ranked_by = None
            if self._ranked_by != (rules := (assignment.task.definition.marks, assignment.terms.released)):
                self._view, self._ranked_by = self._ranked(assignment), rules
            return self._view

    def _contenders(self, assignment: Assignment, student: str) -> Iterator[Entry]:
        """The best entry, and each that is less late than all better ones. No other can count."""
        least = math.inf
        for number, received in self._store.best_first(student, assignment.name):
            if (late := lateness(assignment.terms, student, received)) < least:
                [submission], least = self._store.submissions(id=number), late
                yield assignment.entry(submission, Student(student, ""))
            if not late:
                return

    def _ranked(self, assignment: Assignment) -> View:
        names, slugs = self._view.names, self._view.slugs
        if len(names) != len(self._kept):
            slugs = file_stems(names := pseudonyms(self._store.pseudonym_key, self._kept))
        entries = (entry for _, contenders in self._kept.values() for entry in contenders)
        standings = standings_of(assignment.task, entries, final=assignment.terms.released)
        return View(standings, names, slugs, self._store.outdated(assignment.name, assignment.version))
