"""What a regression is held against: always giving the mean (DummyRegressor), and linear regression."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from .metrics import METRICS

Chunks = Iterable[tuple[slice, np.ndarray]]
"""Some rows of a part, and their inputs."""


@dataclass(frozen=True)
class Errors:
    rmse: float
    mae: float
    within: dict[float, float]
    """For each distance, the share of rows whose answer is no further off."""

    @classmethod
    def of(cls, answers: np.ndarray, truth: np.ndarray, distances: tuple[float, ...]) -> Self:
        off = np.abs(answers - truth)
        shares = {distance: float(np.mean(off <= distance)) for distance in distances}
        return cls(float(METRICS["rmse"].score(answers, truth)), float(off.mean()), shares)

    def to_json(self) -> dict[str, Any]:
        within = {f"{distance:g}": share for distance, share in self.within.items()}
        return {"rmse": self.rmse, "mae": self.mae, "within": within}

    @classmethod
    def from_json(cls, keys: dict[str, Any]) -> Self:
        return cls(keys["rmse"], keys["mae"], {float(far): share for far, share in keys["within"].items()})


def linear_answers(training: Chunks, targets: np.ndarray, test: Chunks) -> np.ndarray:
    """For the test rows, by ordinary least squares. Unlike LinearRegression, it takes a chunk at a time."""
    # Sums are taken about one real row, so that an offset costs no digits and a constant column is all 0.
    first = next(training := iter(training))
    origin, mean = first[1][0].copy(), targets.mean()
    width = len(origin)
    sums, squares, products = np.zeros(width), np.zeros((width, width)), np.zeros(width)
    for rows, inputs in chain([first], training):
        shifted = inputs - origin
        sums += shifted.sum(axis=0)
        squares += shifted.T @ shifted
        products += (targets[rows] - mean) @ shifted
    centre = sums / len(targets)
    squares -= np.outer(sums, centre)
    scale = np.sqrt(np.where(np.diag(squares) > 0, np.diag(squares), 1))
    weights = (
        np.linalg.pinv(squares / np.outer(scale, scale), 1e-11, hermitian=True) @ (products / scale) / scale
    )
    return np.concatenate([(inputs - origin - centre) @ weights + mean for _, inputs in test])
