"""The one reader of tables: delimited text, ARFF, Excel workbooks and Parquet, zipped or not."""

import codecs
import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from ...common.hidden_files import is_hidden
from ..errors import UnreadableTable
from .arff import arff_source, is_arff
from .delimited import TextSource
from .headers import Names
from .limits import MAX_BYTES, MAX_WHOLE_BYTES, check_bytes, check_lines
from .options import TableHints, option
from .source import Source

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1"
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}


@contextmanager
def open_source(path: Path, names: Names, hints: TableHints, member: str | None = None) -> Iterator[Source]:
    """A table in any format. `names` help to tell its delimiter, or which sheet of a workbook is meant."""
    with open_table(path, member) as stream:
        source = source_of(stream, names, hints)
        if isinstance(source, TextSource) and isinstance(stream, io.BufferedReader):  # not zipped or piped
            check_lines(path, source.width)
        yield source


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


def source_of(stream: IO[bytes], names: Names, hints: TableHints) -> Source:
    signature = _signature(stream)
    if signature == _PARQUET:
        from .arrow import parquet_source

        return parquet_source(stream)
    if signature == _OLD_EXCEL or (signature == _ZIP and _is_workbook(stream)):
        from .excel import workbook_source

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
    files = [info for info in files if not is_hidden(PurePosixPath(info.filename).name)]
    files = [info for info in files if PurePosixPath(info.filename).name == member] or files
    if len(files) != 1:
        raise UnreadableTable(f"the zip holds {len(files)} files: unpack it and give the table alone")
    check_bytes(files[0].file_size)
    return files[0]
