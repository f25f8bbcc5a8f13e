"""Finding a table's header, and names in it."""

import re
from collections.abc import Callable, Mapping, Sequence

from ...common.text import as_cell, loose, plain, unquoted
from ..errors import UnreadableTable
from .limits import HEAD_ROWS
from .options import TableHints, option
from .source import Source, filled

Names = Mapping[str, Sequence[str]]
"""Each wanted column's name, with the other headers under which it is found."""
NAMES_A_ROW = re.compile(
    r"(?i:#|no\.?|nr\.?|index|idx|row.?(number|no)?|(.*[\W_])?(uu|row)?id|id[\W_].*)|.*[a-z]I[dD]"
)
MIN_COUNTED = 3
"""Fewer rows than this may start with 1, 2 ... by chance."""
_LIKENESSES: tuple[Callable[[str], str], ...] = (plain, lambda text: plain(unquoted(text)), loose)


def named(row: Sequence[str], names: Names) -> dict[str, list[int]]:
    """Where in `row` each name stands, or failing that one of its aliases, or either written another way."""
    found: dict[str, list[int]] = {}
    for likeness in _LIKENESSES:
        if len(found) == len(names):
            break
        taken = {place for places in found.values() for place in places}
        free: dict[str, list[int]] = {}
        for place, cell in enumerate(row):
            if place not in taken:
                free.setdefault(likeness(cell), []).append(place)
        for name in [name for name in names if name not in found]:
            for key in map(likeness, (name, *names[name], as_cell(name), f"'{name}")):
                if key in free:
                    found[name] = free.pop(key)
                    break
    return {name: found[name] for name in names if name in found}


def best_header(rows: Sequence[Sequence[str]], names: Names) -> int:
    """The row that shows most names. A title may happen to be one, so among equals, the first full row."""
    keys = {loose(key) for name, aliases in names.items() for key in (name, *aliases)}
    merits = [(len(keys.intersection(map(loose, set(row)))), filled(row)) for row in rows]
    return merits.index(max(merits))


def header_place(source: Source, names: Names, hints: TableHints) -> int | None:
    """The header's place in the source's head. None if the hints say that there is none."""
    if source.has_header:
        return 0
    if hints.header_line is None:
        return best_header([row for _, row in source.head], names)
    lines = [line for line, _ in source.head]
    if hints.header_line and hints.header_line not in lines:
        raise UnreadableTable(
            f"{source.unit} {hints.header_line} is empty, or not among the first {HEAD_ROWS}: "
            f"correct {option('header_line', 'N')}"
        )
    return lines.index(hints.header_line) if hints.header_line else None


def header_cells(source: Source, at: int) -> list[str]:
    """The header at this place in the head, with the empty cell that R leaves out above its row names."""
    header = source.head[at][1]
    return ["", *header] if _has_row_names(source, at) else header[: filled(header)]


def _has_row_names(source: Source, at: int) -> bool:
    """A stray comma or an unnamed last column gives a cell too many as well, so this takes more evidence."""
    header, *rows = (row for _, row in source.head[at:])
    if {len(row) for row in rows} != {len(header) + 1} or max(map(filled, rows)) <= len(header):
        return False
    firsts = [row[0].strip() for row in rows]
    if all(line in source.quoted_lines for line, _ in source.head[at:]):
        return len(set(firsts)) == len(firsts)
    counts = ([str(start + place) for place in range(len(rows))] for start in (0, 1))
    return len(rows) >= MIN_COUNTED and firsts in counts and not NAMES_A_ROW.fullmatch(header[0].strip())


def numbered(width: int) -> list[str]:
    """The names of columns that have none."""
    return [f"column{place}" for place in range(1, width + 1)]
