"""From a student's files to entries. `rank`, the server and the autograder share it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from ..submissions import Declaration, GradingFault, UnreadableModel, grade, read_model
from ..submissions.deadline import stop_on, within
from ..submissions.errors import GradingStopped
from ..submissions.grading.grader import time_limit
from ..submissions.grading.record import Record, record_of
from ..tasks import Task
from .copies.fingerprints import Fingerprint, fingerprint
from .entries import Entry, invalid_record, private_score
from .intake.archives import UnreadableFile
from .intake.attempts import Attempt
from .intake.unpacking import FileOutcome, Outcome, Unpacker

READERS = 2
"""Files under way at once, each in a reading process. Scoring is quicker than reading, and keeps up."""


@dataclass(frozen=True)
class Graded:
    entry: Entry
    fingerprint: Fingerprint | None = None


def grade_file(task: Task, path: Path, blank: Entry, declared: Declaration | None = None) -> Graded:
    """`blank`, given the grade of the model at `path`, which is read once for all that is wanted of it.

    Raises GradingFault.
    """
    try:
        with within(time_limit(task)) as deadline:
            model = read_model(path)
            result = grade(task, model, (declared or Declaration()).over(Declaration.beside(path)))
            # The verdict stands, whatever follows. A model that kept the pace so far has time for the rest.
            deadline.seconds *= 1 + len(task.table) / (len(task.table) - len(task.rows["private"]))
            entry = replace(blank, grade=record_of(result, model), private=private_score(task, model, result))
            with suppress(UnreadableModel):
                return Graded(entry, fingerprint(task, model, result))
            return Graded(entry)
    except UnreadableModel as error:
        return Graded(replace(blank, grade=invalid_record(task, str(error))))


def grade_attempt(task: Task, number: int, attempt: Attempt) -> tuple[list[Graded], list[FileOutcome]]:
    """Every model among its files. `number` is higher for a later attempt.

    A model that met a GradingFault has the verdict "ungraded", so that it can't stop a class.
    """
    late = attempt.days_late or 0
    graded = []
    with Unpacker(attempt.student) as unpacker:
        for model in unpacker.models_among(attempt.files):
            try:
                with unpacker.laid_out(model) as path:
                    blank = Entry(attempt.student, {}, model.file.path, number, late)
                    graded.append(_graded_or_not(task, path, blank))
            except UnreadableFile as error:
                unpacker.faults.append((model, str(error)))
            else:
                unpacker.note(model.file, *_outcome(graded[-1].entry.grade))
        for attachment, fault in unpacker.faults:
            record = invalid_record(task, fault)
            graded.append(Graded(Entry(attempt.student, record, attachment.file.path, number, late)))
            unpacker.note(attachment.file, Outcome.INVALID, fault)
    return graded, list(unpacker.outcomes.values())


def _graded_or_not(task: Task, path: Path, blank: Entry) -> Graded:
    try:
        return grade_file(task, path, blank)
    except GradingStopped:
        raise
    except GradingFault as fault:
        return Graded(replace(blank, grade=invalid_record(task, str(fault)) | {"verdict": "ungraded"}))


def _outcome(record: Record) -> tuple[Outcome, str | None]:
    return (Outcome.GRADED, None) if record["checks"] else (Outcome(record["verdict"]), record["reason"])


@contextmanager
def reader_pool() -> Iterator[ThreadPoolExecutor]:
    """Leaving its block, as Ctrl-C does, drops its queue and stops the grades that it has under way."""
    pool = ThreadPoolExecutor(READERS, initializer=stop_on, initargs=(left := Event(),))
    try:
        yield pool
    finally:
        left.set()
        pool.shutdown(cancel_futures=True)
