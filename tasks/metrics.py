"""How predictions are scored, and when a score meets a threshold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from ..common.number_display import ALL_DIGITS, DIGITS, show_number, show_percent

Score = Fraction | float
"""A share of rows is an exact fraction, so that 85 right of 100 meets 0.85."""


@dataclass(frozen=True)
class Metric:
    name: str
    is_classification: bool
    """Such a metric is a share, and higher is better. The others are errors, and lower is better."""
    score: Callable[[np.ndarray, np.ndarray], Score]
    """(predictions, truth) -> the score."""
    balanced: bool = False
    """Whether each class weighs the same, however many rows it has."""
    threshold: Fraction | None = None
    """Of the task that it scores, so that no score is shown as if it lay on the other side."""

    def row_weights(self, truth: np.ndarray) -> np.ndarray | None:
        """What each row weighs in the score, with mean 1. None if all weigh the same."""
        if not self.balanced:
            return None
        classes = truth.astype(np.intp)
        sizes = np.bincount(classes)
        weights: np.ndarray = len(classes) / (np.count_nonzero(sizes) * sizes[classes])
        return weights

    def design_effect(self, truth: np.ndarray) -> float:
        """How many of these rows tell as much as one would if all weighed the same in the score."""
        weights = self.row_weights(truth)
        return 1 if weights is None else float(np.square(weights).mean())

    def standard_error(
        self, score: float, *rows: int, design_effect: float = 1, kurtosis: float = 3
    ) -> float:
        """Of a measurement of this true score on so many rows, or of the gap between two measurements.

        That of a root mean square grows with the errors' `kurtosis`, which is 3 if they are normal.
        """
        variance = score * (1 - score) if self.is_classification else score**2 * (kurtosis - 1) / 4
        return math.sqrt(variance * design_effect * sum(1 / count for count in rows))

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")

    def meets(self, score: Score, threshold: Fraction) -> bool:
        return score >= threshold if self.is_classification else score <= float(threshold)

    def to_error(self, score: Score) -> float:
        """The error rate or the RMSE: 0 is perfect, and lower is better."""
        return float(1 - score if self.is_classification else score)

    def to_score(self, error: float) -> float:
        return float(1 - error if self.is_classification else error)

    @property
    def guess(self) -> str:
        """How the baseline is reached."""
        return f"by always giving the {'commonest class' if self.is_classification else 'mean'}"

    def show(self, score: Score, beside: Score | None = None) -> str:
        """With as many more digits as tell it from `beside`, which by default is the threshold.

        So a miss of 85% reads 84.996% and never 85.00%. The threshold itself is shown in full.
        """
        other = self.threshold if beside is None else beside
        return self._shown(float(score), None if other is None else float(other))

    @cached_property
    def _shown(self) -> Callable[[float, float | None], str]:
        """It remembers, since a class's pages show the same few scores again and again."""
        return lru_cache(4096)(self._told_apart)

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_shown"}

    def _told_apart(self, score: float, other: float | None) -> str:
        for more in range(ALL_DIGITS):
            shown = self._rounded(score, more)
            if other is None or shown != self._rounded(other, more):
                break
            if score == other and self._is_exact(score, more):
                break
        return shown

    def _rounded(self, score: Score, more: int) -> str:
        if self.is_classification:
            return show_percent(float(score), 2 + more)
        return show_number(float(score), DIGITS + more)

    def _is_exact(self, score: Score, more: int) -> bool:
        return self._rounded(score, ALL_DIGITS).rstrip("0%") == self._rounded(score, more).rstrip("0%")

    def show_as_threshold(self, score: float) -> str:
        """Rounded the way that leaves the score meeting it."""
        if self.is_classification:
            return self.show(math.floor(score * 10_000 + 1e-9) / 10_000)
        return self.show(float(Context(DIGITS, ROUND_CEILING).create_decimal(repr(score))))


def _accuracy(predictions: np.ndarray, truth: np.ndarray) -> Fraction:
    return Fraction(int(np.count_nonzero(predictions == truth)), len(truth))


def _balanced_accuracy(predictions: np.ndarray, truth: np.ndarray) -> Fraction:
    """The mean, over the classes that `truth` has, of the share of that class's rows that are right."""
    classes = truth.astype(np.intp)
    sizes = np.bincount(classes)
    right = np.bincount(classes[predictions == truth], minlength=len(sizes))
    shares = [Fraction(int(hits), int(size)) for hits, size in zip(right, sizes, strict=True) if size]
    return sum(shares, Fraction()) / len(shares)


def _rmse(predictions: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(predictions.astype(np.float64) - truth))))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", True, _accuracy),
        Metric("balanced_accuracy", True, _balanced_accuracy, balanced=True),
        Metric("rmse", False, _rmse),
    )
}
