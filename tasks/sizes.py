"""How large a table may be."""

from .errors import UnreadableTable

MAX_BYTES = 2 * 2**30
MAX_WHOLE_BYTES = 512 * 2**20
"""For a workbook, which its library holds in memory all at once."""
MAX_WORKBOOK_CELLS = 50_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 250_000_000
MAX_LINE = 2**20
"""Characters."""


def check_bytes(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise UnreadableTable(f"it is larger than the limit of {limit >> 20:,} MiB, unzipped: use fewer rows")


def check_shape(rows: int, columns: int) -> None:
    sizes = (columns, MAX_COLUMNS, "columns"), (rows, MAX_ROWS, "rows"), (rows * columns, MAX_CELLS, "cells")
    for size, limit, what in sizes:
        if size > limit:
            raise UnreadableTable(f"it has more than the limit of {limit:,} {what}: use a part of it")
