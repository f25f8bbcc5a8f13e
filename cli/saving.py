"""Writing the model that a command has trained, without losing it or anything else."""

import tempfile
from itertools import count
from pathlib import Path

from ..submissions import SUFFIXES, Model, write_model
from .output import Refusal, say


def check_destination(out: Path, force: bool) -> None:
    """Fail now, not after the training."""
    if out.suffix.lower() not in SUFFIXES:
        raise Refusal(f"--out must end in {' or '.join(SUFFIXES)}, unlike {out}")
    if out.is_dir() or (out.exists() and not force):
        raise Refusal(f"{out} exists: choose another name{'' if out.is_dir() else ', or add --force'}")
    try:
        tempfile.TemporaryFile(
            dir=next(folder for folder in out.absolute().parents if folder.exists())
        ).close()
    except OSError as error:
        raise Refusal(f"can't write {out}: {error.strerror}") from None


def save(model: Model, out: Path, force: bool) -> Path:
    """Write to `out`, or beside it if a file of that name has appeared in the meantime."""
    path, numbers = out, count(2)
    while path.exists() and not force:
        path = out.with_stem(f"{out.stem}-{next(numbers)}")
    if path != out:
        say(f"{out} has appeared in the meantime, so the model goes to {path}.", aside=True)
    write_model(model, path, replace=force)
    return path
