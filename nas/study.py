"""What a search has learnt so far, and what it tries next."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..tasks import Task, UnusableTask
from .recipe import Recipe
from .relevance import rank_columns
from .space import Space
from .trial import Find, Outcome

if TYPE_CHECKING:
    from optuna import Trial

WORK_PER_SECOND = 4e6
"""A trial's multiply-adds for each second that the search has, which makes for some hundreds of trials."""
SIZE_FOR_SHORTFALL = 4.0
"""Missing by a tenth of the way from baseline to threshold counts as needing e^0.4 times the parameters."""
FIRST_CEILING, GROWTH = 24, 1.04


@dataclass(frozen=True)
class Proposal:
    trial: "Trial"
    recipe: Recipe
    cohorts: int


class Study:
    """Optuna minimises the logarithm of the size at which a trial's recipe would pass, guessed from its miss.

    Recipes too large to win are never proposed. Until one passes, the ceiling on size rises with each miss.
    """

    def __init__(self, task: Task, seed: int, seconds: float) -> None:
        import optuna  # slow to import, and training a given recipe has no use for it

        self.best: Find | None = None
        self.trials = self.networks_trained = 0
        self._task, self._seed = task, seed
        self._space = Space(task, rank_columns(task), WORK_PER_SECOND * min(seconds, 120))
        if self._space.smallest > task.limits.parameters:
            raise UnusableTask(f"{task.name}: no network has as few as {task.limits.parameters} parameters")
        self._allowed = task.metric.error(task.threshold)
        self._span = max(task.metric.error(task.baseline("train")) - self._allowed, self._allowed / 2, 1e-9)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32))
        optuna.logging.set_verbosity(verbosity)

    @property
    def is_unbeatable(self) -> bool:
        return self._ceiling < self._space.smallest

    @property
    def _ceiling(self) -> int:
        if self.best and self.best.passes:
            return self.best.parameters - 1
        grown = (self._space.smallest + FIRST_CEILING) * GROWTH ** min(self.trials, 1000)
        return min(round(grown), self._task.limits.parameters)

    def propose(self) -> Proposal:
        trial = self._study.ask()
        return Proposal(trial, *self._space.suggest(trial, self._ceiling, self._seed << 32 | trial.number))

    def record(self, proposal: Proposal, outcome: Outcome) -> None:
        find = outcome.find
        self.networks_trained += outcome.networks
        if find and (self.best is None or find.merit < self.best.merit):
            self.best = find
        if outcome.finished:
            self.trials += 1
            shortfall = (find.error - self._allowed) / self._span if find else math.inf
            size = math.log(find.parameters) if find else 0
            self._study.tell(proposal.trial, size + SIZE_FOR_SHORTFALL * shortfall, skip_if_finished=True)
