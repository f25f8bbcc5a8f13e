"""Finding the models among one student's files, and laying each out with the files that belong to it."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path, PurePosixPath
from threading import get_ident

from ...common.text import plain
from ...submissions.formats import (
    CONFIG,
    METADATA,
    ONNX,
    READABLE_SUFFIXES,
    REFUSED_SUFFIXES,
    WEIGHTS,
    is_model_start,
)
from ...submissions.grading.declaration import declaration_among, is_model_name
from ...submissions.limits import MAX_FILE_BYTES
from ..entries import Student
from .archives import BLOCK_BYTES, File, UnreadableFile, is_zip, zipped_files

MAX_MODELS, MAX_ZIPS, MAX_ZIPPED_FILES, MAX_NESTING = 50, 50, 20_000, 3
MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES
"""All five are for one attempt."""
NUMBER = re.compile(r"-\d+(?=\.)")
"""Canvas calls a second model.h5 model-1.h5, whatever it calls the files that came with it."""
_own_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


@dataclass(frozen=True)
class Attachment:
    name: str
    """The path that the student gave it."""
    file: File
    serial: int | None = None
    """Canvas's number for the upload. A later one is higher."""
    members: Mapping[str, File] = field(default_factory=dict)
    """Of a .keras file that came unzipped, by their names in it."""


class Outcome(Enum):
    COUNTS = "counts"
    GRADED = "graded, but another counts"
    INVALID = "invalid"
    UNGRADED = "ungraded"
    UNPACKED = "unpacked"
    COMPANION = "read with its model"
    RECORD = "read: it says who handed in what"
    DEBRIS = "hidden or system file"
    PASSED_OVER = "passed over"


@dataclass(frozen=True, slots=True)
class FileOutcome:
    """What became of one file."""

    path: str
    student: Student | None
    kind: Outcome
    reason: str | None = None

    @property
    def outcome(self) -> str:
        """In words, as files.csv has it."""
        return f"{self.kind.value}: {self.reason}" if self.reason else self.kind.value

    @property
    def is_passed_over(self) -> bool:
        return self.kind is Outcome.PASSED_OVER


def may_hold_a_model(file: File) -> bool:
    return file.name.lower().endswith((".zip", *REFUSED_SUFFIXES)) or _is_model(file)


def _is_model(file: File) -> bool:
    return file.name.lower().endswith(READABLE_SUFFIXES) or is_model_start(file.start(64))


