"""Arrays and data frames, read as a table in a file would be."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import UnreadableTable
from .arrow import ArrowSource
from .cells import Unlisted
from .column import Column
from .limits import check_shape
from .options import TableHints
from .reader import find_columns, parse
from .source import Source


def as_frame(rows: Any) -> pd.DataFrame:
    """An array's columns are named x0, x1 ..., as scikit-learn names them."""
    if hasattr(rows, "to_pandas"):
        rows = rows.to_pandas()
    if np.ndim(rows) != 2:
        raise UnreadableTable(
            f"expected a data frame or an array of shape (rows, columns), not {np.shape(rows)}"
        )
    frame = pd.DataFrame(rows, copy=False)
    return frame.set_axis([name if isinstance(name, str) else f"x{name}" for name in frame.columns], axis=1)


def frame_source(frame: pd.DataFrame) -> Source:
    """Its rows are numbered from 0."""
    check_shape(*frame.shape)
    columns = [column for _, column in frame.items()]
    source = ArrowSource(list(frame.columns), [list(map(_array, columns))] if columns else [], first_row=0)
    for place, column in enumerate(columns):
        if isinstance(column.dtype, pd.CategoricalDtype):
            source.categories[place] = tuple(map(str, column.cat.categories))
    return source


def read_rows(rows: Any, columns: Sequence[Column], unlisted: Unlisted | None = None) -> np.ndarray:
    """The parsed values of an array's or a data frame's rows, as `read_table` gives a file's."""
    source, hints = frame_source(as_frame(rows)), TableHints()
    return parse(source, *find_columns(source, columns, (), hints), hints, unlisted)


def _array(column: "pd.Series[Any]") -> Any:
    if isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype("category")
    if isinstance(column.dtype, pd.CategoricalDtype) and isinstance(column.cat.categories, pd.IntervalIndex):
        column = column.cat.rename_categories(str)  # of pd.cut's intervals, Arrow would give the fields
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # cells of several types
        array = pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
