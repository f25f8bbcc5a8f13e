"""Turning a table's cells, as people type them, into numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .columns import Column, plain
from .errors import UnreadableTable, listed

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
LARGEST = float(np.finfo(np.float32).max)
TRUTH = ({"no", "false", "n", "0"}, {"yes", "true", "y", "1"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class CellReader:
    """Reads one table, a stretch of a column at a time.

    Whether "1,250" is a little over one depends on the table's other numbers. So it is read as that, and
    `finish` objects unless the table as a whole bears it out.
    """

    def __init__(self) -> None:
        self._first: dict[str, str] = {}  # where a point, a sure decimal comma and a doubtful one first stood

    def read(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
        """Numbers or category positions, with NaN for a missing cell."""
        if not column.categories:
            with suppress(ValueError):
                return self._read_plain_numbers(column, cells, lines)
        positions = _positions(column)
        known: dict[str, float] = {}
        for cell, line in zip(cells, lines, strict=True):
            if cell not in known:
                known[cell] = self._read_cell(column, positions, cell, line)
        return np.array([known[cell] for cell in cells], np.float64)

    def finish(self) -> None:
        point, comma, doubtful = (self._first.get(mark) for mark in ("point", "comma", "doubtful"))
        if point and (comma or doubtful):
            raise UnreadableTable(
                f"{comma or doubtful} has a comma and {point} a point, so one may mark thousands: "
                "save the numbers with one decimal mark and no thousands separators"
            )
        if doubtful and not comma:
            raise UnreadableTable(
                f"{doubtful} may have a decimal comma or a thousands separator: "
                "save the numbers with decimal points and no thousands separators"
            )

    def _read_plain_numbers(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
        """The quick way. Raises ValueError if any cell needs a closer look."""
        numbers, text = np.array(cells, np.float64), "".join(cells)
        if "_" in text or not np.all(np.abs(numbers) <= LARGEST):
            raise ValueError
        if "." in text and "point" not in self._first:
            cell, line = next(pair for pair in zip(cells, lines, strict=True) if "." in pair[0])
            self._first["point"] = _place(column, cell, line)
        return numbers

    def _read_cell(self, column: Column, positions: dict[object, int], cell: str, line: int) -> float:
        text, number = _spellings(cell)
        if (position := positions.get(text, positions.get(number))) is not None:
            return position
        if text in MISSING:
            return np.nan
        if column.categories:
            raise UnreadableTable(f"{_place(column, cell, line)} is none of {listed(column.categories)}")
        if number is None:
            raise UnreadableTable(f"{_place(column, cell, line)} is not a plain number")
        if abs(number) > LARGEST:
            raise UnreadableTable(f"{_place(column, cell, line)} is too large for a network's float32")
        if "," in text or "." in text:
            mark = "point" if "." in text else "doubtful" if _MAYBE_THOUSANDS.fullmatch(text) else "comma"
            self._first.setdefault(mark, _place(column, cell, line))
        return number


def category_of(column: Column, word: str) -> int | None:
    """The position of the category that a word stands for, as it would in a table."""
    positions, (text, number) = _positions(column), _spellings(word)
    return positions.get(text, positions.get(number))


def _spellings(cell: str) -> tuple[str, float | None]:
    text = plain(cell).replace("\N{MINUS SIGN}", "-")
    return text, float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _positions(column: Column) -> dict[object, int]:
    """Each way to write a category: its word, the number that the word is, or else its ordinal code."""
    words = [plain(category) for category in column.categories]
    positions: dict[object, int] = {}
    for spellings in TRUTH if len(words) == 2 else ():
        if len(named := [position for position, word in enumerate(words) if word in spellings]) == 1:
            positions |= dict.fromkeys(spellings - {"0", "1"}, named[0])
    numeric = {float(w.replace(",", ".")): i for i, w in enumerate(words) if _NUMBER.fullmatch(w)}
    # Where some categories are numbers themselves, a code could be mistaken for one of them.
    positions.update(numeric or {code: position for position, code in enumerate(column.ordinals)})
    positions.update({word: position for position, word in enumerate(words)})
    return positions


def _place(column: Column, cell: str, line: int) -> str:
    return f"{cell[:40]!r} (line {line}, column {column.name})"
