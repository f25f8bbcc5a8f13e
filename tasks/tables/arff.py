"""Weka's ARFF. It is parsed here, since SciPy's reader lacks string attributes, and liac-arff's dates."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from ..errors import UnreadableTable
from .source import Source, TextRow

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|\b(numeric|integer|real)\b|\b(?:string|date)\b)",
    re.IGNORECASE,
)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])(?:[^,\t%]|(?<=\S)%)*+)(?:\s*(?:%.*)?$|(\s*,| *\t))""")
"""A cell, and then the line's end or a comment, or else what parts it from the next."""
_ESCAPE = re.compile(r"\\(.)")


def is_arff(text: IO[str]) -> bool:
    lines = text.read(2**16).splitlines()
    text.seek(0)
    return next(filter(_has_content, lines), "").strip().lower().startswith("@relation")


def arff_source(text: IO[str], mark: str | None) -> Source:
    """Its numbers get the decimal mark that the table's text is said to have."""
    lines = ((number, line.strip()) for number, line in enumerate(text, 1) if _has_content(line))
    names: list[str] = []
    categories: dict[int, tuple[str, ...]] = {}
    numeric: list[int] = []
    next(lines)  # @relation
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            break
        if not (found := _ATTRIBUTE.match(line)):
            raise UnreadableTable(
                f"line {number} should be @data, or an @attribute that is numeric, string, date or a "
                "{list}: correct it, or save the table as CSV"
            )
        if found[2]:
            categories[len(names)] = tuple(_cells(found[2], number))
        numeric += [len(names)] if found[3] else []
        names.append(_unquoted(found[1]))
    else:
        raise UnreadableTable("it has no @data line, so it may be cut off")

    def rows() -> Iterator[TextRow]:
        for number, line in lines:
            if line.startswith("{"):
                raise UnreadableTable(
                    f"line {number} is a sparse row: save the table as plain ARFF, or as CSV"
                )
            cells = _cells(line, number)
            for place in numeric if mark and len(cells) >= len(names) else ():
                cells[place] = cells[place].replace(".", mark or ".")
            yield number, cells

    source = Source(chain([(number, names)], rows()))
    source.unit, source.has_header, source.categories = "line", True, categories
    return source


def _cells(line: str, number: int) -> list[str]:
    if not re.search(r"""['"%\t]""", line):
        return [cell.strip() for cell in line.split(",")]
    cells, at = [], 0
    while True:
        if not (found := _CELL.match(line, at)):
            raise UnreadableTable(f"line {number} has a stray quote: close or remove it")
        cells.append(_unquoted(found[1].strip()))
        if not found[2]:
            return cells
        at = found.end()


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return _ESCAPE.sub(lambda found: " " if found[1] in "nrt" else found[1], cell[1:-1])


def _has_content(line: str) -> bool:
    return line.strip()[:1] not in "%"
