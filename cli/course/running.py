"""Making, serving, checking and backing up a course."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from ..options import (
    Charset,
    Delimiter,
    HeaderLine,
    Json,
    SheetName,
    TaskName,
    table_hints,
)
from ..output import Refusal, say, say_json, table
from .arguments import ROSTER, Folder, opened, say_skipped


def new(
    folder: Folder,
    task: Annotated[
        list[str],
        Option("--task", metavar="TASK", help="A built-in task's name, or a task file. Repeatable."),
    ],
    roster: Annotated[Path, ROSTER],
    title: Annotated[str | None, Option(metavar="TEXT", help="Default: the folder's name.")] = None,
    time_zone: Annotated[str | None, Option(metavar="ZONE", help="Such as America/New_York.")] = None,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    as_json: Json = False,
) -> None:
    """Make a course's folder, with a token for each student."""
    from ...leaderboard.course.admin.create import new_course
    from ...leaderboard.lms.roster import read_roster
    from ...tasks import load_task

    members = read_roster(roster, table_hints(charset, delimiter, sheet=sheet, header_line=header_line))
    tokens = new_course(folder, list(map(load_task, task)), members, title=title, time_zone=time_zone)
    if as_json:
        return say_json({"course": str(folder), "students": len(members), "tokens": str(tokens)})
    say(
        f"Made {folder}. Students: {len(members):,}.",
        f"Send each their own token from {tokens}, which is the only copy.",
        f"Set the deadlines in {folder / 'course.toml'}, and run: netgolf course serve {folder}",
    )


def serve(
    folder: Folder,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="With 0, any that is free.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
) -> None:
    """Serve a course until Ctrl-C."""
    import logging

    from ...leaderboard.course.client import is_loopback

    try:
        from ...leaderboard.course.web.server import serve
    except ModuleNotFoundError as error:
        raise Refusal(
            f'the server needs {error.name}: run pip install ".[server]" in the folder of netgolf\'s source'
        ) from None

    def announce(address: str) -> None:
        say(f"Serving {folder} at {address}", aside=True)
        if not is_loopback(host):
            say("Tokens will cross the network unencrypted, unless a TLS proxy is in front.", aside=True)

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("netgolf").setLevel(logging.INFO)
    with suppress(KeyboardInterrupt):
        serve(folder, host, port, announce)


def check(folder: Folder) -> None:
    """Check course.toml and the tasks, and show the times as they are understood."""
    with opened(folder) as course:
        show, rows = course.settings.show, []
        for one in course.assignments():
            for student in "", *one.terms.extensions:
                times = one.terms.opens, one.terms.deadline_for(student), one.closes_for(student)
                cells = [show(time) if time else "-" for time in times]
                rows.append([one.name, student or "all", *cells, "yes" if one.terms.released else "no"])
        say(*table(rows, ("task", "students", "opens", "deadline", "closes", "released")))


def add_task(folder: Folder, task_name: TaskName) -> None:
    """Copy another task into a course."""
    from ...leaderboard.course.admin.create import add_task, make_room
    from ...tasks import load_task

    with opened(folder) as course:
        name = add_task(course, task := load_task(task_name))
        raised = " and ".join(f"{key} to {mib}" for key, mib in make_room(course, task).items())
    say(f"Added {name}. Set its times in {folder / 'course.toml'}.")
    if raised:
        say(f"Raised {raised} there, to make room for networks of {task.limits.parameters:,} parameters.")


def backup(
    folder: Folder,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the copy.")],
    as_json: Json = False,
) -> None:
    """Copy a course as it stands at one instant. To restore it, serve the copy."""
    from ...leaderboard.course.admin.maintenance import back_up

    with opened(folder) as course:
        report = back_up(course, out)
    skipped = say_skipped(report, "is copied without some or all of its files")
    if as_json:
        return say_json({"backup": str(out), "submissions": report.done, "skipped": skipped})
    say(f"Wrote {out}. Submissions: {report.done:,}.")
