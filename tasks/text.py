"""Other people's text: comparing it, and keeping it as text."""

import csv
import io
import os
import shlex
import subprocess
import unicodedata
from collections.abc import Iterable
from pathlib import Path


def plain(text: str) -> str:
    """Text as it is compared: without regard to letter case, spacing, or how an accent was typed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def printable(text: str) -> str:
    """For a terminal: one line, with control characters spelled out so that none can move the cursor."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else c.encode("unicode_escape").decode()
        for c in text
    )


def as_cell(text: str) -> str:
    """For a spreadsheet: a cell that it will show, not run as a formula."""
    if text[:1] not in tuple("=+-@\t\r") or text[1:].replace(".", "", 1).isdigit():
        return text
    return f"'{text}"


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
