"""Finding the wanted columns in a table, and parsing them."""

import mmap
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...common.text import listed, loose, plain, unquoted
from ..errors import UnreadableTable
from .cells import CellReader, Unlisted, mistake
from .column import Column
from .damage import damage, twin
from .formats import open_source
from .headers import Names, header_cells, header_place, named, numbered
from .limits import check_shape
from .number_formats import bounds, is_date, is_range
from .options import TableHints, option
from .source import Block, Source, filled

TOTALS = {"total", "totals", "grand total", "sum"}


def read_table(
    path: Path,
    columns: Sequence[Column],
    layouts: Sequence[Sequence[str]] = (),
    *,
    hints: TableHints | None = None,
    member: str | None = None,
    any_header: bool = False,
    unlisted: Unlisted | None = None,
) -> np.ndarray:
    """The table's values, of shape (rows, columns): numbers, category positions, and NaN where missing.

    Columns are found by name. A table without a header must have the width of one of `layouts`, which lists
    its columns. With `any_header`, so may one whose header is unknown: the caller then checks the values.
    With `unlisted`, a word that is none of its column's categories is noted there, and gives NaN.
    """
    hints = hints or TableHints()
    with open_source(path, _names(columns), hints, member) as source:
        return parse(source, *find_columns(source, columns, layouts, hints, any_header), hints, unlisted)


def read_new_rows(
    path: Path, columns: Sequence[Column], layouts: Sequence[Sequence[str]], hints: TableHints
) -> tuple[np.ndarray, Unlisted]:
    """As `read_table`, for rows to predict. What may well be a new category is noted, and gives NaN."""
    unlisted: Unlisted = {}
    with open_source(path, _names(columns), hints) as source:
        start, width, by_place = find_columns(source, columns, layouts, hints)
        values = parse(source, start, width, by_place, hints, unlisted)
        has_header = start > 0 and len(named(source.head[start - 1][1], _names(columns))) == len(columns)
        for column in columns:
            for word, where in unlisted.get(column.name, {}).items():
                if why := _why_not_new(word, column, has_header):
                    raise UnreadableTable(f"{where} {why}")
    return values, unlisted


def read_targets(
    path: Path, columns: Sequence[Column], target: Column, layouts: Sequence[Sequence[str]], hints: TableHints
) -> np.ndarray | None:
    """Of a table that `read_new_rows` has read, with NaN where missing. None if it has no such column."""
    with open_source(path, _names(columns), hints) as source:
        start, width, by_place = find_columns(source, columns, layouts, hints)
        header = header_cells(source, start - 1) if start else []
        if len(named(header, _names(columns))) == len(columns):
            places = named(header, _names([target])).get(target.name, [])
        else:
            layout = next((one for one in layouts if len(one) == width), ())
            places = [at for at, name in enumerate(layout) if name == target.name]
        if len(places) > 1:
            raise UnreadableTable(f"the header has {target.name!r} twice: remove one")
        if not places or places[0] in by_place:
            return None
        # Columns of numbers may be what shows the decimal mark.
        numbers = {at: one for at, one in by_place.items() if not (one.categories or target.categories)}
        return parse(source, start, width, numbers | {places[0]: target}, hints)[:, -1]


def _why_not_new(word: str, column: Column, has_header: bool) -> str | None:
    known = column.categories
    if _is_total(word):
        return "looks like a row of totals: remove it"
    if damage(word, known) and not (is_date(word) and any(map(is_date, known))):
        return mistake(column, word)
    if meant := twin(word, known):
        return f"may be {meant!r}: write the two alike"
    if not has_header:
        return f"is none of {listed(known)}, so the columns may be in another order: add a header"
    # Ranges leave no room for a new word, and a number is a new category only where numbers are mere labels.
    has_ranges = any(map(is_range, known))
    is_wrong = (has_ranges or not column.numbers) if bounds(word) else has_ranges and all(map(bounds, known))
    return mistake(column, word) if is_wrong else None


def _is_total(word: str) -> bool:
    return plain(word).rstrip(":") in TOTALS


def parse(
    source: Source,
    start: int,
    width: int,
    columns: dict[int, Column],
    hints: TableHints,
    unlisted: Unlisted | None = None,
) -> np.ndarray:
    """The values of the columns at these places. Each is contiguous, since few are wanted at a time."""
    reader = CellReader(hints, source.delimiter, source.unit, unlisted)
    chunks = []
    for block in data_blocks(source, start, width, first_is_label=0 not in columns):
        chunks.append(_allocate(len(block.lines), len(columns)))
        for (place, column), out in zip(columns.items(), chunks[-1].T, strict=True):
            reader.read(column, block.columns[place], block.lines, out)
    reader.finish()
    values = _allocate(end := sum(map(len, chunks)), len(columns))
    while chunks:  # each is let go as it is copied, so that a large table is never in memory twice
        values[end - len(chunks[-1]) : end] = chunks[-1]
        end -= len(chunks.pop())
    return values


