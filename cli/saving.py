"""Writing the model that a command has trained, without losing it or anything else."""

import re
from itertools import count
from pathlib import Path

from ..common.atomic_write import draft_in
from ..common.text import listed
from ..submissions import Model, write_model
from ..submissions.formats import WRITABLE_SUFFIXES
from .output import Refusal, say


def check_destination(out: Path, force: bool, suffixes: tuple[str, ...] = WRITABLE_SUFFIXES) -> None:
    """Fail now, not after the training."""
    if out.suffix.lower() not in suffixes:
        raise Refusal(f"the name {out} must end in {' or '.join(suffixes)}")
    if out.is_dir() or (out.exists() and not force):
        raise Refusal(f"{out} exists: choose another name{'' if out.is_dir() else ', or add --force'}")
    # Not a TemporaryFile: on Windows that tries name after name in a folder that it may not write to.
    trial = draft_in(next(folder for folder in out.absolute().parents if folder.exists()))
    try:
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise Refusal(f"can't write {out}: {error.strerror}") from None


def save(model: Model, out: Path, force: bool) -> Path:
    write_model(model, path := free_name(out, force), replace=force)
    return path


def check_front(folder: Path, out: Path, force: bool) -> None:
    """A front's sizes aren't known beforehand, so any file with a name that it could give is in the way."""
    if folder.resolve() == out.resolve() or (folder.exists() and not folder.is_dir()):
        raise Refusal(f"--front needs a folder, and {folder} is a file: choose another name")
    for path in [*_front_files(folder, out), _front_file(folder, out, 0)]:
        check_destination(path, force)


def save_front(
    models: dict[tuple[int, float], Model], folder: Path, out: Path, force: bool
) -> dict[tuple[int, float], Path]:
    """Each goes by its size and score, and is named after `out` and its size."""
    files = {point: save(model, _front_file(folder, out, point[0]), force) for point, model in models.items()}
    if others := [path.name for path in _front_files(folder, out) if path not in files.values()]:
        say(f"{folder} also holds {listed(others)}, which this search did not write.", aside=True)
    return files


def _front_file(folder: Path, out: Path, size: int) -> Path:
    return folder / f"{out.stem}-{size}{out.suffix}"


def _front_files(folder: Path, out: Path) -> list[Path]:
    name = re.compile(rf"{re.escape(out.stem)}-\d+{re.escape(out.suffix)}")
    return sorted(path for path in folder.glob("*") if name.fullmatch(path.name))


def free_name(out: Path, force: bool) -> Path:
    """`out`, or a name beside it if a file of that name has appeared in the meantime."""
    path, numbers = out, count(2)
    while path.exists() and not force:
        path = out.with_stem(f"{out.stem}-{next(numbers)}")
    if path != out:
        say(f"{out} has appeared in the meantime, so {path} is written instead.", aside=True)
    return path
