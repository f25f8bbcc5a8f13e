"""A task's reference models: grading them, and keeping them with a copy of the task."""

import math
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ..common.atomic_write import writing
from ..submissions import Grade, GradingFault
from ..submissions.errors import GradingStopped
from ..submissions.formats import weights_beside
from ..submissions.grading.declaration import declaration_path
from ..tasks import Task, UnusableTask
from ..tasks.handout import file_stem
from ..tasks.marking_scheme import Reference
from .copies import Fingerprint, same_network
from .entries import Entry, Student
from .errors import UnusableInput
from .flags import Flag
from .grading import grade_file, grade_folder
from .intake.archives import UnreadableFile, is_zip
from .merit import Merit, matches, merit_of

_INSTRUCTOR = Student("", "")


@dataclass(frozen=True, slots=True)
class GradedReference:
    name: str
    mark: float | None
    """None unless the task marks by references."""
    grade: Grade
    """On the training and the test rows. The private rows never move it."""
    merit: Merit
    fingerprint: Fingerprint | None

    def place_among(self, merits: Sequence[Merit]) -> int:
        """How many of them do at least as well. Its line stands below those."""
        return sum(matches(merit, self.merit) for merit in merits)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "mark": self.mark, **self.grade.to_record()}


_GRADED: WeakKeyDictionary[Task, list[GradedReference]] = WeakKeyDictionary()


def references_of(task: Task) -> Sequence[GradedReference]:
    """Best first. Like a task's table, their files are read once, on first use. Raises UnusableTask."""
    if task not in _GRADED:
        graded = [_graded(task, reference) for reference in task.definition.references]
        _check_marks(task, graded)
        _GRADED[task] = sorted(graded, key=lambda one: one.merit)
    return _GRADED[task]


def reference_flags(references: Sequence[GradedReference], own: Sequence[Entry]) -> Iterator[Flag]:
    """For each reference that a student handed in, unless anybody may arrive at its weights."""
    for reference in references:
        known = reference.fingerprint
        prints = (entry.fingerprint for entry in own if entry.fingerprint)
        if known and not known.anybodys and any(same_network(known, one) for one in prints):
            yield Flag("reference", f"same network as the reference {reference.name}")


def with_references_in(task: Task, folder: Path, *, replace_files: bool = False) -> Task:
    """Write each reference to `folder` as one zip, and give a task that reads those. Raises UnusableTask."""
    references_of(task)
    kept = []
    for number, reference in enumerate(task.definition.references, 1):
        model, path = (
            _file_of(task, reference),
            folder.absolute() / f"{file_stem(task)}-reference-{number}.zip",
        )
        with writing(path, replace=replace_files) as draft:
            (shutil.copyfile if is_zip(model.name) else _pack)(model, draft)
        kept.append(reference.model_copy(update={"file": path}))
    return task.redefined(references=tuple(kept))


def _pack(model: Path, path: Path) -> None:
    files = {one.name: one for one in (model, *weights_beside(model, model.read_bytes()))}
    if declaration := declaration_path(model):
        files[f"{model.name}.toml"] = declaration
    with zipfile.ZipFile(path, "w") as archive:
        for name, file in files.items():
            archive.writestr(zipfile.ZipInfo(name), file.read_bytes())  # undated, so that copies are equal


def _graded(task: Task, reference: Reference) -> GradedReference:
    path, mark = (
        _file_of(task, reference),
        reference.mark if task.definition.marks.by == "references" else None,
    )
    try:
        entries = _entries(task, path)
    except GradingStopped:
        raise
    except (GradingFault, UnreadableFile, UnusableInput) as fault:
        raise _unusable(task, reference, f"{path} can't be graded: {fault}") from None
    if len(entries) != 1:
        raise _unusable(task, reference, f"{path} holds {len(entries)} models: give one")
    grade = entries[0].grade
    if not grade.counts:
        raise _unusable(task, reference, f"{path} is {grade.verdict}: {grade.reason}")
    if mark is not None and grade.breaks_a_limit:
        cause = f"it breaks a limit ({grade.shortfall}), so any entry would earn its mark: remove the mark"
        raise _unusable(task, reference, cause)
    return GradedReference(reference.name, mark, grade, merit_of(task.contest, grade), entries[0].fingerprint)


def _check_marks(task: Task, graded: Sequence[GradedReference]) -> None:
    """Every pass matches a reference that fails, so a raised threshold could give everyone its mark."""
    least = min(
        (one.mark for one in graded if one.mark is not None and one.grade.verdict == "pass"), default=math.inf
    )
    for reference, one in zip(task.definition.references, graded, strict=True):
        too_high = one.mark is not None and (one.mark > least or one.mark >= task.definition.marks.best)
        if too_high and one.grade.verdict == "fail":
            cause = f"it fails ({one.grade.shortfall}), so every pass would earn its mark"
            raise _unusable(task, reference, f"{cause}: lower the mark, or run netgolf task par again")


def _entries(task: Task, path: Path) -> list[Entry]:
    if is_zip(path.name):
        return grade_folder(task, path, _INSTRUCTOR)[0]
    return [grade_file(task, path, _INSTRUCTOR)]


def _file_of(task: Task, reference: Reference) -> Path:
    if not reference.file:
        cause = (
            "it has no file, as in the students' copy of a task: give one, or use the instructor's task file"
        )
        raise _unusable(task, reference, cause)
    if not reference.file.is_file():
        raise _unusable(
            task, reference, f"there is no file {reference.file}: give its path from the task file"
        )
    return reference.file


def _unusable(task: Task, reference: Reference, cause: str) -> UnusableTask:
    return UnusableTask(f"{task.source}: reference {reference.name!r}: {cause}")
