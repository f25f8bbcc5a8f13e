"""What an instructor does in one student's case: handing in for them, and setting their mark."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from ....submissions import Declaration
from ...entries import Student, as_team, team_id
from ...errors import UnusableInput
from ...intake.unpacking import file_name
from ...marks import Override, show_mark
from ...names import team_key
from ..client import upload_fields
from ..course import Course
from ..errors import Refused
from ..settings import Moment
from ..store import Submission
from ..submit import Upload, hand_in


def hand_in_for(
    course: Course,
    task: str,
    who: str,
    model: Path,
    received: str,
    declared: Declaration,
    attached: Sequence[Path] = (),
) -> tuple[Submission, bool]:
    """Whether or not the task is open, and without quota. `received` is on the course's clock."""
    course.store.check_writable()
    assignment, member = course.assignment(task), course.store.member(who)
    if ":" not in received:
        raise UnusableInput(f"{received!r} has no time of day: give one such as '2030-01-31 23:59'")
    try:
        moment = TypeAdapter(Moment).validate_python(received, context={"zone": course.settings.time_zone})
    except ValidationError:
        raise UnusableInput(
            f"{received!r} is not a clear time: give one such as '2030-01-31 23:59', with an offset such as "
            "+01:00 if course.toml has no time_zone or the clocks change then"
        ) from None
    if moment > course.now():
        raise UnusableInput(f"{course.settings.show(moment)} is yet to come: give an earlier time")
    name, files, attachments = file_name(model.name), dict[str, BinaryIO](), dict[str, BinaryIO]()
    for field, (own, data) in upload_fields(model, attached):
        into = attachments if field == "attachment" else files
        into[f"{name}.toml" if field == "declaration" else file_name(own)] = BytesIO(data)
    try:
        upload = Upload(name, files, declared, moment, attachments, by_instructor=True)
        return hand_in(course, assignment.name, member, upload)
    except Refused as refusal:
        raise UnusableInput(str(refusal)) from None


def whose_mark(course: Course, task: str, who: str, *, team: bool) -> Student:
    """A student, or with `team`, the team of that name or of that student."""
    # A team that everybody has left may still have a mark to undo.
    known, prefix = [*course.teams.entrants(task), *course.store.overrides(task)], team_id("")
    names = (whose.removeprefix(prefix) for whose in known if whose.startswith(prefix))
    name = next((one for one in names if team_key(one) == team_key(who)), None)
    if team and name:
        return as_team(name, [])
    try:
        member = course.store.member(who)
    except UnusableInput:
        if name:
            raise UnusableInput(f"{name} is a team, not a student: add --team") from None
        raise
    if team and not course.teams.team_of(member.id, task):
        raise UnusableInput(f"{member.id} is in no team for {task}: leave out --team")
    return course.teams.entrant(member.id, task) if team else member.student


def override_mark(course: Course, task: str, override: Override) -> None:
    best = course.assignment(task).task.definition.marks.best
    if not 0 <= override.mark <= best:
        raise UnusableInput(f"{task} is marked out of {show_mark(best)}: give a mark from 0 to that")
    course.store.set_override(task, override)
