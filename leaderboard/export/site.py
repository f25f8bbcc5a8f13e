"""The public site, as pages by their paths. Marks, flags, lateness and file names never reach it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from urllib.parse import quote, unquote

from ...reports import ReferenceRow, Row, entry_page, leaderboard_page, task_page
from ...reports.rendering import render
from ...tasks import Task
from ..references import references_of
from ..standings import Standing
from .aliases import Alias

PAGES = {"Leaderboard": "index.html", "Task": "task.html"}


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


def reference_rows(task: Task, standings: Sequence[Standing]) -> list[ReferenceRow]:
    return [
        ReferenceRow(one.name, one.grade, one.place_among([standing.merit for standing in standings]))
        for one in references_of(task)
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
        leaderboard_page(
            task,
            rows,
            reference_rows(task, standings),
            final=final,
            nav=nav,
            here="Leaderboard",
            stylesheet="style.css",
        ),
    )
    yield (
        "task.html",
        task_page(task, public=True, show_marking=not named, nav=nav, here="Task", stylesheet="style.css"),
    )
    from_below = {words: f"../{address}" for words, address in nav.items()}
    for row in rows:
        yield unquote(row.link), entry_page(task, row, nav=from_below, stylesheet="../style.css")
