"""From the X and y that scikit-learn passes round to a task, and to a network's inputs."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from ...common.text import listed, plain
from ...submissions import Card
from ...tasks import Column, Task, UnusableTask
from ...tasks.authoring.type_inference import MAX_ASKED_CATEGORIES, MAX_CATEGORIES, MAX_NUMBERED_CLASSES
from ...tasks.tables.cells import Unlisted
from ...tasks.tables.dataframes import as_frame, read_rows
from ...tasks.tables.number_formats import is_date, number
from ...tasks.tables.source import cell_text

MIN_ROWS = MIN_GROUPS = 3


@dataclass(frozen=True, eq=False)
class Given:
    """What `fit` was given, without the rows that weigh nothing."""

    frame: pd.DataFrame
    targets: np.ndarray
    target_name: Any
    weights: np.ndarray
    groups: np.ndarray | None
    """Numbered."""

    @classmethod
    def of(cls, frame: pd.DataFrame, y: Any, dtype: type | None, weights: Any, groups: Any) -> Self:
        targets = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        weights = np.ones(len(frame)) if weights is None else weights
        weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        for name, values in ("y", targets), ("sample_weight", weights), ("groups", groups):
            if values is not None and np.shape(values) != (len(frame),):
                raise ValueError(f"{name} has shape {np.shape(values)}: give one value for each row of X")
        if weights.min() < 0 or not weights.any():
            raise ValueError("each sample_weight must be at least 0, and some above zero")
        kept = weights > 0
        if groups is not None:
            groups = pd.factorize(pd.Series(groups), sort=True)[0][kept]
            if groups.min() < 0 or len(np.unique(groups)) < MIN_GROUPS:
                raise ValueError(
                    f"groups needs a value for every row, and at least {MIN_GROUPS} different ones"
                )
        return cls(frame[kept], targets[kept], getattr(y, "name", None), weights[kept], groups)


@contextmanager
def as_value_errors() -> Iterator[None]:
    """scikit-learn expects bad data to raise ValueError."""
    try:
        yield
    except UnusableTask as error:
        advice = ". Of these options an estimator has `categories`; for the others, change X itself"
        raise ValueError(str(error) + advice * (" --" in str(error))) from None


def checked_frame(estimator: Any, rows: Any, *, fitting: bool) -> pd.DataFrame:
    """The rows, held to scikit-learn's rules, with the column names that the estimator was fitted with."""
    is_frame = hasattr(rows, "columns")
    cells = rows
    if not is_frame or not all(np.shape(rows)):
        # NumPy would turn the numbers in a list with words into text, and None into "None".
        cells = np.array(rows, object) if isinstance(rows, list | tuple) else rows
        cells = check_array(cells, dtype=None, ensure_all_finite=False, estimator=estimator)
        if cells.dtype == object and not any(isinstance(cell, str) for cell in cells.flat):
            cells = np.where(pd.isna(cells), np.nan, cells).astype(np.float64)
    frame = as_frame(cells)
    if fitting and len(frame) < MIN_ROWS:
        raise ValueError(f"X has {len(frame)} sample(s), and a search needs at least {MIN_ROWS}")
    validate_data(estimator, rows if is_frame else cells, reset=fitting, skip_check_array=True)
    names = getattr(estimator, "feature_names_in_", [f"x{place}" for place in range(frame.shape[1])])
    return frame.set_axis(list(names), axis=1)


def with_labels(task: Task, classes: Sequence[Any]) -> Task:
    """A task on class numbers, with its classes named. In a table, a label such as "NA" would be missing."""
    labels = list(map(cell_text, classes))
    if len(set(map(plain, labels))) < len(labels):  # a model file's classes must differ by more than case
        labels = [f"{label} ({place})" for place, label in enumerate(labels)]
    columns = task.definition.columns | {
        task.target.name: Column(name=task.target.name, categories=tuple(labels))
    }
    keys = {"columns": columns, "positive": None}  # which makes it the second class, as in scikit-learn
    return Task(task.definition.model_copy(update=keys), task.source).with_table(task.table)


def worded_columns(frame: pd.DataFrame) -> list[str]:
    """Those that hold categories, although `task new` would leave them out, or take them for numbers.

    They have many words that recur, or a few numbers as text, such as "4" and "6", which "rotary" may join.
    """
    names = []
    for name, cells in frame.items():
        if pd.api.types.infer_dtype(cells) != "string":
            continue
        different = cells.dropna().unique()
        if len(different) <= min(len(frame) / 2, MAX_ASKED_CATEGORIES) and not any(map(is_date, different)):
            numbers = sum(number(cell) is not None for cell in different)
            if len(different) - numbers >= MAX_CATEGORIES or 0 < numbers <= MAX_NUMBERED_CLASSES:
                names.append(str(name))
    return names


def network_inputs(frame: pd.DataFrame, card: Card) -> np.ndarray:
    """A category that `fit` never saw counts as missing, or a rare one would break cross-validation."""
    unlisted: Unlisted = {}
    with as_value_errors():
        values = read_rows(frame, card.columns, unlisted)
    for name, words in unlisted.items():
        warnings.warn(
            f"{name} had no {listed(map(repr, words))} in fit, so the commonest category stands in",
            stacklevel=2,
        )
    return card.encoder(values)
