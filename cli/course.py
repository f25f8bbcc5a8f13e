"""netgolf course ..."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import Charset, Delimiter, Force, HeaderLine, Json, SheetName, TaskName, table_hints
from .output import Refusal, say, say_json, table
from .ranking import (
    NAMES_SHOW_MARKS,
    Final,
    GradebookColumn,
    GradebookFile,
    RealNames,
    check_column,
    say_results,
)

if TYPE_CHECKING:
    from ..leaderboard.course.admin.maintenance import Report
    from ..leaderboard.course.course import Course
    from ..leaderboard.course.roster import Member

Folder = Annotated[Path, Argument(metavar="DIR", help="The course's folder.")]
SetTask = Annotated[str, Argument(metavar="TASK", help="The task's name in course.toml.")]
ROSTER = Option(metavar="ROSTER.csv", help="A course system's export, or a table with name and email.")
WHO = "An address, an id or a name."


def _opened(folder: Path) -> "Course":
    from ..leaderboard.course.course import Course

    return Course(folder)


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
    from ..leaderboard.course.admin.create import new_course
    from ..leaderboard.course.roster import read_roster
    from ..tasks import load_task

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

    from ..leaderboard.course.client import is_loopback

    try:
        from ..leaderboard.course.web.server import serve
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
    with _opened(folder) as course:
        show, rows = course.settings.show, []
        for one in course.assignments():
            for student in "", *one.terms.extensions:
                times = one.terms.opens, one.terms.deadline_for(student), one.closes_for(student)
                cells = [show(time) if time else "-" for time in times]
                rows.append([one.name, student or "all", *cells, "yes" if one.terms.released else "no"])
        say(*table(rows, ("task", "students", "opens", "deadline", "closes", "released")))


def add_task(folder: Folder, task_name: TaskName) -> None:
    """Copy another task into a course."""
    from ..leaderboard.course.admin.create import add_task
    from ..tasks import load_task

    with _opened(folder) as course:
        name = add_task(course, load_task(task_name))
    say(f"Added {name}. Set its times in {folder / 'course.toml'}.")


def add_student(
    folder: Folder,
    name: Annotated[str | None, Option(metavar="TEXT", help="The student's name.")] = None,
    email: Annotated[
        str | None, Option(metavar="ADDRESS", help="Or a login, if the roster went by those.")
    ] = None,
    roster: Annotated[Path | None, ROSTER] = None,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    as_json: Json = False,
) -> None:
    """Add one student, or all who are new in a roster, and print their tokens."""
    from ..leaderboard.course.roster import Member, read_roster
    from ..leaderboard.names import cleaned

    name, email = cleaned(name or ""), cleaned(email or "")
    if (name or email) if roster else not (name and email):
        raise Refusal("give either --name and --email, or --roster")
    with _opened(folder) as course:
        hints = table_hints(charset, delimiter, sheet=sheet, header_line=header_line)
        if roster:
            members = read_roster(roster, hints, course.store.members())
        else:
            members = [Member(email, name, email if "@" in email else "")]
        tokens = course.store.enrol(members)
    if not (tokens or roster):
        raise Refusal(f"{email} is in the course already: netgolf course reissue gives a new token")
    _say_tokens(tokens, as_json)


def reissue(
    folder: Folder, student: Annotated[str, Argument(metavar="STUDENT", help=WHO)], as_json: Json = False
) -> None:
    """Print a new token for a student. The old one stops working at once."""
    with _opened(folder) as course:
        member = course.store.member(student)
        _say_tokens({member: course.store.reissue(member)}, as_json)


def _say_tokens(tokens: dict["Member", str], as_json: bool) -> None:
    from dataclasses import asdict

    from ..leaderboard.course.tokens import tokens_csv

    if as_json:
        return say_json({"students": [asdict(member) | {"token": token} for member, token in tokens.items()]})
    say(*tokens_csv(tokens).splitlines())
    say(f"New tokens: {len(tokens):,}. They are shown only now, and are not in tokens.csv.", aside=True)


def submissions(
    folder: Folder,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Only this task's.")] = None,
    student: Annotated[str | None, Option("--student", metavar="STUDENT", help=WHO)] = None,
    as_json: Json = False,
) -> None:
    """List what was handed in, with each submission's id and file."""
    from ..leaderboard.course.live_standings import Boards

    with _opened(folder) as course:
        settings, whose = course.settings, student and course.store.member(student).id
        stored = course.store.submissions(task=task and course.assignment(task).name, student=whose)
        found = [(one, str(course.model_path(one.submission))) for one in Boards(course).receipts(stored)]
    if as_json:
        shown = [one.to_json() | {"student": one.submission.student, "path": path} for one, path in found]
        return say_json({"submissions": shown})
    rows = []
    for receipt, path in found:
        one, grade, late = receipt.submission, receipt.entry.grade, receipt.entry.days_late or ""
        verdict = grade.verdict + " (out of date)" * receipt.outdated
        size = "" if grade.parameters is None else f"{grade.parameters:,}"
        rows.append(
            [str(one.id), one.task, one.student, settings.show(one.received), str(late), verdict, size, path]
        )
    say(*table(rows, ("id", "task", "student", "received", "days late", "verdict", "parameters", "file")))


