"""The one table reader: finds the wanted columns in delimited text or ARFF, zipped or not."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from .cells import CellReader
from .columns import Column
from .errors import UnreadableTable, listed
from .text import plain

MAX_BYTES = 2 * 2**30
DELIMITERS = ",;\t|"
HEAD_LINES = 50
CELLS_AT_ONCE = 20_000
TOTALS = {"total", "totals", "grand total", "sum"}

Records = Iterator[tuple[int, list[str]]]
"""Rows of cells, each with its line number."""


def read_table(
    path: Path,
    columns: Sequence[Column],
    layouts: Sequence[Sequence[str]] = (),
    *,
    member: str | None = None,
    any_header: bool = False,
) -> np.ndarray:
    """The table's values, of shape (rows, columns): numbers, category positions, and NaN where missing.

    Columns are found by name. A table without a header must have the width of one of `layouts`, which lists
    its columns. With `any_header`, so may one whose header is unknown: the caller then checks the values.
    """
    with open_table(path, member) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        head = list(islice(text, HEAD_LINES))
        text.seek(0)
        if any("\0" in line for line in head):
            raise UnreadableTable("it is not UTF-8 text: save it as CSV UTF-8")
        is_arff = (
            next((line for line in text if line.strip()[:1] not in "%"), "").lower().startswith("@relation")
        )
        text.seek(0)
        delimiter = "," if is_arff else _delimiter(head, columns)
        records = _arff_records(text) if is_arff else _text_records(text, delimiter)
        places, width, records = _find_columns(records, columns, layouts, any_header)
        return _parse(records, columns, places, width, CellReader(delimiter))


@contextmanager
def open_table(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """The table's bytes. Whatever goes wrong while they are read becomes an error that names the file."""
    try:
        with path.open("rb") as file:
            if file.peek(4)[:4] != b"PK\3\4":
                _check_size(path.stat().st_size)
                yield file if file.seekable() else io.BytesIO(file.read(MAX_BYTES))
                return
            with zipfile.ZipFile(file) as archive, archive.open(_only_table(archive, member)) as stream:
                yield stream
    except OSError as error:
        raise UnreadableTable(f"{path}: it can't be read ({error.strerror or error})") from None
    except UnicodeDecodeError:
        raise UnreadableTable(f"{path}: it is not UTF-8 text: save it as CSV UTF-8") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, csv.Error) as error:
        raise UnreadableTable(f"{path}: it is damaged or cut off ({error})") from None
    except UnreadableTable as error:
        raise UnreadableTable(f"{path}: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadableTable(f"it is larger than the limit of {MAX_BYTES >> 30} GiB")


def _only_table(archive: zipfile.ZipFile, member: str | None) -> zipfile.ZipInfo:
    if "[Content_Types].xml" in archive.namelist():
        raise UnreadableTable("it is a workbook: save the sheet as CSV UTF-8")
    files = [info for info in archive.infolist() if not info.is_dir()]
    files = [info for info in files if not PurePosixPath(info.filename).name.startswith(".")]
    files = [info for info in files if PurePosixPath(info.filename).name == member] or files
    if len(files) != 1:
        raise UnreadableTable(f"the zip holds {len(files)} files: unpack it and give the table alone")
    _check_size(files[0].file_size)
    return files[0]


def _delimiter(head: list[str], columns: Sequence[Column]) -> str:
    """The delimiter that shows most of the wanted names, or else that splits most lines alike."""
    if not set(DELIMITERS) & set("".join(head)) and len(columns) > 1:
        return " "  # as NumPy's savetxt writes

    def merit(delimiter: str) -> tuple[int, int, bool]:
        rows = [row for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if row]
        widths = [len(row) for row in rows if len(row) > 1]
        named = max((len(_named(row, columns)) for row in rows), default=0)
        # In a tie the commas are decimal commas.
        return named, max(map(widths.count, widths), default=0), delimiter != ","

    return max(DELIMITERS, key=merit)


def _text_records(text: IO[str], delimiter: str) -> Records:
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader, ended = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield ended + 1, row
            ended = reader.line_num
    except csv.Error as error:
        raise UnreadableTable(
            f"line {ended + 1} has a stray quote, or is cut off ({error}): put quotes around whole cells only"
        ) from None


def _arff_records(text: IO[str]) -> Records:
    from scipy.io import arff

    lines = list(text)
    try:
        data, about = arff.loadarff(io.StringIO("\n".join(line.strip() for line in lines)))
    except (OSError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        raise UnreadableTable(f"it is not valid ARFF ({error})") from None
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()[:1] not in "%"]
    rows = [
        [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in row] for row in data.tolist()
    ]
    return zip(numbers[-len(rows) - 1 :], [list(about.names()), *rows], strict=True)


def _named(row: list[str], columns: Sequence[Column]) -> dict[str, list[int]]:
    """Where in `row` each column's name stands, or failing that one of its aliases."""
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(row):
        places.setdefault(plain(cell), []).append(place)
    found = {
        c.name: [places[key] for key in map(plain, (c.name, *c.aliases)) if key in places] for c in columns
    }
    return {name: matches[0] for name, matches in found.items() if matches}


def _find_columns(
    records: Records, columns: Sequence[Column], layouts: Sequence[Sequence[str]], any_header: bool
) -> tuple[list[int], int, Records]:
    """Each column's place in a row, the width of a row, and the records from the first row of data on."""
    head = list(islice(records, HEAD_LINES))
    if not head:
        raise UnreadableTable("it is empty")
    # A title may happen to be a column's name, so among equals the fullest row is the header.
    at = max(range(len(head)), key=lambda i: (len(_named(head[i][1], columns)), _filled(head[i][1])))
    header, named = head[at][1], _named(head[at][1], columns)
    if len(named) == len(columns):
        if twice := [name for name, places in named.items() if len(places) > 1]:
            raise UnreadableTable(f"the header on line {head[at][0]} has {twice[0]!r} twice: remove one")
        return [named[column.name][0] for column in columns], _filled(header), chain(head[at + 1 :], records)

    lacking = listed(column.name for column in columns if column.name not in named)
    width = max(_filled(row) for _, row in head)
    while _filled(head[0][1]) == 1 < width and _is_header(head[0][1], columns):
        head.pop(0)  # a title
    line, first = head[0]
    layout = next((layout for layout in layouts if len(layout) in (width, len(first))), None)
    has_header = bool(named) or _is_header(first, columns)
    if has_header and (not any_header or (named and not layout)):
        line, first = head[at] if named else head[0]
        raise UnreadableTable(
            f"the header on line {line} has no {lacking}; it has {listed(map(repr, first))}: "
            "add or rename what is missing"
        )
    if not layout:
        widths = " or ".join(map(str, sorted({len(layout) for layout in layouts})))
        raise UnreadableTable(
            f"it has {width} columns, not {widths}"
            + ("" if has_header or any_header else f", and no header: add one that names {lacking}")
        )
    return [layout.index(column.name) for column in columns], len(layout), chain(head[has_header:], records)


def _is_header(row: list[str], columns: Sequence[Column]) -> bool:
    """Whether a row is all names, or the 0, 1, 2 ... that pandas writes for a table without any."""
    if len(row) > 3 and row == list(map(str, range(len(row)))):
        return True
    categories = {plain(category) for column in columns for category in column.categories}
    return not any(cell in categories or cell.lstrip("+-.,")[:1].isdigit() for cell in map(plain, row))


def _filled(row: list[str]) -> int:
    """A row's width, without the empty cells that spreadsheets leave at its end."""
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def _parse(
    records: Records, columns: Sequence[Column], places: list[int], width: int, reader: CellReader
) -> np.ndarray:
    blocks = []
    while block := list(islice(records, CELLS_AT_ONCE // width + 1)):
        for line, row in block:
            if len(row) < width or (len(row) > width and _filled(row) > width):
                raise UnreadableTable(
                    f"line {line} has {_filled(row)} cells where {width} are expected: complete or remove it"
                )
        lines, rows = zip(*block, strict=True)
        cells = list(zip(*rows, strict=False))
        blocks.append([reader.read(c, cells[at], lines) for c, at in zip(columns, places, strict=True)])
    if not blocks:
        raise UnreadableTable("it has a header but no rows")
    if 0 not in places and plain(row[0]).rstrip(":") in TOTALS:
        raise UnreadableTable(
            f"line {line} looks like a row of totals: remove it, or if it is data, change its {row[0]!r}"
        )
    reader.finish()
    # Each block is let go as it is copied, to spare a large table a third copy.
    blocks.reverse()
    return np.concatenate([np.column_stack(blocks.pop()) for _ in range(len(blocks))])
