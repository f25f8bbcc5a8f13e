"""The public site, as pages by their paths. Marks, flags, lateness and file names never reach it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

from ..reports import Row, entry_page, leaderboard_page, task_page
from ..reports.look import render
from ..tasks import Task
from .standings import Standing

PAGES = {"Leaderboard": "index.html", "Task": "task.html"}


def public_rows(
    standings: Sequence[Standing],
    names: Mapping[str, str],
    link: Callable[[Standing], str],
    reader: str | None = None,
) -> list[Row]:
    """`names` are the public ones, by student id, and `reader` is the id whose row is marked.

    Equals are put in the order of those names, since the order of their real ones would hint at who is who.
    """
    shown = sorted(
        (one for one in standings if one.entry.file is not None),
        key=lambda one: (one.merit, names[one.student.id]),
    )
    return [
        Row(names[one.student.id], link(one), one.rank, one.grade, one.student.id == reader) for one in shown
    ]


def site_pages(
    task: Task, standings: Sequence[Standing], names: Mapping[str, str], *, final: bool
) -> Iterator[tuple[str, str]]:
    slugs = file_stems(names)
    rows = public_rows(standings, names, lambda one: f"entries/{slugs[one.student.id]}.html")
    yield "style.css", render("style.css")
    yield (
        "index.html",
        leaderboard_page(task, rows, final=final, nav=PAGES, here="Leaderboard", stylesheet="style.css"),
    )
    yield "task.html", task_page(task, public=True, nav=PAGES, here="Task", stylesheet="style.css")
    from_below = {words: f"../{address}" for words, address in PAGES.items()}
    for row in rows:
        yield row.link, entry_page(task, row, nav=from_below, stylesheet="../style.css")


def file_stems(names: Mapping[str, str]) -> dict[str, str]:
    """For each key, its name as a file may be called on any system and in any address. No two are alike."""
    stems: dict[str, str] = {}
    taken = {"con", "prn", "aux", "nul"}
    for key, name in sorted(names.items()):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = "-".join(re.findall("[a-z0-9]+", letters))[:60] or "student"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        stems[key] = next(one for one in numbered if one not in taken)
        taken.add(stems[key])
    return stems
