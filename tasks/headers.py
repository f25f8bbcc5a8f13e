"""Finding a table's header, and names in it."""

from collections.abc import Iterable, Mapping, Sequence

from .blocks import Source, filled
from .errors import UnreadableTable
from .hints import TableHints, option
from .sizes import HEAD_ROWS
from .text import as_cell, plain

Names = Mapping[str, Sequence[str]]
"""Each wanted column's name, with the other headers under which it is found."""


def named(row: Sequence[str], names: Names) -> dict[str, list[int]]:
    """Where in `row` each name stands, or failing that one of its aliases."""
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(row):
        places.setdefault(plain(cell), []).append(place)
    found = {}
    for name, aliases in names.items():
        for key in map(plain, (name, *aliases, as_cell(name))):
            if key in places:
                found[name] = places[key]
                break
    return found


def best_header(rows: Sequence[Sequence[str]], names: Names) -> int:
    """The row that shows most names. A title may happen to be one, so among equals, the first full row."""
    keys = {plain(key) for name, aliases in names.items() for key in (name, *aliases)}
    merits = [(len(keys.intersection(_words(row))), filled(row)) for row in rows]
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


def numbered(width: int) -> list[str]:
    """The names of columns that have none."""
    return [f"column{number}" for number in range(1, width + 1)]


def _words(row: Sequence[str]) -> Iterable[str]:
    return map(plain, set(row))
