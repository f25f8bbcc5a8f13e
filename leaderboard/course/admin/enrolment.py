"""Adding students, and moving them between teams.

A team's submissions never leave it. What a student handed in alone goes wherever they go.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ....common.text import listed, plain
from ...entries import team_id
from ...errors import UnusableInput
from ...lms.roster import Member
from ..course import Course
from ..store import find_member
from ..teams import EVERY_TASK


@dataclass(frozen=True, slots=True)
class Move:
    student: str
    task: str
    before: str
    after: str
    """The names of teams, or "" for working alone."""


def settled_tasks(course: Course) -> list[str]:
    """Those whose teams change only when they are named, since marks may have been given."""
    now, tasks = course.now(), course.settings.tasks
    over = [name for name, terms in tasks.items() if terms.released or (terms.deadline or now) < now]
    return over + [name for name in course.store.tasks_with_submissions() if name not in tasks]


def enrol(course: Course, members: Iterable[Member]) -> dict[Member, str]:
    """Gives the token of each who is new. They have no share in their team's settled tasks."""
    spelt = [replace(one, team=course.teams.spelt(one.team)) for one in members]
    return course.store.enrol(spelt, settled_tasks(course))


def teams_in(roster: Sequence[Member], course: Course) -> dict[str, str]:
    """By the course's ids of its students."""
    enrolled = list(course.teams.members.values())
    known = {plain(one.id): one for one in enrolled}
    try:
        return {(known.get(plain(one.id)) or find_member(enrolled, one.id)).id: one.team for one in roster}
    except UnusableInput as error:
        raise UnusableInput(f"{error}. Correct the roster, or run netgolf course add-student") from None


def change_teams(
    course: Course, wanted: dict[str, str], task: str | None = None, *, force: bool = False
) -> list[Move]:
    """Put each student in a team, or in none: for `task`, or else for all that are unsettled or to come.

    Only with `force` does anybody leave a team that has handed in something.
    """
    teams, settled = course.teams, settled_tasks(course)
    tasks = [task] if task else [name for name in course.settings.tasks if name not in settled]
    wanted = {student: teams.spelt(team) for student, team in wanted.items()}
    moves = [
        Move(student, name, before, team)
        for student, team in wanted.items()
        for name in tasks
        if (before := teams.team_of(student, name)) != team
    ]
    losing = [
        f"{move.student} ({move.before} in {move.task})"
        for move in moves
        if move.before and any(course.store.submissions(entrant=team_id(move.before), task=move.task))
    ]
    if losing and not force:
        raise UnusableInput(
            f"a team's submissions stay with it, and would no longer count for {listed(losing, 5)}: "
            "add --force if that is meant"
        )
    memberships = dict[tuple[str, str], str]()
    for student, team in wanted.items():
        if not task:
            memberships |= {(student, name): teams.team_of(student, name) for name in settled}
            memberships[student, EVERY_TASK] = team
        memberships |= {(student, name): team for name in tasks}
    course.store.set_teams(memberships)
    return moves
