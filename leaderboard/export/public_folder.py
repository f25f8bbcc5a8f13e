"""A public folder is built elsewhere and swapped in, so it holds one run's pages or another's, never a mix.

Each page ends in a checksum. That tells it from a user's file without any list inside the folder.
"""

import os
import shutil
import unicodedata
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...common.hidden_files import LITTER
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
DRAFT, LOCK, IGNORE = "draft", "lock", ".gitignore"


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
    return (
        sorted(path for path in folder.iterdir() if path.name not in (*HOSTING, *LITTER))
        if folder.exists()
        else []
    )


def replace_public_folder(
    folder: Path,
    pages: Iterable[tuple[str, str]],
    edited: EditedFiles,
    unsealed: Collection[tuple[str, str]] = (),
) -> None:
    """Files that the user made or changed go to `edited`.

    `unsealed` has the path and the digest of each page that release 0.1.0 wrote, without a checksum.
    """
    folder = folder.resolve()
    if Path.cwd().resolve().is_relative_to(folder):
        raise UnusableInput(f"{folder} is replaced whole: run this from outside it")
    with _staging(folder) as stage:
        (stage / DRAFT).mkdir()
        if folder.exists():
            _copy_permissions(folder, stage / DRAFT)
        write_files(stage / DRAFT, ((name, _sealed(name, page.encode())) for name, page in pages))
        earlier = [path for path in stage.iterdir() if path.name not in (DRAFT, LOCK, IGNORE)]
        new = (stage / DRAFT).rename(stage / uuid.uuid4().hex)
        if folder.exists():
            earlier.insert(0, folder.rename(stage / uuid.uuid4().hex))
        for old in earlier:
            for name in HOSTING:
                if os.path.lexists(old / name) and not os.path.lexists(new / name):
                    (old / name).rename(new / name)
        new.rename(folder)
        for old in earlier:
            _clear_away(old, edited, {*unsealed, *read_manifest(old).written})


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    folder.mkdir(exist_ok=True)
    for name, data in files:
        if not (path := folder / name).parent.is_dir():
            path.parent.mkdir(parents=True)
        path.write_bytes(data)


def _copy_permissions(source: Path, target: Path) -> None:
    """A web server often reads a site through its group."""
    if os.name == "posix":
        with suppress(PermissionError):
            os.chown(target, -1, source.stat().st_gid)
            os.chown(target, source.stat().st_uid, -1)
    shutil.copymode(source, target)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """On the same disk, where no web server can read. The next run clears what a killed one left."""
    import filelock  # slow, and only for writing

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
            f"but {folder.parent} can't be written to ({error.strerror}): "
            f"write to a folder inside {folder}, or elsewhere"
        ) from None
    try:
        with lock:
            (stage / IGNORE).write_text("*")  # the site may be a folder of a repository
            shutil.rmtree(stage / DRAFT, ignore_errors=True)
            try:
                yield stage
            finally:
                shutil.rmtree(stage / DRAFT, ignore_errors=True)
    finally:
        with suppress(OSError):
            if {path.name for path in stage.iterdir()} <= {LOCK, IGNORE}:
                shutil.rmtree(stage)


def _sealed(name: str, data: bytes) -> bytes:
    """The checksum covers the page's path, so a copy that the user made is theirs."""
    return data + SEALS[Path(name).suffix].format(digest(name.encode() + data)).encode()


def _is_ours(path: Path, name: str, unsealed: Collection[tuple[str, str]]) -> bool:
    if path.suffix not in SEALS or path.is_symlink() or not path.is_file():
        return name == RESULTS_MARKER or path.name in LITTER
    data = path.read_bytes()
    return data == _sealed(name, data[: -len(_sealed(name, b""))]) or (name, digest(data)) in unsealed


def _clear_away(old: Path, edited: EditedFiles, unsealed: Collection[tuple[str, str]]) -> None:
    for path in sorted(old.rglob("*")):
        name = unicodedata.normalize("NFC", path.relative_to(old).as_posix())
        if (path.is_symlink() or not path.is_dir()) and not _is_ours(path, name, unsealed):
            edited.take(path, Path("site", name))
    shutil.rmtree(old)
