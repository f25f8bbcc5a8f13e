"""Text with a delimiter between its cells: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import IO, Any

from ..errors import UnreadableTable
from .headers import Names, best_header, named, numbered
from .limits import HEAD_ROWS, MAX_LINE
from .number_formats import number
from .source import Block, Source, TextRow, filled

DELIMITERS = ",\t;|"
CHARACTERS_AT_ONCE = 2**24
WORTH_ARROW = 2**20
"""Characters. Fewer are parsed sooner than Arrow is imported."""
_CELL = re.compile(r"('[^']*'|[^\0]*)\0")


class TextSource(Source):
    unit = "line"

    def __init__(self, text: IO[str], names: Names, delimiter: str | None) -> None:
        self._text, self._ended = text, 0
        head = list(islice(self._lines(), 2 * HEAD_ROWS))  # some may be empty
        text.seek(0)
        self.delimiter = delimiter or _delimiter(head[:HEAD_ROWS], names)
        self.quoted_lines = {at for at, line in enumerate(head, 1) if line.startswith('"')}
        self.spans: dict[int, int] = {}  # the last line of each record that has several, by its first
        super().__init__(self._records(self._lines()))

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        yield from self._blocks_of(self.head[start:], width)
        while chunk := self._text.read(CHARACTERS_AT_ONCE) + next(self._lines(), ""):
            if len(chunk) >= WORTH_ARROW and self.delimiter != " " and find_spec("pyarrow"):  # not in the kit
                from .arrow import text_block

                if block := text_block(chunk, self.delimiter, self._ended + 1, width):
                    self._ended += len(block.lines)
                    yield block
                    continue
            # A quoted cell may run on past the chunk's last line.
            lines = io.StringIO(chunk, newline="").readlines()
            yield from self._blocks_of(self._records(chain(lines, self._lines()), len(lines)), width)

    def _blocks_of(self, records: Iterable[TextRow], width: int) -> Iterator[Block]:
        whole = ((line, self._rejoined(row) if filled(row) > width else row) for line, row in records)
        return super()._blocks_of(whole, width)

    def _rejoined(self, row: list[str]) -> list[str]:
        """A row with too many cells may have had delimiters between single quotes."""
        joint = self.delimiter.strip() + " "
        return [cell.replace("\0", joint) for cell in _CELL.findall("\0".join(row) + "\0")]

    def _lines(self) -> Iterator[str]:
        for line in iter(partial(self._text.readline, MAX_LINE), ""):
            if len(line) == MAX_LINE:
                raise UnreadableTable(f"it has a line longer than the limit of {MAX_LINE:,} characters")
            if "\0" in line:
                raise UnicodeError
            yield line

    def _records(self, lines: Iterable[str], enough: int | None = None) -> Iterator[TextRow]:
        # Strict, or a quote that is never closed would swallow the rows after it.
        reader = _reader(lines, self.delimiter, strict=True)
        before = self._ended
        try:
            for row in reader:
                line, self._ended = self._ended + 1, before + reader.line_num
                if self._ended > line:
                    self.spans[line] = self._ended
                if any(map(str.strip, row)):
                    yield line, row
                if enough and reader.line_num >= enough:
                    return
        except csv.Error as error:
            raise UnreadableTable(
                f"line {self._ended + 1} has a stray quote, or is cut off ({error}): "
                "put quotes around whole cells only"
            ) from None


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    """Where spaces part the cells, so does any run of spaces and tabs."""
    lines = (line.replace("\t", " ") for line in lines) if delimiter == " " else lines
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(head: list[str], names: Names) -> str:
    """The delimiter that shows most of the wanted names, or else that splits most lines alike."""

    def split(delimiter: str) -> list[list[str]]:
        try:
            return [row for row in _reader(head, delimiter) if row]
        except csv.Error:  # a cell too long to be one
            return []

    def merit(delimiter: str) -> tuple[int, int, bool]:
        rows = split(delimiter)
        header = rows[best_header(rows, names)] if rows else []
        shown, widths = len(named(header, names)), [len(row) for row in rows]
        alike = map(widths.count, {len(header)} if shown else set(widths) - {1})
        # In a tie the commas are decimal commas.
        return shown, max(alike, default=0), delimiter not in ", "

    def widths(delimiter: str) -> set[int]:
        return {filled(row) for row in split(delimiter)} - {0, 1}

    # Spaces part cells, as in NumPy's savetxt, only where nothing else does.
    present = set(DELIMITERS) & set("".join(head))
    if present == {"\t"} and len(widths(" ")) == 1 < len({len(row) for row in split("\t")} - {1}):
        return " "  # columns aligned with as many tabs as it takes
    if not present:
        if len(names) > 1 or merit(" ")[0] > merit(",")[0]:
            return " "
        last = next((row for row in reversed(split(" ")) if filled(row)), [])
        is_called_for = set(names) & set(numbered(filled(last))[1:])
        has_numbers = any(number(cell) is not None for cell in last) and number(" ".join(last)) is None
        if not merit(",")[0] and (is_called_for or has_numbers):
            return " "
    return max(DELIMITERS, key=merit)
