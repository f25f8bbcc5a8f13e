"""What an author's own way of encoding the columns costs, whether it is declared or inside the file."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....engine.counting import Charge
from ....tasks import Column, Encoder, Task
from ....tasks.tables.categories import positions_in
from ....tasks.tables.column import BLANK
from ...deadline import timed
from ...preparation import Feature
from .imputation import fill_charges, usual_fills
from .own_encoders import OwnEncoder

FREE_CATEGORIES = 4
"""So few have so few orders that the choice among them is free, like that of an activation."""
FEW_VALUES = 12
"""A column of numbers with no more than this may be encoded as categories."""
UNKNOWN = (0, -1)
"""What the usual encoders give for a category that they don't know. Any other number is a choice."""


def encoder_charges(task: Task, encoder: Encoder) -> Iterator[Charge | str]:
    """With any notes."""
    if encoder.encoding == "ordinal":
        for column, order in zip(encoder.columns, encoder.orders, strict=False):
            yield from _order_charge(task, column, order)
    if not isinstance(encoder, OwnEncoder):
        return
    for source in dict.fromkeys(one.source for one in encoder.features if one.table):
        column = encoder.columns[encoder.first.sources[source]]
        features = [one for one in encoder.features if one.source == source and one.table]
        for feature in features:
            if feature.otherwise is None:
                table = {key: x for key, x in feature.table if key is not None or encoder.imputes(feature)}
                with timed():
                    found = list(fill_charges(task, column.name, table))
                yield from found
        if lookups := [one for one in features if one.otherwise is not None]:
            if column.categories:
                yield from _category_charges(task, column, encoder.codes(source), lookups)
            else:
                yield from _number_charges(task, column, lookups)


def _category_charges(
    task: Task, column: Column, codes: np.ndarray, lookups: list[Feature]
) -> Iterator[Charge]:
    public = positions_in(task.cells(column.name, task.public_parts))
    trained = task.cells(column.name, ("train",))
    worded = [at for at in public if column.categories[at] != BLANK]
    commonest = max(worded or public, key=lambda at: np.count_nonzero(trained == at))
    seen, gaps = set(positions_in(trained)), task.has_gaps(column.name)
    for feature in lookups:
        given = feature(codes).tolist()
        unknown = feature.otherwise if feature.otherwise in UNKNOWN else None
        usual = given[commonest], unknown
        # An empty cell that is imputed, and a category that it never saw, are no part of its choice.
        values = {at: given[at] for at in public if at in worded or given[at] not in usual}
        values = {at: one for at, one in values.items() if at in seen or one != unknown}
        results = [*values.values(), *([feature.fill] if gaps and feature.fill not in (None, *usual) else [])]
        if set(results) <= {0, 1}:
            if (more := results.count(1) - 1) > 0:
                yield Charge(
                    more, f"each further category of {column.name} that it groups with another counts"
                )
        elif _are_ranks(results):
            yield from _order_charge(task, column, tuple(sorted(values, key=values.__getitem__)))
        elif results != [column.ordinals[at] for at in values]:
            yield Charge(len(results), f"its own number for each of {column.name}'s categories counts")


def _number_charges(task: Task, column: Column, lookups: list[Feature]) -> Iterator[Charge]:
    """Only an encoder that was fitted on all of a few values chooses nothing."""
    trained, public = (
        set(cells[~np.isnan(cells)].astype(np.float32).tolist())
        for cells in (task.cells(column.name, parts) for parts in (("train",), task.public_parts))
    )
    free: set[Feature] = set()
    if len(trained) <= FEW_VALUES:
        fills, gaps = np.array([*usual_fills(task, column.name).values()]), task.has_gaps(column.name)
        listed = {
            one: dict(sorted((float(np.float32(key)), value) for key, value in one.table if key is not None))
            for one in lookups
            if one.otherwise in UNKNOWN and not (gaps and one.fill not in (None, one.otherwise, *one(fills)))
        }
        hot = {one: key for one, table in listed.items() for key in table if table == {key: 1}}
        free = set(hot) if len(trained - set(hot.values())) <= 1 else set()
        free |= {
            one
            for one, table in listed.items()
            if trained <= table.keys() <= public and list(table.values()) == list(range(len(table)))
        }
    for feature in lookups:
        if feature not in free:
            keys = sum(bool(key) for key, _ in feature.table)
            numbers = 0 if {value for _, value in feature.table} <= {0, 1} else len(feature.table)
            why = f"singling out values of {column.name} costs 1, and 1 for each number that it lists"
            yield Charge(1 + keys + numbers, why, steps=1)


def _are_ranks(values: list[Any]) -> bool:
    """From 0, or from -1 where the least was also the encoder's default."""
    return min(values) in (0, -1) and np.allclose(np.diff(sorted(values)), 1, 1e-6, 0)


def _order_charge(task: Task, column: Column, order: tuple[int, ...]) -> Iterator[Charge]:
    """Numbering many categories by their mean target would put a table of answers in one input."""
    if len(order) > FREE_CATEGORIES and not _is_usual_order(task, column, order):
        yield Charge(len(order) - FREE_CATEGORIES, f"its own order of {column.name}'s categories counts")


def _is_usual_order(task: Task, column: Column, order: tuple[int, ...]) -> bool:
    """As the task lists or numbers them, by spelling, or as the training rows first show them."""
    cells = task.values("train", [column.name])[:, 0]
    seen = dict.fromkeys(cells[~np.isnan(cells)].astype(int).tolist())
    ranks: list[list[Any]] = [
        list(order),
        [column.ordinals[one] for one in order],
        [column.categories[one] for one in order],
        [column.categories[one].casefold() for one in order],
    ]
    is_sorted = any(sorted(rank) in (rank, rank[::-1]) for rank in ranks)
    return is_sorted or order[: len(seen)] == tuple(seen)
