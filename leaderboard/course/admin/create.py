"""Making a course's folder, and adding a task to it."""

import filecmp
import json
import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ....reports.disclosure import may_plot_rows
from ....submissions.limits import MAX_FILE_BYTES
from ....tasks import Task, copy_task
from ....tasks.toml_writer import task_text
from ...edited import EditedFiles
from ...errors import UnusableInput
from ...export.pseudonyms import new_key
from ...export.public_folder import check_not_public
from ...grading import check_can_grade
from ...lms.roster import Member
from ...references import with_references_in
from ..course import DATABASE, FILES, SETTINGS, TASKS, TOKENS, Course
from ..database import create_database
from ..settings import AssignmentSettings, CourseSettings, read_settings, zone_named
from ..tokens import tokens_csv

BYTES_A_PARAMETER = 13
"""Keras saves each weight with two numbers of Adam's, and a file has some more."""
UPLOADS_STORED = 32
"""So many of the largest uploads fit in a student's storage, about as with the default limits."""
COMMENTS = {
    "": ["A running server follows this file as soon as it is saved. netgolf course check reports mistakes."],
    "upload_mib": ["The most that one upload may hold, and all of one student's together."],
    "requests_a_minute": ["For each student."],
}
NO_ZONE = '# time_zone = "Europe/Paris"    # of the times below, and of the midnight that renews quotas\n'
TAKEN = "the course already has a task {}: give this one another name"
TERMS = """
[tasks.{key}]    # its rules and marks are in {file}
# opens = 2030-01-10 09:00:00
# deadline = 2030-01-31 23:59:00
daily_quota = {quota}
# late_penalty = 10    # marks off for each day, or part of one
# late_days = 3        # how long after the deadline entries are still taken
released = false       # true closes the task, and shows the results on the private rows
# extensions."ann@example.edu" = 2030-02-07 23:59:00
"""


def new_course(
    folder: str | Path,
    tasks: Sequence[Task],
    members: Sequence[Member],
    *,
    title: str | None = None,
    time_zone: str | None = None,
) -> Path:
    """Gives the path of tokens.csv. The folder gets its own copy of each task and its files."""
    folder = Path(folder)
    keys: dict[str, object] = {"title": title or folder.resolve().name}
    if time_zone:
        try:
            keys["time_zone"] = zone_named(time_zone).key
        except ValueError as error:
            raise UnusableInput(str(error)) from None
    for key in "upload_mib", "storage_mib", "requests_a_minute":
        keys[key] = CourseSettings.model_fields[key].default
    keys |= _room_for(tasks, CourseSettings.model_fields["upload_mib"].default)
    with drafting(folder) as draft:
        text = task_text(keys, COMMENTS) + ("" if time_zone else NO_ZONE)
        text += "".join(_terms(_copy_in(task, draft)) for task in tasks)
        (draft / SETTINGS).write_text(text, encoding="utf-8")
        create_database(draft / DATABASE, new_key())
        with Course(draft) as course:
            (draft / TOKENS).touch(0o600)
            (draft / TOKENS).write_bytes(tokens_csv(course.store.enrol(members)).encode())
    return folder / TOKENS


def add_task(course: Course, task: Task) -> str:
    """Gives the name by which the course knows it. It is open until course.toml says otherwise.

    What a removed task of that name left in tasks/ moves to edited/, if it differs.
    """
    course.store.check_writable()
    check_can_grade(task)  # a running server would take it up at once
    listed, edited = read_settings(course.folder / SETTINGS).tasks, EditedFiles(course.folder)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=course.folder) as draft:
        name = _copy_in(task, Path(draft))
        if name in listed and (course.folder / TASKS / f"{name}.toml").exists():
            raise UnusableInput(TAKEN.format(name))
        # The task file comes last, as a running server reads it at once.
        for new in sorted(Path(draft, TASKS).iterdir(), key=lambda path: path.suffix == ".toml"):
            if (left := course.folder / TASKS / new.name).exists() and not filecmp.cmp(
                left, new, shallow=False
            ):
                edited.take(left, Path(TASKS, left.name))
            new.replace(left)
    if name not in listed:
        with (course.folder / SETTINGS).open("a", encoding="utf-8") as file:
            file.write(_terms(name))
    return name


def make_room(course: Course, task: Task) -> dict[str, int]:
    """Raise the limits in course.toml that are too low for the task's networks. Gives their new values."""
    settings = read_settings(path := course.folder / SETTINGS)
    needed = _room_for([task], settings.upload_mib)
    raised = {key: mib for key, mib in needed.items() if mib > getattr(settings, key)}
    text = path.read_text(encoding="utf-8-sig")
    for key, mib in raised.items():
        text, found = re.subn(rf"""(?m)^([ \t]*["']?{key}["']?[ \t]*=[ \t]*)[^\s#]+""", rf"\g<1>{mib}", text)
        text = text if found else f"{key} = {mib}\n{text}"
    if raised:
        path.write_text(text, encoding="utf-8")
    return raised


def _room_for(tasks: Sequence[Task], upload_mib: float) -> dict[str, int]:
    """The limits that the largest networks on images need. None, if those fit in `upload_mib`."""
    largest = max((task.limits.parameters for task in tasks if task.image_shape), default=0)
    needed = math.ceil(min(largest * BYTES_A_PARAMETER, MAX_FILE_BYTES) / 2**20)
    return {"upload_mib": needed, "storage_mib": needed * UPLOADS_STORED} if needed > upload_mib else {}


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Give an empty course folder, whose contents move to `folder` only if the block ends well."""
    names = TASKS, FILES, TOKENS, SETTINGS, DATABASE  # the database comes last, as it marks a whole course
    if taken := [name for name in names if (folder / name).exists()]:
        raise UnusableInput(f"{folder / taken[-1]} exists, and is never replaced: choose another folder")
    check_not_public(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as temporary:
        draft = Path(temporary)
        for name in TASKS, FILES:
            (draft / name).mkdir(0o700)
        yield draft
        for name in names:
            if (draft / name).exists():
                (draft / name).rename(folder / name)


def _copy_in(task: Task, folder: Path) -> str:
    """Gives the name by which the course knows it."""
    try:
        own = with_references_in(task.redefined(plot_rows=may_plot_rows(task)), folder / TASKS)
        path, _ = copy_task(own, folder / TASKS, private=True)
    except FileExistsError:
        raise UnusableInput(TAKEN.format(task.name)) from None
    return path.stem


def _terms(name: str) -> str:
    """A task's table for course.toml."""
    key = name if name.isascii() and "." not in name else json.dumps(name, ensure_ascii=False)
    return TERMS.format(key=key, file=f"{TASKS}/{name}.toml", quota=AssignmentSettings().daily_quota)
