"""From a class's download to its results."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

from ..common.progress import progress_bar
from ..submissions.formats import USUAL_SUFFIXES
from ..tasks import Task
from ..tasks.tables.options import TableHints
from .entries import Entry, Student, missing_entry, names_listed
from .errors import UnusableInput
from .grade_cache import GradeCache
from .grading import check_can_grade, grade_attempt, reader_pool
from .intake.attempts import intake_of
from .intake.unpacking import Outcome
from .lms.gradebooks import read_gradebook
from .lms.lateness import with_lateness
from .lms.roster import read_roster
from .lms.student_matching import class_list, group_notices
from .lms.teams import in_teams
from .references import references_of
from .results import Results
from .standings import Standing, standings_of


def rank(
    task: Task,
    source: str | Path,
    *,
    final: bool = False,
    gradebook: str | Path | None = None,
    column: str | None = None,
    roster: str | Path | None = None,
    hints: TableHints | None = None,
    deadline: datetime | None = None,
    verbose: bool | None = None,
) -> Results:
    """Grade, rank and mark a folder or a zip of submissions. Raises UnusableInput.

    `final` brings in the private rows. `gradebook` is a course system's export, read with `hints`, whose
    `column` takes the marks. `deadline` is held against the times in the download or in Moodle's worksheet.
    `roster` is a table with a team column. Without a gradebook, the `hints` are for it.
    `verbose` shows a bar, which by default only a notebook does.
    """
    task.require_test_rows()
    check_can_grade(task)
    book = read_gradebook(Path(gradebook), task, column, hints) if gradebook else None
    enrolled = book.students.values() if book else ()
    members = read_roster(roster, None if book else hints, for_teams=True) if roster else []
    task.baseline()  # reads the table once, before the threads want it
    references_of(task)  # a mistake in one is reported before the class is graded
    graded: list[Entry] = []
    with intake_of(Path(source), enrolled) as intake, reader_pool() as pool, progress_bar(verbose) as show:
        if not intake.attempts:
            raise UnusableInput(f"{source} holds no model file ({', '.join(USUAL_SUFFIXES)})")
        students = class_list({attempt.student for attempt in intake.attempts}, book)
        penalised = bool(task.definition.marks.late_penalty)
        attempts = with_lateness(intake.attempts, students, book, deadline, needed=penalised)
        students, unlisted = in_teams(students, members, book) if members else (students, [])
        outcomes, assumed = list(intake.outcomes), [*intake.assumed, *unlisted, *group_notices(students)]
        work = pool.map(partial(grade_attempt, task, cache=GradeCache.of(task)), count(), attempts)
        for done, (more, their_outcomes) in enumerate(work, 1):
            graded += more
            outcomes += their_outcomes
            show(done / len(attempts), f"graded {done:,} of {len(attempts):,}")
    if penalised and (
        unknown := sorted({students[one.student] for one in attempts if one.days_late is None})
    ):
        names = names_listed(student.name for student in unknown)
        assumed.append(
            f"No late penalty, as nothing says when these were handed in ({len(unknown):,}): {names}"
        )
    standings = class_standings(task, graded, students, final)
    marked = [one for one in standings if one.mark is not None]
    counted = {entry.file for one in marked for entry in (one.entry, one.marked)}
    outcomes = [
        replace(one, kind=Outcome.COUNTS, reason=None) if one.path in counted else one
        for one in sorted(outcomes, key=lambda one: one.path)
    ]
    outcomes = [replace(one, student=one.student and students[one.student]) for one in outcomes]
    return Results(task, standings, final, outcomes, book, assumed)


def class_standings(
    task: Task, graded: list[Entry], students: dict[Student, Student], final: bool
) -> list[Standing]:
    """With a standing for each of `class_list`'s students who handed in nothing."""
    entries = [replace(one, student=students[one.student]) for one in graded]
    absent = set(students.values()) - {entry.student for entry in entries}
    return standings_of(task, [*entries, *(missing_entry(task, one) for one in absent)], final=final)
