"""The single inputs that the search chooses among: a column as a number, or one category of it as 0 or 1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..tasks import Column, Encoder, InputForm, Task
from ..tasks.tables.column import BLANK, in_order
from ..tasks.tables.number_formats import size
from .allowed import allows_slices

MAX_CATEGORIES = 1000
"""Of all the columns together. A file takes each column that it uses whole, and slices it."""
MAX_INDICATORS, FEWEST_ROWS = 200, 3
Categories = tuple[tuple[int, ...], ...]


class Input(NamedTuple):
    column: str
    category: int | None = None
    """Its position, for an indicator."""

    def __str__(self) -> str:
        return f"column:{self.column}" if self.category is None else f"category {self.category}:{self.column}"


def whole_columns(task: Task) -> list[Input]:
    return [Input(name) for name in task.columns]


def searched_inputs(task: Task) -> list[Input]:
    """Three or more categories are offered one by one, and as a number too if their order has a meaning."""
    if not allows_slices(task):
        return whole_columns(task)
    widths = {name: len(task.column(name).categories) for name in task.columns}
    worded = sorted((name for name in widths if widths[name] > 2), key=widths.__getitem__)
    telling = {
        Input(name, position): gain
        for name, total in zip(worded, np.cumsum([widths[name] for name in worded]), strict=True)
        if total <= MAX_CATEGORIES
        for position, gain in _explained(task, name).items()
    }
    kept = sorted(telling, key=lambda one: -telling[one])[:MAX_INDICATORS]
    indicators = [one for one in telling if one in kept]
    numbers = [Input(name) for name in widths if widths[name] <= 2 or _is_ordered(task.column(name))]
    return numbers + indicators or whole_columns(task)


def _counts(task: Task, name: str) -> np.ndarray:
    positions = task.values("train", [name])[:, 0]
    return np.bincount(positions[~np.isnan(positions)].astype(np.intp), minlength=2)


def _explained(task: Task, name: str) -> dict[int, float]:
    """For each category with enough rows, how much of the target's variance its indicator explains alone."""
    missing, targets = len(task.column(name).categories), task.targets("train")
    positions = np.nan_to_num(task.values("train", [name])[:, 0], nan=missing).astype(np.intp)
    counts = np.bincount(positions)[:missing]
    wanted = (
        (targets == one for one in range(classes)) if (classes := len(task.target.categories)) else [targets]
    )
    gains = sum(np.bincount(positions, one - one.mean(), len(counts)) ** 2 for one in wanted)
    return {
        place: float(np.asarray(gains)[place] / count / (len(targets) - count + 1))
        for place, count in enumerate(counts.tolist())
        if count >= FEWEST_ROWS
    }


def _is_ordered(column: Column) -> bool:
    """Whether they are numbers or ranges, or the task's author has put them in an order."""
    words = list(column.categories)
    return (
        bool(column.codes) or words != in_order(words) or all(size(w) < np.inf or w == BLANK for w in words)
    )


def by_encoding(task: Task, inputs: list[Input]) -> list[list[Input]]:
    """Those that an ordinal form can take, and those that a one-hot one can, unless one form takes all."""
    ordinal = [one for one in inputs if one.category is None]
    onehot = [
        one for one in inputs if one.category is not None or len(task.column(one.column).categories) <= 2
    ]
    return [inputs] if inputs in (ordinal, onehot) else [ordinal, onehot]


def form_of(task: Task, inputs: Sequence[Input]) -> tuple[InputForm, Categories]:
    """A recipe's `inputs` and `categories`, for inputs of one encoding."""
    if all(one.category is None for one in inputs):
        names = {one.column for one in inputs}
        return task.form([name for name in task.columns if name in names], scaling="standard"), ()
    taken: dict[str, list[int]] = {}
    for one in inputs:
        if one.category is not None:
            taken.setdefault(one.column, []).append(one.category)
        else:  # of two categories, the rarer one is the nearer to being centred
            count = len(task.column(one.column).categories)
            taken[one.column] = [int(_counts(task, one.column)[:count].argmin())] if count else []
    form = task.form([name for name in task.columns if name in taken], "onehot", "standard")
    return form, tuple(tuple(sorted(taken[name])) for name in form.columns)


def encoder_of(task: Task, form: InputForm, categories: Categories) -> Encoder:
    """One that gives just the inputs that are trained on."""
    encoder = task.encoder(form)
    if not categories:
        return encoder
    fits = form.encoding == "onehot" and len(categories) == len(form.columns)
    for column, taken in zip(encoder.columns, categories, strict=False):
        fits &= list(taken) == sorted(set(taken) & set(range(len(column.categories))))
    if not fits:
        raise ValueError("categories must list, for each one-hot column, positions among its own, in order")
    return replace(encoder, orders=categories)


def inputs_of(encoder: Encoder) -> list[Input]:
    """What each of its inputs is."""
    spread = encoder.encoding == "onehot"
    return [
        Input(column.name, category)
        for column, order in zip(encoder.columns, encoder.orders or [()] * len(encoder.columns), strict=True)
        for category in (spread and (order or range(len(column.categories)))) or [None]
    ]


def places_in(encoder: Encoder, inputs: Sequence[Input]) -> list[int]:
    """Where each is among the inputs of an encoder that `form_of` has made for them."""
    places: dict[Input, int] = {}
    for place, one in enumerate(inputs_of(encoder)):
        places[one] = places[Input(one.column)] = place
    return [places[one] for one in inputs]
