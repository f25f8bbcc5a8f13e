"""Writing the model that a command has trained, without losing it or anything else."""

from itertools import count
from pathlib import Path

from ..common.atomic_write import draft_in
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


def free_name(out: Path, force: bool) -> Path:
    """`out`, or a name beside it if a file of that name has appeared in the meantime."""
    path, numbers = out, count(2)
    while path.exists() and not force:
        path = out.with_stem(f"{out.stem}-{next(numbers)}")
    if path != out:
        say(f"{out} has appeared in the meantime, so {path} is written instead.", aside=True)
    return path
