"""The grades that `rank` has given on images or a large table, so that no file is graded twice."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from .. import engine, submissions, tasks
from ..common.hashing import file_hash, value_hash
from ..submissions import Grade
from ..tasks import Task
from ..tasks.store import home, keeping
from . import copies
from .copies import Fingerprint
from .entries import Entry, Student
from .task_version import task_version

LEAST_CELLS = 2**18
"""On a smaller table, a grade takes hardly longer than looking it up."""


@dataclass(frozen=True)
class GradeCache:
    task: Task
    folder: Path

    @classmethod
    def of(cls, task: Task) -> Self | None:
        if not task.image_shape and task.table.size < LEAST_CELLS:
            return None
        return cls(task, home() / "grades" / value_hash((task.name, task_version(task), _grader())))

    def entry(self, model: Path, student: Student, graded: Callable[[], Entry]) -> Entry:
        """`model` lies in a folder that holds only what is read with it.

        Only a pass or a fail is kept, since a file that ran out of time may be luckier next time.
        """
        files = sorted(path for path in model.parent.rglob("*") if path.is_file())
        roles = [str(path.relative_to(model.parent)).removeprefix(model.name) for path in files]
        kept = self.folder / f"{value_hash((model.suffix, roles, *map(file_hash, files)))}.json"
        with suppress(OSError, ValueError, KeyError):
            record, private, likeness = json.loads(kept.read_bytes())
            grade = replace(Grade.from_record(record), metric=self.task.metric)
            fingerprint = likeness and Fingerprint.from_bytes(bytes.fromhex(likeness))
            return Entry(student, grade, model.name, private=private, fingerprint=fingerprint)
        if (entry := graded()).grade.counts:
            likeness = entry.fingerprint and entry.fingerprint.to_bytes().hex()
            # Without a writable cache, it is graded each time.
            with suppress(OSError), keeping(kept) as draft:
                draft.write_text(json.dumps([entry.grade.to_record(), entry.private, likeness]), "ascii")
        return entry


@cache
def _grader() -> str:
    """Changes with any of the code that gives an entry, which a version number doesn't between releases."""
    folders = (Path(package.__path__[0]) for package in (engine, submissions, tasks, copies))
    return value_hash([file_hash(path) for folder in folders for path in sorted(folder.rglob("*.py"))])
