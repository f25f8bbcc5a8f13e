"""How each course system names the files of a bulk download, in whatever folder they lie."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from ..entries import Student, names_listed
from ..names import shares_a_word
from .archives import File
from .gradescope_metadata import METADATA, read_metadata

ROOT = r"(?s)(?P<root>(?:[^/]*/)*?)"
UPLOAD = r"(?P<file>[^/]+(?:(?<=\.keras)/.+)?)"
"""A .keras file may have been unzipped where it lay."""
CANVAS_END = rf"_(?:(?P<serial>[1-9]\d{{0,18}})_{UPLOAD}|(?P<page>(?:text|link)\.html))"
CANVAS, CANVAS_NUMBERED = (
    re.compile(
        ROOT + r"(?:(?P<late_anon>LATE_)?anon_(?P<code>[A-Za-z0-9]+)"
        rf"|(?P<name>{name})(?P<late>_LATE)?_(?P<id>[1-9]\d*)){CANVAS_END}"
    )
    for name in ("[^/]*?", r"[^/]*?_\d+")
)
"""Canvas leaves no _number_ within a name, but a group's may end in one."""
MOODLE = re.compile(
    ROOT + r"(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_(?:file|[a-z]+)_?/?(?P<file>.*)"
)
"""The team of those who are in no group has no id."""
BLACKBOARD = re.compile(ROOT + rf"(?P<who>[^/]+?)_attempt_(?P<time>\d{{4}}(?:-\d\d){{5}})(?:_{UPLOAD}|\.txt)")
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
class DownloadLayout:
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
Listed = Collection[Student]
"""A gradebook's students."""


def _canvas_matches(files: Files, listed: Listed) -> dict[str, re.Match[str]]:
    """red_26_101_9001_m.h5 is m.h5 from group red_26 and user 101, or 9001_m.h5 from user 26, called red."""
    matches = {path: found for path in files if (found := CANVAS.fullmatch(path))}
    names = {one.id: one.name for one in listed if one.system == "Canvas"}
    doubtful = {}
    for path, first in matches.items():
        second = CANVAS_NUMBERED.fullmatch(path)
        if not second or not first["id"] or second["name"] != f"{first['name']}_{first['id']}":
            continue
        if second["id"] in names and not shares_a_word(names.get(first["id"], ""), first["name"]):
            matches[path] = second
        elif first["id"] not in names:
            doubtful[path] = second
    clashing = {path: doubtful[path] for path in _clashing({path: matches[path] for path in doubtful})}
    return matches if _clashing(clashing) else matches | clashing


def _clashing(matches: Mapping[str, re.Match[str]]) -> set[str]:
    """Where an id has several names, a name several ids, or an upload's number several uploads."""
    paths = set()
    for one, other in ("id", "name"), ("name", "id"), ("serial", "file"):
        pairs = {(found[one], found[other].partition("/")[0]) for found in matches.values() if found[one]}
        counts = Counter(key for key, _ in pairs)
        paths |= {path for path, found in matches.items() if counts[found[one]] > 1}
    return paths


def _canvas(files: Files, listed: Listed) -> DownloadLayout:
    matches = _canvas_matches(files, listed)
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for found in sorted(matches.values(), key=lambda found: -int(found["serial"] or 0)):
        number = found["id"] or found["code"]
        names[number][f"anonymous {number}" if found["code"] else found["name"] or number] = None
    # Plain names such as ann_8_16_relu.h5 and bo_8_16_relu.h5 fit too, but give most ids to several people.
    if 2 * len(names) <= sum(map(len, names.values())):
        return DownloadLayout()
    # So do ann/net_8_16_relu.h5 and bo/mlp_4_8_relu.h5, but there no folder holds a class.
    folders = Counter(root for root, _ in {(found["root"], found["name"]) for found in matches.values()})
    if len(folders) > 1 and max(folders.values()) == 1:
        return DownloadLayout()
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
    return DownloadLayout(origins, assumed=tuple(renamed))


def _moodle(files: Files, listed: Listed) -> DownloadLayout:
    origins = {}
    for path in files:
        found = MOODLE.fullmatch(path) if "_assignsubmission_" in path else None
        if found and (whose := found["id"] or found["name"]):
            student = Student(whose, found["name"] or whose, "Moodle")
            origins[path] = Origin(student, found["file"] or files[path].name, found["root"])
    return DownloadLayout(origins)


def _blackboard(files: Files, listed: Listed) -> DownloadLayout:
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
    return DownloadLayout(origins, frozenset(receipts))


def _gradescope(files: Files, listed: Listed) -> DownloadLayout:
    matches = {path: found for path in files if (found := GRADESCOPE.fullmatch(path))}
    records = frozenset({found["root"] + METADATA for found in matches.values()} & files.keys())
    metadata = {path: read_metadata(files[path]) for path in records}
    origins = {}
    for path, found in matches.items():
        if known := metadata.get(found["root"] + METADATA, {}).get(found["folder"]):
            student, time = known
            origins[path] = Origin(student, found["file"], found["root"], time=time)
    return DownloadLayout(origins, records)


SYSTEMS = (_gradescope, _moodle, _blackboard, _canvas)
"""Each gives its reading of the files that it recognises. The most distinctive names come first."""
