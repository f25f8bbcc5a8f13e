"""From a class's download to its results."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

from ..reports.progress import progress_bar
from ..submissions import SUFFIXES, Declaration, UnreadableModel, grade, read_model
from ..submissions.records import record_of
from ..tasks import Task
from ..tasks.hints import TableHints
from .archives import UnreadableFile, UnusableInput
from .class_list import class_list
from .copies import Fingerprint, fingerprint
from .entries import Entry, Student, invalid_record, missing_entry, names_listed, private_score
from .flags import with_copies_flagged
from .gradebooks import read_gradebook
from .intake import Attempt, intake_of
from .lateness import with_lateness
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
    verbose: bool | None = None,
) -> Results:
    """Grade, rank and mark a folder or a zip of submissions. Raises UnusableInput.

    `final` brings in the private rows. `gradebook` is a course system's export, read with `hints`, whose
    `column` takes the marks. `deadline` is held against the times in the download or in Moodle's worksheet.
    `verbose` shows a bar, which by default only a notebook does.
    """
    book = read_gradebook(Path(gradebook), task, column, hints) if gradebook else None
    task.baseline()  # reads the table once, before the threads want it
    graded: list[Graded] = []
    with intake_of(Path(source)) as intake, reader_pool() as pool, progress_bar(verbose) as show:
        if not intake.attempts:
            raise UnusableInput(f"{source} holds no model file ({', '.join(SUFFIXES)})")
        students = class_list({attempt.student for attempt in intake.attempts}, book)
        penalised = bool(task.definition.marks.late_penalty)
        attempts = with_lateness(intake.attempts, students, book, deadline, needed=penalised)
        fates, assumed = list(intake.fates), list(intake.assumed)
        work = pool.map(partial(grade_attempt, task), count(), attempts)
        for done, (more, their_fates) in enumerate(work, 1):
            graded += more
            fates += their_fates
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
    counted = {entry.file for one in marked for entry in (one.entry, one.earlier) if entry}
    fates = [
        Fate(
            fate.path,
            fate.student and students[fate.student],
            "counts" if fate.path in counted else fate.outcome,
        )
        for fate in sorted(fates, key=lambda fate: fate.path)
    ]
    return Results(task, standings, final, fates, book, assumed)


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


def grade_attempt(task: Task, number: int, attempt: Attempt) -> tuple[list[Graded], list[Fate]]:
    """Every model among its files. `number` is higher for a later attempt."""
    late = attempt.days_late or 0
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


@contextmanager
def reader_pool() -> Iterator[ThreadPoolExecutor]:
    """One that drops its queue on Ctrl-C."""
    pool = ThreadPoolExecutor(READERS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
