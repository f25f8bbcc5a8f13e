"""Enrolling students, and their tokens and teams."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..options import (
    Charset,
    Delimiter,
    HeaderLine,
    Json,
    SheetName,
    table_hints,
)
from ..output import Refusal, say, say_json, table
from .arguments import ROSTER, WHO, Folder, opened

if TYPE_CHECKING:
    from ...leaderboard.lms.roster import Member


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
    from ...leaderboard.course.admin.enrolment import enrol
    from ...leaderboard.lms.roster import Member, read_roster
    from ...leaderboard.names import cleaned

    name, email = cleaned(name or ""), cleaned(email or "")
    if (name or email or team) if roster else not (name and email):
        raise Refusal("give either --name and --email, or --roster")
    with opened(folder) as course:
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
    with opened(folder) as course:
        member = course.store.member(student)
        _say_tokens({member: course.store.reissue(member)}, as_json)


def _say_tokens(tokens: dict["Member", str], as_json: bool) -> None:
    from ...leaderboard.course.tokens import tokens_csv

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
    from ...leaderboard.course.admin.enrolment import change_teams, settled_tasks, teams_in
    from ...leaderboard.entries import names_listed
    from ...leaderboard.lms.roster import read_roster
    from ...leaderboard.names import cleaned

    join = cleaned(join)
    if bool(join) + alone != bool(students) or (students and roster):
        raise Refusal("give students with either --join NAME or --alone, or else --roster")
    with opened(folder) as course:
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
