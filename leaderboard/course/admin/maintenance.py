"""Regrading and backing up, both safe while the server runs."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....common.progress import progress_bar
from ....common.text import listed
from ....submissions import Grade, GradingFault
from ....tasks import copy_task
from ...copies.fingerprints import FORMAT as FINGERPRINT_FORMAT
from ...errors import UnusableInput
from ...export.public_folder import write_files
from ...grading import reader_pool
from ...references import with_references_in
from ..assignment import Assignment
from ..course import DATABASE, FILES, SETTINGS, TASKS, Course
from ..store import AttachedFile, Submission
from ..submit import graded_again, lost_file
from .create import drafting


@dataclass
class Report:
    done: int = 0
    changed: int = 0
    """Verdicts."""
    skipped: list[tuple[Submission, str]] = field(default_factory=list)
    """Each with the cause."""


def regrade(course: Course, name: str, *, verbose: bool | None = None) -> Report:
    """Grade a task's stored files again. One that is lost, or that netgolf fails on, keeps its grade.

    The new grades replace the old all at once, so nobody sees a ranking that is half done.
    """
    course.store.check_writable()
    assignment, submissions = course.assignment(name), list(course.store.submissions(task=name))
    grades, report = [], Report()
    with reader_pool() as pool, progress_bar(verbose) as show:
        work = [pool.submit(graded_again, course, assignment.task, one) for one in submissions]
        for done, (submission, future) in enumerate(zip(submissions, work, strict=True), 1):
            try:
                grades.append((submission.id, graded := future.result()))
            except GradingFault as fault:
                report.skipped.append((submission, str(fault)))
            else:
                report.done += 1
                report.changed += graded.grade.verdict != submission.grade.verdict
            show(done / len(work), f"graded {done:,} of {len(work):,}")
    course.store.replace_grades(grades, assignment.version)
    return report


def finish_queue(course: Course, assignment: Assignment) -> None:
    """Grade what waits for the server, which may not be running. Raises UnusableInput if one can't be."""
    for one in course.store.queued():
        if one.task == assignment.name:
            try:
                entry = graded_again(course, assignment.task, one)
            except GradingFault as fault:
                raise UnusableInput(f"submission {one.id} is queued, and can't be graded: {fault}") from None
            course.store.replace_grades([(one.id, entry)], assignment.version)


def refresh_fingerprints(course: Course, assignment: Assignment) -> list[str]:
    """Make anew those that an older netgolf stored, which match none of today's. No grade changes.

    Gives a notice if some would now be graded otherwise. They stay as they are, so that it is given again.
    """
    fresh, differing = {}, []
    with reader_pool() as pool:
        stale = course.store.without_fingerprint(assignment.name, FINGERPRINT_FORMAT)
        work = [pool.submit(graded_again, course, assignment.task, one) for one in stale]
        for one, future in zip(stale, work, strict=True):
            with suppress(GradingFault):
                graded = future.result()
                if _reading(graded.grade) != _reading(one.grade):
                    differing.append(str(one.id))
                elif graded.fingerprint:
                    fresh[one.id] = graded.fingerprint.to_bytes()
    if fresh:
        course.store.replace_fingerprints(fresh)
    notice = (
        f"An older netgolf graded submissions {listed(differing, 5)} otherwise than this one does: "
        f"run netgolf course regrade {course.folder} {assignment.name}"
    )
    return [notice] if differing else []


def _reading(grade: Grade) -> tuple[object, ...]:
    return grade.verdict, grade.parameters, grade.inputs, grade.own_scaler, grade.output


def back_up(course: Course, folder: str | Path) -> Report:
    """Write a course folder that needs nothing else, without tokens.csv. A lost file's grade is kept."""
    folder = Path(folder)
    if any(folder.resolve().is_relative_to((course.folder / own).resolve()) for own in (TASKS, FILES)):
        raise UnusableInput(f"{folder} is among what would be copied: choose another folder")
    assignments, report = course.assignments(), Report()
    with drafting(folder) as draft:
        shutil.copyfile(course.folder / SETTINGS, draft / SETTINGS)
        _copy_contents(course.folder / TASKS, draft / TASKS)
        for assignment in assignments:  # which may since have been made to extend a file elsewhere
            own = with_references_in(assignment.task, draft / TASKS, replace_files=True)
            copy_task(own, draft / TASKS, private=True, replace=True)
        course.store.copy_to(draft / DATABASE)
        with Course(draft) as copy:
            # A row is stored only after its files, and those never change.
            for submission in copy.store.submissions():
                if files := _stored_files(course, submission):
                    write_files(copy.files_of(submission.digest), files)
                    report.done += 1
                else:
                    report.skipped.append((submission, lost_file(course, submission)))
                for attached in copy.store.attachments(submission):
                    if files := _stored_files(course, attached):
                        write_files(copy.files_of(attached.digest), files)
                    else:
                        report.skipped.append(
                            (submission, f"{course.attachment_path(attached)} is lost or damaged")
                        )
    return report


def _stored_files(course: Course, stored: Submission | AttachedFile) -> list[tuple[str, bytes]]:
    """None of them, unless all can be read."""
    with suppress(OSError):
        if course.is_intact(stored):
            return [(path.name, path.read_bytes()) for path in course.files_of(stored.digest).iterdir()]
    return []


def _copy_contents(source: Path, target: Path) -> None:
    """Without their permissions, so that the copy of a read-only backup can be served."""
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        (_copy_contents if path.is_dir() else shutil.copyfile)(path, target / path.name)
