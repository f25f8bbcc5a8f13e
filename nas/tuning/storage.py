"""A study's folder: an Optuna journal that holds every finished trial, and the weights of the best."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from ...tasks import Task
from ...tasks.contest import Contest
from ...tasks.store import values_hash
from ..errors import UnusableStudy

FORMAT = 1
JOURNAL = "journal.log"
NAME = "netgolf"


class _AlreadyLocked:
    """Optuna's own lock is a file that outlives a killed process, and then blocks the next for a while."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


@contextmanager
def open_journal(folder: Path, task: Task) -> Iterator[optuna.Study]:
    """The study in `folder`, new or as it was left. Refuses one made for another task, or in use."""
    if folder.exists() and not folder.is_dir():
        raise UnusableStudy(f"{folder} is a file, and a study needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "journal.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise UnusableStudy(f"another search is using the study in {folder}: wait for it to end") from None
    with lock:
        try:
            study = _load(folder / JOURNAL)
        except (ValueError, KeyError, TypeError, AssertionError):
            raise UnusableStudy(
                f"{folder / JOURNAL} is damaged, or not a study: choose another folder"
            ) from None
        wanted, found = _identity(task), study.user_attrs.get(NAME)
        if found is None:
            study.set_user_attr(NAME, wanted)
        elif found.get("format") != FORMAT:
            raise UnusableStudy(f"a newer netgolf made the study in {folder}: upgrade netgolf to carry it on")
        elif differing := [key for key in wanted if key != "task" and wanted[key] != found.get(key)]:
            raise UnusableStudy(
                f"the study in {folder} was made for {found.get('task')}, and this task differs in its "
                f"{', '.join(differing)}: choose another folder"
            )
        yield study


def _load(path: Path) -> optuna.Study:
    backend = JournalFileBackend(str(path), _AlreadyLocked())  # type: ignore[arg-type]
    with path.open("rb+") as file:
        text = file.read()
        if not b'{"op_code"'.startswith(text[:10]):
            raise ValueError
        storage = JournalStorage(backend)
        file.truncate(text.rfind(b"\n") + 1)  # a line cut off by a crash would corrupt the next
    open_it = optuna.load_study if storage.get_all_studies() else optuna.create_study
    return open_it(storage=storage, study_name=NAME)


def _identity(task: Task) -> dict[str, Any]:
    def digest(*parts: object) -> str:
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    columns = [task.column(name) for name in (*task.columns, task.target.name)]
    return {
        "format": FORMAT,
        "task": task.name,
        "threshold": f"{task.metric.name} {task.threshold}"
        + (f" for class {task.metric.positive}" * (task.metric.positive is not None)),
        "limits": task.limits.model_dump(mode="json", exclude_none=True),
        "contest": None if task.contest == Contest() else task.contest.in_words(),
        "columns": digest([(column.name, column.categories, column.codes) for column in columns]),
        "split": digest([values_hash(rows) for rows in task.rows.values()]),
        "data": task.definition.data.values_sha256 if task.image_shape else values_hash(task.table),
    }
