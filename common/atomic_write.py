"""Writing files so that none is left half written, and none replaced unasked."""

import errno
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def check_free(paths: Iterable[Path], *, replace: bool = False) -> None:
    """Fail before the work is done, or the first of several files is written."""
    for path in paths:
        if path.exists() and not replace:
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))


def draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.part"


@contextmanager
def writing(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Give a draft's path. The draft becomes `path` if the block ends well, and vanishes otherwise."""
    if path.parent.is_file():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(path.parent))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_in(path.parent)
    try:
        yield draft
        if not replace:
            path.touch(exist_ok=False)
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):  # a name that the user has never seen
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # on a read-only disk this fails too, and would hide the cause
            draft.unlink()
