"""A submission as its author may see it. The pages, the API and the instructor's list all show this."""

from dataclasses import dataclass
from typing import Any

from ..account import Account
from ..entries import Entry
from .store import Submission


@dataclass(frozen=True, slots=True)
class Receipt:
    submission: Submission
    entry: Entry
    """As it stands: perhaps late, disqualified, or failed on the private rows."""
    account: Account | None
    """Of its student. None if no entry of theirs counts, or the task is gone."""
    outdated: bool
    """Whether the task has changed since it was graded."""

    @property
    def is_best(self) -> bool:
        return bool(self.account and self.account.best.attempt == self.submission.id)

    @property
    def gives_mark(self) -> bool:
        return bool(self.account and self.account.marked.attempt == self.submission.id)

    @property
    def standing(self) -> list[str]:
        return self.account.in_words(lambda one: f"submission {one.attempt}") if self.account else []

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.submission.id,
            "received": self.submission.received.isoformat(),
            "file": self.submission.file,
            "days_late": self.entry.days_late,
            "disqualified": self.submission.disqualified,
            "best": self.is_best,
            "gives_mark": self.gives_mark,
            "standing": self.standing,
            "outdated": self.outdated,
            **self.entry.grade,
        }
