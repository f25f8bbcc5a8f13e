"""netgolf course ..."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from .options import (
    ENCODING,
    SCALING,
    Attach,
    Charset,
    Columns,
    Cutoff,
    Delimiter,
    EncodingName,
    Fill,
    Force,
    Gaps,
    HeaderLine,
    Json,
    ModelFile,
    ScalingName,
    SheetName,
    TaskName,
    table_hints,
)
from .output import FAILED, Refusal, checking_arguments, say, say_json, table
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
    from ..leaderboard.lms.roster import Member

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
    from ..leaderboard.lms.roster import read_roster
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
    team: Annotated[str, Option(metavar="NAME", help="The team that they join.", show_default=False)] = "",
    roster: Annotated[Path | None, ROSTER] = None,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    as_json: Json = False,
) -> None:
    """Add one student, or all who are new in a roster, and print their tokens."""
    from ..leaderboard.course.admin.enrolment import enrol
    from ..leaderboard.lms.roster import Member, read_roster
    from ..leaderboard.names import cleaned

    name, email = cleaned(name or ""), cleaned(email or "")
    if (name or email or team) if roster else not (name and email):
        raise Refusal("give either --name and --email, or --roster")
    with _opened(folder) as course:
        hints = table_hints(charset, delimiter, sheet=sheet, header_line=header_line)
        if roster:
            members = read_roster(roster, hints, course.store.members())
        else:
            members = [Member(email, name, email if "@" in email else "", cleaned(team))]
        tokens = enrol(course, members)
    if roster and any(one.team for one in members if one not in tokens):
        say(
            "Those who were enrolled keep their teams: netgolf course team --roster changes them.", aside=True
        )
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
    from ..leaderboard.course.tokens import tokens_csv

    if as_json:
        rows = [{"id": one.id, "name": one.name, "email": one.email, "token": tokens[one]} for one in tokens]
        return say_json({"students": rows})
    say(*tokens_csv(tokens).splitlines())
    say(f"New tokens: {len(tokens):,}. They are shown only now, and are not in tokens.csv.", aside=True)


def team(
    folder: Folder,
    students: Annotated[list[str] | None, Argument(metavar="[STUDENT]...", help=WHO)] = None,
    join: Annotated[str, Option(metavar="NAME", help="Their team, old or new.", show_default=False)] = "",
    alone: Annotated[bool, Option("--alone", help="Take them out of their team.")] = False,
    roster: Annotated[Path | None, Option(metavar="ROSTER.csv", help="Go by its team column.")] = None,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="For this task only, even after its deadline.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Even if marks change, or submissions are left behind.")
    ] = False,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
) -> None:
    """List the teams, or change them for the tasks whose deadline has not passed."""
    from ..leaderboard.course.admin.enrolment import change_teams, settled_tasks, teams_in
    from ..leaderboard.entries import names_listed
    from ..leaderboard.lms.roster import read_roster
    from ..leaderboard.names import cleaned

    join = cleaned(join)
    if bool(join) + alone != bool(students) or (students and roster):
        raise Refusal("give students with either --join NAME or --alone, or else --roster")
    with _opened(folder) as course:
        task = task and course.assignment(task).name
        if not (students or roster):
            rows = [
                [name, one.team, names_listed((own.name for own in one.members), len(one.members))]
                for name in ([task] if task else course.settings.tasks)
                for one in sorted(course.teams.entrants(name).values())
                if one.team
            ]
            return say(*(table(rows, ("task", "team", "members")) if rows else ["There are no teams."]))
        wanted = {course.store.member(who).id: join for who in students or ()}
        if roster:
            hints = table_hints(charset, delimiter, sheet=sheet, header_line=header_line)
            wanted = teams_in(read_roster(roster, hints, for_teams=True), course)
        moves, effects = change_teams(course, wanted, task, force=force)
        settled = settled_tasks(course)
    rows = [[one.student, one.task, one.before or "(alone)", one.after or "(alone)"] for one in moves]
    say(*(table(rows, ("student", "task", "from", "to")) if rows else ["No task's teams have changed."]))
    for effect in effects:
        say(f"So {effect}.")
    if settled and not task:
        say(f"These are over, and keep their teams unless --task names one: {', '.join(settled)}", aside=True)


def hand_in(
    folder: Folder,
    task: SetTask,
    student: Annotated[str, Argument(metavar="STUDENT", help=WHO)],
    file: ModelFile,
    received: Annotated[
        str, Option(metavar="'YYYY-MM-DD HH:MM'", help="When it counts as received, on the course's clock.")
    ],
    columns: Columns = None,
    encoding: Annotated[EncodingName | None, ENCODING] = None,
    scaling: Annotated[ScalingName | None, SCALING] = None,
    missing: Gaps = None,
    fill: Fill = None,
    cutoff: Cutoff = None,
    epochs: Annotated[int | None, Option(min=1, metavar="N", help="How many it was trained for.")] = None,
    attach: Attach = None,
    as_json: Json = False,
) -> None:
    """Hand in a model for a student, even to a closed task. It uses no quota."""
    from ..leaderboard.course.admin.by_hand import hand_in_for
    from ..leaderboard.course.live_standings import Boards
    from ..submissions import Declaration
    from ..submissions.grading.text import grade_text

    with checking_arguments():
        declared = Declaration.from_text(
            columns=columns or None,
            encoding=encoding,
            scaling=scaling,
            missing=missing,
            fill=fill,
            cutoff=cutoff,
            epochs=epochs,
        )
    with _opened(folder) as course:
        one, new = hand_in_for(course, task, student, file, received, declared, attach or ())
        [receipt], time = Boards(course).receipts([one], one.student), course.settings.show(one.received)
    if as_json:
        say_json(receipt.to_json() | {"student": one.student, "repeated": not new})
    else:
        say(
            *grade_text(receipt.entry.grade, str(file)).splitlines(),
            "",
            f"{'Handed in' if new else 'Already handed in'} for {receipt.team or receipt.sender} "
            f"as submission {one.id}, received on {time}. Days late: {receipt.entry.days_late}.",
        )
    raise Exit(0 if receipt.entry.grade.verdict == "pass" else FAILED)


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
        task = task and course.assignment(task).name
        stored = course.submissions_of(whose, task) if whose else course.store.submissions(task=task)
        receipts = Boards(course).receipts(stored, whose or "")
        found = [(one, str(course.model_path(one.submission))) for one in receipts]
    if as_json:
        shown = []
        for receipt, path in found:
            record = receipt.to_json()
            for keys, attached in zip(record["attachments"], receipt.attachments, strict=True):
                keys["path"] = str(course.attachment_path(attached))
            shown.append(record | {"student": receipt.submission.student, "path": path})
        return say_json({"submissions": shown})
    rows = []
    for receipt, path in found:
        one, grade, late = receipt.submission, receipt.entry.grade, receipt.entry.days_late or ""
        verdict = grade.verdict + " (out of date)" * receipt.outdated
        size = "" if grade.parameters is None else f"{grade.parameters:,}"
        who = one.student + f" ({receipt.team})" * bool(receipt.team) + ", by you" * one.by_instructor
        rows.append([str(one.id), one.task, who, settings.show(one.received), str(late), verdict, size, path])
        for attached in receipt.attachments:
            time, place = settings.show(attached.received), str(course.attachment_path(attached))
            rows.append(["", "", "", time, "", "attachment", "", place])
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


def override(
    folder: Folder,
    task: SetTask,
    who: Annotated[str, Argument(metavar="STUDENT", help=f"{WHO} With --team, a team's name too.")],
    mark: Annotated[float | None, Option(metavar="N", help="No late penalty is taken off it.")] = None,
    reason: Annotated[str, Option(metavar="TEXT", help="It is in their feedback.", show_default=False)] = "",
    team: Annotated[bool, Option("--team", help="For the whole team.")] = False,
    undo: Annotated[bool, Option("--undo", help="Go back to the mark that was earned.")] = False,
) -> None:
    """Set a student's or a team's mark by hand. No rank changes, and nobody else's mark."""
    from ..leaderboard.course.admin.by_hand import override_mark, whose_mark
    from ..leaderboard.marks import Override, show_mark
    from ..leaderboard.names import cleaned

    if {mark is not None, bool(reason := cleaned(reason))} != {not undo}:
        raise Refusal("give either --mark N and --reason TEXT, or --undo")
    with _opened(folder) as course:
        whose = whose_mark(course, course.assignment(task).name, who, team=team)
        if mark is not None:
            override_mark(course, task, Override(whose.id, round(mark, 2), reason))
        elif not course.store.remove_override(task, whose.id):
            raise Refusal(f"{whose.name} has no mark set by hand for {task}: a team's is undone with --team")
    now = "no longer set by hand" if undo else f"now {show_mark(mark)}"
    say(f"The mark of {whose.name} for {task} is {now}.")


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


