"""One task's live standings, kept up to date by reading only the submissions that are new."""

import threading
from dataclasses import dataclass

from ..entries import Entry, Student
from ..pseudonyms import pseudonyms
from ..site import file_stems
from ..standings import Standing, preference, standings_of
from .assignment import Assignment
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
        self._basis: object = None
        """When this changes, every submission is read again."""
        self._ranking: object = None
        self._view = View([], {}, {}, 0)
        self._newest = 0
        self._best: dict[tuple[str, int], Entry] = {}
        """By student and days late. No other entry can count."""

    def view(self, assignment: Assignment) -> View:
        with self._lock:
            task, terms, view = assignment.task, assignment.terms, self._view
            basis = assignment.version, terms.deadline, terms.extensions, self._store.edits
            ranking = task.definition.marks, terms.released
            anew = basis != self._basis
            best, newest, outdated = ({}, 0, 0) if anew else (dict(self._best), self._newest, view.outdated)
            for submission in self._store.submissions(task=assignment.name, after=newest):
                entry = assignment.entry(submission, Student(submission.student, ""))
                rival = best.get(key := (submission.student, entry.days_late))
                if not rival or preference(task, entry) < preference(task, rival):
                    best[key] = entry
                newest, outdated = submission.id, outdated + (submission.task_version != assignment.version)
            names, slugs, standings = view.names, view.slugs, view.standings
            if len(names) != self._store.class_size:
                names = pseudonyms(self._store.pseudonym_key, (member.id for member in self._store.members()))
                slugs = file_stems(names)
            if anew or (newest, ranking) != (self._newest, self._ranking):
                standings = standings_of(task, best.values(), final=terms.released)
            self._basis, self._ranking, self._best, self._newest = basis, ranking, best, newest
            self._view = View(standings, names, slugs, outdated)
            return self._view
