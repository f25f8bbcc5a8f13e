"""Reading a model in a separate, reusable process, so that a bad file can cost only its own grade."""

import atexit
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import UnreadableModel
from .limits import MAX_SECONDS

if TYPE_CHECKING:
    from .model import Model


class _Reader:
    def __init__(self, *options: str) -> None:
        self.process = subprocess.Popen(
            # -P: the working folder may be full of students' files, and none of them may be imported.
            [sys.executable, "-P", "-m", f"{__package__}.worker", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "HDF5_PLUGIN_PRELOAD": "::"},
            # Ctrl-C ends a search, whose model must still be read. Windows has a flag of its own for that.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._started = False

    def wait_until_started(self) -> None:
        if not self._started:
            try:
                self._receive()
            except EOFError:
                raise OSError(f"the reading process won't start: try {' '.join(self.process.args)}") from None  # type: ignore[arg-type]
            self._started = True

    def ask(self, path: Path) -> "Model | UnreadableModel | None":
        """None if the process died of it."""
        assert self.process.stdin
        self.wait_until_started()
        with suppress(EOFError, OSError, pickle.UnpicklingError):  # on Windows a broken pipe is any OSError
            pickle.dump((path, MAX_SECONDS), self.process.stdin)
            self.process.stdin.flush()
            reply: Model | UnreadableModel = self._receive()
            return reply
        return None

    def _receive(self) -> Any:
        assert self.process.stdout
        return pickle.load(self.process.stdout)

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


_idle: list[_Reader] = []
"""Each thread takes one for the length of a file."""


def start_reader() -> None:
    """Have a reading process start now, while the caller gets on with something else."""
    if not _idle:
        _idle.append(_Reader())


@contextmanager
def readying_readers(count: int) -> Iterator[None]:
    """When the block ends, this many more processes can read a file of any format without delay."""
    readers = [_Reader("--every-format") for _ in range(count)]
    _idle.extend(readers)
    yield
    for reader in readers:
        reader.wait_until_started()


def read_model(path: str | Path) -> "Model":
    """Read a Keras or ONNX file. Raises UnreadableModel, with the reason in words a student can act on."""
    reader, started = _take_reader(), time.monotonic()
    reply = None
    try:
        reply = reader.ask(Path(path).absolute())
    finally:
        if reply is None:
            reader.close()
        else:
            _idle.append(reader)
    if reply is None:
        slow = time.monotonic() - started >= MAX_SECONDS
        cause = f"took more than the limit of {MAX_SECONDS} s" if slow else "crashed the reader"
        raise UnreadableModel(f"reading it {cause}, so it is probably damaged: save it again")
    if isinstance(reply, UnreadableModel):
        raise reply
    return reply


def _take_reader() -> _Reader:
    with suppress(IndexError):
        while (reader := _idle.pop()).process.poll() is not None:
            reader.close()
        return reader
    return _Reader()


@atexit.register
def _close_all() -> None:
    while _idle:
        _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
