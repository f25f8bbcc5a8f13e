"""The stepwise recipes that a search tries. They differ in few ways, so Optuna draws them at random."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler

from ...engine import LANES, Settings, Stepwise
from ...engine.training.wiring import MAX_ROWS, MAX_SIZE, MAX_UNITS
from ..allowed import allows, hidden_activations, keeps_output_bias
from ..inputs import Input, form_of
from ..profiles.base import Profile
from ..recipe import Recipe
from ..training.dataset import output_units
from ..training.stepwise import suits_stepwise
from ..trials.pareto import Candidate, ParetoFront

ACTIVATIONS = ("tanh sigmoid elu", "softsign sigmoid elu", "softsign tanh elu", "tanh sigmoid relu")
"""Sets that a trial's units choose from. Newton's method does best on smooth ones."""
MAX_LAYERS = 4
CLASS_PRIORS, VALUE_PRIORS = (0.01, 0.4), (0.05, 2)
"""The precisions of a normal prior on the weights."""
FIRST_SIZE, FIRST_TRIALS = 12, 30
SHARES, SHARES_BY_LUCK = (0.2, 0.5), (0.005, 0.05)
"""Of the trials, without and with the best network, on most tasks and where luck decides."""
TRIALS_ON_A_SAMPLE, SHARE_ON_A_SAMPLE = 2, 0.04
"""On a table too long to use whole, a search has few trials. If so many don't take the lead, few follow."""
WORK, MAX_WORK = 20, 8
"""Over those of a cohort's trial, which takes about seven times as long for the same."""
TRIALS_TO_DOUBLE, MAX_GROWTH = 25, 4
"""One long trial finds smaller networks than several short ones, so each is longer than the last."""
PASSES_FOR_A_WEIGHT, MOST_FOR_A_WEIGHT = 40, 1500
"""Enough to grow a network to its size, prune it and try some changes, and more than is any use."""
MIN_ROWS, MAX_CELLS = 4096, 8_000_000


class StepwiseSampler(RandomSampler):
    def __init__(
        self, profile: Profile, offered: Sequence[Sequence[Input]], random: np.random.Generator
    ) -> None:
        """`offered` has the inputs of each encoding."""
        super().__init__(int(random.integers(2**32)))
        self._profile, self._offered, self._random = profile, offered, random
        task = self._task = profile.task
        self._outputs, self._trials = output_units(task), 0
        # A few public test rows are passed by luck, and a cohort has far more checkpoints to be lucky with.
        self._by_luck = not (task.has_private_rows or profile.takes_short_steps)
        low, high = CLASS_PRIORS if task.metric.is_classification else VALUE_PRIORS
        self.distributions: dict[str, BaseDistribution] = {
            "prior": FloatDistribution(low, high, log=True),
            "give_up": FloatDistribution(*(0.5, 0.98) if task.metric.takes == "classes" else (0, 0)),
            "activations": CategoricalDistribution(ACTIVATIONS),
            "starts_linear": IntDistribution(0, 1),
            "encoding": IntDistribution(0, len(offered) - 1),
        }

    def has_turn(self, trials: int, best: Candidate | None) -> bool:
        leads = bool(best and best.recipe.stepwise and (best.passes or not self._by_luck))
        share = (
            SHARES[True] if trials < FIRST_TRIALS else (SHARES_BY_LUCK if self._by_luck else SHARES)[leads]
        )
        if len(self._profile.targets) > MAX_ROWS and self._trials >= TRIALS_ON_A_SAMPLE and not leads:
            share = SHARE_ON_A_SAMPLE
        return suits_stepwise(self._task) and self._random.random() < share

    def size(self, ceiling: int, pareto: ParetoFront) -> int:
        """The largest to try: about that of the best pass, or of the most accurate stepwise network."""
        usual = max((one.size for one in pareto.front if one.recipe.stepwise), default=0)
        if pareto.best and pareto.best.passes:  # a lucky one may be far larger than is needed
            usual = min(usual, pareto.best.size) if self._by_luck else pareto.best.size
        usual = max(usual, FIRST_SIZE + 3 * self._outputs)
        return min(ceiling, MAX_SIZE, round(usual * 2 ** self._random.uniform(-0.7, 1)))

    def recipe(self, params: dict[str, Any], size: int, work: float, max_work: float) -> Recipe:
        """`work` is in multiply-adds of sixteen numbers, as a cohort's is."""
        task, limits, inputs = self._task, self._task.limits, self._offered[params["encoding"]]
        self._trials += 1
        work *= min(1 + self._trials / TRIALS_TO_DOUBLE, MAX_GROWTH)
        most = min(len(self._profile.targets), MAX_ROWS, MAX_CELLS // len(inputs))
        fewest, work = (
            min(most, MIN_ROWS * self._profile.design_effect),
            min(WORK * work, MAX_WORK * max_work),
        )

        def cost(size: int) -> float:
            return (self._outputs * (size + 12) ** 2 / 2 + 10 * size + 3 * len(inputs)) / LANES

        while size > FIRST_SIZE and cost(size) * PASSES_FOR_A_WEIGHT * size * fewest > MAX_WORK * max_work:
            size -= 1
        passes = PASSES_FOR_A_WEIGHT * size
        rows = round(min(most, max(fewest, work / cost(size) / passes / 2)))
        passes = max(passes, round(work / cost(size) / max(rows, 500)))
        passes = min(passes, MOST_FOR_A_WEIGHT * size, LANES * limits.epochs)
        usual = [name for name in params["activations"].split() if allows(task, name)]
        activations = tuple(usual or hidden_activations(task, ()))
        units = min(MAX_UNITS, limits.units, math.ceil(size / 2)) * bool(activations)
        layers, counts_biases = min(MAX_LAYERS, limits.hidden_layers), task.contest.size != "macs"
        decay = params["prior"] / rows
        if not task.metric.is_classification:  # the loss is then a log-likelihood times the noise
            noise = min(1, task.metric.to_error(task.threshold) / (self._profile.targets.std() or 1))
            decay *= 2 * noise**2 if task.metric.is_squared else noise
        settings = Settings(min(passes, limits.epochs), weight_decay=float(decay), give_up=params["give_up"])
        (form, categories), seed = form_of(task, inputs), int(self._random.integers(2**48))
        starts_linear = bool(params["starts_linear"])
        plan = Stepwise(size, passes, activations, units, layers, rows, counts_biases, None, starts_linear)
        return Recipe(form, (), settings, seed, keeps_output_bias(task), categories=categories, stepwise=plan)
