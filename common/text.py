"""Other people's text: comparing it, and keeping it as text."""

import csv
import io
import os
import re
import shlex
import subprocess
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

_JOINT = re.compile(r"(?<=[^\W\d_])[ _.-]+(?=[^\W_])|(?<=\d)[ _.-]+(?=[^\W\d_])")
_DASH = re.compile(r" ?[-\u2010-\u2015\N{MINUS SIGN}] ?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""With those that turn the direction of writing."""
_INERT = re.compile(r"[+-]+|[+-]\d*[.,]?\d+(e[+-]?\d+)?")
"""Signs alone, or a number."""


def plain(text: str) -> str:
    """Text as it is compared: without regard to letter case, spacing, or how an accent was typed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def unquoted(text: str) -> str:
    """Without the single quotes that Weka and SQL put around a cell."""
    bare = text.strip()
    return bare[1:-1] if len(bare) > 1 and bare[0] == bare[-1] == "'" else text


def loose(text: str) -> str:
    """As `plain`, and however its words are joined: tumor-size, 'tumor size' and R's tumor.size are alike."""
    return _JOINT.sub("", _DASH.sub("-", plain(unquoted(text))))


def printable(text: str) -> str:
    """For a terminal: one line, with control characters spelled out so that none can move the cursor."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else c.encode("unicode_escape").decode()
        for c in text
    )


def as_cell(text: str) -> str:
    """For a spreadsheet: one line without control characters, which it will show and not run as a formula."""

    def guarded(part: str) -> str:
        may_run = plain(part).startswith(("=", "+", "-", "@")) and not _INERT.fullmatch(plain(part))
        return f"'{part}" if may_run else part

    line = _CONTROL.sub(lambda found: " " if found[0].isspace() else printable(found[0]), text)
    return ";".join(map(guarded, line.split(";")))  # where decimals have commas, it starts a cell at each ;


def csv_line(cells: Iterable[str]) -> str:
    """Without its line end."""
    csv.writer(line := io.StringIO()).writerow(map(as_cell, cells))
    return line.getvalue().removesuffix("\r\n")


def names_in(listed: str) -> list[str]:
    """As in "a, b". A name with a comma in it goes in double quotes, as in a CSV file."""
    rows = csv.reader([" ".join(listed.split())], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def as_argument(text: str | Path) -> str:
    """For a command that the user is told to type."""
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(str(text))


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing if no choice is close."""
    spelt = {plain(choice): choice for choice in choices}
    close = get_close_matches(plain(word), spelt, n=1)
    return f" (did you mean {spelt[close[0]]!r}?)" if close else ""


def listed(words: Iterable[str], most: int = 15) -> str:
    words = list(words)
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def tabulate(*arguments: Any, **options: Any) -> str:
    """The library's, imported on first use, since a command that prints JSON needn't wait for it."""
    import tabulate

    return tabulate.tabulate(*arguments, **options)
