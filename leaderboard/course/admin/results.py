"""A course's results for its instructor, and its static site for everyone."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ....common.atomic_write import check_free
from ....common.text import listed, plain
from ....reports.rendering import render
from ....tasks import TableHints
from ....tasks.store import home
from ...copies.fingerprints import Fingerprint
from ...edited import EDITED, EditedFiles
from ...entries import Student, as_team
from ...errors import UnusableInput
from ...export.aliases import aliases
from ...export.public_folder import contents, is_site, replace_public_folder
from ...export.site import site_pages
from ...flags import Flag
from ...intake.archives import RESULTS
from ...lms.gradebooks import Gradebook, read_gradebook
from ...lms.student_matching import class_list
from ...pipeline import class_standings
from ...results import Results
from ..assignment import Assignment, entry_of
from ..course import DATABASE, FILES, TASKS, Course
from ..disqualification import with_disqualifications
from ..live_standings import Board
from ..submit import lost_file
from .maintenance import finish_queue, refresh_fingerprints


@dataclass(frozen=True)
class MarksOfTerm:
    student: str
    id: str
    marks: dict[str, float | None]
    """By task."""
    notes: list[str]

    @property
    def total(self) -> float:
        return round(sum(mark or 0 for mark in self.marks.values()), 2)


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
    entrants, overrides = course.teams.entrants(name), course.store.overrides(name)
    students = _matched(entrants.values(), book)
    graded, barred, left = [], defaultdict(list), set()
    for one in submissions:
        if one.entrant not in entrants:
            left.add(one.entrant)
            continue
        fingerprint = Fingerprint.from_bytes(one.fingerprint) if one.fingerprint else None
        graded.append(entry_of(assignment.terms, one, entrants[one.entrant], fingerprint))
        if one.disqualified is not None:
            barred[one.entrant].append(
                Flag("disqualified", f"submission {one.id} disqualified: {one.disqualified}")
            )
    standings = class_standings(task, graded, students, final)
    flagged = [replace(one, raised=(*one.raised, *barred[one.student.id])) for one in standings]
    flagged = [one.overridden(overrides) for one in flagged]
    if left:
        notices.append(f"Submissions left out, as their team has no members: {listed(sorted(left), 10)}")
    return Results(task, flagged, final, gradebook=book, assumed=notices)


def _matched(entrants: Collection[Student], book: Gradebook | None) -> dict[Student, Student]:
    """As `class_list` gives them. A team's members are matched with the gradebook one by one."""
    students = class_list({person for one in entrants for person in one.members or [one]}, book)
    for team in entrants:
        if team.members:
            students[team] = as_team(team.team, [students.pop(member) for member in team.members])
    return students


def all_marks(course: Course, *, final: bool = False) -> tuple[list[MarksOfTerm], list[str]]:
    """Each student's marks for the tasks that have opened, by name, and notices for the instructor."""
    rows = {one.id: MarksOfTerm(one.name, one.id, {}, []) for one in course.store.members()}
    notices = []
    for name, terms in course.settings.tasks.items():
        if terms.has_opened(course.now()):
            results = course_results(course, name, final=final)
            notices += [f"{name}: {notice}" for notice in results.assumed]
            if results.provisional:
                notices.append(f"{name}: these marks are provisional. --final brings in the private rows.")
            for standing in (own for one in results.standings for own in one.for_each_member()):
                row = rows[standing.student.id]
                row.marks[name] = standing.mark
                if standing.override:
                    row.notes.append(f"{name} set by hand: {standing.override.reason}")
    return sorted(rows.values(), key=lambda row: (plain(row.student), row.id)), notices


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
    several = len(course.settings.tasks) > 1
    if several:
        yield "index.html", render("course-index.html", title=course.settings.title, assignments=opened)
    for assignment in opened:
        _check_current(course, assignment)
        refresh_fingerprints(course, assignment)
        names = {one.id: one.name for one in course.teams.entrants(assignment.name).values()}
        shown = aliases(course.store.pseudonym_key, names, real_names)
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
    finish_queue(course, assignment)
    unmeasured = course.store.without_size(assignment.name, assignment.task.contest.size)
    if outdated := sorted({*course.store.outdated(assignment.name, assignment.version), *unmeasured}):
        [first] = course.store.submissions(id=outdated[0])
        lost = "" if course.is_intact(first) else f". But {lost_file(course, first)}"
        raise UnusableInput(
            f"{assignment.name} has changed since {len(outdated):,} of its submissions were graded "
            f"({listed(map(str, outdated), 5)}): "
            f"run netgolf course regrade {course.folder} {assignment.name}{lost}"
        )
