"""Which of a student's entries count, and what became of them. All that tells a student so reads it here."""

from collections.abc import Callable
from dataclasses import dataclass

from ..submissions.grading.checks import private_check
from .entries import Entry


@dataclass(frozen=True, slots=True)
class Account:
    """In final results, the grades of these entries include the private rows. No other entry's ever does."""

    best: Entry
    """What the leaderboard shows, and ranks if it passes."""
    earlier: Entry | None
    """What earns more on the public rows, if `best` is late."""
    marked_on_earlier: bool

    @property
    def entries(self) -> list[Entry]:
        return [self.best, self.earlier] if self.earlier else [self.best]

    @property
    def marked(self) -> Entry:
        return self.earlier if self.earlier and self.marked_on_earlier else self.best

    @property
    def counts(self) -> bool:
        return self.best.grade["verdict"] in ("pass", "fail")

    def in_words(self, name: Callable[[Entry], str]) -> list[str]:
        if not self.counts:
            return []
        role = "is ranked" if self.best.grade["verdict"] == "pass" else "is on the leaderboard without a rank"
        outcome = (
            f", but it was late. Your mark comes from {name(self.marked)}, "
            "which earns more after late penalties."
            if self.marked_on_earlier
            else " and gives your mark."
        )
        private = [line for entry in self.entries for line in _on_private_rows(entry, name(entry))]
        return [f"Your best entry, {name(self.best)}, {role}{outcome}", *private]


def _on_private_rows(entry: Entry, name: str) -> list[str]:
    if not (check := private_check(entry.grade)):
        return []
    outcome = "passed" if check["status"] == "pass" else "failed"
    return [
        f"On the private rows, {name} {outcome}: it scored {check['found']}, and needed {check['wanted']}."
    ]