class Unpacker(ExitStack):
    """One attempt's files, its own zips opened. It keeps count against the limits, and notes each outcome."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.outcomes: dict[File, FileOutcome] = {}
        self.faults: list[tuple[Attachment, str]] = []
        """Each zip that couldn't be opened, with the reason."""
        self._student = student
        self._files: list[Attachment] = []
        """All but the zips."""
        self._bytes = self._zips = 0

    def models_among(self, attachments: list[Attachment]) -> list[Attachment]:
        models = [model for attachment in attachments for model in self._unpack(attachment, 0)]
        models = [self._whole(model) for model in models]
        # Failing those, files that will be refused, so that their authors learn what to hand in.
        models = models or [one for one in self._files if one.name.lower().endswith(REFUSED_SUFFIXES)]
        # A pile of checkpoints must not crowd out the model itself.
        models.sort(key=lambda model: (not is_model_name(model.name), model.name.count("/")))
        for model in models[MAX_MODELS:]:
            self.note(model.file, Outcome.PASSED_OVER, f"an attempt may hold at most {MAX_MODELS} models")
        return models[:MAX_MODELS]

    @contextmanager
    def laid_out(self, model: Attachment) -> Iterator[Path]:
        """The path of a copy of the model, with its declaration and its weights beside it."""
        with _empty_folder() as folder:
            path = Path(folder, _ascii_name(model.name))
            if model.members:
                path.mkdir()
                for name, file in model.members.items():
                    self._copy(file, path / name)
            else:
                self._copy(model.file, path)
            for name, file in self._companions(model, path).items():
                self._copy(file, path.with_name(name))
                self.note(file, Outcome.COMPANION)
            yield path

    def note(self, file: File, kind: Outcome, reason: str | None = None) -> None:
        self.outcomes[file] = FileOutcome(file.path, self._student, kind, reason)

    def _unpack(self, attachment: Attachment, depth: int) -> list[Attachment]:
        file = attachment.file
        why = "it declares none of the models" if file.name.lower().endswith(".toml") else "it is not a model"
        self.note(file, Outcome.PASSED_OVER, why)
        if (is_model := _is_model(file)) or not is_zip(file.name):
            self._files.append(attachment)
            return [attachment] if is_model else []
        try:
            members = self._members(file, depth)
        except UnreadableFile as error:
            self.faults.append((attachment, str(error)))
            return []
        self.note(file, Outcome.UNPACKED)
        models = []
        for member in (member for member in members if member.name):
            inner = replace(member, path=f"{file.path}/{member.path}")
            if member.is_debris:
                self.note(inner, Outcome.DEBRIS)
            else:
                models += self._unpack(Attachment(f"{attachment.name}/{member.path}", inner), depth + 1)
        return models

    def _members(self, file: File, depth: int) -> list[File]:
        self._zips += 1
        if depth >= MAX_NESTING or self._zips > MAX_ZIPS:
            raise UnreadableFile(
                f"an attempt may hold {MAX_ZIPS} zips, nested {MAX_NESTING} deep: hand in the model itself"
            )
        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="netgolf-"))
        self._copy(file, path := Path(folder, "attempt.zip"))
        members = self.enter_context(zipped_files(path, MAX_ZIPPED_FILES, file.name))
        if len(self.outcomes) + len(members) > MAX_ZIPPED_FILES:
            raise UnreadableFile(f"its zips hold more than the limit of {MAX_ZIPPED_FILES:,} files")
        return members

    def _whole(self, model: Attachment) -> Attachment:
        """Weights that lie beside Keras's description of a model are a .keras file that was unzipped."""
        folder, _, name = model.name.rpartition("/")
        if NUMBER.sub("", name) != WEIGHTS:
            return model
        beside = self._beside(model) if model.serial is None else _as_uploaded(model, self._near(model))
        if CONFIG not in beside or b'"class_name"' not in beside[CONFIG].start(2**16):
            return model
        members = {one: beside[one] for one in (METADATA, CONFIG) if one in beside} | {WEIGHTS: model.file}
        assets = (one.file for one in self._files if one.name.startswith(f"{folder}/assets/".lstrip("/")))
        for file in (*members.values(), *assets):
            self.note(file, Outcome.COMPANION)
        # It stands in its folder's place, unless its declaration may be inside.
        name = folder if folder.lower().endswith((".keras", ".zip")) else f"{folder or 'model'}.keras"
        if folder and any(one.lower().endswith(".toml") for one in beside):
            name = f"{folder}/{name.rpartition('/')[2]}"
        path = model.file.path.rpartition("/")[0]
        file = replace(model.file, path=path) if path.lower().endswith(".keras") else model.file
        return Attachment(name, file, model.serial, members)

    def _near(self, model: Attachment) -> list[Attachment]:
        folder = model.name.rpartition("/")[0]
        return [one for one in self._files if one.name.rpartition("/")[0] == folder and not one.file.is_link]

    def _beside(self, model: Attachment) -> dict[str, File]:
        return {PurePosixPath(one.name).name: one.file for one in self._near(model)}

    def _companions(self, model: Attachment, copy: Path) -> dict[str, File]:
        """By the names that the grader looks for."""
        own, beside = PurePosixPath(model.name).name, self._beside(model)
        weights = beside
        if model.serial is not None:
            own, beside = NUMBER.sub("", own), _as_uploaded(model, self._near(model))
            weights = weights | beside
        found: dict[str, File] = {}
        if declaration := declaration_among(own, beside, lambda name, count: beside[name].start(count)):
            found[f"{copy.name}.toml"] = beside[declaration]
        names = [name for name in weights if name.lower().endswith(ONNX.external_data) and not model.members]
        for name in _named_in(copy, [name for name in names if weights[name] is not model.file]):
            found[os.fsdecode(file_name(name).encode())] = weights[name]
        return found

    def _copy(self, file: File, path: Path) -> None:
        if file.size > MAX_FILE_BYTES:
            raise UnreadableFile(f"{file.name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if self._bytes + file.size > MAX_UNPACKED_BYTES:
            raise UnreadableFile(
                f"the attempt unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB"
            )
        self._bytes += file.size
        file.copy_to(path)


def lay_out_in(scratch: Path) -> None:
    """Have this thread use one folder there for all its models. Making one takes a sixth of a small grade."""
    _own_folder.set(scratch / str(get_ident()))


@contextmanager
def _empty_folder() -> Iterator[Path]:
    if not (folder := _own_folder.get()):
        with tempfile.TemporaryDirectory(prefix="netgolf-") as name:
            yield Path(name)
        return
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        for found in list(os.scandir(folder)):
            (shutil.rmtree if found.is_dir() else os.unlink)(found.path)


def _named_in(model: Path, names: list[str]) -> list[str]:
    """An ONNX file names the files that hold its weights. It may be large, so it is searched in blocks."""
    if not names:
        return []
    found, block, overlap = set(), b"", max(len(name.encode()) for name in names)
    with model.open("rb") as stream:
        while more := stream.read(BLOCK_BYTES):
            block = block[-overlap:] + more
            found |= {name for name in names if name.encode() in block}
    return [name for name in names if name in found]


def _as_uploaded(model: Attachment, files: list[Attachment]) -> dict[str, File]:
    """The student's folder as it was for this model, from uploads that Canvas numbered.

    Of a file's versions, the newest model takes the newest that doesn't bear an older model's number.
    An older model takes the one with its own number, or else the one uploaded nearest to it.
    """
    versions: dict[str, list[Attachment]] = defaultdict(list)
    for one in files:
        versions[plain(NUMBER.sub("", one.name))].append(one)
    others = [one for one in versions[plain(NUMBER.sub("", model.name))] if one is not model]
    own, serial = NUMBER.findall(model.name), model.serial or 0
    taken = [number for one in others if (number := NUMBER.findall(one.name)) != own]
    is_newest = all((one.serial or 0) <= serial for one in others)

    def misfit(one: Attachment) -> tuple[bool, int]:
        number, uploaded = NUMBER.findall(one.name), one.serial or 0
        return (number in taken, -uploaded) if is_newest else (number != own, abs(uploaded - serial))

    chosen = (min(some, key=misfit) for some in versions.values() if some)
    return {NUMBER.sub("", PurePosixPath(one.name).name): one.file for one in chosen}


def _ascii_name(name: str) -> str:
    """Which a file system takes under any locale."""
    return file_name(name.encode("ascii", "replace").decode())


def file_name(name: str) -> str:
    """The last part of a student's path, made fit to be written on any system."""
    last = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", name.rpartition("/")[2]).strip(". ")
    short = last.encode()[-200:].decode(errors="ignore")
    return f"_{short}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d|)(\.|$)", short) else short
