"""Turning a table's cells, as people type them, into numbers."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .blocks import MISSING, Cells
from .columns import BLANK, Column
from .errors import UnreadableTable, listed
from .hints import TableHints, option
from .numerals import is_date, number, readings
from .text import as_cell, plain

LARGEST = float(np.finfo(np.float32).max)
TRUTH = ({"no", "false", "n", "0"}, {"yes", "true", "y", "1"})
DATE_REMEDY = "If a spreadsheet made it of a range such as 10-14, retype it with the column formatted as text"
_WHICH_MARK = f"say which with {option('decimal', 'point or comma')}"


class CellReader:
    """Reads one table, a stretch of a column at a time.

    Whether "1,250" is a little over one depends on the table's other numbers. So `read` leaves such cells
    open, and `finish` settles them in the arrays that it has filled, or objects.
    """

    def __init__(self, hints: TableHints, delimiter: str, unit: str) -> None:
        self._given, self._delimiter, self._unit = hints.decimal, delimiter, unit
        self._missing = missing_words(hints)
        self._missing_numbers = [n for word in hints.missing if (n := number(word)) is not None]
        self._sure: dict[str, str] = {}  # where each decimal mark first showed beyond doubt
        self._doubtful: dict[str, str] = {}  # where each mark first stood that may part thousands
        self._open: list[tuple[np.ndarray, np.ndarray]] = []  # as read with points, and with commas

    def read(self, column: Column, cells: Cells, lines: Sequence[int], out: np.ndarray) -> None:
        """Put numbers or category positions in `out`, with NaN for a missing cell."""
        numbers = None if column.categories else cells.numbers(self._mark)
        if numbers is not None and not (np.abs(numbers) > LARGEST).any():
            out[:] = self._blanked(numbers)
            return
        positions, (words, which) = _positions(column), cells.distinct()
        firsts = np.unique(which, return_index=True)[1].tolist()
        pairs = [
            self._read_cell(
                column, positions, word, partial(place, word, self._unit, lines[first], column.name)
            )
            for word, first in zip(words, firsts, strict=True)
        ]
        with_points, with_commas = (values[which] for values in np.array(pairs, np.float64).T)
        if not column.categories:
            with_points, with_commas = self._blanked(with_points), self._blanked(with_commas)
        if not np.array_equal(with_points, with_commas, equal_nan=True):
            self._open.append((out, with_commas))
        out[:] = with_points

    def finish(self) -> None:
        sure, doubtful = self._sure, self._doubtful
        if self._point and "," in sure:
            raise UnreadableTable(
                f"{sure[',']} has a comma and {self._point} a point as decimal mark: "
                f"use one mark throughout, or {_WHICH_MARK}"
            )
        if not sure and "," in doubtful:
            raise UnreadableTable(
                f"{doubtful[',']} may have a decimal comma or a thousands separator: {_WHICH_MARK}"
            )
        if not sure and "." in doubtful and self._delimiter == ";":
            raise UnreadableTable(
                f"{doubtful['.']} may have a decimal point or a thousands separator: {_WHICH_MARK}"
            )
        if "," in sure:
            for with_points, with_commas in self._open:
                with_points[:] = with_commas

    @property
    def _point(self) -> str | None:
        """Where a decimal point showed. Nobody puts points between thousands and commas between cells."""
        return self._sure.get(".") or (self._doubtful.get(".") if self._delimiter == "," else None)

    @property
    def _mark(self) -> str | None:
        return self._given or ("." if self._point else "," if "," in self._sure else None)

    def _blanked(self, numbers: np.ndarray) -> np.ndarray:
        if not self._missing_numbers:
            return numbers
        return np.where(np.isin(numbers, self._missing_numbers), np.nan, numbers)

    def _read_cell(
        self, column: Column, positions: dict[object, int], cell: str, where: Callable[[], str]
    ) -> tuple[float, float]:
        """The cell's value if the table's decimal mark is a point, and if it is a comma."""
        if (word := plain(cell)) in self._missing and word not in positions:
            return np.nan, np.nan
        if positions and (position := _position(positions, cell)) is not None:
            return position, position
        found = {} if column.categories else readings(cell)
        if not found:
            raise UnreadableTable(f"{where()} {_mistake(column, cell)}")
        if self._given:
            if self._given not in found:
                raise UnreadableTable(
                    f"{where()} is not a number with the decimal mark given, {self._given!r}"
                )
            found = {self._given: found[self._given]}
        values = list(found.values())
        if max(map(abs, values)) > LARGEST:
            raise UnreadableTable(f"{where()} is too large for a network's float32: use a larger unit")
        if len(found) == 1:
            if (mark := next(iter(found))) not in self._sure:
                self._sure[mark] = where()
        elif values[0] != values[1] and (mark := "." if "." in plain(cell) else ",") not in self._doubtful:
            self._doubtful[mark] = where()
        return values[0], values[-1]


def missing_words(hints: TableHints) -> set[str]:
    return MISSING | set(map(plain, hints.missing))


def place(cell: str, unit: str, line: int, column: str) -> str:
    return f"{cell[:40]!r} ({unit} {line}, column {column})"


def _mistake(column: Column, cell: str) -> str:
    wrong = f"is none of {listed(column.categories)}" if column.categories else "is not a plain number"
    if is_date(cell):
        return f"{wrong}, but a date. {DATE_REMEDY}"
    remedy = "write one of these" if column.categories else "write it like -12.5, without units"
    return f"{wrong}: {remedy}, or if it marks a missing cell, give {option('missing', 'WORD')}"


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
    if BLANK in words:
        positions.update(dict.fromkeys(MISSING, words.index(BLANK)))
    if not column.codes_clash:
        positions.update({code: position for position, code in enumerate(column.ordinals)})
    positions.update(column.numbers.items())
    positions.update({plain(as_cell(word)): position for position, word in enumerate(column.categories)})
    positions.update({word: position for position, word in enumerate(words)})
    return positions
