"""Which of a student's entries count, and what became of them. All that tells a student so reads it here."""

from collections.abc import Callable
from dataclasses import dataclass

from ..submissions.checks import private_check
from .entries import Entry


@dataclass(frozen=True, slots=True)
class Account:
    """In final results, the grades of both entries include the private rows. No other entry's ever does."""

    best: Entry
    """What the leaderboard shows, and ranks if it passes."""
    marked: Entry
    """What gives the mark: `best`, unless that is late and an earlier one earns more on the public rows."""

    @property
    def counts(self) -> bool:
        return self.best.grade["verdict"] in ("pass", "fail")

    def in_words(self, name: Callable[[Entry], str]) -> list[str]:
        if not self.counts:
            return []
        best, marked = name(self.best), name(self.marked)
        role = "is ranked" if self.best.grade["verdict"] == "pass" else "is on the leaderboard without a rank"
        if self.marked is self.best:
            return [
                f"Your best entry, {best}, {role} and gives your mark.",
                *_on_private_rows(self.best, best),
            ]
        choice = (
            f"Your best entry, {best}, {role}, but it was late. Your mark comes from {marked}, "
            "which earns more on the public rows once late penalties are taken off."
        )
        private = [*_on_private_rows(self.best, best), *_on_private_rows(self.marked, marked)]
        return [choice, *private, *(["The private rows never choose among entries."] if private else [])]


def _on_private_rows(entry: Entry, name: str) -> list[str]:
    if not (check := private_check(entry.grade)):
        return []
    outcome = "passed" if check["status"] == "pass" else "failed"
    return [
        f"On the private rows, {name} {outcome}: it scored {check['found']}, and needed {check['wanted']}."
    ]