def _allocate(rows: int, columns: int) -> np.ndarray:
    """An array straight from the system, which takes memory only as it is filled, and gives it all back."""
    return np.ndarray((rows, columns), buffer=mmap.mmap(-1, 8 * rows * columns), order="F")


def data_blocks(source: Source, start: int, width: int, *, first_is_label: bool) -> Iterator[Block]:
    """The source's rows of data. There must be some, but not too many, and no totals below them."""
    rows, last = 0, None
    for block in source.blocks(start, width):
        check_shape(rows := rows + len(block.lines), width)
        if len(block.lines):
            yield (last := block)
    if not last:
        raise UnreadableTable("it has a header but no rows")
    words, which = last.columns[0].distinct() if first_is_label else ([""], np.zeros(1, int))
    if _is_total(words[which[-1]]) and np.count_nonzero(which == which[-1]) == 1:
        raise UnreadableTable(
            f"{source.unit} {last.lines[-1]} looks like a row of totals: remove it, "
            f"or if it is data, change its {words[which[-1]]!r}"
        )


def below_titles(source: Source, columns: Sequence[Column] = ()) -> tuple[int, int]:
    """For a table whose header is not known: the place of its first row that is no title, and its width."""
    are_titles = (filled(row) == 1 < source.width and is_header(row, columns) for _, row in source.head)
    return next(at for at, is_title in enumerate(are_titles) if not is_title), source.width


def _names(columns: Sequence[Column]) -> Names:
    return {column.name: column.aliases for column in columns}


def find_columns(
    source: Source,
    columns: Sequence[Column],
    layouts: Sequence[Sequence[str]],
    hints: TableHints,
    any_header: bool = False,
) -> tuple[int, int, dict[int, Column]]:
    """The first row of data's place in the head, the width of a row, and the columns by their places."""
    head, names = source.head, _names(columns)
    at = header_place(source, names, hints)
    header = [] if at is None else header_cells(source, at)
    found = named(header, names)
    if at is not None and len(found) == len(columns):
        if twice := [name for name, places in found.items() if len(places) > 1]:
            raise UnreadableTable(f"{_header(source, at)} has {twice[0]!r} twice: remove one")
        return at + 1, len(header), {found[column.name][0]: column for column in columns}

    lacking = listed(name for name in names if name not in found)
    first, width = below_titles(source, columns)
    if at is not None and (found or source.has_header or hints.header_line):
        first, has_header = at, True
    else:
        has_header = at is not None and is_header(head[first][1], columns)
    layout = next((one for one in layouts if len(one) in (width, len(head[first][1]))), None)
    if not has_header and set(names) <= set(unnamed := numbered(width)):
        if layout and any(layout.index(name) != unnamed.index(name) for name in names):
            raise UnreadableTable(
                f"its {width} columns may be {listed(layout, 3)} or {listed(unnamed, 3)}: "
                "add a header that says which"
            )
        layout = unnamed
    is_in_order = layout is not None and all(layout.index(name) in found[name] for name in found)
    if has_header and (not any_header or (found and not is_in_order)):
        raise UnreadableTable(
            f"{_header(source, first)} has no {lacking}; it has {listed(map(repr, head[first][1]))}: "
            + (f"give {option('delimiter', 'CHARACTER')}, or " if width == 1 < len(names) else "")
            + "add or rename what is missing"
        )
    if not layout:
        widths = " or ".join(map(str, sorted({len(layout) for layout in layouts})))
        raise UnreadableTable(
            f"it has {width} columns, not {widths}"
            + ("" if has_header or any_header else f", and no header: add one that names {lacking}")
        )
    return first + has_header, len(layout), {layout.index(column.name): column for column in columns}


def _header(source: Source, at: int) -> str:
    return "the header" if source.has_header else f"the header on {source.unit} {source.head[at][0]}"


def is_header(row: list[str], columns: Sequence[Column] = ()) -> bool:
    """Whether a row is all names, or the 0, 1, 2 ... that pandas writes for a table without any."""
    if len(row) > 3 and row == list(map(str, range(len(row)))):
        return True
    categories = {loose(category) for column in columns for category in column.categories}
    return not any(loose(cell) in categories or bounds(cell) or is_date(cell) for cell in map(unquoted, row))
