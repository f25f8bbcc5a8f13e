"""The output folder: the public site in a folder of its own, and the instructor's files beside it."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from ..edited import EditedFiles
from ..errors import UnusableInput
from ..intake.archives import RESULTS
from .manifest import Manifest, digest, read_manifest
from .public_folder import check_not_public, replace_public_folder, write_files

SITE, DRAFT = "site", ".netgolf-draft"


def check_folder(folder: Path, replace: bool) -> None:
    """Worth calling before the grading, too."""
    for path in folder, folder / SITE:
        if path.exists() and not path.is_dir():
            raise UnusableInput(f"{path} is not a folder: choose another name")
    check_not_public(folder)
    if not replace and (taken := [name for name in RESULTS if (folder / name).exists()]):
        raise UnusableInput(f"{folder / taken[0]} exists: choose another folder, or add --force")


def write_folder(
    folder: Path, key: str, private: Iterable[tuple[str, str | bytes]], pages: Iterable[tuple[str, str]]
) -> Path:
    """Nothing is replaced until everything is on the disk, so a full one leaves the run before whole."""
    before, edited, draft = read_manifest(folder), EditedFiles(folder), folder / DRAFT
    files = {name: content.encode() if isinstance(content, str) else content for name, content in private}
    after = Manifest(key=key, files={name: digest(data) for name, data in files.items()})
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(draft, ignore_errors=True)
    try:
        write_files(draft, files.items())
        after.model_copy(update={"outgoing": sorted(before.written)}).save(folder, draft)
        unsealed = {(name.removeprefix(f"{SITE}/"), known) for name, known in before.written}
        replace_public_folder(folder / SITE, pages, edited, unsealed)
        _move_in(draft, folder, after, before.written | after.written, edited)
        after.save(folder, draft)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder / SITE / "index.html"


def _move_in(
    draft: Path, folder: Path, new: Manifest, ours: set[tuple[str, str]], edited: EditedFiles
) -> None:
    """The instructor's files take the place of the last run's. Nothing else is touched."""
    for name in sorted({name for name, _ in ours if not name.startswith(f"{SITE}/")}):
        path = folder / name
        if name not in new.files and not path.resolve().is_relative_to(folder.resolve()):
            continue
        if path.is_file() and (name, digest(path.read_bytes())) not in ours:
            edited.take(path, name)
        if name in new.files:
            path.parent.mkdir(exist_ok=True)
            (draft / name).replace(path)
        else:
            path.unlink(missing_ok=True)
