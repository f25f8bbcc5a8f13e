from collections.abc import Iterable
from difflib import get_close_matches


class UnusableTask(Exception):
    """A task can't be used as it stands. The message says why, and what to do."""


class UnreadableTable(UnusableTask):
    """A table can't be read, or not without guessing."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing if no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def listed(words: Iterable[str], most: int = 15) -> str:
    words = list(words)
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
