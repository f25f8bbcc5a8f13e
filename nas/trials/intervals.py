"""How far a score on some held-out rows may lie from the score on all such rows."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, stdtrit

from ...tasks.metrics import Metric

LEVEL = 0.95
BLOCKS = 40


def score_interval(
    metric: Metric, score_on: Callable[[np.ndarray], float], groups: np.ndarray, design_effect: float = 1
) -> tuple[float, float] | None:
    """The lowest and the highest likely score. None if the rows are too few to tell.

    `score_on` takes a mask of the rows, and `groups` has the same number for rows that depend on each other.
    The standard error is the jackknife's, which serves any metric: blocks of groups are left out in turn.
    """
    blocks = np.unique(groups, return_inverse=True)[1] % BLOCKS
    if (count := int(blocks.max()) + 1) < 2:
        return None
    score = score_on(blocks >= 0)
    variance = (count - 1) * float(np.var([score_on(blocks != one) for one in range(count)]))
    if not math.isfinite(variance):
        return None
    tail = (1 - LEVEL) / 2
    width = float(stdtrit(count - 1, 1 - tail))
    if not metric.higher_is_better:
        factor = math.exp(width * math.sqrt(variance) / score) if score else 1
        return score / factor, score * factor
    # Korn and Graubard's: the exact binomial interval, for as many independent rows as would tell as much.
    rows = min(len(groups) / design_effect, score * (1 - score) / variance if variance else math.inf)
    rows *= (stdtrit(len(groups) - 1, 1 - tail) / width) ** 2
    right, wrong = score * rows, (1 - score) * rows
    return (
        float(betaincinv(right, wrong + 1, tail)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 1 - tail)) if wrong else 1.0,
    )
