"""A cheap model of how well a trial will do, fitted to the trials so far."""

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.special import ndtri

FOURIER_FEATURES = 192
MEMORY = 3000
"""Trials. Older ones are forgotten, so that a long search stays as quick as a short one."""
NOISE = 0.55
"""The spread of one recipe's results, in normal scores."""
LINEAR = 0.5
MIN_BOLDNESS, HOPELESS = 0.25, 60
"""For distances: the least of its doubt that a guess takes on, and the most that a miss counts for."""


class Surrogate:
    """Bayesian linear regression on a trial's features and random Fourier ones: nearly a Gaussian process.

    It models the ranks of the errors, as normal scores, so its constants suit any task and any metric.
    """

    def __init__(
        self, features: int, random: np.random.Generator, allowed: float, unit: float | None
    ) -> None:
        """`allowed` is the error that passes. Given a `unit` of error, it models distances from that.

        On a large table, that tells a near miss from a hopeless one when nearly all trials are misses.
        """
        self._random, self.allowed, self._unit = random, allowed, unit
        self._directions = random.normal(size=(features, FOURIER_FEATURES)).astype(np.float32)
        self._phases = random.uniform(0, 2 * np.pi, FOURIER_FEATURES).astype(np.float32)
        width = 1 + features + FOURIER_FEATURES
        self._seen, self._errors = np.zeros((MEMORY, width)), np.zeros(MEMORY)
        self._precision = np.eye(width) * NOISE**2
        self.count = self._fitted_at = 0

    def add(self, features: np.ndarray, error: float) -> None:
        place, row = self.count % MEMORY, self._expanded(features[None])[0]
        pair = np.array([row, self._seen[place]])
        self._precision += (pair.T * [1, -1]) @ pair
        self._seen[place], self._errors[place] = row, error
        self.count += 1

    def guess_shortfall(self, features: np.ndarray) -> np.ndarray:
        """How far each row's error lies above the allowed, under one draw of what the model believes."""
        if self.count > self._fitted_at + min(7, self.count // 20):
            self._fit()
        draw = solve_triangular(
            self._root, self._random.normal(size=len(self._mean)), lower=True, trans=1, check_finite=False
        )
        boldness = self._random.uniform(MIN_BOLDNESS, 1) if self._unit else 1
        guesses = self._expanded(features) @ (self._mean + NOISE * draw * boldness)
        return np.asarray(guesses - self._scores(np.array([self.allowed])))

    def _fit(self) -> None:
        known = min(self.count, MEMORY)
        self._sorted, self._fitted_at = np.sort(self._errors[:known]), self.count
        self._root = np.linalg.cholesky(self._precision)
        pull = self._scores(self._errors[:known]) @ self._seen[:known]
        self._mean = cho_solve((self._root, True), pull, check_finite=False)

    def _scores(self, errors: np.ndarray) -> np.ndarray:
        if self._unit:
            return np.asarray(np.arcsinh(np.minimum((errors - self.allowed) / self._unit, HOPELESS)))
        below, up_to = self._sorted.searchsorted(errors), self._sorted.searchsorted(errors, "right")
        return np.asarray(ndtri((below + up_to + 1) / (2 * len(self._sorted) + 2)))

    def _expanded(self, features: np.ndarray) -> np.ndarray:
        waves = np.cos(features.astype(np.float32) @ self._directions + self._phases)
        return np.column_stack(
            [np.ones(len(waves)), LINEAR * features, np.sqrt(2 / FOURIER_FEATURES) * waves]
        )
