"""A course's results for its instructor, and its static site for everyone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ....common.atomic_write import check_free
from ....common.text import listed
from ....reports.rendering import render
from ....tasks import TableHints
from ....tasks.store import home
from ...copies.fingerprints import Fingerprint
from ...edited import EDITED, EditedFiles
from ...errors import UnusableInput
from ...export.aliases import aliases
from ...export.public_folder import contents, is_site, replace_public_folder
from ...export.site import site_pages
from ...flags import Flag
from ...intake.archives import RESULTS
from ...lms.gradebooks import read_gradebook
from ...lms.student_matching import class_list
from ...pipeline import class_standings
from ...results import Results
from ..assignment import Assignment, entry_of
from ..course import DATABASE, FILES, TASKS, Course
from ..disqualification import with_disqualifications
from ..live_standings import Board
from ..submit import lost_file
from .maintenance import refresh_fingerprints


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
    notices = refresh_fingerprints(course, assignment)
    submissions = with_disqualifications(course, course.store.submissions(task=name))
    students = {member.id: member.student for member in course.store.members()}
    graded, barred = [], defaultdict(list)
    for one in submissions:
        fingerprint = Fingerprint.from_bytes(one.fingerprint) if one.fingerprint else None
        graded.append(entry_of(assignment.terms, one, students[one.student], fingerprint))
        if one.disqualified is not None:
            barred[one.student].append(
                Flag("disqualified", f"submission {one.id} disqualified: {one.disqualified}")
            )
    standings = class_standings(task, graded, class_list(set(students.values()), book), final)
    flagged = [replace(one, raised=(*one.raised, *barred[one.student.id])) for one in standings]
    return Results(task, flagged, final, gradebook=book, assumed=notices)


def publish(
    course: Course, folder: str | Path, *, real_names: bool = False, replace: bool = False
) -> Path | None:
    """Replace `folder` by the pages of each task that has opened.

    Gives the folder to which files of the user's were moved, if any were.
    """
    folder = Path(folder)
    if course.folder.resolve().is_relative_to(folder.resolve()):
        raise UnusableInput(f"{folder} holds the course, which is not for the public: choose another folder")
    if any(
        folder.resolve().is_relative_to((course.folder / own).resolve()) for own in (TASKS, FILES, EDITED)
    ):
        raise UnusableInput(f"{folder} is among the course's private files: choose another folder")
    if secret := [name for name in (DATABASE, *RESULTS) if (folder / name).exists()]:
        raise UnusableInput(f"{folder} holds {secret[0]}, which is not for the public: choose another folder")
    if (taken := contents(folder)) and not is_site(folder):
        raise UnusableInput(
            f"{folder} would be replaced whole, but holds {taken[0].name} and no site of netgolf's: "
            "choose a folder of its own"
        )
    check_free(taken, replace=replace)
    opened = [one for one in course.assignments() if one.terms.has_opened(course.now())]
    if not opened:
        raise UnusableInput("no task has opened yet, so there is nothing to publish")
    edited = EditedFiles(home() if course.store.is_read_only else course.folder)
    replace_public_folder(folder, _pages(course, opened, real_names), edited)
    return edited.folder if edited.folder.exists() else None


def _pages(course: Course, opened: list[Assignment], real_names: bool) -> Iterator[tuple[str, str]]:
    names = {member.id: member.name for member in course.store.members()}
    shown, several = aliases(course.store.pseudonym_key, names, real_names), len(course.settings.tasks) > 1
    if several:
        yield "index.html", render("course-index.html", title=course.settings.title, assignments=opened)
    for assignment in opened:
        _check_current(course, assignment)
        refresh_fingerprints(course, assignment)
        for path, page in site_pages(
            assignment.task,
            Board(course).view(assignment).standings,
            shown,
            final=assignment.terms.released,
            named=real_names,
            course="../index.html" if several else None,
        ):
            yield f"{assignment.name}/{path}" if several else path, page


def _check_current(course: Course, assignment: Assignment) -> None:
    unmeasured = course.store.without_size(assignment.name, assignment.task.contest.size)
    if outdated := sorted({*course.store.outdated(assignment.name, assignment.version), *unmeasured}):
        [first] = course.store.submissions(id=outdated[0])
        lost = "" if course.is_intact(first) else f". But {lost_file(course, first)}"
        raise UnusableInput(
            f"{assignment.name} has changed since {len(outdated):,} of its submissions were graded "
            f"({listed(map(str, outdated), 5)}): "
            f"run netgolf course regrade {course.folder} {assignment.name}{lost}"
        )
