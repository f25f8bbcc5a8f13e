"""From an upload to a stored grade. The files reach the disk first, and then the row that counts."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from ...common.hashing import stream_hash, value_hash
from ...submissions import Declaration, Grade, UnreadableModel
from ...submissions.errors import GradingFault
from ...submissions.sandbox.turns import waiting
from ...tasks import Task
from ..entries import Entry, Student
from ..grading import grade_file
from ..intake.archives import UnreadableFile, files_of, is_zip
from ..intake.unpacking import Attachment, Unpacker
from ..lms.roster import Member
from .assignment import Assignment
from .course import Course
from .errors import Refused
from .store import ROOM_FOR_A_ROW, AttachedFile, Submission


@dataclass(frozen=True)
class Upload:
    model: str
    files: dict[str, BinaryIO]
    """The model and what goes beside it, by names that are fit to be written."""
    declared: Declaration
    received: datetime
    attachments: dict[str, BinaryIO] = field(default_factory=dict)
    by_instructor: bool = False
    """Then it is taken whatever the time and the limits, and uses no quota."""


def opened_assignment(course: Course, name: str, now: datetime) -> Assignment:
    settings = course.settings
    if not (terms := settings.tasks.get(name)):
        raise Refused(404, f"There is no task {name[:100]!r}. The course has {', '.join(settings.tasks)}.")
    if terms.opens and not terms.has_opened(now):
        raise Refused(403, f"{name} opens on {settings.show(terms.opens)}.")
    return course.assignment(name)


def quota_left(course: Course, task: str, entrant: Student, now: datetime) -> int:
    settings = course.settings
    used = course.store.quota_used(entrant, task, *settings.day_of(now))
    return max(settings.tasks[task].daily_quota - used, 0)


def hand_in(course: Course, name: str, member: Member, upload: Upload) -> tuple[Submission, bool]:
    """Gives the submission, and whether it is new. One student's or team's calls must not overlap."""
    assignment = (
        course.assignment(name) if upload.by_instructor else opened_assignment(course, name, upload.received)
    )
    store, entrant = course.store, course.teams.entrant(member.id, name)
    # What a teammate handed in alone may leave with them, so sending that again makes it the team's own.
    digests, size = _digests(name, [entrant, member.student] if entrant.team else [entrant], upload)
    for digest in digests:
        if earlier := next(store.submissions(digest=digest), None):
            _repeat(course, assignment, entrant, earlier, upload)
            return next(store.submissions(digest=digest)), False
    attached = _described(digest := digests[0], upload)
    if not upload.by_instructor:
        _check_open(course, assignment, entrant, upload.received)
        _check_quota(course, assignment, entrant, upload.received)
        _check_room(course, entrant, size + sum(one.size for one in attached))
    folders = {course.files_of(digest): upload.files} | _folders(course, attached, upload)
    with _written(folders):
        path = course.files_of(digest) / upload.model
        graded = _grade(
            assignment.task, path, member.student, upload.declared, if_quick=not upload.by_instructor
        )
    with _removed_if_full(folders):
        store.add(
            graded,
            assignment.version,
            received=upload.received,
            digest=digest,
            size=size,
            declared=upload.declared,
            entrant=entrant,
            attached=attached,
            by_instructor=upload.by_instructor,
        )
    return next(store.submissions(digest=digest)), True


def _repeat(
    course: Course, assignment: Assignment, entrant: Student, earlier: Submission, upload: Upload
) -> None:
    """It restores what is lost, and adds any attachment that is new."""
    stored = {one.digest: one for one in course.store.attachments(earlier)}
    attached = _described(earlier.digest, upload)
    if (new := [one for one in attached if one.digest not in stored]) and not upload.by_instructor:
        _check_open(course, assignment, entrant, upload.received)
        _check_room(course, entrant, sum(one.size for one in new))
    if not course.is_intact(earlier):
        _restore(course, earlier, upload)
    # What is read may have grown since, or a limit have been raised.
    if earlier.grade.verdict == "invalid" and not assignment.terms.released:
        graded = graded_again(course, assignment.task, earlier, if_quick=not upload.by_instructor)
        if graded.grade.verdict != "invalid":
            if not earlier.by_instructor:
                _check_quota(course, assignment, entrant, earlier.received)
            course.store.replace_grades([(earlier.id, graded)], assignment.version)
    lacking = [one for one in attached if one in new or not course.is_intact(one)]
    for folder, files in _folders(course, lacking, upload).items():
        with _removed_on_failure(folder):
            _write_durably(folder, files)
    if new:
        with _removed_if_full(_folders(course, new, upload)):
            course.store.attach(earlier.id, new)


def _described(submission: str, upload: Upload) -> list[AttachedFile]:
    """Its attachments. Each has a folder of its own, so no reader of a model can come upon it."""
    found = []
    for name, stream in upload.attachments.items():
        content, size = _measured(stream)
        digest = value_hash((submission, name, content))
        found.append(AttachedFile(digest, name, size + ROOM_FOR_A_ROW, upload.received))
    return found


def _folders(course: Course, attached: list[AttachedFile], upload: Upload) -> dict[Path, dict[str, BinaryIO]]:
    return {course.files_of(one.digest): {one.file: upload.attachments[one.file]} for one in attached}


@contextmanager
def _written(folders: Mapping[Path, dict[str, BinaryIO]]) -> Iterator[None]:
    """None of them stays unless the block ends well."""
    with ExitStack() as stack:
        for folder, files in folders.items():
            stack.enter_context(_removed_on_failure(folder))
            _write_durably(folder, files)
        yield


@contextmanager
def _removed_if_full(folders: Iterable[Path]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:  # after any other failure the row may yet turn up, and need its files
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
        raise


def _restore(course: Course, lost: Submission, upload: Upload) -> None:
    names = {upload.model: lost.file, f"{upload.model}.toml": f"{lost.file}.toml"}
    with _removed_on_failure(folder := course.files_of(lost.digest)):
        _write_durably(folder, {names.get(name, name): data for name, data in upload.files.items()})


@contextmanager
def _removed_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def graded_again(course: Course, task: Task, submission: Submission, *, if_quick: bool = False) -> Entry:
    """Raises GradingFault if its files are lost."""
    if not course.is_intact(submission):
        raise GradingFault(lost_file(course, submission))
    student = Student(submission.student, submission.student)
    declared = Declaration.model_validate_json(submission.declared)
    return _grade(task, course.model_path(submission), student, declared, if_quick=if_quick)


def lost_file(course: Course, submission: Submission) -> str:
    return (
        f"{course.model_path(submission)} is lost or damaged, or a file beside it is: "
        "copy them back from a backup, have the student send the same again, or disqualify the submission"
    )


def _check_open(course: Course, assignment: Assignment, entrant: Student, now: datetime) -> None:
    if not assignment.is_open_for(entrant.id, now):
        settings, closes = course.settings, assignment.closes_for(entrant.id)
        why = (
            f"closed on {settings.show(closes)}, and this arrived on {settings.show(now)}"
            if closes and closes < now
            else "is closed, since its results are out"
        )
        raise Refused(403, f"{assignment.name} {why}. Ask your instructor if you need more time.")


def _check_room(course: Course, entrant: Student, size: int) -> None:
    settings = course.settings
    if course.store.bytes_used(entrant) + size > settings.storage_mib * 2**20:
        raise Refused(
            413,
            f"Your submissions would pass the limit of {settings.storage_mib:g} MiB: ask your instructor.",
        )


def _check_quota(course: Course, assignment: Assignment, entrant: Student, now: datetime) -> None:
    if not quota_left(course, assignment.name, entrant, now):
        _, midnight = course.settings.day_of(now)
        raise Refused(
            429,
            f"{'Your team has' if entrant.team else 'You have'} used the day's quota of "
            f"{assignment.terms.daily_quota} for {assignment.name}. "
            f"It is renewed on {course.settings.show(midnight)}. netgolf grade gives the same grade at home.",
            (midnight - now).total_seconds(),
        )


def _digests(task: str, owners: list[Student], upload: Upload) -> tuple[list[str], int]:
    """What tells one submission from another, were it each owner's, and the room that it takes.

    Names count only where they can change the grade, or a misnamed file could never be put right.
    """
    weights = [name for name in upload.files if name not in (upload.model, f"{upload.model}.toml")]
    hashes, sizes = zip(*map(_measured, upload.files.values()), strict=True)
    declared = upload.declared.model_dump_json(exclude_defaults=True)
    # The instructor may give a file that came late an earlier time.
    time = [upload.received.timestamp()] if upload.by_instructor else []
    rest = list(hashes), weights, is_zip(upload.model), declared, *time
    return [value_hash((task, one.id, *rest)) for one in owners], ROOM_FOR_A_ROW + sum(sizes)


def _measured(stream: BinaryIO) -> tuple[str, int]:
    """Its hash and its size."""
    content = stream_hash(stream)
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return content, size


@waiting()
def _write_durably(folder: Path, files: dict[str, BinaryIO]) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # left by a server that died before it stored the row
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir()
    for name, stream in files.items():
        with (folder / name).open("xb") as file:
            shutil.copyfileobj(stream, file)
            file.flush()
            os.fsync(file.fileno())
    if os.name == "posix":  # Windows can't open a folder
        for one in folder, folder.parent:
            descriptor = os.open(one, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _grade(task: Task, path: Path, student: Student, declared: Declaration, *, if_quick: bool) -> Entry:
    if not is_zip(path.name):
        return grade_file(task, path, student, declared, if_quick=if_quick)
    try:
        with files_of(path.parent) as files, Unpacker(student) as unpacker:
            models = unpacker.models_among(
                [Attachment(one.name, one) for one in files if one.name == path.name]
            )
            if unpacker.faults:
                raise UnreadableFile(unpacker.faults[0][1])
            if len(models) != 1:
                raise UnreadableFile(f"the zip holds {len(models)} models: hand in one at a time")
            with unpacker.laid_out(models[0]) as unpacked:
                declared = declared.over(Declaration.beside(path))
                entry = grade_file(task, unpacked, student, declared, if_quick=if_quick)
                return replace(entry, file=path.name)
    except (UnreadableFile, UnreadableModel) as error:
        return Entry(student, Grade.unmeasured(task, str(error)), path.name)
