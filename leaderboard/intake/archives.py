"""The files in a folder or a zip, alike. No name in an archive is ever used as a path to write to."""

import io
import os
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

from ...common.hidden_files import is_hidden
from ..edited import EDITED
from ..errors import UnusableInput

MAX_FILES = 200_000
"""In a class's download."""
BLOCK_BYTES = 2**20
RESULTS_MARKER = ".netgolf-results.json"
RESULTS = (
    *("site", "feedback", "marks.csv", "gradebook-filled.csv", "files.csv", "pseudonyms.csv"),
    *("standings.md", "standings.json"),
)
"""What `netgolf rank` writes. Beside its marker, they are not taken for submissions."""


class UnreadableFile(Exception):
    """The message says why, in words that a student can act on."""


@dataclass(frozen=True, eq=False)
class File:
    path: str
    """Within the download, with forward slashes. A folder's ends in one."""
    size: int
    opener: Callable[[], IO[bytes]]
    is_link: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_debris(self) -> bool:
        return any(map(is_hidden, PurePosixPath(self.path).parts))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reading(self.name), self.opener() as stream:
            yield stream

    def start(self, count: int) -> bytes:
        """Its first bytes, or none if it can't be read."""
        try:
            with self.open() as stream:
                return stream.read(count)
        except UnreadableFile:
            return b""

    def copy_to(self, path: Path) -> None:
        """A fault in reading is the file's own. One in writing, such as a full disk, is no student's."""
        with path.open("wb") as copy:
            for block in self._blocks():
                copy.write(block)

    def _blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(partial(stream.read, BLOCK_BYTES), b"")


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


@contextmanager
def files_of(source: Path) -> Iterator[list[File]]:
    """Those of a class's folder or zip, in the order of their paths."""
    if source.is_dir():
        yield _with_empty_folders(sorted(_walk(source), key=lambda file: file.path))
    elif not source.is_file():
        raise UnusableInput(f"{source} is not a folder or a zip: give the one that holds the submissions")
    else:
        try:
            with zipped_files(source, MAX_FILES, source.name) as files:
                yield _with_empty_folders(files)
        except UnreadableFile as error:
            raise UnusableInput(f"{error}. Give a folder of submissions, or a whole zip of them") from None


@contextmanager
def zipped_files(path: Path, most: int, name: str) -> Iterator[list[File]]:
    with _reading(name):
        archive = zipfile.ZipFile(path)
    with archive:
        if len(archive.infolist()) > most:
            raise UnreadableFile(f"{name} holds more than the limit of {most:,} files")
        files = [
            File(_member_path(member), member.file_size, partial(_open_member, archive, member))
            for member in archive.infolist()
        ]
        yield sorted(files, key=lambda file: file.path)


def _with_empty_folders(listing: list[File]) -> list[File]:
    """The files, and a stand-in in each folder that shows none, so that its student isn't overlooked."""
    filled = {parent for file in listing if not file.is_debris for parent in PurePosixPath(file.path).parents}
    bare = {
        PurePosixPath(*takewhile(lambda part: not is_hidden(part), file.path.split("/")[:-1]))
        for file in listing
        if file.is_debris or not file.name
    }
    filled |= {PurePosixPath(file.path).parent for file in listing if file.name == RESULTS_MARKER}
    filled |= {PurePosixPath(), *(parent for folder in bare for parent in folder.parents)}
    stand_ins = (File(f"{folder}/(empty folder)", 0, io.BytesIO) for folder in sorted(bare - filled))
    return [*(file for file in listing if file.name), *stand_ins]


def _walk(folder: Path) -> Iterator[File]:
    for parent, folders, names in os.walk(folder):
        if RESULTS_MARKER in names:
            folders[:], names = (
                [name for name in group if name not in (*RESULTS, EDITED)] for group in (folders, names)
            )
        others = [name for name in folders if not Path(parent, name, RESULTS_MARKER).exists()]
        for name in (*names, *others):
            path = Path(parent, name)
            shown = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
            shown += "/" if path.is_dir() and not path.is_symlink() else ""
            size = path.stat().st_size if path.is_file() else 0
            yield File(
                unicodedata.normalize("NFC", shown), size, partial(_open_file, path), path.is_symlink()
            )


def _member_path(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:  # macOS and Moodle write UTF-8 without setting the flag that says so
        as_utf8 = name.encode("cp437", errors="replace").decode(errors="replace")
        name = name if "\ufffd" in as_utf8 else as_utf8
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./").lstrip("/")


def _open_file(path: Path) -> IO[bytes]:
    if not stat.S_ISREG(path.stat().st_mode):
        raise UnreadableFile(f"{path.name} is not an ordinary file")
    return path.open("rb")


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise UnreadableFile("its zip has a password: zip it again without one")
    # Python unpacks the other kinds without regard to their stated size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableFile("its zip has an unusual compression: zip it again with the usual one, deflate")
    return archive.open(member)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        OverflowError,
        NotImplementedError,
        ValueError,
    ):
        raise UnreadableFile(f"{name} can't be unpacked: the zip is damaged or cut off, or is none") from None
    except OSError as error:
        raise UnreadableFile(f"{name} can't be read ({error.strerror})") from None
