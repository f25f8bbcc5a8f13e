"""Feeding a file that imputes or encodes the columns itself, or takes them by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import isclose

import numpy as np

from ....common.text import listed, plain
from ....tasks import Column, Encoder, Task
from ....tasks.tables.categories import category_of
from ....tasks.tables.column import BLANK
from ....tasks.tables.number_formats import number
from ....tasks.tables.source import MISSING
from ...errors import quoted, shown
from ...preparation import Cell, Feature, Preparation
from .imputation import TOLERANCE, saw_the_gaps


@dataclass(frozen=True)
class OwnEncoder(Encoder):
    """The task's encoder, and then a file's own steps."""

    features: tuple[Feature, ...] = ()
    """Made from the inputs that `first` gives. They list only numbers."""
    prefilled: frozenset[int] = frozenset()
    """The inputs whose empty cells the task fills, as in the hand-out, before the file's imputer can."""

    __hash__ = Encoder.__hash__

    def __call__(self, values: np.ndarray) -> np.ndarray:
        inputs = self.first(values)
        gappy = np.where(np.isnan(values)[:, self.first.sources] & self.first.scalable, np.nan, inputs)
        return np.column_stack(
            [one((gappy if self.imputes(one) else inputs)[:, one.source]) for one in self.features]
        )

    def imputes(self, feature: Feature) -> bool:
        return feature.fill is not None and feature.source not in self.prefilled

    @cached_property
    def first(self) -> Encoder:
        return Encoder(self.columns, self.fills, self.encoding, self.orders, self.missing)

    @cached_property
    def names(self) -> list[str]:
        return [self.first.names[one.source] for one in self.features]

    @cached_property
    def sources(self) -> np.ndarray:
        return self.first.sources[[one.source for one in self.features]]

    def codes(self, source: int) -> np.ndarray:
        return _codes(self.first, source)


def _codes(encoder: Encoder, source: int) -> np.ndarray:
    """What each category of its column gives at one of the inputs."""
    place = encoder.sources[source]
    positions = np.arange(len(encoder.columns[place].categories), dtype=float)[:, None]
    codes: np.ndarray = encoder.part(slice(place, place + 1))(positions)
    return codes[:, source - int(np.searchsorted(encoder.sources, place))]


def own_encoder(task: Task, encoder: Encoder, preparation: Preparation) -> OwnEncoder:
    """`encoder` gives the file's inputs."""
    features, prefilled = [], set()
    for source in dict.fromkeys(feature.source for feature in preparation.features):
        column = task.public_column(encoder.columns[encoder.sources[source]].name)
        codes = _codes(encoder, source).tolist()
        if source in preparation.whole:
            _check_whole(task, column, codes)
        own = [(at, one) for at, one in enumerate(preparation.features) if one.source == source]
        keys = {key: _numbers(column, codes, key) for _, one in own for key, _ in one.table}
        if (words := [key for key in keys if isinstance(key, str)]) and not any(map(keys.get, words)):
            held = listed(column.categories) if column.categories else "numbers"
            raise ValueError(
                f"it expects {listed(map(quoted, words))} in {column.name}, which holds {held}: "
                "train it on the task's own table"
            )
        for at, one in own:
            table = {cell: value for key, value in one.table for cell in keys[key]}
            if one.otherwise is None and one.fill is not None:
                if BLANK in column.categories and not _saw_the_blanks(task, column, codes, one.fill):
                    del table[codes[column.categories.index(BLANK)]]
                if task.has_gaps(column.name) and not saw_the_gaps(task, column.name, one.fill):
                    prefilled.add(source)
            features.append((at, replace(one, table=tuple(table.items()))))
    ordered = tuple(feature for _, feature in sorted(features, key=lambda pair: pair[0]))
    return OwnEncoder(
        encoder.columns,
        encoder.fills,
        encoder.encoding,
        encoder.orders,
        encoder.missing,
        ordered,
        frozenset(prefilled),
    )


