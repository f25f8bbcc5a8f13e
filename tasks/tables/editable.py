"""A small table, such as a gradebook, as text that can be written back with a few cells changed."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UnreadableTable
from .delimited import TextSource
from .formats import open_table, source_of
from .headers import header_place, named
from .options import TableHints

MAX_SHEET_CELLS = 5_000_000


@dataclass(frozen=True)
class Dialect:
    """How a text is written. The defaults are those in which any other format is written back."""

    delimiter: str = ","
    line_end: str = "\r\n"
    byte_order_mark: bool = True
    charset: str = "utf-8"


@dataclass(frozen=True)
class Sheet:
    """A small table's cells, as text."""

    rows: list[list[str]]
    """All that are not empty, a title and the header too. They may differ in width."""
    lines: list[int]
    """Each row's line or row number in the file, counted from 1."""
    header: int
    """The header's place in `rows`, or -1 if the hints say that there is none."""
    dialect: Dialect
    _text: list[str] = field(repr=False)
    """The file in pieces: what precedes the first row, that row, what precedes the second, and so on."""

    def column(self, *names: str) -> int | None:
        """The place of the first of `names` that the header has, whatever its letter case and spacing."""
        found = named(self.rows[self.header], dict.fromkeys(names, ())) if self.header >= 0 else {}
        return next((places[0] for places in found.values()), None)

    def edited(self, cells: Mapping[tuple[int, int], str]) -> bytes:
        """The file with new text in some cells, by (row, column), and all else as it was.

        A row grows if need be. The text is quoted where it must be; `text.as_cell` is the caller's to apply.
        """
        pieces, delimiter = list(self._text), self.dialect.delimiter
        cell = re.compile(rf'( *"(?:[^"]|"")*"|[^{re.escape(delimiter)}]*){re.escape(delimiter)}')
        for (row, place), text in cells.items():
            written = cell.findall(pieces[2 * row + 1] + delimiter)
            written += [""] * (place + 1 - len(written))
            written[place] = _quoted(text, delimiter)
            pieces[2 * row + 1] = delimiter.join(written)
        return ("\ufeff" * self.dialect.byte_order_mark + "".join(pieces)).encode(
            self.dialect.charset, "replace"
        )


def read_sheet(path: Path, names: Iterable[str] = (), hints: TableHints | None = None) -> Sheet:
    """A small table as text. Its header is the row with most of `names`, or else its first full row."""
    hints, wanted = hints or TableHints(), dict.fromkeys(names, ())
    with open_table(path) as stream:
        source = source_of(stream, wanted, hints)
        header = header_place(source, wanted, hints)
        lines, rows, cells = [], [], 0
        for line, row in source.records():
            lines.append(line)
            rows.append(row)
            if (cells := cells + len(row)) > MAX_SHEET_CELLS:
                raise UnreadableTable(f"it has more than the limit of {MAX_SHEET_CELLS:,} cells")
        if isinstance(source, TextSource):
            stream.seek(0)
            dialect, text = _as_written(stream.read(), source, lines, hints.charset or "utf-8")
        else:
            dialect, text = Dialect(), [""]
            for row in rows:
                text += [",".join(_quoted(cell, ",") for cell in row), dialect.line_end]
    return Sheet(rows, lines, -1 if header is None else header, dialect, text)


def _as_written(
    data: bytes, source: TextSource, firsts: list[int], charset: str
) -> tuple[Dialect, list[str]]:
    """A text's dialect, and its pieces as `Sheet` keeps them. `firsts` are the lines on which rows begin."""
    text = data.decode(charset)
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    pieces, done = [""], 0
    for first in firsts:
        pieces[-1] += "".join(lines[done : first - 1])
        done = source.spans.get(first, first)
        row = "".join(lines[first - 1 : done])
        pieces += [bare := row.rstrip("\r\n"), row.removeprefix(bare)]
    line_end = re.match("\r\n|\r|\n", pieces[2])
    pieces[-1] += "".join(lines[done:])
    return Dialect(source.delimiter, line_end[0] if line_end else "\n", text[:1] == "\ufeff", charset), pieces


def _quoted(text: str, delimiter: str) -> str:
    return '"' + text.replace('"', '""') + '"' if set(text) & {delimiter, *'"\r\n'} else text
