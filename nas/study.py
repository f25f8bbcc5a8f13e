"""What a search has learnt so far, and what it tries next."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from threadpoolctl import threadpool_limits

from ..engine.plan import MAX_PARAMETERS
from ..tasks import Task, UnusableTask
from .finds import Find, Records
from .journal import open_journal
from .moves import opening_points
from .recipe import Recipe
from .relevance import rank_columns
from .sampler import SizeSampler
from .space import Space
from .trial import Outcome

FIRST_WORK, MOST_WORK, TRIALS_TO_DOUBLE = 8e3, 1.5e5, 30
"""A trial's multiply-adds for each row and restart. Trials lengthen while no smaller network is found."""
SHORTEST = 0.4
WARM_UP = 20
"""So many first trials are shorter still: an easy threshold needs no more."""
WORK_FOR_EACH_SECOND = 2e7
"""No trial takes more than this for each second that the search has, unless one epoch does."""
GROWTH = 1.02
SCOUT_EVERY = 16
"""One trial in so many fills in the front, at any size up to a few times the best."""


@dataclass(frozen=True)
class Proposal:
    trial: optuna.Trial
    recipe: Recipe
    work: float


class Study:
    """Optuna minimises a trial's error.

    Recipes too large to win are left out before training, not penalised after. Until one wins, the ceiling
    on size rises with each miss.
    """

    def __init__(self, task: Task, seed: int, seconds: float, journal: optuna.Study | None = None) -> None:
        self.records = Records()
        self.trials = self.networks_trained = self._improved_at = 0
        self._task, self._seconds, self._journal = task, seconds, journal
        self._space = Space(task, rank_columns(task))
        if self._space.smallest > task.limits.parameters:
            raise UnusableTask(f"{task.name}: no network has as few as {task.limits.parameters} parameters")
        self._first_ceiling = float(self._space.sizes(opening_points(self._space)).max())
        earlier = journal.get_trials(deepcopy=False) if journal else []
        self._random, self._asked = np.random.default_rng([seed, len(earlier)]), 0
        self._sampler = SizeSampler(self._space, self._random)
        self._study = optuna.create_study(sampler=self._sampler)
        for trial in earlier:
            kept = trial.user_attrs.get("network")
            self._learn(trial, Find.from_json(kept) if kept else None)
        self._began = time.monotonic() - (earlier[-1].user_attrs["seconds"] if earlier else 0)

    @property
    def is_unbeatable(self) -> bool:
        return self._ceiling < self._space.smallest

    @property
    def _ceiling(self) -> int:
        if (best := self.records.best) and best.wins:
            return best.parameters - 1
        grown = self._first_ceiling * GROWTH ** min(self.trials, 1000)
        return min(round(grown), self._task.limits.parameters, MAX_PARAMETERS)

    def propose(self) -> Proposal:
        self._asked += 1
        ceiling, scouts, rows = self._ceiling, self._asked % SCOUT_EVERY == 0, len(self._task.rows["train"])
        longest = FIRST_WORK * (1 + (self.trials - self._improved_at) / TRIALS_TO_DOUBLE)
        work = (
            min(longest * min(max(rows, 250), 700), MOST_WORK * max(rows, 250))
            * SHORTEST ** self._random.random()
        )
        if scouts:
            least, most = self._space.smallest, min(4 * ceiling, self._task.limits.parameters, MAX_PARAMETERS)
            ceiling = round(least * (most / least) ** self._random.random())
        most_work = WORK_FOR_EACH_SECOND * self._seconds
        work = min(work * min(1, self._asked / WARM_UP), most_work)
        self._sampler.has_winner = bool(self.records.best and self.records.best.wins)
        self._sampler.ceiling, self._sampler.work = ceiling, work
        trial = self._study.ask(self._space.distributions)
        return Proposal(
            trial, self._space.recipe(trial.params, work, most_work, int(self._random.integers(2**48))), work
        )

    def record(self, proposal: Proposal, outcome: Outcome) -> None:
        find = outcome.find
        facts = {
            "parameters": find and find.parameters,
            "score": find and self._task.metric.error(find.error),
            "networks": outcome.networks,
            "work": proposal.work,
            "seconds": time.monotonic() - self._began,
        }
        value = (find.risk if find else math.inf) if outcome.finished else None
        state = TrialState.COMPLETE if outcome.finished else TrialState.PRUNED
        trial = self._study.tell(proposal.trial, value, state, skip_if_finished=True)
        trial.user_attrs = facts
        if self._learn(trial, find) and find:
            trial.user_attrs = facts | {"network": find.to_json()}
        if self._journal and (outcome.finished or find):
            self._journal.add_trial(trial)  # one line, so that a crash keeps all of it or none

    def _learn(self, trial: FrozenTrial, find: Find | None) -> bool:
        """Take in a trial, new or from the journal. Returns whether its find set a record."""
        facts = trial.user_attrs
        self.networks_trained += facts["networks"]
        if trial.value is not None:
            self.trials += 1
            self._sampler.admit(trial.params, facts["work"], trial.value)
        kept = find is not None and self.records.offer(find, facts["seconds"])
        if find and find.wins and find is self.records.best:
            self._improved_at = self.trials
        return kept


@contextmanager
def open_study(task: Task, seed: int, seconds: float, folder: Path | None) -> Iterator[Study]:
    """A study in memory, which a folder keeps as well if one is given."""
    with ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        stack.enter_context(
            threadpool_limits(1)
        )  # idle BLAS threads spin, and would take cores from the trials
        yield Study(task, seed, seconds, stack.enter_context(open_journal(folder, task)) if folder else None)
