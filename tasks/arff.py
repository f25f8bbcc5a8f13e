"""Weka's ARFF, read by SciPy."""

import io
from typing import IO

from .blocks import Source, cell_text
from .errors import UnreadableTable


def is_arff(text: IO[str]) -> bool:
    lines = text.read(2**16).splitlines()
    text.seek(0)
    return next(filter(_has_content, lines), "").strip().lower().startswith("@relation")


def arff_source(text: IO[str], mark: str | None) -> Source:
    from scipy.io import arff

    lines = list(text)
    try:
        data, about = arff.loadarff(io.StringIO("\n".join(line.strip() for line in lines)))
    except (OSError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        raise UnreadableTable(f"it is not ARFF that can be read ({error}): save it as CSV") from None
    numbers = [number for number, line in enumerate(lines, 1) if _has_content(line)]
    rows = [[cell_text(cell, mark) for cell in row] for row in data.tolist()]
    source = Source(zip(numbers[-len(rows) - 1 :], [list(about.names()), *rows], strict=True))
    source.unit, source.has_header = "line", True
    kinds = enumerate(about[name] for name in about.names())
    source.categories = {place: words for place, (kind, words) in kinds if kind == "nominal"}
    return source


def _has_content(line: str) -> bool:
    return line.strip()[:1] not in "%"
