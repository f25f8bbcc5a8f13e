"""What every table format is read into: its first rows as text, and then blocks of columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Protocol

import numpy as np

from ..errors import UnreadableTable
from .limits import HEAD_ROWS, check_shape

CELLS_AT_ONCE = 200_000
MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
USUALLY_MISSING = {spelt for word in MISSING for spelt in (word, word.upper(), word.title())}
"""The spellings that the quick way knows."""
_TOO_MANY = (
    "if a cell such as 88,000 was split, put it in quotes. If a column has no name, "
    "or each row starts with its own name, add a header cell above it"
)

TextRow = tuple[int, list[str]]
"""A row that is not empty: its line number, and its cells."""


class Cells(Protocol):
    """A chunk of one column."""

    def numbers(self, mark: str | None) -> np.ndarray | None:
        """The quick way, with NaN where missing. None if any cell needs a closer look.

        `mark` is the table's decimal mark. While that is unknown, any mark needs a closer look.
        """

    def distinct(self) -> tuple[list[str], np.ndarray]:
        """The different cells in the order that they first appear, and which of them each row has."""


@dataclass(frozen=True)
class TextCells:
    cells: Sequence[str]

    def numbers(self, mark: str | None) -> np.ndarray | None:
        text = "".join(self.cells)
        if "_" in text or ("." in text and mark != "."):
            return None
        cells = [cell.replace(",", ".") for cell in self.cells] if mark == "," else self.cells
        try:
            return np.array([np.nan if cell in USUALLY_MISSING else float(cell) for cell in cells])
        except ValueError:
            return None

    def distinct(self) -> tuple[list[str], np.ndarray]:
        places = {cell: place for place, cell in enumerate(dict.fromkeys(self.cells))}
        return list(places), np.fromiter(map(places.__getitem__, self.cells), np.intp, len(self.cells))


@dataclass(frozen=True)
class Block:
    lines: Sequence[int]
    columns: Sequence[Cells]


class Source:
    """An open table, which can be read once: as `records` or as `blocks`."""

    unit = "row"
    """What a record's number counts."""
    delimiter = ","
    has_header = False
    """Whether the format itself says that the first record is the header."""
    quoted_lines: Collection[int] = ()
    """Of a text's first lines, those that start with a double quote."""

    def __init__(self, records: Iterator[TextRow]) -> None:
        self.head = list(islice(records, HEAD_ROWS))
        self.categories: dict[int, tuple[str, ...]] = {}  # by place, where the format declares them
        self._rest = records
        if not self.head:
            raise UnreadableTable("it is empty")
        self.width = max(filled(row) for _, row in self.head)
        check_shape(0, self.width)

    def records(self) -> Iterator[TextRow]:
        return chain(self.head, self._rest)

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        """The rows from `head[start]` on, each of which must have `width` cells."""
        return self._blocks_of(islice(self.records(), start, None), width)

    def _blocks_of(self, records: Iterable[TextRow], width: int) -> Iterator[Block]:
        records = iter(records)
        while block := list(islice(records, CELLS_AT_ONCE // width + 1)):
            for line, row in block:
                if len(row) < width or (len(row) > width and filled(row) > width):
                    raise UnreadableTable(
                        f"{self.unit} {line} has {filled(row)} cell{'s' * (filled(row) > 1)} where {width} "
                        f"are expected: {'complete or remove it' if len(row) < width else _TOO_MANY}"
                    )
            lines, rows = zip(*block, strict=True)
            yield Block(lines, [TextCells(cells) for cells in zip(*rows, strict=False)])


def cell_text(value: object, mark: str | None = None) -> str:
    """A cell that its format has typed. A number gets the decimal mark that text cells are said to have."""
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace(".", mark or ".")
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None else str(value)


def filled(row: Sequence[str]) -> int:
    """A row's width, without the empty cells that spreadsheets leave at its end."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)
