"""What the instructor should know about a student. No flag changes a mark or a rank."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..common.text import listed
from .copies import find_copies
from .entries import Entry, names_listed

FlagKind = Literal[
    "ungraded",
    "missing",
    "late",
    "earlier",
    "searched",
    "copied",
    "reference",
    "too_good",
    "disqualified",
    "overridden",
]
MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class Flag:
    kind: FlagKind
    words: str


def own_flags(best: Entry, earlier: Entry | None, own: list[Entry]) -> Iterator[Flag]:
    """`earlier` is the entry that gives the mark, if the best doesn't."""
    if ungraded := {str(entry.file) for entry in own if entry.grade.is_pending}:
        yield Flag("ungraded", f"netgolf failed to grade: {listed(sorted(ungraded), 3)}")
    if best.file is None:
        yield Flag("missing", "missing")
    if best.days_late:
        yield Flag("late", "late")
    if earlier:
        yield Flag("earlier", f"marked on an earlier entry: {earlier.file}")
        if earlier.grade.private_check and earlier.grade.verdict == "fail":
            yield Flag("earlier", "that entry failed on the private rows")
    if searched := {str(entry.file) for entry in own if entry.grade.made_by == "netgolf search"}:
        yield Flag("searched", f"made by netgolf search: {listed(sorted(searched), 3)}")


def copy_flags(entries: Sequence[Entry], counted: Collection[Entry]) -> dict[str, list[Flag]]:
    """By student id. Every entry with a fingerprint is compared, not only those that count."""
    flags = defaultdict(list)
    prints = {number: one.fingerprint for number, one in enumerate(entries) if one.fingerprint}
    identities = set(map(id, counted))
    for group in find_copies(prints, lambda number: entries[number].student.id):
        alike = [entries[number] for number in sorted(group)]
        names = {entry.student.id: entry.student.name for entry in alike}
        first = list(names.items())[: MAX_NAMED + 1]
        counting = {one.student.id for one in alike if id(one) in identities}
        for student in names:
            others = [name for other, name in first if other != student][:MAX_NAMED]
            more = len(names) - 1 - len(others)
            words = (
                f"same network as {names_listed(others)}"
                + (f" and {more:,} more" if more else "")
                + ("" if student in counting else ", in an entry that doesn't count")
            )
            flags[student].append(Flag("copied", words))
    return flags
