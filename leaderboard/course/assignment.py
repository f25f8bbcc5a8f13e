"""A task as a course sets it."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ...submissions import Grade
from ...tasks import Task
from ..copies import Fingerprint
from ..entries import Entry, Student, days_late
from .settings import MAX_LATE_DAYS, AssignmentSettings
from .store import Submission


@dataclass(frozen=True)
class Assignment:
    task: Task
    version: str
    """From `task_version`."""
    terms: AssignmentSettings

    @property
    def name(self) -> str:
        return self.task.name

    def lacks_size(self, grade: Grade) -> bool:
        """Whether an older netgolf gave it, which didn't measure the size that the task goes by."""
        return grade.counts and grade.size(self.task.contest.size) is None

    def closes_for(self, student: str) -> datetime | None:
        """Unless `late_days` says otherwise, late entries are taken while they can still earn a mark."""
        marks, days = self.task.definition.marks, self.terms.late_days
        if days is None:
            days = math.ceil(min(marks.best / marks.late_penalty, MAX_LATE_DAYS)) if marks.late_penalty else 0
        deadline = self.terms.deadline_for(student)
        return deadline and deadline + timedelta(days=days)

    def is_open_for(self, student: str, now: datetime) -> bool:
        """A release closes it, since each entry after that would be a look at the private rows."""
        closes = self.closes_for(student)
        return self.terms.has_opened(now) and not self.terms.released and (not closes or now <= closes)


def entry_of(
    terms: AssignmentSettings | None,
    submission: Submission,
    student: Student,
    fingerprint: Fingerprint | None = None,
) -> Entry:
    grade, late = submission.grade, lateness(terms, submission.entrant, submission.received)
    if submission.disqualified is not None and grade.verdict != "invalid":
        grade = replace(grade, verdict="disqualified", reason=f"disqualified: {submission.disqualified}")
    return Entry(student, grade, submission.file, submission.id, late, submission.private, fingerprint)


def lateness(terms: AssignmentSettings | None, student: str, received: datetime) -> int:
    """In days. It is never stored, so an extension can be given after the fact."""
    deadline = terms and terms.deadline_for(student)
    return days_late(received, deadline) if deadline else 0
