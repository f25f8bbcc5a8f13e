"""How predictions are scored, and when a score meets a threshold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from ..common.number_display import ALL_DIGITS, DIGITS, show_number, show_percent

Score = Fraction | float
"""A share of rows is an exact fraction, so that 85 right of 100 meets 0.85."""


Takes = Literal["classes", "ranking", "probabilities", "values"]
"""A class number for each row; a number that is higher the likelier class 1 is; a probability for each row
and class; or a predicted value."""

LEAST_PROBABILITY = float(np.finfo(np.float32).eps)
"""As scikit-learn clips float32. So a sigmoid that rounds to 0 scores as its logit does."""


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    takes: Takes
    formula: Callable[[np.ndarray, np.ndarray], Score]
    variance: Callable[[float, float], float]
    """(true score, kurtosis of the errors) -> that of its measurement, times the rows."""
    guess: str
    """How the baseline is reached."""
    higher_is_better: bool = False
    """Such a score runs from 0 to 1. The others are errors, and 0 is perfect."""
    counts_rows: bool = False
    """Whether it is a share of right answers, which is shown in per cent."""
    balanced: bool = False
    """Whether each class weighs the same, however many rows it has."""
    two_classes: bool = False
    """Whether it needs just two, and rows of both."""
    positive: int | None = None
    """The class that is looked for, if the score depends on it."""
    threshold: Fraction | None = None
    """Of the task that it scores, so that no score is shown as if it lay on the other side."""

    @property
    def is_classification(self) -> bool:
        """Whether the target holds classes."""
        return self.takes != "values"

    @property
    def is_squared(self) -> bool:
        """Whether it is the root of a mean of squares."""
        return self.formula is _rmse

    def score(self, predictions: np.ndarray, truth: np.ndarray) -> Score:
        """The predictions are what it `takes`."""
        if self.positive is None:
            return self.formula(predictions, truth)
        return self.formula(predictions == self.positive, truth == self.positive)

    def from_logits(self, logits: np.ndarray) -> np.ndarray:
        """What it takes, from a logit for each class, or from a single column for the second of two."""
        logits = logits.astype(np.float64) * (1 if logits.shape[1] > 1 else np.array([0, 1]))
        if self.takes == "ranking":
            return np.asarray(logits[:, 1] - logits[:, 0])
        if self.takes == "classes":
            return np.asarray(logits.argmax(axis=1))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def guesses(self, training: np.ndarray, classes: int, rows: int) -> np.ndarray:
        """The same prediction for each of some rows: the one that scores best on the targets `training`."""
        if not self.is_classification:
            return np.full(rows, training.mean() if self.is_squared else np.median(training))
        sizes = np.bincount(training.astype(np.intp), minlength=classes)
        if self.takes == "probabilities":
            return np.tile(sizes / len(training), (rows, 1))
        return np.full(rows, sizes.argmax() if self.positive is None else self.positive)

    def row_weights(self, truth: np.ndarray) -> np.ndarray | None:
        """What each row should weigh in training, with mean 1. None if all weigh the same.

        F1 is best where a row is called positive at a chance below a half, the more so if they are rare.
        """
        if self.positive is not None and (found := truth == self.positive).any():
            weights = np.where(found, found.mean() ** -0.5, 1)
            return np.asarray(weights / weights.mean())
        return _balancing(truth) if self.balanced else None

    def design_effect(self, truth: np.ndarray) -> float:
        """How many of these rows tell as much as one would if the classes were of one size."""
        if self.positive is not None:
            return len(truth) / 2 / max(1, int(np.count_nonzero(truth == self.positive)))
        return float(np.square(_balancing(truth)).mean()) if self.balanced or self.two_classes else 1

    def standard_error(
        self, score: float, *rows: int, design_effect: float = 1, kurtosis: float = 3
    ) -> float:
        """Of a measurement of this true score on so many rows, or of the gap between two measurements.

        That of a regression grows with the errors' `kurtosis`, which is 3 if they are normal.
        """
        return math.sqrt(self.variance(score, kurtosis) * design_effect * sum(1 / count for count in rows))

    def meets(self, score: Score, threshold: Fraction) -> bool:
        return score >= threshold if self.higher_is_better else score <= float(threshold)

    def to_error(self, score: Score) -> float:
        """How far it is from perfect, so that lower is better."""
        return float(1 - score if self.higher_is_better else score)

    def to_score(self, error: float) -> float:
        return float(1 - error if self.higher_is_better else error)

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
        if self.counts_rows:
            return show_percent(float(score), 2 + more)
        return show_number(float(score), DIGITS + more)

    def _is_exact(self, score: Score, more: int) -> bool:
        return self._rounded(score, ALL_DIGITS).rstrip("0%") == self._rounded(score, more).rstrip("0%")

    def show_as_threshold(self, score: float) -> str:
        """Rounded the way that leaves the score meeting it."""
        if self.higher_is_better:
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


def _mae(predictions: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(np.abs(predictions.astype(np.float64) - truth)))


def _auc(ranking: np.ndarray, truth: np.ndarray) -> Score:
    """The share of pairs of a row of each class that are in the right order. A tie counts half.

    Without rows of both it is NaN.
    """
    lower, higher = np.sort(ranking[truth == 0]), np.sort(ranking[truth == 1])
    halves = sum(int(np.searchsorted(lower, higher, side).sum()) for side in _SIDES)
    return Fraction(halves, 2 * len(lower) * len(higher)) if len(lower) and len(higher) else math.nan


def _f1(called: np.ndarray, found: np.ndarray) -> Fraction:
    """Of whether each row is called positive, and whether it is. It is 0 if none is either."""
    return Fraction(2 * int(np.count_nonzero(called & found)), int(called.sum() + found.sum()) or 1)


def _log_loss(chances: np.ndarray, truth: np.ndarray) -> float:
    own = chances[np.arange(len(truth)), truth.astype(np.intp)].astype(np.float64)
    return float(-np.log(own.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)).mean())


def _balancing(truth: np.ndarray) -> np.ndarray:
    classes = truth.astype(np.intp)
    sizes = np.bincount(classes)
    return np.asarray(len(classes) / (np.count_nonzero(sizes) * sizes[classes]))


def _share_variance(score: float, kurtosis: float) -> float:
    return score * (1 - score)


def _auc_variance(score: float, kurtosis: float) -> float:
    """Hanley and McNeil's, with the two classes treated alike."""
    return 2 * score * (1 - score) * ((1 - score) / (2 - score) + score / (1 + score))


