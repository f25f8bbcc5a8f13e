"""Telling whose each file of a download is."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path, PurePosixPath

from ...common.text import listed, plain, printable
from ...submissions.formats import READABLE_SUFFIXES
from ..entries import Student, names_listed
from ..names import CONTROLS
from .archives import MAX_FILES, File, UnreadableFile, files_of, is_zip, zipped_files
from .downloads import SYSTEMS, DownloadLayout, Files, Listed, Origin
from .unpacking import Attachment, FileOutcome, Outcome, may_hold_a_model

MAX_INNER_ZIPS, MAX_INNER_ZIP_BYTES = 20, 2**31
"""Beyond either, for all together, zips are students' own and none is a download inside the download."""
FOR_A_CLASS = re.compile(
    r"(class|course|downloads?|entries|students|submissions?|(assignment|homework|hw|lab|section)[\W\d_]*)"
    r"[\W\d_]*"
)
FOR_WORK = re.compile(
    r"((best|checkpoints?|code|final|first|last|models?|my|net|network|new|old|out|output|second|src|third"
    r"|try|v|version)[\W\d_]*)+"
)
"""Names that are no person's. They decide only whether a lone folder is a class or one student."""


@dataclass(frozen=True)
class Attempt:
    """The files that one student handed in together."""

    student: Student
    files: list[Attachment]
    time: datetime | None = None
    days_late: int | None = None
    """None where it isn't known."""


@dataclass(frozen=True)
class Intake:
    attempts: list[Attempt]
    """Each student's, oldest first."""
    outcomes: list[FileOutcome]
    """Of the files that are in no attempt."""
    assumed: tuple[str, ...]


@contextmanager
def intake_of(source: Path, enrolled: Listed = ()) -> Iterator[Intake]:
    """The `enrolled` students of a gradebook settle what a file's name leaves in doubt."""
    with files_of(source) as listing, ExitStack() as stack:
        files = _by_path([file for file in listing if not file.is_debris])
        layout, opened = _from_a_system(files, enrolled), []
        if inner := _inner_zips(files, layout, stack):
            # They are opened for good only if they prove to hold a class.
            trial = _layout(_with_members(files, inner), enrolled, only_a_system=not _is_lone(files, inner))
            if len(trial.students) > 1:
                opened = [path for path in inner if any(one.startswith(f"{path}/") for one in trial.origins)]
        outcomes = [FileOutcome(files[path].path, None, Outcome.UNPACKED) for path in opened]
        outcomes += [FileOutcome(file.path, None, Outcome.DEBRIS) for file in listing if file.is_debris]
        files = _with_members(files, {path: inner[path] for path in opened})
        if opened or not layout.origins:
            layout = _layout(files, enrolled)
        grouped: dict[tuple[Student, datetime | None, int | None], list[Attachment]] = defaultdict(list)
        for path, file in files.items():
            origin = layout.origins.get(path)
            own = grouped[origin.student, origin.time, origin.days_late] if origin else []
            if path in layout.records:
                outcomes.append(FileOutcome(file.path, origin.student if origin else None, Outcome.RECORD))
            elif origin:
                own.append(Attachment(origin.name, file, origin.serial))
            else:
                outcomes.append(FileOutcome(file.path, None, Outcome.PASSED_OVER, "it is no student's"))
        attempts = [Attempt(student, own, time, late) for (student, time, late), own in grouped.items()]
        attempts.sort(key=lambda one: (one.student, one.time or datetime.min, one.days_late or 0))
        yield Intake(attempts, outcomes, layout.assumed)


def _by_path(files: list[File]) -> dict[str, File]:
    """A zip may hold one path twice."""
    found: dict[str, File] = {}
    for file in files:
        path = PurePosixPath(file.path)
        while str(path) in found:
            path = path.parent / f"{path.stem}-{len(found)}{path.suffix}"
        found[str(path)] = file
    return found


