"""Turning a table's cells, as people type them, into numbers."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .columns import Column
from .errors import UnreadableTable, listed
from .numerals import number, readings
from .text import plain

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
LARGEST = float(np.finfo(np.float32).max)
TRUTH = ({"no", "false", "n", "0"}, {"yes", "true", "y", "1"})
_REMEDY = "save the numbers with decimal points and no thousands separators"


class CellReader:
    """Reads one table, a stretch of a column at a time.

    Whether "1,250" is a little over one depends on the table's other numbers. So `read` leaves such cells
    open, and `finish` settles them in the arrays that it gave out, or objects.
    """

    def __init__(self, delimiter: str = ",") -> None:
        self._delimiter = delimiter
        self._sure: dict[str, str] = {}  # where each decimal mark first showed beyond doubt
        self._doubtful: dict[str, str] = {}  # where each mark first stood that may part thousands
        self._open: list[tuple[np.ndarray, np.ndarray]] = []  # as read with points, and with commas

    def read(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
        """Numbers or category positions, with NaN for a missing cell."""
        if not column.categories:
            with suppress(ValueError):
                return self._read_plain_numbers(cells)
        positions = _positions(column)
        known: dict[str, tuple[float, float]] = {}
        for cell, line in zip(cells, lines, strict=True):
            if cell not in known:
                known[cell] = self._read_cell(column, positions, cell, line)
        with_points = np.array([known[cell][0] for cell in cells], np.float64)
        with_commas = np.array([known[cell][1] for cell in cells], np.float64)
        if not np.array_equal(with_points, with_commas, equal_nan=True):
            self._open.append((with_points, with_commas))
        return with_points

    def finish(self) -> None:
        sure, doubtful = self._sure, self._doubtful
        # Those who put points between thousands don't put commas between cells.
        point = sure.get(".") or (doubtful.get(".") if self._delimiter == "," else None)
        if point and "," in sure:
            raise UnreadableTable(f"{sure[',']} has a comma and {point} a point as decimal mark: {_REMEDY}")
        if not sure and "," in doubtful:
            raise UnreadableTable(
                f"{doubtful[',']} may have a decimal comma or a thousands separator: {_REMEDY}"
            )
        if not sure and "." in doubtful and self._delimiter == ";":
            raise UnreadableTable(
                f"{doubtful['.']} may have a decimal point or a thousands separator: "
                f"{_REMEDY}, and with commas between cells"
            )
        if "," in sure:
            for with_points, with_commas in self._open:
                with_points[:] = with_commas

    def _read_plain_numbers(self, cells: Sequence[str]) -> np.ndarray:
        """The quick way. Raises ValueError if any cell needs a closer look."""
        numbers, text = np.array(cells, np.float64), "".join(cells)
        if "_" in text or ("." in text and "." not in self._sure) or not np.all(np.abs(numbers) <= LARGEST):
            raise ValueError
        return numbers

    def _read_cell(
        self, column: Column, positions: dict[object, int], cell: str, line: int
    ) -> tuple[float, float]:
        """The cell's value if the table's decimal mark is a point, and if it is a comma."""
        if positions and (position := _position(positions, cell)) is not None:
            return position, position
        if plain(cell) in MISSING:
            return np.nan, np.nan
        place = f"{cell[:40]!r} (line {line}, column {column.name})"
        if column.categories:
            raise UnreadableTable(f"{place} is none of {listed(column.categories)}: write one of these")
        if not (found := readings(cell)):
            raise UnreadableTable(f"{place} is not a plain number: write it like -12.5, without units")
        values = list(found.values())
        if max(map(abs, values)) > LARGEST:
            raise UnreadableTable(f"{place} is too large for a network's float32: use a larger unit")
        if len(found) == 1:
            self._sure.setdefault(next(iter(found)), place)
        elif values[0] != values[1]:
            self._doubtful.setdefault("." if "." in plain(cell) else ",", place)
        return values[0], values[-1]


def category_of(column: Column, word: str) -> int | None:
    """The position of the category that a word stands for, as it would in a table."""
    return _position(_positions(column), word)


def _position(positions: dict[object, int], cell: str) -> int | None:
    return positions.get(plain(cell), positions.get(number(cell)))


def _positions(column: Column) -> dict[object, int]:
    """Each way to write a category: its word, the number that the word is, or its ordinal code."""
    words = [plain(category) for category in column.categories]
    positions: dict[object, int] = {}
    for spellings in TRUTH if len(words) == 2 else ():
        if len(named := [position for position, word in enumerate(words) if word in spellings]) == 1:
            positions |= dict.fromkeys(spellings - {"0", "1"}, named[0])
    if not column.codes_clash:
        positions.update({code: position for position, code in enumerate(column.ordinals)})
    positions.update(column.numbers.items())
    positions.update({word: position for position, word in enumerate(words)})
    return positions