def _f1_variance(score: float, kurtosis: float) -> float:
    """By the delta method, for as many false positives as false negatives."""
    return score * (1 - score) * (2 - score)


def _log_loss_variance(score: float, kurtosis: float) -> float:
    """A rule of thumb for calibrated probabilities. It is too high for those that hardly vary."""
    return score


def _rmse_variance(score: float, kurtosis: float) -> float:
    return score**2 * (kurtosis - 1) / 4


def _mae_variance(score: float, kurtosis: float) -> float:
    """Exact for normal errors."""
    return score**2 * (math.pi / 2 - 1) * math.sqrt(kurtosis / 3)


_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"
_ACCURACY = Metric(
    "accuracy",
    "accuracy",
    "classes",
    _accuracy,
    _share_variance,
    "by always giving the commonest class",
    higher_is_better=True,
    counts_rows=True,
)
METRICS = {
    metric.name: metric
    for metric in (
        _ACCURACY,
        replace(
            _ACCURACY,
            name="balanced_accuracy",
            title="balanced accuracy",
            formula=_balanced_accuracy,
            balanced=True,
        ),
        Metric(
            "auc",
            "AUC",
            "ranking",
            _auc,
            _auc_variance,
            "by giving every row the same output",
            higher_is_better=True,
            two_classes=True,
        ),
        Metric(
            "f1",
            "F1",
            "classes",
            _f1,
            _f1_variance,
            "by calling every row positive",
            higher_is_better=True,
            two_classes=True,
            positive=1,
        ),
        Metric(
            "log_loss",
            "log-loss",
            "probabilities",
            _log_loss,
            _log_loss_variance,
            "by always giving the classes' shares",
        ),
        Metric("rmse", "rmse", "values", _rmse, _rmse_variance, "by always giving the mean"),
        Metric("mae", "MAE", "values", _mae, _mae_variance, "by always giving the median"),
    )
}


def metric_for(name: str, classes: Sequence[str], positive: str | None = None) -> Metric:
    """`positive` is one of the target's `classes`, by default the second."""
    metric = METRICS[name]
    if metric.positive is None:
        return metric
    number = 1 if positive is None else classes.index(positive)
    return replace(metric, positive=number, title=f"{metric.title} for {classes[number]!r}")
