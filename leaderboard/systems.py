"""How each course system names the files of a bulk download."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from .archives import File
from .entries import Student

CANVAS = re.compile(
    r"(?:(?P<late_anon>LATE_)?anon_(?P<code>[A-Za-z0-9]+)|(?P<name>[^/]*?)(?P<late>_LATE)?_(?P<id>[1-9]\d*))"
    r"_(?:[1-9]\d*_(?P<file>[^/]+)|(?:text|link)\.html)"
)
MOODLE = re.compile(
    r"(?P<name>[^/]*)_(?P<id>\d+)_assignsubmission_(?:file|[a-z]+)_?/?(?P<file>.*)", re.DOTALL
)
BLACKBOARD = re.compile(r"(?P<who>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>[^/]+)|\.txt)")
SUBMITTERS = re.compile(r"^(submission_\d+):\s*?\n(?: .*\n)*?  :submitters:\s*?\n((?:  [- ] .*\n)+)", re.M)
"""The start of a submission's record in Gradescope's submission_metadata.yml."""
MAX_RECEIPT_BYTES, MAX_METADATA_BYTES = 2**16, 2**28


@dataclass(frozen=True)
class Origin:
    """What a file's place in a download says about it."""

    student: Student
    name: str
    """The path that the student gave it."""
    late: bool = False
    time: datetime | None = None


Files = Mapping[str, File]
"""By their paths below any parent folders."""


def _canvas(files: Files) -> dict[str, Origin]:
    origins = {}
    for path in files:
        if found := CANVAS.fullmatch(path):
            number = found["id"] or found["code"]
            name = f"anonymous {number}" if found["code"] else found["name"] or number
            late = bool(found["late"] or found["late_anon"])
            origins[path] = Origin(Student(number, name, "Canvas"), found["file"] or path, late)
    # Plain names such as ann_8_16_relu.h5 and bo_8_16_relu.h5 fit too, but give one id to two students.
    students = {origin.student for origin in origins.values()}
    return origins if len({student.id for student in students}) == len(students) else {}


def _moodle(files: Files) -> dict[str, Origin]:
    return {
        path: Origin(Student(found["id"], found["name"] or found["id"], "Moodle"), found["file"] or path)
        for path in files
        if (found := MOODLE.fullmatch(path))
    }


def _blackboard(files: Files) -> dict[str, Origin]:
    matches = {path: found for path in files if (found := BLACKBOARD.fullmatch(path))}
    # Both the assignment and a user name may hold underscores. The receipt knows; else the shared start.
    pieces = zip(*(found["who"].split("_")[:-1] for found in matches.values()), strict=False)
    assignment = "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, pieces))
    students: dict[str, Student] = {}
    originals: dict[str, str] = {}
    for path, found in matches.items():
        if not found["file"]:
            receipt = files[path].start(MAX_RECEIPT_BYTES).decode("utf-8-sig", errors="replace")
            named = re.match(r".*?: *(.+) \((.+)\)\s", receipt)
            if named and found["who"].endswith(f"_{named[2]}"):
                students[found["who"]] = Student(named[2], named[1], "Blackboard")
            pairs = re.findall(r"Original filename: ([^\r\n]+)\s+Filename: ([^\r\n]+)", receipt)
            originals |= {mangled: original for original, mangled in pairs}
    origins = {}
    for path, found in matches.items():
        user = found["who"].removeprefix(f"{assignment}_")
        with suppress(ValueError):  # no such date
            time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
            student = students.get(found["who"], Student(user, user, "Blackboard"))
            origins[path] = Origin(student, originals.get(path) or found["file"] or path, time=time)
    return origins


def _gradescope(files: Files) -> dict[str, Origin]:
    if not (metadata := files.get("submission_metadata.yml")):
        return {}
    students = {}
    for folder, people in SUBMITTERS.findall(metadata.start(MAX_METADATA_BYTES).decode(errors="replace")):
        name, email = (
            " & ".join(found[1] for found in re.findall(rf":{key}: (['\"]?)(.+?)\1\r?\n", people)) or folder
            for key in ("name", "email")
        )
        students[folder] = Student(email, name.replace("''", "'"), "Gradescope")
    parts = {path: path.partition("/") for path in files}
    return {path: Origin(students[top], own) for path, (top, _, own) in parts.items() if top in students}


SYSTEMS: tuple[Callable[[Files], dict[str, Origin]], ...] = (_gradescope, _moodle, _blackboard, _canvas)
"""Each gives the origins of the files that it recognises. The most distinctive names are tried first."""
