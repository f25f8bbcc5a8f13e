"""Reading a model in a separate, reusable process, so that a bad file can cost only its own grade."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from threading import Lock, Semaphore
from typing import TYPE_CHECKING

from ..deadline import Deadline, all_stopped, within
from ..limits import MAX_SECONDS
from ..memory import LargeModel
from .reader import POLL_SECONDS, Reader, ReaderLost, Request
from .turns import waiting

if TYPE_CHECKING:
    from ..model import Model

READERS = 2
"""For a class. Scoring is about as quick as reading, so more would wait."""
_idle: list[Reader] = []
"""Each thread takes one for the length of a file."""
_slots: ContextVar[Semaphore | None] = ContextVar("slots", default=None)
_large_turn = Lock()
"""Held from reading a large model to the end of its grade."""


def start_readers(count: int = 1, suffix: str = ".h5") -> None:
    """Have reading processes get ready for files with this suffix, while the caller does something else."""
    _idle[:0] = (Reader(suffix) for _ in range(count - len(_idle)))


@contextmanager
def readying_readers(count: int) -> Iterator[None]:
    """When the block ends, this many more processes can read a file of any format without delay."""
    readers = [Reader("--every-format") for _ in range(count)]
    _idle.extend(readers)
    yield
    for reader in readers:
        reader.wait_until_started(Deadline(MAX_SECONDS))


def read_model(
    path: str | Path, image_shape: tuple[int, int, int] | None = None, *, large: bool = True
) -> "Model":
    """Read a Keras or ONNX file. If it leaves the size of its images open, `image_shape` gives that.

    Raises UnreadableModel, with the reason in words a student can act on, or GradingFault.
    Unless it may be `large`, one that would have to wait its turn raises LargeModel.
    """
    path = Path(path).absolute()
    with within(MAX_SECONDS) as deadline:
        try:
            return _read((path, False, image_shape), deadline)
        except LargeModel:
            if not large:
                raise
        with waiting():
            while not _large_turn.acquire(timeout=POLL_SECONDS):
                deadline.check()
        deadline.held.callback(_large_turn.release)
        return _read((path, True, image_shape), deadline)


def stop_grading() -> None:
    """For a process that is ending: every grade under way or still to come raises GradingFault."""
    all_stopped.set()
    close_readers()


def share_readers(slots: Semaphore) -> None:
    """This thread reads a file only while it has one of the slots, so that many need few processes."""
    _slots.set(slots)


def _read(request: Request, deadline: Deadline) -> "Model":
    _, large, _ = request
    with waiting(), _slots.get() or nullcontext():
        try:
            reply = (reader := _take_reader()).ask(request, deadline)
        except ReaderLost:  # in a new process, since what struck this one may have struck the idle ones too
            reply = (reader := Reader()).ask(request, deadline)
        if large or deadline.is_stopped:  # a process may never give back the memory that it took
            reader.close()
        else:
            _idle.append(reader)
    if isinstance(reply, Exception):
        raise reply
    return reply


def _take_reader() -> Reader:
    with suppress(IndexError):
        while not (reader := _idle.pop()).is_alive:
            reader.close()
        return reader
    return Reader()


@atexit.register
def close_readers() -> None:
    """Those that are idle."""
    with suppress(IndexError):
        while True:
            _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
