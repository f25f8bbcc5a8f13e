"""From a student's files to entries. `rank`, the server and the autograder share it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..submissions import Declaration, UnreadableModel, grade, read_model
from ..submissions.records import record_of
from ..tasks import Task
from .archives import UnreadableFile
from .copies import Fingerprint, fingerprint
from .entries import Entry, invalid_record, private_score
from .intake import Attempt
from .unpacking import Fate, Unpacker

READERS = 2
"""Files under way at once, each in a reading process. Scoring is quicker than reading, and keeps up."""


@dataclass(frozen=True)
class Graded:
    entry: Entry
    fingerprint: Fingerprint | None = None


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
