"""A course's results for its instructor, and its static site for everyone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ...reports.look import render
from ...tasks import TableHints
from ...tasks.files import check_free
from ..archives import RESULTS, UnusableInput
from ..class_list import class_list
from ..copies import Fingerprint
from ..gradebooks import read_gradebook
from ..grading import Graded
from ..output import write_files
from ..pseudonyms import pseudonyms
from ..ranking import class_standings
from ..results import Results
from ..site import site_pages
from ..standings import Standing
from .assignment import Assignment
from .board import Board
from .folder import DATABASE, Course
from .store import Submission


def course_results(
    course: Course,
    name: str,
    *,
    final: bool = False,
    gradebook: str | Path | None = None,
    column: str | None = None,
    hints: TableHints | None = None,
) -> Results:
    """They are final if asked, or once the task is released. Write them with `key=store.pseudonym_key`."""
    assignment = course.assignment(name)
    task, final = assignment.task, final or assignment.terms.released
    book = read_gradebook(Path(gradebook), task, column, hints) if gradebook else None
    _check_current(course, assignment)
    submissions = list(course.store.submissions(task=name))
    students = {member.id: member.student for member in course.store.members()}
    graded, barred = [], defaultdict(list)
    for one in submissions:
        fingerprint = Fingerprint.from_bytes(one.fingerprint) if one.fingerprint else None
        graded.append(Graded(assignment.entry(one, students[one.student]), fingerprint))
        if one.disqualified is not None:
            barred[one.student].append(one)
    standings = class_standings(task, graded, class_list(set(students.values()), book), final)
    by_id = {one.id: one for one in submissions}
    flagged = [
        replace(one, flags=(*one.flags, *_disqualifications(one, barred[one.student.id], by_id)))
        for one in standings
    ]
    return Results(task, flagged, final, gradebook=book)


def _disqualifications(
    standing: Standing, barred: list[Submission], by_id: dict[int, Submission]
) -> Iterator[str]:
    """A file that is sent with another declaration is a new submission, so a barred network can come back."""
    counted = [by_id[one.attempt] for one in (standing.entry, standing.earlier) if one and one.file]
    for one in barred:
        yield f"submission {one.id} disqualified: {one.disqualified}"
        for other in counted:
            if other.disqualified is None and one.fingerprint and other.fingerprint == one.fingerprint:
                yield f"submission {other.id} counts, and is the same network as {one.id}"


def publish(course: Course, folder: str | Path, *, real_names: bool = False, replace: bool = False) -> Path:
    """Write the pages of each task that has opened, and give the first page's path."""
    folder = Path(folder)
    if secret := [name for name in (DATABASE, *RESULTS) if (folder / name).exists()]:
        raise UnusableInput(f"{folder} holds {secret[0]}, which is not for the public: choose another folder")
    opened = [one for one in course.assignments() if one.terms.has_opened(datetime.now(UTC))]
    if not opened:
        raise UnusableInput("no task has opened yet, so there is nothing to publish")
    pages = dict(_pages(course, opened, real_names))
    check_free((folder / name for name in pages), replace=replace)
    write_files(folder, pages.items(), key="")  # this folder is public, and the key is not
    return folder / "index.html"


def _pages(course: Course, opened: list[Assignment], real_names: bool) -> Iterator[tuple[str, str]]:
    names = {member.id: member.name for member in course.store.members()}
    names = names if real_names else pseudonyms(course.store.pseudonym_key, names)
    several = len(course.settings.tasks) > 1
    if several:
        yield "index.html", render("course-index.html", title=course.settings.title, assignments=opened)
    for assignment in opened:
        _check_current(course, assignment)
        view = Board(course).view(assignment)
        for path, page in site_pages(assignment.task, view.standings, names, final=assignment.terms.released):
            yield f"{assignment.name}/{path}" if several else path, page


def _check_current(course: Course, assignment: Assignment) -> None:
    if outdated := course.store.outdated(assignment.name, assignment.version):
        raise UnusableInput(
            f"{assignment.name} has changed since {outdated:,} of its submissions were graded: "
            f"run netgolf course regrade {course.folder} {assignment.name}"
        )
