"""Excel workbooks, read by calamine."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ...common.text import listed, plain
from ..errors import UnreadableTable
from .headers import Names, named
from .limits import MAX_WORKBOOK_CELLS
from .options import TableHints, option
from .source import Source, TextRow, cell_text

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[fvi]')


def workbook_source(stream: IO[bytes], names: Names, hints: TableHints) -> Source:
    """The sheet that is asked for, or else the only one that shows most of the names."""
    _check_extent(stream)
    wanted = hints.sheet
    try:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        if wanted is None:
            titles = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
        elif not (titles := [about.name for about in sheets if plain(about.name) == plain(wanted)]):
            raise UnreadableTable(
                f"it has no sheet {wanted!r}; it has {listed(repr(s.name) for s in sheets)}"
            )
        loaded = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
    except CalamineError as error:
        raise UnreadableTable(f"it is not a workbook that can be read ({error}): save it as .xlsx") from None
    sources = {
        sheet.name: Source(_records(sheet.iter_rows(preserve_errors=True), hints.decimal))
        for sheet in loaded
        if sheet.start
    }
    if not sources:
        raise UnreadableTable("it is empty")
    shown = {title: max(len(named(row, names)) for _, row in one.head) for title, one in sources.items()}
    if len(best := [title for title in shown if shown[title] == max(shown.values())]) > 1:
        raise UnreadableTable(
            f"the table may be on any of the sheets {listed(map(repr, best))}: "
            f"choose with {option('sheet', 'NAME')}"
        )
    return sources[best[0]]


def _check_extent(stream: IO[bytes]) -> None:
    """Calamine makes room for all cells up to the furthest filled one: a stray note can exhaust memory."""

    def area(cells: list[tuple[bytes, bytes]]) -> int:
        letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
        columns = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
        return columns * max((int(row) for _, row in cells), default=0)

    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
                with archive.open(name) as sheet:
                    claimed = area(_DIMENSION.findall(sheet.read(2**12)))
                # The claimed extent takes in cells that are only formatted.
                if claimed > MAX_WORKBOOK_CELLS < area(_FILLED_CELL.findall(archive.read(name))):
                    raise UnreadableTable(
                        f"a sheet spans more than the limit of {MAX_WORKBOOK_CELLS:,} cells: clear what "
                        "stands far from the table, or save it as CSV"
                    )
    stream.seek(0)


def _records(rows: Iterable[Iterable[object]], mark: str | None) -> Iterator[TextRow]:
    for number, values in enumerate(rows, 1):
        row = [value.value if isinstance(value, CellError) else cell_text(value, mark) for value in values]
        if any(map(str.strip, row)):
            yield number, row
