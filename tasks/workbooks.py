"""Excel workbooks, read by calamine."""

from collections.abc import Iterable, Iterator
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from .blocks import Record, Source
from .errors import UnreadableTable, listed
from .headers import Names, named
from .hints import option
from .text import plain


def workbook_source(stream: IO[bytes], names: Names, wanted: str | None) -> Source:
    """The sheet that is asked for, or else the only one that shows most of the names."""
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
    sources = {sheet.name: Source(_records(sheet.iter_rows())) for sheet in loaded if sheet.start}
    if not sources:
        raise UnreadableTable("it is empty")
    shown = {title: max(len(named(row, names)) for _, row in one.head) for title, one in sources.items()}
    if len(best := [title for title in shown if shown[title] == max(shown.values())]) > 1:
        raise UnreadableTable(
            f"the table may be on any of the sheets {listed(map(repr, best))}: "
            f"choose with {option('sheet', 'NAME')}"
        )
    return sources[best[0]]


def _records(rows: Iterable[Iterable[object]]) -> Iterator[Record]:
    for number, values in enumerate(rows, 1):
        row = [value if isinstance(value, str) else str(value).removesuffix(".0") for value in values]
        if any(map(str.strip, row)):
            yield number, row
