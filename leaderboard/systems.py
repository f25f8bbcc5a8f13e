"""How each course system names the files of a bulk download, in whatever folder they lie."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from .archives import File
from .entries import Student, names_listed
from .gradescope_export import METADATA, read_metadata

ROOT = r"(?s)(?P<root>(?:[^/]*/)*?)"
CANVAS = re.compile(
    ROOT + r"(?:(?P<late_anon>LATE_)?anon_(?P<code>[A-Za-z0-9]+)"
    r"|(?P<name>[^/]*?)(?P<late>_LATE)?_(?P<id>[1-9]\d*))"
    r"_(?:(?P<serial>[1-9]\d{0,18})_(?P<file>[^/]+)|(?P<page>(?:text|link)\.html))"
)
MOODLE = re.compile(ROOT + r"(?P<name>[^/]*)_(?P<id>\d+)_assignsubmission_(?:file|[a-z]+)_?/?(?P<file>.*)")
BLACKBOARD = re.compile(
    ROOT + r"(?P<who>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>[^/]+)|\.txt)"
)
GRADESCOPE = re.compile(ROOT + r"(?P<folder>submission_\d+)/(?P<file>.+)")
MAX_RECEIPT_BYTES = 2**16


@dataclass(frozen=True)
class Origin:
    """What a file's place in a download says about it."""

    student: Student
    name: str
    """The path that the student gave it."""
    root: str = ""
    """The folder of the download that it came in."""
    days_late: int | None = None
    """None where the name doesn't say."""
    time: datetime | None = None
    serial: int | None = None
    """Canvas's number for the upload. A later one is higher."""


@dataclass(frozen=True)
class Layout:
    """One reading of a download's paths."""

    origins: dict[str, Origin] = field(default_factory=dict)
    records: frozenset[str] = frozenset()
    """The system's own files, which were read to learn whose the others are."""
    assumed: tuple[str, ...] = ()
    """Sentences for the instructor."""

    @property
    def students(self) -> set[Student]:
        return {origin.student for origin in self.origins.values()}


Files = Mapping[str, File]
"""By their paths."""


def _canvas(files: Files) -> Layout:
    matches = {path: found for path in files if (found := CANVAS.fullmatch(path))}
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for found in sorted(matches.values(), key=lambda found: -int(found["serial"] or 0)):
        number = found["id"] or found["code"]
        names[number][f"anonymous {number}" if found["code"] else found["name"] or number] = None
    # Plain names such as ann_8_16_relu.h5 and bo_8_16_relu.h5 fit too, but give most ids to several people.
    if 2 * len(names) <= sum(map(len, names.values())):
        return Layout()
    # So do ann/net_8_16_relu.h5 and bo/mlp_4_8_relu.h5, but there no folder holds a class.
    folders = Counter(root for root, _ in {(found["root"], found["name"]) for found in matches.values()})
    if len(folders) > 1 and max(folders.values()) == 1:
        return Layout()
    origins = {}
    for path, found in matches.items():
        number = found["id"] or found["code"]
        origins[path] = Origin(
            Student(number, next(iter(names[number])), "Canvas"),
            found["file"] or found["page"],
            found["root"],
            days_late=int(bool(found["late"] or found["late_anon"])),
            serial=int(found["serial"] or 0),
        )
    renamed = (
        f"Taken for one student, as they share Canvas's id {number}: {names_listed(own)}"
        for number, own in sorted(names.items())
        if len(own) > 1
    )
    return Layout(origins, assumed=tuple(renamed))


def _moodle(files: Files) -> Layout:
    origins = {}
    for path in files:
        if "_assignsubmission_" in path and (found := MOODLE.fullmatch(path)):
            student = Student(found["id"], found["name"] or found["id"], "Moodle")
            origins[path] = Origin(student, found["file"] or files[path].name, found["root"])
    return Layout(origins)


def _blackboard(files: Files) -> Layout:
    matches = {path: found for path in files if (found := BLACKBOARD.fullmatch(path))}
    # Both the assignment and a user name may hold underscores. The receipt knows; else the shared start.
    pieces = zip(*(found["who"].split("_")[:-1] for found in matches.values()), strict=False)
    assignment = "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, pieces))
    receipts = [path for path, found in matches.items() if not found["file"]]
    students: dict[str, Student] = {}
    originals: dict[str, str] = {}
    for path in receipts:
        found = matches[path]
        receipt = files[path].start(MAX_RECEIPT_BYTES).decode("utf-8-sig", errors="replace")
        named = re.match(r".*?: *(.+) \((.+)\)\s", receipt)
        if named and found["who"].endswith(f"_{named[2]}"):
            students[found["who"]] = Student(named[2], named[1], "Blackboard")
        pairs = re.findall(r"Original filename: ([^\r\n]+)\s+Filename: ([^\r\n]+)", receipt)
        originals |= {found["root"] + mangled: original for original, mangled in pairs}
    origins = {}
    for path, found in matches.items():
        user = found["who"].removeprefix(f"{assignment}_")
        with suppress(ValueError):  # no such date
            time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
            student = students.get(found["who"], Student(user, user, "Blackboard"))
            name = originals.get(path) or found["file"] or files[path].name
            origins[path] = Origin(student, name, found["root"], time=time)
    return Layout(origins, frozenset(receipts))


def _gradescope(files: Files) -> Layout:
    matches = {path: found for path in files if (found := GRADESCOPE.fullmatch(path))}
    records = frozenset({found["root"] + METADATA for found in matches.values()} & files.keys())
    metadata = {path: read_metadata(files[path]) for path in records}
    origins = {}
    for path, found in matches.items():
        if known := metadata.get(found["root"] + METADATA, {}).get(found["folder"]):
            origins[path] = Origin(known.student, found["file"], found["root"], time=known.time)
    return Layout(origins, records)


SYSTEMS: tuple[Callable[[Files], Layout], ...] = (_gradescope, _moodle, _blackboard, _canvas)
"""Each reads the files that it recognises. The most distinctive names are tried first."""
