"""A stepwise trial: of the networks that it trains, one for each size, a few are judged."""

import math
import time
from dataclasses import replace
from functools import cache

from ...engine.graph import BadGraph
from ...engine.trainer import Stop
from ..allowed import max_macs, max_parameters
from ..recipe import Recipe
from ..training.stepwise import StepwiseRun
from .acceptance import judged, unjudged
from .pareto import Candidate
from .resources import TrialResources

WORTH_A_WEIGHT = 2
"""The log-likelihood that a weight must gain to be worth having on new rows. Akaike's criterion asks for 1,
but each of these was picked as the best of many."""


def stepwise_candidates(resources: TrialResources, stop: Stop, recipe: Recipe) -> tuple[list[Candidate], int]:
    """Those judged, the best first, and how many were trained. Test rows meet only finished ones."""
    task, plan, started = resources.task, recipe.stepwise, time.monotonic()
    assert plan
    with resources.room_for(recipe, 3 * plan.rows, stop):
        run = StepwiseRun(resources.profile, recipe, stop)
        rounds = len(list(run.trainer.rounds()))
    front, seconds, found = run.front, time.monotonic() - started, list[Candidate]()
    sizes = list(front)
    if task.has_private_rows and sizes:
        largest = min(sizes, key=lambda size: front[size][1] + WORTH_A_WEIGHT * size)
        sizes = sizes[: sizes.index(largest) + 1]

    @cache
    def candidate(size: int) -> Candidate | None:
        try:
            network, kept = run.folded(front[size][0]), replace(recipe, stepwise=replace(plan, kept=size))
        except BadGraph:
            return None  # folding in the scaler has overflowed
        if network.stored_parameters > max_parameters(task) or network.macs > max_macs(task):
            return None
        one = judged(task, unjudged(task, kept, network, math.inf, seconds), stop)
        found.extend([one] * math.isfinite(one.risk))
        found.sort(key=resources.preference)
        return one

    def is_safe(place: int) -> bool:
        return bool((one := candidate(sizes[place])) and one.is_safe_pass and task.contest.rank_by == "size")

    low, high = 0, len(sizes) - 1
    while low < high and is_safe(high):  # the smallest safe one, by bisection
        middle = (low + high) // 2
        low, high = (low, middle) if is_safe(middle) else (middle + 1, high)
    patience, worse = 1 if resources.profile.is_slow_to_judge else 3, 0
    while high >= 0 and worse < patience:  # and smaller ones, for as long as they are the better
        one = candidate(sizes[high])
        worse += bool(found and one is not found[0])
        high -= 1 + high // 12
    return found, rounds + len(front)
