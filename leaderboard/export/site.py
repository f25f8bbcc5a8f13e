"""The public site, as pages by their paths. Marks, flags, lateness and file names never reach it."""

import hashlib
import hmac
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

from ...reports import Row, entry_page, leaderboard_page, task_page
from ...reports.theme import render
from ...tasks import Task
from ..standings import Standing
from .pseudonyms import pseudonyms

PAGES = {"Leaderboard": "index.html", "Task": "task.html"}
MAX_STEM_BYTES = 120
RESERVED = {"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))}
"""Windows allows no file of these names."""


@dataclass(frozen=True, slots=True)
class Alias:
    """A student as the public knows them."""

    name: str
    slug: str
    """For the address of their page."""


def aliases(key: str, names: Mapping[str, str], real_names: bool = False) -> dict[str, Alias]:
    """By student id. No slug depends on who else is in the class, or gives away an id or a pseudonym."""
    shown = names if real_names else pseudonyms(key, names)
    slugs = file_stems(shown)
    if real_names:
        for student, name in names.items():
            tag = hmac.digest(key.encode(), f"address of {student}".encode(), "sha256").hex()[:8]
            slugs[student] = f"{_stem(name)}-{tag}"
    return {student: Alias(name, slugs[student]) for student, name in shown.items()}


def public_rows(
    standings: Sequence[Standing],
    shown: Mapping[str, Alias],
    link: Callable[[str], str],
    reader: str | None = None,
) -> list[Row]:
    """`link` turns a slug into an address, and `reader` is the id whose row is marked.

    Equals are put in the order of their public names, since that of their real ones would hint at who is who.
    """
    listed = sorted(
        ((one, shown[one.student.id]) for one in standings if one.entry.file is not None),
        key=lambda pair: (pair[0].merit, pair[1].name),
    )
    return [
        Row(alias.name, link(alias.slug), one.rank, one.grade, one.student.id == reader)
        for one, alias in listed
    ]


def site_pages(
    task: Task,
    standings: Sequence[Standing],
    shown: Mapping[str, Alias],
    *,
    final: bool,
    named: bool,
    course: str | None = None,
) -> Iterator[tuple[str, str]]:
    """`named` says that the names are real, and `course` is the address of a page that lists the tasks."""
    rows = public_rows(standings, shown, lambda slug: f"entries/{quote(slug)}.html")
    nav = ({"Course": course} if course else {}) | PAGES
    yield "style.css", render("style.css")
    yield (
        "index.html",
        leaderboard_page(task, rows, final=final, nav=nav, here="Leaderboard", stylesheet="style.css"),
    )
    yield (
        "task.html",
        task_page(task, public=True, show_marking=not named, nav=nav, here="Task", stylesheet="style.css"),
    )
    from_below = {words: f"../{address}" for words, address in nav.items()}
    for row in rows:
        yield unquote(row.link), entry_page(task, row, nav=from_below, stylesheet="../style.css")


def file_stems(names: Mapping[str, str]) -> dict[str, str]:
    """For each key, its name as a file may be called on any system.

    All who would share one get a tag of their own, so that no file passes from one student to another.
    """
    stems = {key: _stem(name) for key, name in names.items()}
    uses = Counter(stems.values())
    return {
        key: stem
        if uses[stem] == 1 and stem not in RESERVED
        else f"{stem}_{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        for key, stem in stems.items()
    }


def _stem(name: str) -> str:
    """Latin letters lose their accents, and other scripts stay as they are."""
    letters = ""
    for letter in unicodedata.normalize("NFKD", name).casefold():
        kind = unicodedata.category(letter)[0]
        if kind != "M" or not letters[-1:].isascii():
            letters += letter if kind in "LMN" else " " * (letter.isascii() or kind == "Z")
    stem = unicodedata.normalize("NFC", "-".join(letters.split()))
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "student"
