"""One task's live standings, kept up to date by reading only the submissions that are new or changed."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field

from ..entries import Entry, Student
from ..pseudonyms import pseudonyms
from ..site import file_stems
from ..standings import Standing, preference, standings_of
from .assignment import Assignment
from .folder import Course
from .store import Submission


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


@dataclass
class _Tally:
    """What is kept of one student's submissions."""

    basis: object = None
    """When this changes, they are all read again."""
    best: dict[int, Entry] = field(default_factory=dict)
    """By days late. No other entry can count."""
    outdated: set[int] = field(default_factory=set)

    def add(self, assignment: Assignment, submission: Submission) -> None:
        entry = assignment.entry(submission, Student(submission.student, ""))
        rival = self.best.get(entry.days_late)
        if not rival or preference(assignment.task, entry) < preference(assignment.task, rival):
            self.best[entry.days_late] = entry
        if submission.task_version != assignment.version:
            self.outdated.add(submission.id)


class Board:
    def __init__(self, course: Course) -> None:
        self._store = course.store
        self._lock = threading.Lock()
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)
        self._newest = course.store.newest
        """Submissions up to this one are read by student."""
        self._view = View([], {}, {}, 0)
        self._ranked_by: object = None
        """None while the view lags behind the tallies."""

    def view(self, assignment: Assignment) -> View:
        with self._lock:
            self._catch_up(assignment)
            if self._ranked_by != (rules := (assignment.task.definition.marks, assignment.terms.released)):
                self._view, self._ranked_by = self._ranked(assignment), rules
            return self._view

    def _catch_up(self, assignment: Assignment) -> None:
        store, task = self._store, assignment.name
        for submission in store.submissions(task=task, after=self._newest):
            self._tallies[submission.student].add(assignment, submission)
            self._newest, self._ranked_by = submission.id, None
        for student, edits in store.edits().items():
            basis = assignment.version, assignment.terms.deadline_for(student), edits
            if self._tallies[student].basis != basis:
                tally = _Tally(basis)
                for submission in store.submissions(task=task, student=student):
                    tally.add(assignment, submission)
                self._tallies[student], self._ranked_by = tally, None

    def _ranked(self, assignment: Assignment) -> View:
        tallies, names, slugs = self._tallies.values(), self._view.names, self._view.slugs
        if len(names) != len(tallies):
            slugs = file_stems(names := pseudonyms(self._store.pseudonym_key, self._tallies))
        entries = (entry for tally in tallies for entry in tally.best.values())
        standings = standings_of(assignment.task, entries, final=assignment.terms.released)
        return View(standings, names, slugs, sum(len(tally.outdated) for tally in tallies))