def disqualify(
    folder: Folder,
    number: Annotated[int, Argument(metavar="ID", help="From netgolf course submissions.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Its author will see this.", show_default=False)] = "",
    undo: Annotated[bool, Option("--undo", help="Let it count again.")] = False,
) -> None:
    """Stop a student's network from counting, however often it is sent. Their next best takes its place."""
    from ..leaderboard.course.disqualification import with_disqualifications

    if bool(reason.strip()) == undo:
        raise Refusal("give either --reason TEXT or --undo")
    with _opened(folder) as course:
        course.store.disqualify(number, reason.strip() or None)
        [one] = with_disqualifications(course, course.store.submissions(id=number))
    if undo and one.disqualified is not None:
        raise Refusal(f"submission {number} stays disqualified: {one.disqualified}. Undo that one")
    say(
        f"Submission {number} to {one.task} by {one.student} {'counts again' if undo else 'is disqualified'}."
    )


def regrade(folder: Folder, task: SetTask, as_json: Json = False) -> None:
    """Grade a task's submissions again, after a change to its file."""
    from ..leaderboard.course.admin.maintenance import regrade

    with _opened(folder) as course:
        report = regrade(course, task, verbose=True)
    skipped = _say_skipped(report, "keeps its old grade")
    if as_json:
        return say_json(
            {"task": task, "regraded": report.done, "changed": report.changed, "skipped": skipped}
        )
    say(f"Submissions graded again: {report.done:,}. Verdicts changed: {report.changed:,}.")


def _say_skipped(report: "Report", outcome: str) -> list[int]:
    for one, cause in report.skipped:
        say(f"Submission {one.id} to {one.task} by {one.student} {outcome}: {cause}.", aside=True)
    return [one.id for one, _ in report.skipped]


def standings(folder: Folder, task: SetTask, final: Final = False, as_json: Json = False) -> None:
    """Print a task's ranks, marks and flags, under real names."""
    from ..leaderboard.course.admin.results import course_results

    with _opened(folder) as course:
        say_results(course_results(course, task, final=final), None, as_json)


def marks(
    folder: Folder,
    task: SetTask,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the marks and the feedback.")],
    gradebook: GradebookFile = None,
    column: GradebookColumn = None,
    final: Final = False,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a task's marks, feedback and filled gradebook, as netgolf rank does."""
    from ..leaderboard.course.admin.results import course_results

    check_column(column, gradebook)
    with _opened(folder) as course:
        hints = table_hints(charset, delimiter, sheet=sheet, header_line=header_line)
        results = course_results(course, task, final=final, gradebook=gradebook, column=column, hints=hints)
        say_results(results, results.write(out, replace=force, key=course.store.pseudonym_key), as_json)


def publish(
    folder: Folder,
    out: Annotated[Path, Option(metavar="SITE", help="Where to write it.")],
    names: RealNames = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the leaderboards as a static site. Private scores are on it only for released tasks."""
    from ..leaderboard.course.admin.results import publish

    with _opened(folder) as course:
        edited, site = publish(course, out, real_names=names, replace=force), out / "index.html"
    if edited:
        say(f"Files in {out} that you had made or changed are now in {edited}.", aside=True)
    if names:
        say(NAMES_SHOW_MARKS, aside=True)
    if as_json:
        return say_json({"site": str(site)})
    say(f"Wrote {site.absolute().as_uri()}")


def backup(
    folder: Folder,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the copy.")],
    as_json: Json = False,
) -> None:
    """Copy a course as it stands at one instant. To restore it, serve the copy."""
    from ..leaderboard.course.admin.maintenance import back_up

    with _opened(folder) as course:
        report = back_up(course, out)
    skipped = _say_skipped(report, "is copied without its files")
    if as_json:
        return say_json({"backup": str(out), "submissions": report.done, "skipped": skipped})
    say(f"Wrote {out}. Submissions: {report.done:,}.")


COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__.replace("_", "-"): command
    for command in (
        *(new, serve, check, add_task, add_student, reissue, submissions),
        *(disqualify, regrade, standings, marks, publish, backup),
    )
}
