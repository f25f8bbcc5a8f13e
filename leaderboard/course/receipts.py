"""A submission as its author may see it. The pages, the API and the instructor's list all show this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..entries import Entry
from .store import AttachedFile, Submission


@dataclass(frozen=True, slots=True)
class Receipt:
    submission: Submission
    entry: Entry
    """As it stands: perhaps late, disqualified, or failed on the private rows."""
    outdated: bool
    """Whether the task has changed since it was graded."""
    sender: str
    """A name."""
    team: str
    attachments: Sequence[AttachedFile]
    is_best: bool = False
    gives_mark: bool = False
    standing: tuple[str, ...] = ()
    """Which of its student's entries count, in sentences."""

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.submission.id,
            "received": self.submission.received.isoformat(),
            "file": self.submission.file,
            "team": self.team or None,
            "sender": self.sender,
            "by_instructor": bool(self.submission.by_instructor),
            "attachments": [
                {"id": one.id, "file": one.file, "received": one.received.isoformat()}
                for one in self.attachments
            ],
            "days_late": self.entry.days_late,
            "disqualified": self.submission.disqualified,
            "best": self.is_best,
            "gives_mark": self.gives_mark,
            "standing": list(self.standing),
            "outdated": self.outdated,
            **self.entry.grade.to_record(),
        }
