"""What can be wrong with a task or a table, and helps for saying so."""

from collections.abc import Iterable
from difflib import get_close_matches

from .text import plain


class UnusableTask(Exception):
    """A task can't be used as it stands. The message says why, and what to do."""


class UnreadableTable(UnusableTask):
    """A table can't be read, or not without guessing."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing if no choice is close."""
    spelt = {plain(choice): choice for choice in choices}
    close = get_close_matches(plain(word), spelt, n=1)
    return f" (did you mean {spelt[close[0]]!r}?)" if close else ""


def listed(words: Iterable[str], most: int = 15) -> str:
    words = list(words)
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
