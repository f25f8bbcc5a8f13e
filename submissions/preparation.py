"""What a file does to each column before any weight sees it: imputing, and one-hot or ordinal encoding.

These steps are kept apart from the network, since only a task can tell a median from a chosen number.
"""

from dataclasses import dataclass

import numpy as np

Cell = float | str | None
"""None is a missing cell, which the file sees as NaN."""


@dataclass(frozen=True)
class Feature:
    """One input of the network, made from one input of the file."""

    source: int
    table: tuple[tuple[Cell, float], ...] = ()
    """What some cells become."""
    otherwise: float | None = None
    """What all the others become. With None they stay as they are."""

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        """Numbers are compared in float32, in which most files keep them."""
        values = cells if self.otherwise is None else np.full(len(cells), self.otherwise)
        if listed := sorted(entry for entry in self.table if isinstance(entry[0], float)):
            keys, results = np.array(listed).T
            with np.errstate(over="ignore"):
                keys, rounded = keys.astype(np.float32), cells.astype(np.float32)
            places = np.searchsorted(keys, rounded).clip(max=len(keys) - 1)
            values = np.where(keys[places] == rounded, results[places], values)
        return values if self.fill is None else np.where(np.isnan(cells), self.fill, values)

    @property
    def fill(self) -> float | None:
        """What a missing cell becomes, if the file says."""
        return dict(self.table).get(None)


@dataclass(frozen=True)
class Preparation:
    width: int
    """How many inputs the file takes."""
    features: tuple[Feature, ...]
    names: tuple[str, ...] = ()
    """Of the inputs, if the file takes a DataFrame's columns one by one."""
    words: frozenset[int] = frozenset()
    """The inputs that take text."""
    whole: frozenset[int] = frozenset()
    """The inputs that take whole numbers only."""

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """From numbers of shape (n, width) to shape (n, features)."""
        return np.column_stack([feature(rows[:, feature.source]) for feature in self.features])
