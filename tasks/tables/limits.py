"""How large a table may be, and how much of it is handled at once."""

from pathlib import Path

import numpy as np

from ..errors import UnreadableTable

MAX_BYTES = 2 * 2**30
MAX_WHOLE_BYTES = 512 * 2**20
"""For a workbook, which its library holds in memory all at once."""
MAX_WORKBOOK_CELLS = 50_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 250_000_000
MAX_LINE = 2**20
"""Characters."""
HEAD_ROWS = 50
"""The header must be among these."""
CELLS_AT_ONCE = 2**20
CELLS_IN_CACHE = 2**16


def check_bytes(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise UnreadableTable(f"it is larger than the limit of {limit >> 20:,} MiB, unzipped: use fewer rows")


def check_shape(rows: int, columns: int) -> None:
    sizes = (columns, MAX_COLUMNS, "columns"), (rows, MAX_ROWS, "rows"), (rows * columns, MAX_CELLS, "cells")
    for size, limit, what in sizes:
        if size > limit:
            raise UnreadableTable(f"it has more than the limit of {limit:,} {what}: use a part of it")


def check_lines(path: Path, width: int) -> None:
    """Refuse a text that is too long by counting its lines, which is far quicker than parsing them."""
    if path.stat().st_size <= min(MAX_CELLS, MAX_ROWS * width):  # a cell takes at least a byte
        return
    lines = -HEAD_ROWS
    with path.open("rb") as file:
        while data := file.read(2**20):
            lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            check_shape(lines, width)


def chunks(rows: int, width: int, cells: int | None = None) -> list[slice]:
    """So many rows in pieces, each of which takes little memory at `width` numbers a row."""
    step = max(1, (cells or CELLS_AT_ONCE) // max(width, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]
