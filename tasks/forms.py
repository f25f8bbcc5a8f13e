"""Input forms: which columns a model takes, and how they are encoded and scaled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from .columns import Column

Encoding = Literal["ordinal", "onehot"]
Scaling = Literal["none", "standard", "minmax"]


@dataclass(frozen=True)
class InputForm:
    columns: tuple[str, ...]
    encoding: Encoding = "ordinal"
    scaling: Scaling = "none"


@dataclass(frozen=True)
class Encoder:
    """Turns parsed values of shape (rows, columns) into unscaled inputs."""

    columns: tuple[Column, ...]
    fills: tuple[float, ...]
    """The parsed value that stands in for a missing cell of each column."""
    encoding: Encoding

    @classmethod
    def fit(cls, columns: Sequence[Column], training: np.ndarray, encoding: Encoding) -> Self:
        """A missing cell becomes the training rows' commonest category, or their median."""
        fills = []
        for column, values in zip(columns, training.T, strict=True):
            present = values[~np.isnan(values)]
            if not len(present):
                fills.append(0.0)
            else:
                fills.append(float(commonest(present) if column.categories else np.median(present)))
        return cls(tuple(columns), tuple(fills), encoding)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.fills, values)
        if not any(column.categories for column in self.columns):
            return filled
        parts = []
        for column, cells in zip(self.columns, filled.T, strict=True):
            if self._is_spread(column):
                cells = cells[:, None] == np.arange(len(column.categories))
            elif column.categories:
                cells = np.array(column.ordinals)[cells.astype(np.intp)]
            parts.append(cells)
        return np.column_stack(parts).astype(np.float64)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._inputs()]

    @property
    def scalable(self) -> np.ndarray:
        """For each input, whether scaling applies to it. It doesn't to one-hot columns."""
        return np.array([scalable for _, scalable in self._inputs()])

    def _inputs(self) -> list[tuple[str, bool]]:
        inputs = []
        for column in self.columns:
            spread = [(f"{column.name}={category}", False) for category in column.categories]
            inputs += spread if self._is_spread(column) else [(column.name, True)]
        return inputs

    def _is_spread(self, column: Column) -> bool:
        return self.encoding == "onehot" and bool(column.categories)


@dataclass(frozen=True, eq=False)
class Scaler:
    """(x - offset) / scale, for each column."""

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

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = (inputs - self.offset) / self.scale
        return scaled


def commonest(positions: np.ndarray) -> int:
    return int(np.bincount(positions.astype(np.intp)).argmax())