def _saw_the_blanks(task: Task, column: Column, codes: Sequence[float], fill: float) -> bool:
    """Whether an imputer of numbers had NaN for a blank category, which in the hand-out has a code."""
    cells = np.take(codes, np.nan_to_num(task.cells(column.name, ("train",))).astype(np.intp))
    return not (task.definition.split.hide_test or isclose(cells.mean(), fill, rel_tol=TOLERANCE))


def _numbers(column: Column, codes: Sequence[float], key: Cell) -> list[Cell]:
    """What the task's encoder gives for a cell that the file lists."""
    if isinstance(key, float):
        return [key]
    if key is None:
        return [None, *([codes[column.categories.index(BLANK)]] if BLANK in column.categories else [])]
    if column.categories and (position := category_of(column, key)) is not None:
        return [codes[position]]
    if not column.categories and (value := number(key)) is not None:
        return [float(value)]
    return [None] if plain(key) in MISSING else []


def _check_whole(task: Task, column: Column, codes: Sequence[float]) -> None:
    cells = np.array(codes) if column.categories else task.values("train", [column.name])
    if (cells % 1 > 0).any():
        raise ValueError(
            f"it rounds {column.name} to whole numbers, and that column has fractions. skl2onnx does that to "
            "a DataFrame of mixed types: export with every column of numbers as float32"
        )


def by_name(task: Task, preparation: Preparation) -> tuple[tuple[str, ...], Preparation] | None:
    """The columns that the file's inputs are named after, and the preparation that takes those.

    An input may be one of `pandas.get_dummies`, such as cp_2. None, if no name is a column's.
    """
    used = sorted({feature.source for feature in preparation.features})
    found = {source: one for source in used if (one := named_input(task, preparation.names[source]))}
    if not found:
        return None
    if unknown := [shown(preparation.names[source]) for source in used if source not in found]:
        raise ValueError(
            f"it takes {listed(unknown)}, and {task.name} has only {listed(task.columns)}: keep the table's "
            "own names, and compute any ratio or logarithm inside the model"
        )
    columns = tuple(dict.fromkeys(name for name, _ in found.values()))
    features = []
    for feature in preparation.features:
        name, key = found[feature.source]
        if key is not None:
            absent, present = feature(np.array([0.0, 1.0])).tolist()
            feature = Feature(0, ((None, absent), (key, present)), absent)
        features.append(replace(feature, source=columns.index(name)))
    whole = (
        columns.index(name) for at, (name, key) in found.items() if at in preparation.whole and key is None
    )
    return columns, Preparation(len(columns), tuple(features), whole=frozenset(whole))


@lru_cache(16)
def _spellings(task: Task) -> dict[str, Column]:
    known = (task.column(name) for name in task.columns)
    spellings = {_bare(alias): column for column in known for alias in (*column.aliases, column.name)}
    spellings |= {name: task.column(name) for name in task.columns}
    return spellings


def named_input(task: Task, name: str) -> tuple[str, Cell] | None:
    """An input's column, and for a dummy its category."""
    spellings = _spellings(task)
    if column := spellings.get(name) or spellings.get(_bare(name)):
        is_gap = name != column.name and name[:-1] == re.sub(r"\W", "_", column.name) + "_"  # as in thal_?
        return column.name, "?" if is_gap else None
    for joint in re.finditer("_", name[:200]):
        if column := spellings.get(_bare(name[: joint.start()])):
            rest, categories = name[joint.end() :], task.public_column(column.name).categories
            words = [word for word in categories if re.sub(r"\W", "_", word) == rest]
            words = words or [word for word in categories if _bare(word) == _bare(rest)]
            if len(words) == 1:
                return column.name, words[0]
            if plain(rest) in MISSING:
                return column.name, "?"
            if number(decimal := rest.replace("_", ".")) is not None:
                return column.name, decimal
    return None


def _bare(name: str) -> str:
    """skl2onnx puts _ for any other sign in a name."""
    return re.sub(r"[\W_]", "", plain(name))