def _inner_zips(files: Files, layout: DownloadLayout, stack: ExitStack) -> dict[str, list[File]]:
    """The members of each zip that a course system doesn't give to a student, and so may be a download."""
    zips = {
        path: file
        for path, file in files.items()
        if is_zip(path) and not (path in layout.origins and layout.origins[path].student.system)
    }
    if not 0 < len(zips) <= MAX_INNER_ZIPS or sum(file.size for file in zips.values()) > MAX_INNER_ZIP_BYTES:
        return {}
    folder, found = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="netgolf-"))), {}
    for number, (path, file) in enumerate(zips.items()):
        with suppress(UnreadableFile):  # which its student is told later
            file.copy_to(copy := folder / f"{number}.zip")
            members = stack.enter_context(zipped_files(copy, MAX_FILES // len(zips), file.name))
            found[path] = [
                replace(one, path=f"{path}/{one.path}") for one in members if one.name and not one.is_debris
            ]
    return found


def _with_members(files: Files, zips: dict[str, list[File]]) -> dict[str, File]:
    members = _by_path([member for own in zips.values() for member in own])
    return {path: file for path, file in files.items() if path not in zips} | members


def _is_lone(files: Files, zips: dict[str, list[File]]) -> bool:
    return len(zips) == 1 and not any(may_hold_a_model(files[path]) for path in files if path not in zips)


def _layout(files: Files, enrolled: Listed, *, only_a_system: bool = False) -> DownloadLayout:
    layout = _from_a_system(files, enrolled)
    return layout if layout.origins or only_a_system else _by_hand(files)


def _from_a_system(files: Files, enrolled: Listed) -> DownloadLayout:
    """By the system whose names account for most of what could be a submission, if one's do.

    Whatever else lies in a download's own folder was added by hand. What lies outside is no submission.
    """
    for system in SYSTEMS:
        if not (layout := system(files, enrolled)).origins:
            continue
        rest = {path: file for path, file in files.items() if path not in layout.origins}
        roots = sorted({origin.root for origin in layout.origins.values()}, key=len, reverse=True)
        added: dict[str, Origin] = {}
        for root in roots:
            added |= _plain(rest, root)
            rest = {path: file for path, file in rest.items() if not path.startswith(root)}
        outside = [path for path, file in rest.items() if may_hold_a_model(file)]
        shared = roots[-1]
        while not all(path.startswith(shared) for path in outside):
            shared = "".join(shared[:-1].rpartition("/")[:2])
        rivals = DownloadLayout(added | _plain({path: rest[path] for path in outside}, shared)).students
        # By name, since one student's net_8_16_relu.h5 and net_4_8_relu.h5 are two ids.
        if len({student.name for student in layout.students}) >= len(rivals) + bool(outside):
            left = f"Left out, as they lie outside the download's folder, {roots[-1]}: {listed(outside, 5)}"
            assumed = (*layout.assumed, left) if outside else layout.assumed
            return DownloadLayout(layout.origins | added, layout.records, assumed)
    return DownloadLayout()


def _by_hand(files: Files) -> DownloadLayout:
    """The class is in the first folder that holds several students, or else it is a class of one."""
    roots = [""]
    while folder := _lone_folder(files, roots[-1]):
        roots.append(folder)
    names = [student.name for student in DownloadLayout(_plain(files, roots[-1])).students]
    words = [plain(PurePosixPath(root).name).removesuffix(".zip") for root in roots]
    if len(roots) > 1 and (len(names) < 2 or all(FOR_WORK.fullmatch(plain(name)) for name in names)):
        person = next((at for at in range(1, len(roots)) if not FOR_A_CLASS.fullmatch(words[at])), len(roots))
        del roots[person:], words[person:]
    layout = DownloadLayout(_plain(files, roots[-1]))
    names = sorted(student.name for student in layout.students)
    if len(names) == 1 or (0 < len(names) < 4 and roots[-1] and not FOR_A_CLASS.fullmatch(words[-1])):
        assumed = (
            f"The class was taken to be {names_listed(names)}. If that is wrong, give a folder that holds "
            "only a file or a subfolder for each student."
        )
        return replace(layout, assumed=(assumed,))
    return layout


def _lone_folder(files: Files, root: str) -> str | None:
    """The only folder in `root`, unless a model lies beside it. The zip that it came from is none."""
    below = {path.removeprefix(root): file for path, file in files.items() if path.startswith(root)}
    folders = {path.partition("/")[0] for path in below if _is_in_a_folder(path)}
    if len(folders) != 1:
        return None
    folder = folders.pop()
    beside = (file for path, file in below.items() if not _is_in_a_folder(path) and path != f"{folder}.zip")
    return None if any(map(may_hold_a_model, beside)) else f"{root}{folder}/"


def _plain(files: Files, root: str) -> dict[str, Origin]:
    """A folder in `root` is a student, and so is a model or a zip, with the files that share its name."""
    files = {path.removeprefix(root): file for path, file in files.items() if path.startswith(root)}
    names = [_whose(path) for path, file in files.items() if _is_in_a_folder(path) or may_hold_a_model(file)]
    # Spelled out and not dropped, since a control character may be all that tells two folders apart.
    shown = {name: CONTROLS.sub(lambda found: printable(found[0]), name) for name in names}
    students = {name: Student(own, own) for name, own in shown.items()}
    by_spelling = {plain(name): student for name, student in students.items()}
    origins = {}
    for path in files:
        name, own = _whose(path), path.partition("/")[2] if _is_in_a_folder(path) else ""
        guesses = [name] if own else [name, _stem(name)]  # ann.onnx.data is ann's
        owners = (students.get(guess) or by_spelling.get(plain(guess)) for guess in guesses)
        if student := next(filter(None, owners), None):
            origins[root + path] = Origin(student, own or path, root)
    return origins


def _is_in_a_folder(path: str) -> bool:
    """An unzipped .keras folder is one model, like the file that it came from."""
    first, _, rest = path.partition("/")
    return bool(rest) and not first.lower().endswith(".keras")


def _whose(path: str) -> str:
    first = path.partition("/")[0]
    return first if _is_in_a_folder(path) else _stem(first)


@lru_cache(2**12)
def _stem(name: str) -> str:
    """ann.keras.zip is ann's, and ann.lee.h5 is ann.lee's."""
    stem = PurePosixPath(name).stem
    inner = PurePosixPath(stem)
    return inner.stem if inner.suffix.lower() in (*READABLE_SUFFIXES, ".weights", ".tar") else stem
