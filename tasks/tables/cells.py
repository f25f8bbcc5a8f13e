"""Turning a table's cells, as people type them, into numbers."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...common.text import listed, plain, unquoted
from ..errors import UnreadableTable
from .categories import Spellings, spellings_of
from .column import Column
from .damage import IF_MISSING, damage
from .number_formats import number, readings
from .options import TableHints, option
from .source import MISSING, Cells

LARGEST = float(np.finfo(np.float32).max)
_WHICH_MARK = f"say which with {option('decimal', 'point or comma')}"

Unlisted = dict[str, dict[str, str]]
"""By column: each word that is none of its categories, and where it first stood."""


class CellReader:
    """Reads one table, a chunk of a column at a time.

    Whether "1,250" is a little over one depends on the table's other numbers. So `read` leaves such cells
    open, and `finish` settles them in the arrays that it has filled, or objects.

    A word that is none of its column's categories is refused, unless there is an `unlisted` to note it in.
    It then gives NaN.
    """

    def __init__(self, hints: TableHints, delimiter: str, unit: str, unlisted: Unlisted | None) -> None:
        self._unlisted = unlisted
        self._given, self._delimiter, self._unit = hints.decimal, delimiter, unit
        self._missing = MISSING | set(map(plain, hints.missing))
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
        spellings, (words, which) = spellings_of(column), cells.distinct()
        firsts = np.unique(which, return_index=True)[1].tolist()
        pairs = [
            self._read_cell(
                column, spellings, word, partial(place, word, self._unit, lines[first], column.name)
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
        self, column: Column, spellings: Spellings, cell: str, where: Callable[[], str]
    ) -> tuple[float, float]:
        """The cell's value if the table's decimal mark is a point, and if it is a comma."""
        if (word := plain(cell)) in self._missing and word not in spellings.exact:
            return np.nan, np.nan
        if column.categories and (position := spellings.position(cell)) is not None:
            return position, position
        if plain(cell := unquoted(cell)) in self._missing:
            return np.nan, np.nan
        if column.categories and self._unlisted is not None:
            self._unlisted.setdefault(column.name, {}).setdefault(cell.strip(), where())
            return np.nan, np.nan
        found = {} if column.categories else readings(cell)
        if not found:
            raise UnreadableTable(f"{where()} {mistake(column, cell)}")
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


def place(cell: str, unit: str, line: int, column: str) -> str:
    return f"{cell[:40]!r} ({unit} {line}, column {column})"


def mistake(column: Column, cell: str) -> str:
    wrong = f"is none of {listed(column.categories)}" if column.categories else "is not a plain number"
    if cause := damage(cell, column.categories):
        return f"{wrong}, but {cause}"
    remedy = "write one of these" if column.categories else "write it like -12.5, without units"
    return f"{wrong}: {remedy}, or {IF_MISSING}"
