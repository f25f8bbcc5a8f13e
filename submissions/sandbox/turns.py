"""Threads that grade take turns, and give theirs up only to wait for a reading process or a disk.

Python's own lock changes hands at every system call and at most operations on arrays. Left to that, threads
with small models spend more time waking each other than grading.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, local

PATIENCE_SECONDS = 0.02
"""A thread that has waited so long goes ahead without a turn, so a slow grade holds up no other."""
_turn = Lock()


class _Own(local):
    takes_turns = False
    has_turn = False


_own = _Own()


@contextmanager
def taking_turns() -> Iterator[None]:
    if _own.takes_turns:
        yield
        return
    _own.takes_turns = True
    try:
        _take()
        yield
    finally:
        _own.takes_turns = False
        _give_up()


@contextmanager
def waiting() -> Iterator[None]:
    """Another thread may have the turn meanwhile."""
    _give_up()
    yield
    if _own.takes_turns:
        _take()


def _take() -> None:
    _own.has_turn = _own.has_turn or _turn.acquire(timeout=PATIENCE_SECONDS)


def _give_up() -> None:
    if _own.has_turn:
        _own.has_turn = False
        _turn.release()
