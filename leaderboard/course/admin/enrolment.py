"""Adding students, and moving them between teams.

A team's submissions never leave it. What a student handed in alone goes wherever they go.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ....common.text import listed, plain
from ...errors import UnusableInput
from ...lms.roster import Member
from ...marks import show_mark
from ..accounts import find_member
from ..course import DATABASE, Course
from ..live_standings import Board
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
) -> tuple[list[Move], list[str]]:
    """Put each student in a team, or in none: for `task`, or else for all that are unsettled or to come.

    Also gives a line on each mark that changes, and on each student who loses submissions.
    If there is any, nothing changes without `force`.
    """
    course.store.check_writable()
    teams, settled = course.teams, settled_tasks(course)
    tasks = [task] if task else [name for name in course.settings.tasks if name not in settled]
    wanted = {student: teams.spelt(team) for student, team in wanted.items()}
    moves = [
        Move(student, name, before, team)
        for student, team in wanted.items()
        for name in tasks
        if (before := teams.team_of(student, name)) != team
    ]
    memberships = dict[tuple[str, str], str]()
    for student, team in wanted.items():
        if not task:
            memberships |= {(student, name): teams.team_of(student, name) for name in settled}
            memberships[student, EVERY_TASK] = team
        memberships |= {(student, name): team for name in tasks}
    effects = _effects(course, memberships, sorted({move.task for move in moves}))
    if effects and not force:
        raise UnusableInput(
            f"no team was changed, as this would follow: {'; '.join(effects)}. Add --force if that is meant"
        )
    course.store.set_teams(memberships)
    return moves, effects


def _effects(course: Course, memberships: Mapping[tuple[str, str], str], tasks: list[str]) -> list[str]:
    """They are found by making the change in a copy of the database."""
    with TemporaryDirectory() as folder:
        course.store.copy_to(copy := Path(folder, DATABASE))
        with Course(course.folder, clock=course.now, database=copy) as trial:
            before = {task: _marks(trial, task) for task in tasks}
            owned = {task: _submissions(trial, task) for task in tasks}
            trial.store.set_teams(memberships)
            return [line for task in tasks for line in _differences(trial, task, before[task], owned[task])]


def _differences(
    course: Course, task: str, marks: Mapping[str, str], owned: Mapping[str, set[int]]
) -> Iterator[str]:
    kept = _submissions(course, task)
    for student, mark in sorted(_marks(course, task).items()):
        if mark != marks[student]:
            yield f"the mark of {student} for {task} goes from {marks[student]} to {mark}"
        if lost := sorted(owned[student] - kept[student]):
            yield f"{student} loses these submissions to {task}: {listed(map(str, lost), 5)}"


def _marks(course: Course, task: str) -> dict[str, str]:
    """Every student's, as it is shown."""
    standings = Board(course).view(course.assignment(task)).standings
    marks = {one.student.id: one.mark for one in standings}
    marks |= {whose: one.mark for whose, one in course.store.overrides(task).items()}
    teams = course.teams
    return {
        one: show_mark(marks.get(one, marks.get(teams.entrant_id(one, task)))) or "none"
        for one in teams.members
    }


def _submissions(course: Course, task: str) -> dict[str, set[int]]:
    """The ids of those that count for each student."""
    teams = course.teams
    return {one: course.store.submission_ids(teams.entrant_id(one, task), task) for one in teams.members}
