"""A public folder is built elsewhere and swapped in, so it holds one run's pages or another's, never a mix.

Each page ends in a checksum. That tells it from a user's file without any list inside the folder.
"""

import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..edited import EditedFiles
from ..errors import UnusableInput
from ..intake.archives import RESULTS_MARKER
from .manifest import digest, read_manifest

HOSTING = (
    *(".git", ".gitattributes", ".gitignore", ".github", ".gitlab-ci.yml", ".nojekyll", "CNAME"),
    *(".htaccess", ".htpasswd", ".well-known", "web.config", "robots.txt", "favicon.ico"),
    *("_config.yml", "_headers", "_redirects", "netlify.toml", "vercel.json", "README.md", "LICENSE"),
)
"""What a web host or its repository reads. These alone pass from the old folder to the new."""
SEALS = {".html": "<!-- netgolf {} -->\n", ".css": "/* netgolf {} */\n"}
BRAND = b'">netgolf</'
"""On the first page of every site."""
DRAFT, LOCK = "draft", "lock"


def is_site(folder: Path) -> bool:
    return (index := folder / "index.html").is_file() and BRAND in index.read_bytes()


def check_not_public(folder: Path) -> None:
    """For a folder that is to hold names, marks or private rows."""
    for parent in (path := folder.resolve(), *path.parents):
        if is_site(parent):
            raise UnusableInput(
                f"{folder} would be published with the site in {parent}: choose another folder"
            )


def contents(folder: Path) -> list[Path]:
    """What replacing it would take away."""
    return sorted(path for path in folder.iterdir() if path.name not in HOSTING) if folder.exists() else []


def replace_public_folder(
    folder: Path, pages: Iterable[tuple[str, str]], edited: EditedFiles, ours: Collection[str] = ()
) -> None:
    """Files that the user made or changed go to `edited`. `ours` are digests of pages without a checksum."""
    folder = folder.resolve()
    if Path.cwd().resolve().is_relative_to(folder):
        raise UnusableInput(f"{folder} is replaced whole: run this from outside it")
    with _staging(folder) as stage:
        write_files(stage / DRAFT, ((name, _sealed(name, page.encode())) for name, page in pages))
        earlier = [path for path in stage.iterdir() if path.name not in (DRAFT, LOCK)]
        new = (stage / DRAFT).rename(stage / uuid.uuid4().hex)
        if folder.exists():
            shutil.copymode(folder, new)
            earlier.insert(0, folder.rename(stage / uuid.uuid4().hex))
        for old in earlier:
            for name in HOSTING:
                if os.path.lexists(old / name) and not os.path.lexists(new / name):
                    (old / name).rename(new / name)
        new.rename(folder)
        for old in earlier:
            _clear_away(old, edited, {*ours, *read_manifest(old).files.values()})


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    folder.mkdir()
    for name, data in files:
        if not (path := folder / name).parent.is_dir():
            path.parent.mkdir(parents=True)
        path.write_bytes(data)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """On the same disk, where no web server can read. The next run clears what a killed one left."""
    stage = folder.with_name(f".{folder.name}.netgolf")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        stage.mkdir(0o700, exist_ok=True)
        lock = filelock.FileLock(stage / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UnusableInput(f"another run is writing {folder}: wait for it to end") from None
    except OSError as error:
        raise UnusableInput(
            f"{folder} is built beside its place and then swapped in, "
            f"but {folder.parent} can't be written to ({error.strerror})"
        ) from None
    try:
        with lock:
            shutil.rmtree(stage / DRAFT, ignore_errors=True)
            try:
                yield stage
            finally:
                shutil.rmtree(stage / DRAFT, ignore_errors=True)
    finally:
        with suppress(OSError):
            (stage / LOCK).unlink(missing_ok=True)
            stage.rmdir()


def _sealed(name: str, data: bytes) -> bytes:
    return data + SEALS[Path(name).suffix].format(digest(data)).encode()


def _is_ours(path: Path, digests: Collection[str]) -> bool:
    if path.suffix not in SEALS or path.is_symlink() or not path.is_file():
        return False
    data = path.read_bytes()
    return data == _sealed(path.name, data[: -len(_sealed(path.name, b""))]) or digest(data) in digests


def _clear_away(old: Path, edited: EditedFiles, ours: Collection[str]) -> None:
    for path in sorted(old.rglob("*")):
        if (path.is_symlink() or not path.is_dir()) and not (
            path == old / RESULTS_MARKER or _is_ours(path, ours)
        ):
            edited.take(path, Path("site", path.relative_to(old)))
    shutil.rmtree(old)
