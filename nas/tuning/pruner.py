"""Pruning, in Optuna's sense: which trials go on from their qualifier to all the rows."""

import math
from collections import deque

import numpy as np

FIRST_PROMOTED = 3
SHARE_PROMOTED = 0.12
"""Of recent recipes, the best so many go on even if they seem hopeless. That keeps the forecast true."""


class QualifierPruner:
    """Learns how a qualifier's error on a sample of the training rows foretells the final one."""

    def __init__(self) -> None:
        self._changes: deque[float] = deque(maxlen=9)
        self._missed: deque[float] = deque(maxlen=24)

    def learn(self, sampled: float, final: float | None, is_safe_pass: bool) -> None:
        """`final` is None for a trial that was pruned."""
        if final is not None and math.isfinite(final - sampled):
            self._changes.append(final - sampled)
        if not is_safe_pass and math.isfinite(sampled):
            self._missed.append(sampled)

    def forecast(self, sampled: float) -> float:
        return sampled + (float(np.median(self._changes)) if self._changes else 0)

    def prune_above(self, to_beat: float) -> float:
        """The highest sampled error with which a recipe is worth training on."""
        if len(self._changes) < FIRST_PROMOTED:
            return math.inf
        among_the_best = np.quantile(self._missed, SHARE_PROMOTED) if self._missed else 0
        return float(max(to_beat - np.quantile(self._changes, 0.25), among_the_best))
