"""Telling the instructor which students handed in the same network."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..entries import Entry, names_listed
from ..standings import Standing
from .clustering import find_copies
from .fingerprints import Fingerprint

COPIED = "same network as"
MAX_NAMED = 5


def with_copies_flagged(
    standings: Sequence[Standing], prints: Sequence[tuple[Entry, Fingerprint]]
) -> list[Standing]:
    """Every entry is compared, not only those that count. No mark or rank changes."""
    flags: dict[str, list[str]] = defaultdict(list)
    counted = {
        (one.student.id, entry.file, entry.attempt)
        for one in standings
        for entry in (one.entry, one.earlier)
        if entry
    }
    groups = find_copies(dict(enumerate(one for _, one in prints)), lambda key: prints[key][0].student.id)
    for group in groups:
        entries = [prints[key][0] for key in sorted(group)]
        names = {entry.student.id: entry.student.name for entry in entries}
        first = list(names.items())[: MAX_NAMED + 1]
        counting = {one.student.id for one in entries if (one.student.id, one.file, one.attempt) in counted}
        for student in names:
            others = [name for other, name in first if other != student][:MAX_NAMED]
            more = len(names) - 1 - len(others)
            flags[student].append(
                f"{COPIED} {names_listed(others)}"
                + (f" and {more:,} more" if more else "")
                + ("" if student in counting else ", in an entry that doesn't count")
            )
    return [replace(one, flags=(*one.flags, *flags.get(one.student.id, ()))) for one in standings]
