"""Telling whose each file of a download is."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from ..tasks.text import plain
from .archives import File
from .entries import Student
from .systems import SYSTEMS, Files, Origin
from .unpacking import Attachment, Fate, may_hold_a_model


@dataclass(frozen=True)
class Attempt:
    """The files that one student handed in together."""

    student: Student
    late: bool
    time: datetime | None
    files: list[Attachment]


def attempts_in(files: list[File]) -> tuple[list[Attempt], list[Fate]]:
    """Each student's attempts, oldest first, and the files that are nobody's."""
    below = _by_path([file for file in files if not file.is_debris])
    while not (origins := _from_a_system(below)) and (parent := _parent_folder(below)):
        below = {path.removeprefix(parent): file for path, file in below.items() if path.startswith(parent)}
    origins |= _plain({path: file for path, file in below.items() if path not in origins})
    students: dict[str, Student] = {}
    grouped: dict[tuple[Student, datetime | None, bool], list[Attachment]] = defaultdict(list)
    for path, origin in origins.items():
        student = students.setdefault(origin.student.id, origin.student)
        grouped[student, origin.time, origin.late].append(Attachment(origin.name, below[path]))
    attempts = [Attempt(student, late, time, own) for (student, time, late), own in grouped.items()]
    owned = {below[path] for path in origins}
    return sorted(attempts, key=lambda one: (one.student, one.time or datetime.min, one.late)), [
        Fate.of_debris(file) if file.is_debris else Fate(file.path, None, "passed over: it is no student's")
        for file in files
        if file not in owned
    ]


def _by_path(files: list[File]) -> dict[str, File]:
    """A zip may hold one path twice."""
    found: dict[str, File] = {}
    for file in files:
        path = PurePosixPath(file.path)
        while str(path) in found:
            path = path.parent / f"{path.stem}-{len(found)}{path.suffix}"
        found[str(path)] = file
    return found


def _from_a_system(files: Files) -> dict[str, Origin]:
    """From the system whose names account for most of what could be a submission, if one's do."""
    for system in SYSTEMS:
        if origins := system(files):
            others = _plain({path: file for path, file in files.items() if path not in origins})
            if len({one.student for one in origins.values()}) >= len(
                {one.student for one in others.values()}
            ):
                return origins
    return {}


def _parent_folder(files: Files) -> str | None:
    """The folder that only wraps the class, as against that of a lone student with one model."""
    folders = {path.partition("/")[0] for path in files if "/" in path}
    if len(folders) != 1 or any(may_hold_a_model(file) for path, file in files.items() if "/" not in path):
        return None
    parent = f"{folders.pop()}/"
    inside = {path.removeprefix(parent): file for path, file in files.items() if path.startswith(parent)}
    several = sum(map(may_hold_a_model, inside.values())) > 1
    return parent if several or any("/" in path for path in inside) or _from_a_system(inside) else None


def _plain(files: Files) -> dict[str, Origin]:
    """A folder is a student, and so is a model or a zip, together with the files that share its name."""
    names = [path.partition("/")[0] for path in files if "/" in path]
    names += [_stem(path) for path, file in files.items() if "/" not in path and may_hold_a_model(file)]
    students = {name: Student(name, name) for name in names}
    by_spelling = {plain(name): student for name, student in students.items()}
    origins = {}
    for path in files:
        name, _, own = path.partition("/")
        guesses = [name] if own else [_stem(path), _stem(_stem(path))]  # ann.onnx.data is ann's
        owners = (students.get(guess) or by_spelling.get(plain(guess)) for guess in guesses)
        if student := next(filter(None, owners), None):
            origins[path] = Origin(student, own or path)
    return origins


def _stem(name: str) -> str:
    """ann.keras.zip is ann's, and ann.lee.h5 is ann.lee's."""
    stem = PurePosixPath(name).stem
    inner = PurePosixPath(stem)
    return inner.stem if inner.suffix.lower() in (".keras", ".h5", ".onnx", ".weights", ".tar") else stem
