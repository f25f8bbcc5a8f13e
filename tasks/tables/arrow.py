"""What Arrow reads for us: Parquet, data frames, and the bulk of a long text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import UnreadableTable
from .limits import check_shape
from .source import USUALLY_MISSING, Block, Source, TextRow, cell_text

CELLS_AT_ONCE = 2**21
_MISSING = pa.array(sorted(USUALLY_MISSING))


@dataclass(frozen=True)
class ArrowCells:
    array: Any

    def numbers(self, mark: str | None) -> np.ndarray | None:
        array, kind = self.array, self.array.type
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            if mark != "." and pc.any(pc.match_substring(array, ".")).as_py():
                return None
            array = pc.replace_substring(array, ",", ".") if mark == "," else array
            # Arrow is slow to fail, so a few cells go first.
            if _floats(_tidied(array[:8])) is None:
                return None
            if (numbers := _floats(array[:64])) is not None and (numbers := _floats(array)) is not None:
                return numbers
            return _floats(_tidied(array))
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        return _floats(array) if is_number else None

    def distinct(self) -> tuple[list[str], np.ndarray]:
        array = self.array.dictionary_decode() if pa.types.is_dictionary(self.array.type) else self.array
        try:
            coded = pc.dictionary_encode(array, null_encoding="encode")
        except pa.ArrowNotImplementedError:  # lists and the like
            coded = pa.array(map(cell_text, array.to_pylist())).dictionary_encode()
        return list(map(cell_text, coded.dictionary.to_pylist())), coded.indices.to_numpy()


def _tidied(array: Any) -> Any:
    array = pc.ascii_trim_whitespace(array)
    return pc.if_else(pc.is_in(array, _MISSING), None, array)


def _floats(array: Any) -> np.ndarray | None:
    try:
        numbers: np.ndarray = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return numbers


class ArrowSource(Source):
    has_header = True

    def __init__(self, names: Sequence[str], batches: Iterable[Sequence[Any]], first_row: int = 1) -> None:
        super().__init__(iter([(0, list(names))]))
        self._batches, self._first_row = batches, first_row

    def records(self) -> Iterator[TextRow]:
        yield self.head[0]
        for block in self.blocks(1, 0):
            columns = [
                np.array(words, object)[which] for words, which in (c.distinct() for c in block.columns)
            ]
            yield from zip(block.lines, map(list, zip(*columns, strict=True)), strict=True)

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        row = self._first_row
        for arrays in self._batches:
            yield Block(range(row, row := row + len(arrays[0])), list(map(ArrowCells, arrays)))


def parquet_source(stream: IO[bytes]) -> Source:
    from pyarrow.parquet import ParquetFile

    def batches() -> Iterator[list[Any]]:
        try:
            for batch in file.iter_batches(CELLS_AT_ONCE // len(names) + 1, use_threads=False):
                # A row with nothing in it is skipped, as in any other format.
                empty = np.logical_and.reduce([np.asarray(column.is_null()) for column in batch.columns])
                yield (batch.filter(~empty) if empty.any() else batch).columns
        except pa.ArrowException as error:
            raise UnreadableTable(f"it is damaged or cut off ({error})") from None

    try:
        file = ParquetFile(stream)
    except pa.ArrowException as error:
        raise UnreadableTable(f"it is damaged or cut off ({error})") from None
    names = file.schema_arrow.names
    check_shape(file.metadata.num_rows, len(names))
    return ArrowSource(names, batches())


def text_block(text: str, delimiter: str, first_line: int, width: int) -> Block | None:
    """Whole lines as one block. None unless each is a regular row: the csv module sees to the others."""
    if not delimiter.isascii() or ('"' in text and (text.count('"') % 2 or ' "' in text)):
        return None
    data = text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types={f"f{place}": pa.string() for place in range(width)}),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")) + (not text.endswith("\n"))
    if table.num_rows != lines or table.num_columns < width:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if any(column.null_count < lines for column in columns[width:]) or _has_empty_row(columns[:width]):
        return None
    return Block(range(first_line, first_line + lines), list(map(ArrowCells, columns)))


def _has_empty_row(columns: list[Any]) -> bool:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        empty &= pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() == 0
        if not empty.any():
            return False
    return True
