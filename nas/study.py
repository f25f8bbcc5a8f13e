"""What a search has learnt so far, and what it tries next."""

import math
from dataclasses import dataclass

import optuna

from ..engine.plan import MAX_PARAMETERS
from ..tasks import Task, UnusableTask
from .recipe import Recipe
from .relevance import rank_columns
from .sampler import AgeingSampler
from .space import Space
from .trial import Find, Outcome

FIRST_WORK, MOST_WORK = 2e6, 6e7
"""A trial's multiply-adds for each restart. Trials start short, and lengthen while no smaller network passes."""
SHORTFALL_FOR_SIZE = 0.1
"""Once a network has passed: what being e times smaller is worth, as a share of the way from the baseline."""
FIRST_CEILING, GROWTH = 24, 1.03


@dataclass(frozen=True)
class Proposal:
    trial: optuna.Trial
    recipe: Recipe


class Study:
    """Optuna minimises how far a trial falls short of the threshold.

    Recipes too large to win are never proposed. Until one passes, the ceiling on size rises with each miss.
    """

    def __init__(self, task: Task, seed: int, seconds: float) -> None:
        self.best: Find | None = None
        self.trials = self.networks_trained = self._improved_at = 0
        self._task, self._seed = task, seed
        self._space = Space(task, rank_columns(task))
        if self._space.smallest > task.limits.parameters:
            raise UnusableTask(f"{task.name}: no network has as few as {task.limits.parameters} parameters")
        self._allowed = task.metric.error(task.threshold)
        self._span = max(task.metric.error(task.baseline("train")) - self._allowed, self._allowed / 2, 1e-9)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = AgeingSampler(seed)
        self._study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)

    @property
    def is_unbeatable(self) -> bool:
        return self._ceiling < self._space.smallest

    @property
    def _ceiling(self) -> int:
        if self.best and self.best.passes:
            return self.best.parameters - 1
        grown = (self._space.smallest + FIRST_CEILING) * GROWTH ** min(self.trials, 1000)
        return min(round(grown), self._task.limits.parameters, MAX_PARAMETERS)

    def propose(self) -> Proposal:
        trial = self._study.ask()
        work = min(MOST_WORK, FIRST_WORK * (1 + (self.trials - self._improved_at) / 20))
        work *= max(1, len(self._task.rows["train"]) / 250) ** 1.0
        return Proposal(
            trial, self._space.suggest(trial, self._ceiling, work, self._seed << 32 | trial.number)
        )

    def record(self, proposal: Proposal, outcome: Outcome) -> None:
        find = outcome.find
        self.networks_trained += outcome.networks
        if find and (self.best is None or find.merit < self.best.merit):
            self.best = find
            if find.passes:
                self._improved_at = self.trials
        if outcome.finished:
            self.trials += 1
            value = (find.error - self._allowed) / self._span if find else math.inf
            if find and self.best and self.best.passes:
                value += SHORTFALL_FOR_SIZE * math.log(find.parameters / self.best.parameters)
            self._study.tell(proposal.trial, value, skip_if_finished=True)