def all_marks(
    folder: Folder,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the table here.")] = None,
    final: Final = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Print one table of every student's marks, with a column for each task that has opened."""
    from dataclasses import asdict

    from ..common.atomic_write import writing
    from ..leaderboard.course.admin.results import all_marks
    from ..leaderboard.export.public_folder import check_not_public
    from ..leaderboard.export.tables import as_csv
    from ..leaderboard.marks import show_mark

    with _opened(folder) as course:
        students, notices = all_marks(course, final=final)
    header = "student", "id", *(students[0].marks if students else ()), "total", "notes"
    rows = [
        [one.student, one.id, *map(show_mark, [*one.marks.values(), one.total]), "; ".join(one.notes)]
        for one in students
    ]
    if out:
        check_not_public(out.parent)
        with writing(out, replace=force) as draft:
            draft.write_bytes(as_csv(header, rows).encode())
    if as_json:
        say_json({"students": [asdict(one) | {"total": one.total} for one in students]})
    else:
        say(*table(rows, header))
    say(*notices, aside=True)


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
    skipped = _say_skipped(report, "is copied without some or all of its files")
    if as_json:
        return say_json({"backup": str(out), "submissions": report.done, "skipped": skipped})
    say(f"Wrote {out}. Submissions: {report.done:,}.")


COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__.replace("_", "-"): command
    for command in (
        *(new, serve, check, add_task, add_student, reissue, team, hand_in, submissions),
        *(disqualify, override, regrade, standings, marks, all_marks, publish, backup),
    )
}
