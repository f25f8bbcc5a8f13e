"""Telling a large model from an ordinary one, before it takes the memory. Large ones are graded in turn.

A file's size doesn't show that: a few kilobytes can unpack to, or merely declare, millions of weights.
"""

from contextvars import ContextVar

from .errors import UnreadableModel
from .limits import LARGE_BYTES

may_be_large = ContextVar("may_be_large", default=True)


class LargeModel(UnreadableModel):
    """The file is to be read again, once no other large one is being graded."""


def reserve(size: int) -> None:
    """A parser calls this before it holds so many bytes in all."""
    if size > LARGE_BYTES and not may_be_large.get():
        raise LargeModel
