"""From a student's files to entries. `rank`, the server and the autograder share it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Semaphore

from ..submissions import Declaration, Grade, GradingFault, UnreadableModel, grade, read_model
from ..submissions.deadline import stop_on, within
from ..submissions.errors import GradingStopped
from ..submissions.grading.grader import expected_seconds, score, time_limit
from ..submissions.memory import LargeModel
from ..submissions.sandbox.pool import READERS, share_readers
from ..submissions.sandbox.turns import taking_turns
from ..tasks import Task
from .copies.fingerprints import fingerprint
from .entries import Entry, Student
from .errors import UnusableInput
from .grade_cache import GradeCache
from .intake.archives import UnreadableFile, files_of
from .intake.attempts import Attempt
from .intake.unpacking import Attachment, FileOutcome, Outcome, Unpacker, lay_out_in

THREADS = 5
"""Files under way at once. With so many, one is nearly always ready for a reader, and one for scoring."""
QUICK_SECONDS = 1
WAITING = "it is handed in, and waits to be graded"


def check_can_grade(task: Task) -> None:
    """Raises UnusableInput now, where otherwise each student with a convolution would go ungraded."""
    if task.image_shape:
        from ..engine.runtime import load_runtime

        try:
            load_runtime()
        except ImportError as error:
            raise UnusableInput(f"{task.name} is a task of images, and {error}") from None


def grade_file(
    task: Task, path: Path, student: Student, declared: Declaration | None = None, *, if_quick: bool = False
) -> Entry:
    """The model is read once for all that is wanted of it. Raises GradingFault.

    With `if_quick`, a model that would take long is not run, and has the verdict "queued".
    """
    try:
        with taking_turns(), within(time_limit(task)) as deadline:
            model = read_model(path, task.image_shape, large=not if_quick)
            if if_quick and expected_seconds(task, model) > QUICK_SECONDS:
                raise LargeModel
            result = grade(task, model, (declared or Declaration()).over(Declaration.beside(path)))
            # The verdict stands, whatever follows. A model that kept the pace so far has time for the rest.
            deadline.seconds *= 1 + len(task.table) / (len(task.table) - len(task.rows["private"]))
            private = likeness = None
            if result.verdict == "pass" and result.pipeline and task.has_private_rows:
                with suppress(UnreadableModel):
                    private = float(score(task, model, result.pipeline, "private"))
            with suppress(UnreadableModel):
                likeness = fingerprint(task, model, result)
            return Entry(student, result.stored(model), path.name, private=private, fingerprint=likeness)
    except LargeModel:
        return Entry(student, Grade.unmeasured(task, WAITING, "queued"), path.name)
    except UnreadableModel as error:
        return Entry(student, Grade.unmeasured(task, str(error)), path.name)


def grade_attempt(
    task: Task, number: int, attempt: Attempt, cache: GradeCache | None = None
) -> tuple[list[Entry], list[FileOutcome]]:
    """Every model among its files. `number` is higher for a later attempt.

    A model that met a GradingFault has the verdict "ungraded", so that it can't stop a class.
    """
    student, late, entries = attempt.student, attempt.days_late or 0, []
    with taking_turns(), Unpacker(student) as unpacker:
        for model in unpacker.models_among(attempt.files):
            try:
                with unpacker.laid_out(model) as path:
                    graded = partial(_graded_or_not, task, path, student)
                    entry = cache.entry(path, student, graded) if cache else graded()
            except UnreadableFile as error:
                unpacker.faults.append((model, str(error)))
            else:
                entries.append(replace(entry, file=model.file.path, attempt=number, days_late=late))
                unpacker.note(model.file, *_outcome(entry.grade))
        for attachment, fault in unpacker.faults:
            entries.append(Entry(student, Grade.unmeasured(task, fault), attachment.file.path, number, late))
            unpacker.note(attachment.file, Outcome.INVALID, fault)
    return entries, list(unpacker.outcomes.values())


def grade_folder(task: Task, source: Path, student: Student) -> tuple[list[Entry], list[FileOutcome]]:
    """A folder or a zip, as one attempt."""
    with files_of(source) as files:
        own = [Attachment(file.path, file) for file in files if not file.is_debris]
        return grade_attempt(task, 0, Attempt(student, own))


def _graded_or_not(task: Task, path: Path, student: Student) -> Entry:
    try:
        return grade_file(task, path, student)
    except GradingStopped:
        raise
    except GradingFault as fault:
        return Entry(student, Grade.unmeasured(task, str(fault), "ungraded"))


def _outcome(result: Grade) -> tuple[Outcome, str | None]:
    return (Outcome.GRADED, None) if result.counts else (Outcome(result.verdict), result.reason)


@contextmanager
def reader_pool() -> Iterator[ThreadPoolExecutor]:
    """Leaving its block, as Ctrl-C does, drops its queue and stops the grades that it has under way."""
    left, slots = Event(), Semaphore(READERS)

    def start_thread() -> None:
        stop_on(left)
        share_readers(slots)
        lay_out_in(Path(scratch))

    with TemporaryDirectory(prefix="netgolf-") as scratch:
        pool = ThreadPoolExecutor(THREADS, initializer=start_thread)
        try:
            yield pool
        finally:
            left.set()
            pool.shutdown(cancel_futures=True)
