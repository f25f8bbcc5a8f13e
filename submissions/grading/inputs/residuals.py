"""What a model leaves to learn on the training rows, which is more if it is fed wrongly."""

from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import Self

import numpy as np

from ....tasks import Encoder, Task
from ..output_decoding import OutputDecoder

PROMISING, CLEAR = 1.5, 2.5
"""In standard errors: where the other rules are tried too, and where the best is taken."""
STILL_LEFT = 0.7
"""The most that a fill may leave of what there was to learn without it."""
LOOSE = 2
"""Times what noise would leave to learn. Over that, a model is fed wrongly or was stopped early."""


@dataclass(frozen=True, eq=False)
class Fit:
    """How a model fits the training rows when it is fed one way."""

    residuals: np.ndarray
    basis: np.ndarray

    @classmethod
    def of(cls, task: Task, encoder: Encoder, decoder: OutputDecoder, outputs: np.ndarray) -> Self:
        return cls(decoder.residuals(outputs, task.targets("train")), _basis(task, encoder))

    @property
    def error(self) -> float:
        error = float(np.vdot(self.residuals, self.residuals))
        return error if isfinite(error) else np.inf

    def gain_over(self, other: Self) -> float:
        """By how many standard errors its squared errors are less."""
        if not np.isfinite(self.error + other.error):
            return -np.inf
        gains = other.residuals**2 - self.residuals**2
        return float(gains.sum() / (np.sqrt(gains @ gains) or 1))

    def shows_training_over(self, other: Self) -> bool:
        """A fill can help a weak model that never saw one, but leaves it nearly as much to learn."""
        return self.gain_over(other) > CLEAR and self.left_to_learn < STILL_LEFT * other.left_to_learn

    @property
    def left_to_learn(self) -> float:
        """How much of the error a linear model of the inputs would take away."""
        return float(np.square(self.basis @ self.residuals).sum())

    @property
    def has_converged(self) -> bool:
        """Whether that is no more than it would take away from noise."""
        return self.left_to_learn <= self._by_chance

    @property
    def is_settled(self) -> bool:
        return self.left_to_learn <= LOOSE * self._by_chance

    @property
    def _by_chance(self) -> float:
        return self.error * len(self.basis) / len(self.residuals)


@lru_cache(64)
def _basis(task: Task, encoder: Encoder) -> np.ndarray:
    """Orthonormal rows that span a constant and the inputs, over the training rows."""
    inputs, scaler = task.fit_scaler(encoder, "standard")
    _, spreads, rows = np.linalg.svd(np.vstack([scaler(inputs).T, np.ones(len(inputs))]), full_matrices=False)
    return np.asarray(rows[spreads > 1e-8 * spreads[0]])
