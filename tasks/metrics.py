"""How predictions are scored, and when a score meets a threshold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction

import numpy as np

Score = Fraction | float
"""A share of rows is an exact fraction, so that 85 right of 100 meets 0.85."""


@dataclass(frozen=True)
class Metric:
    name: str
    for_classes: bool
    """Such a metric is a share, and higher is better. The others are errors, and lower is better."""
    score: Callable[[np.ndarray, np.ndarray], Score]
    """(predictions, truth) -> the score."""

    def meets(self, score: Score, threshold: Fraction) -> bool:
        return score >= threshold if self.for_classes else score <= float(threshold)

    def error(self, score: Score) -> float:
        """The score turned so that 0 is perfect and lower is better. The same turn gives it back."""
        return float(1 - score if self.for_classes else score)

    @property
    def guess(self) -> str:
        """How the baseline is reached."""
        return f"by always giving the {'commonest class' if self.for_classes else 'mean'}"

    def show(self, score: Score) -> str:
        return f"{float(score):.2%}" if self.for_classes else f"{float(score):.5g}"

    def show_as_threshold(self, score: float) -> str:
        """Rounded the way that leaves the score meeting it."""
        if self.for_classes:
            return self.show(math.floor(score * 10_000 + 1e-9) / 10_000)
        return self.show(float(Context(5, ROUND_CEILING).create_decimal(repr(score))))


def _accuracy(predictions: np.ndarray, truth: np.ndarray) -> Fraction:
    return Fraction(int(np.count_nonzero(predictions == truth)), len(truth))


def _rmse(predictions: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(predictions.astype(np.float64) - truth))))


METRICS = {
    metric.name: metric for metric in (Metric("accuracy", True, _accuracy), Metric("rmse", False, _rmse))
}
