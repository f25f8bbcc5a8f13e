"""From a class's download to its results."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

from ..submissions import SUFFIXES, Declaration, UnreadableModel, grade, read_model
from ..tasks import Task
from ..tasks.hints import TableHints
from .archives import UnreadableFile, UnusableInput, files_of
from .copies import Fingerprint, fingerprint
from .entries import Entry, Student, days_late, invalid_record, missing_entry, private_score, record_of
from .flags import with_copies_flagged
from .gradebooks import Gradebook, match, read_gradebook
from .intake import Attempt, attempts_in
from .results import Results
from .standings import Standing, standings_of
from .unpacking import Fate, Unpacker

READERS = 2
"""Files under way at once, each in a reading process. Scoring is quicker than reading, and keeps up."""


@dataclass(frozen=True)
class Graded:
    entry: Entry
    fingerprint: Fingerprint | None = None


def rank(
    task: Task,
    source: str | Path,
    *,
    final: bool = False,
    gradebook: str | Path | None = None,
    column: str | None = None,
    hints: TableHints | None = None,
    deadline: datetime | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Results:
    """Grade, rank and mark a folder or a zip of submissions. Raises UnusableInput.

    `final` brings in the private rows. `gradebook` is a course system's export, read with `hints`, whose
    `column` takes the marks. `deadline` is held against the times in a Blackboard download, on its own clock.
    """
    book = read_gradebook(Path(gradebook), task, column, hints) if gradebook else None
    task.baseline()  # reads the table once, before the threads want it
    graded: list[Graded] = []
    with files_of(Path(source)) as files, reader_pool() as pool:
        attempts, fates = attempts_in(files)
        if not attempts:
            raise UnusableInput(f"{source} holds no model file ({', '.join(SUFFIXES)})")
        if deadline and not any(attempt.time for attempt in attempts):
            raise UnusableInput(f"{source} doesn't say when its files were handed in: leave out the deadline")
        work = pool.map(partial(_grade_attempt, task, deadline), count(), attempts)
        for done, (more, their_fates) in enumerate(work, 1):
            graded += more
            fates += their_fates
            on_progress(done, len(attempts))
    students = class_list({attempt.student for attempt in attempts}, book)
    standings = class_standings(task, graded, students, final)
    counted = {standing.entry.file for standing in standings if standing.mark is not None}
    fates = [
        Fate(
            fate.path,
            fate.student and students[fate.student],
            "counts" if fate.path in counted else fate.outcome,
        )
        for fate in sorted(fates, key=lambda fate: fate.path)
    ]
    return Results(task, standings, final, fates, book)


def class_standings(
    task: Task, graded: list[Graded], students: dict[Student, Student], final: bool
) -> list[Standing]:
    """With copies flagged, and a standing for each of `class_list`'s students who handed in nothing."""
    entries = [replace(one.entry, student=students[one.entry.student]) for one in graded]
    absent = set(students.values()) - {entry.student for entry in entries}
    standings = standings_of(task, [*entries, *(missing_entry(task, one) for one in absent)], final=final)
    prints = [(entry, one.fingerprint) for entry, one in zip(entries, graded, strict=True) if one.fingerprint]
    return with_copies_flagged(standings, prints)


def grade_file(task: Task, path: Path, blank: Entry, declared: Declaration | None = None) -> Graded:
    """`blank`, given the grade of the model at `path`, which is read once for all that is wanted of it."""
    try:
        model = read_model(path)
        result = grade(task, model, (declared or Declaration()).over(Declaration.beside(path)))
        entry = replace(blank, grade=record_of(result, model), private=private_score(task, model, result))
        return Graded(entry, fingerprint(task, model, result))
    except UnreadableModel as error:
        reason = str(error)
    except OSError:  # this machine's fault, such as a full disk, must cost no student a mark
        raise
    except Exception as error:
        reason = f"netgolf failed on it, which is a fault to report: {error!r}"
    return Graded(replace(blank, grade=invalid_record(task, reason)))


def _grade_attempt(
    task: Task, deadline: datetime | None, number: int, attempt: Attempt
) -> tuple[list[Graded], list[Fate]]:
    late = days_late(attempt.time, deadline) if attempt.time and deadline else int(attempt.late)
    graded = []
    with Unpacker(attempt.student) as unpacker:
        for model in unpacker.models_among(attempt.files):
            try:
                with unpacker.laid_out(model) as path:
                    blank = Entry(attempt.student, {}, model.file.path, number, late)
                    graded.append(grade_file(task, path, blank))
            except UnreadableFile as error:
                unpacker.faults.append((model, str(error)))
            else:
                reason = graded[-1].entry.grade["verdict"] == "invalid" and graded[-1].entry.grade["reason"]
                unpacker.note(model.file, f"invalid: {reason}" if reason else "graded, but another counts")
        for attachment, fault in unpacker.faults:
            record = invalid_record(task, fault)
            graded.append(Graded(Entry(attempt.student, record, attachment.file.path, number, late)))
            unpacker.note(attachment.file, f"invalid: {fault}")
    return graded, list(unpacker.fates.values())


def class_list(students: set[Student], book: Gradebook | None) -> dict[Student, Student]:
    """Everyone, the gradebook's absentees too, each under a name that nobody else has."""
    named = {student: student for student in students}
    if book:
        rows = match(book, students)
        for student, own in rows.items():
            if student.system == "Canvas":  # whose file names have only a squashed form of the name
                named[student] = replace(student, name=book.students[own[0]].name)
        taken = {row for own in rows.values() for row in own}
        ids = {student.id for student in students}
        named |= {one: one for row, one in book.students.items() if row not in taken and one.id not in ids}
    uses = Counter(student.name for student in named.values())
    return {
        key: replace(student, name=f"{student.name} ({student.id})") if uses[student.name] > 1 else student
        for key, student in named.items()
    }


@contextmanager
def reader_pool() -> Iterator[ThreadPoolExecutor]:
    """One that drops its queue on Ctrl-C."""
    pool = ThreadPoolExecutor(READERS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
