"""The Optuna sampler that drives the search."""

import math
import random
from collections import deque
from collections.abc import Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

POPULATION, TOURNAMENT = 64, 6
STRANGERS = 0.1
"""The share of trials that have no parent."""
CHANGE, STEP = 0.15, 0.25
"""Each parameter's chance of changing, and the size of a change as a share of its range."""


class AgeingSampler(BaseSampler):
    """Regularised evolution: a trial is a changed copy of the best among a few recent ones.

    A trial's value is largely luck, and what counts as good shifts whenever a smaller network passes. TPE
    trusts its best trials for ever, and costs as much as a trial does. Here a recipe lasts only while its
    descendants keep doing well, and proposing one costs the same however many came before.
    """

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._population: deque[tuple[float, dict[str, Any]]] = deque(maxlen=POPULATION)
        self._parent: dict[str, Any] = {}

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._parent = {}
        if len(self._population) >= TOURNAMENT and self._random.random() > STRANGERS:
            self._parent = min(self._random.sample(self._population, TOURNAMENT), key=lambda one: one[0])[1]

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if values:
            self._population.append((values[0], trial.params))

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        inherited, changes = self._parent.get(param_name), self._random.random() < CHANGE
        if isinstance(param_distribution, CategoricalDistribution):
            choices = param_distribution.choices
            return inherited if inherited in choices and not changes else self._random.choice(choices)
        assert isinstance(param_distribution, FloatDistribution | IntDistribution)
        if inherited is None or changes:
            inherited = self._drawn(param_distribution, inherited)
        return min(max(inherited, param_distribution.low), param_distribution.high)

    def _drawn(self, distribution: FloatDistribution | IntDistribution, near: float | None) -> float:
        whole = isinstance(distribution, IntDistribution)
        warp, unwarp = (math.log, math.exp) if distribution.log else (float, float)
        low, high = warp(distribution.low - whole / 2), warp(distribution.high + whole / 2)
        if near is None:
            value = self._random.uniform(low, high)
        else:
            value = self._random.gauss(min(warp(near), high), STEP * (high - low))
        return round(unwarp(value)) if whole else unwarp(value)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}
