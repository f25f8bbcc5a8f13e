"""Input forms: which columns a model takes, and how they are encoded and scaled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from .tables.column import Column

Encoding = Literal["ordinal", "onehot"]
Scaling = Literal["none", "standard", "minmax"]
ENCODINGS: tuple[Encoding, ...] = get_args(Encoding)
SCALINGS: tuple[Scaling, ...] = get_args(Scaling)


@dataclass(frozen=True)
class InputForm:
    columns: tuple[str, ...]
    encoding: Encoding = "ordinal"
    scaling: Scaling = "none"


@dataclass(frozen=True)
class Encoder:
    """Turns parsed values into unscaled inputs: SimpleImputer, and then OrdinalEncoder or OneHotEncoder."""

    columns: tuple[Column, ...]
    fills: tuple[float, ...]
    """The parsed value that stands in for a missing cell of each column."""
    encoding: Encoding
    orders: tuple[tuple[int, ...], ...] = ()
    """For each column, its categories' positions in a model's own order, if that is not the task's."""
    missing: tuple[float | None, ...] = ()
    """For each column, any value that a model's author takes as a missing cell too."""

    def __hash__(self) -> int:
        """Without the columns, which take far longer."""
        return hash((self.fills, self.encoding, self.orders, self.missing))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        gaps = np.isnan(values)
        if self.missing:
            gaps |= values == np.array(self.missing, float)
        filled = np.where(gaps, self.fills, values) if gaps.any() else values.astype(np.float64, copy=False)
        worded, starts, codes = self._lookup
        if not len(worded):
            return filled
        inputs = filled.take(self.sources, axis=1)
        inputs[:, worded] = codes[inputs[:, worded].astype(np.intp) + starts]
        return inputs

    def part(self, places: slice) -> "Encoder":
        """The encoder of some of the columns."""
        return Encoder(
            self.columns[places], self.fills[places], self.encoding, self.orders[places], self.missing[places]
        )

    @cached_property
    def names(self) -> list[str]:
        """Of the inputs."""
        names = []
        for column, order in self._ordered():
            spread = [f"{column.name}={column.categories[n]}" for n in order or range(len(column.categories))]
            names += spread if spread and self.encoding == "onehot" else [column.name]
        return names

    @cached_property
    def sources(self) -> np.ndarray:
        """For each input, the number of the column that it comes from."""
        return np.repeat(
            range(len(self.columns)), [1 if codes is None else codes.shape[1] for codes in self._codes]
        )

    @property
    def scalable(self) -> np.ndarray:
        """For each input, whether scaling applies to it. It doesn't to one-hot columns."""
        return np.array([self.encoding == "ordinal" or not self.columns[n].categories for n in self.sources])

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs that come from categories, where each one's values start in a list, and that list."""
        values = [one for codes in self._codes if codes is not None for one in codes.T]
        worded = np.flatnonzero([self._codes[source] is not None for source in self.sources])
        return worded, np.cumsum([0, *map(len, values)])[:-1], np.concatenate([[], *values])

    @cached_property
    def _codes(self) -> list[np.ndarray | None]:
        """For each column of categories, the inputs that each category gives."""
        tables: list[np.ndarray | None] = []
        for column, order in self._ordered():
            is_at = 1.0 * (
                np.arange(len(column.categories))[:, None] == (order or range(len(column.categories)))
            )
            ordinals = np.array(range(len(order)) if order else column.ordinals)[:, None]
            tables.append(
                (is_at if self.encoding == "onehot" else is_at @ ordinals) if column.categories else None
            )
        return tables

    def _ordered(self) -> Iterator[tuple[Column, tuple[int, ...]]]:
        return zip(self.columns, self.orders or [()] * len(self.columns), strict=True)


@dataclass(frozen=True, eq=False)
class Scaler:
    """(x - offset) / scale, for each column: StandardScaler or MinMaxScaler."""

    offset: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, training: np.ndarray, scaling: Scaling, scalable: np.ndarray | bool = True) -> Self:
        offset, scale = np.zeros(training.shape[1]), np.ones(training.shape[1])
        if scaling != "none":
            span = np.ptp(training, axis=0)
            offset = training.mean(axis=0) if scaling == "standard" else training.min(axis=0)
            scale = np.where(span > 0, training.std(axis=0) if scaling == "standard" else span, 1)
        return cls(np.where(scalable, offset, 0), np.where(scalable, scale, 1))

    @classmethod
    def joined(cls, scalers: Sequence["Scaler"]) -> Self:
        """Of their columns side by side."""
        return cls(np.hstack([one.offset for one in scalers]), np.hstack([one.scale for one in scalers]))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = np.subtract(inputs, self.offset, dtype=np.float64)
        scaled /= self.scale
        return scaled


def most_frequent(positions: np.ndarray) -> int:
    return int(np.bincount(positions.astype(np.intp)).argmax())


def fill_value(column: Column, training: np.ndarray) -> float:
    """What a missing cell is imputed with: the training rows' commonest category, or their median."""
    present = training[~np.isnan(training)]
    if not len(present):
        return 0.0
    return float(most_frequent(present) if column.categories else np.median(present))
