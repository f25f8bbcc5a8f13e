"""Round thresholds that span what ordinary recipes reach, and the one to recommend."""

import math
from decimal import Decimal

import numpy as np

from ...tasks import Task
from .runs import ROUNDING, Runs

MOST = 2 / 3
"""The share of ordinary runs that the recommended threshold lets pass."""
OTHER_SHARES = 0.9, 1 / 3, 0.05
COUNT = 5


def round_thresholds(task: Task, ordinary: list[Runs]) -> tuple[Decimal, list[Decimal]]:
    """The one to recommend, and all to show, the easiest first. Of these only the task's may pass a guess."""
    is_share = task.metric.higher_is_better
    guessing = max(task.metric.to_error(task.baseline(part)) for part in ("train", "test"))
    errors = np.array([run.error for runs in ordinary for run in runs])
    order = np.argsort(errors, kind="stable")
    weights = np.array([1 / len(runs) for runs in ordinary for _ in runs])  # each recipe counts the same
    shares = np.cumsum(weights[order]) / len(ordinary)

    def error_within(share: float) -> float:
        return min(float(errors[order[np.searchsorted(shares, share - ROUNDING)]]), guessing)

    usual = error_within(MOST)
    lead = max(guessing - usual, guessing / 25)
    widest = min(lead / 4, 0.01 if is_share else max(usual, guessing / 1000) / 10)
    step = Decimal(10) ** math.floor(math.log10(widest or 0.01))
    # Errors are counted in steps from here on. An error of 0 is no threshold.
    least = int(not is_share)
    most = max(least, math.ceil(guessing / float(step) * (1 - ROUNDING)) - 1)

    def steps(error: float) -> int:
        return min(max(least, math.ceil(error / float(step) * (1 - ROUNDING))), most)

    def threshold(count: int) -> Decimal:
        return Decimal(f"{1 - count * step if is_share else count * step:f}")

    middle, shown = steps(usual), {task.definition.threshold}
    neighbours = (middle + away for away in (-1, 1, -2, 2, 3, 4))
    for count in middle, *(steps(error_within(share)) for share in OTHER_SHARES), *neighbours:
        if len(shown) < COUNT and least <= count <= most:
            shown.add(threshold(count))
    return threshold(middle), sorted(shown, reverse=not is_share)
