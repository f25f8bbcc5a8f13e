"""The one reader of tables: delimited text, ARFF, Excel workbooks and Parquet, zipped or not.

`open_sheet` serves tables of any size. `read_sheet` gives a small one, such as a roster, as text.
"""

import codecs
import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from .arff import arff_source, is_arff
from .blocks import Source
from .delimited import TextSource
from .errors import UnreadableTable
from .headers import Names, header_place, named
from .hints import TableHints, option
from .sizes import MAX_BYTES, MAX_WHOLE_BYTES, check_bytes

MAX_SHEET_CELLS = 5_000_000
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1"
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}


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
        source = _source(stream, wanted, hints)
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


@contextmanager
def open_sheet(path: Path, names: Names, hints: TableHints, member: str | None = None) -> Iterator[Source]:
    """A table in any format. `names` help to tell its delimiter, or which sheet of a workbook is meant."""
    with open_table(path, member) as stream:
        yield _source(stream, names, hints)


@contextmanager
def open_table(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """The table's bytes. Whatever goes wrong while they are read becomes an error that names the file."""
    try:
        with path.open("rb") as opened:
            check_bytes(path.stat().st_size)
            file = opened if opened.seekable() else io.BytesIO(opened.read(MAX_BYTES))
            if _signature(file) != _ZIP or _is_workbook(file):
                yield file
                return
            with zipfile.ZipFile(file) as archive, archive.open(_only_table(archive, member)) as stream:
                yield stream
    except OSError as error:
        raise UnreadableTable(f"{path}: it can't be read ({error.strerror or error})") from None
    except UnicodeError:
        raise UnreadableTable(
            f"{path}: it is not UTF-8 text, or not in the encoding given: save it as CSV UTF-8, or give "
            f"{option('charset', 'NAME')}. Excel's CSV is often cp1252, and its Unicode text is utf-16"
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, csv.Error) as error:
        raise UnreadableTable(f"{path}: it is damaged or cut off ({error})") from None
    except UnreadableTable as error:
        raise UnreadableTable(f"{path}: {error}") from None


class _Text(io.TextIOWrapper):
    def close(self) -> None:
        """Leaves the stream to whoever opened it."""


def _source(stream: IO[bytes], names: Names, hints: TableHints) -> Source:
    signature = _signature(stream)
    if signature == _PARQUET:
        from .arrow import parquet_source

        return parquet_source(stream)
    if signature == _OLD_EXCEL or (signature == _ZIP and _is_workbook(stream)):
        from .workbooks import workbook_source

        return workbook_source(stream, names, hints)
    charset = codecs.lookup(hints.charset or "utf-8").name
    text = _Text(stream, encoding="utf-8-sig" if charset == "utf-8" else charset, newline="")
    if is_arff(text):
        return arff_source(text, hints.decimal)
    return TextSource(text, names, hints.delimiter)


def _signature(stream: IO[bytes]) -> bytes:
    signature = stream.read(4)
    stream.seek(0)
    return signature


def _is_workbook(stream: IO[bytes]) -> bool:
    with zipfile.ZipFile(stream) as archive:
        if found := bool(_WORKBOOK_PARTS.intersection(archive.namelist())):
            check_bytes(sum(info.file_size for info in archive.infolist()), MAX_WHOLE_BYTES)
    stream.seek(0)
    return found


def _only_table(archive: zipfile.ZipFile, member: str | None) -> zipfile.ZipInfo:
    files = [info for info in archive.infolist() if not info.is_dir()]
    files = [info for info in files if not PurePosixPath(info.filename).name.startswith(".")]
    files = [info for info in files if PurePosixPath(info.filename).name == member] or files
    if len(files) != 1:
        raise UnreadableTable(f"the zip holds {len(files)} files: unpack it and give the table alone")
    check_bytes(files[0].file_size)
    return files[0]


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
