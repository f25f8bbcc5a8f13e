"""What a search has learnt so far, and what it tries next."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState
from threadpoolctl import threadpool_limits

from ...tasks import UnusableTask
from ..feature_selection.backward import backward_elimination
from ..feature_selection.forward import forward_selection
from ..inputs import Input, by_encoding
from ..profiles.base import Profile
from ..recipe import Recipe
from ..training.dataset import output_units, recipe_size
from ..training.stepwise import suits_stepwise
from ..trials.objective import TrialResult
from ..trials.pareto import Candidate, ParetoFront, Preference
from .mutations import opening_points
from .pruner import QualifierPruner
from .sampler import SizeSampler, likeliest
from .search_space import SearchSpace
from .stepwise_sampler import StepwiseSampler
from .storage import open_journal

TRIALS_TO_DOUBLE, SHORTEST = 30, 0.4
"""Trials lengthen while no smaller network is found. Each gets a random share of that work, down to this."""
ORDINAL_SHARE = 0.7
EXPLORE_EVERY = 16
"""One trial in so many fills in the front, at any size up to a few times the best."""


@dataclass(frozen=True)
class Proposal:
    trial: optuna.Trial
    recipe: Recipe
    prune_above: float


class Study:
    """Optuna minimises a trial's error.

    Recipes too large to win are left out before training, not penalised after. Until one wins, the ceiling
    on size rises with each miss. Where the best score wins, it rises to the task's limit. Each encoding
    of the categories has a space and a sampler of its own.
    """

    def __init__(self, profile: Profile, seed: int, seconds: float, journal: optuna.Study | None) -> None:
        task, self._pruners = profile.task, {False: QualifierPruner(), True: QualifierPruner()}
        self.pareto = ParetoFront(Preference.of(task))
        self.trials = self.networks_trained = self._improved_at = 0
        self._task, self._max_work, self._journal = task, profile.work_per_second * seconds, journal
        started = time.monotonic()
        rankings = [forward_selection(task, inputs) for inputs in by_encoding(task, profile.inputs)]
        self.seconds_to_rank = (time.monotonic() - started) / len(rankings)
        self._spaces = [
            _space_of(
                profile, ranking.ranked, seconds / len(rankings), journal, "ranked" + " one-hot" * number
            )
            for number, ranking in enumerate(rankings)
        ]
        self._space = self._spaces[0]  # they share their limits
        smallest = output_units(task) if suits_stepwise(task) else self._space.smallest
        if smallest > self._space.largest:
            raise UnusableTask(
                f"{task.name}: no network has as few as {task.contest.counted(self._space.largest)}"
            )
        if self._space.headroom(self._space.least[None])[0] < 1:
            raise UnusableTask(
                f"{task.name}: even the smallest network, with {self._space.smallest} {task.contest.unit}, "
                "breaks another limit on size: raise it"
            )
        self._first_ceiling = max(float(one.sizes(opening_points(one)).max()) for one in self._spaces)
        earlier = journal.get_trials(deepcopy=False) if journal else []
        self._random, self._asked = np.random.default_rng([seed, len(earlier)]), 0
        self._samplers = [
            SizeSampler(space, ranking.linear, self._random)
            for space, ranking in zip(self._spaces, rankings, strict=True)
        ]
        self._stepwise = StepwiseSampler(profile, [space.ranked for space in self._spaces], self._random)
        self._study = optuna.create_study(sampler=self._samplers[0])
        for trial in earlier:
            stored = trial.user_attrs.get("network")
            self._learn(trial, Candidate.from_json(stored) if stored else None)
            for other in trial.user_attrs.get("others", []):
                self.pareto.offer(Candidate.from_json(other), trial.user_attrs["seconds"])
        self._began = time.monotonic() - (earlier[-1].user_attrs["seconds"] if earlier else 0)

    @property
    def is_unbeatable(self) -> bool:
        return self._ceiling < min(self._space.smallest, self._space.largest)

    @property
    def _ceiling(self) -> int:
        grown = self._first_ceiling * self._space.profile.ceiling_growth ** min(self.trials, 1000)
        rival = self.pareto.preference.largest_rival(best := self.pareto.best)
        grown = max(grown, best.size if best and rival < math.inf else 0)
        return int(min(round(grown), rival, self._space.largest))

    def propose(self) -> Proposal:
        self._asked += 1
        ceiling, explores = self._ceiling, self._asked % EXPLORE_EVERY == 0
        effort = 1 + (self.trials - self._improved_at) / TRIALS_TO_DOUBLE
        share = SHORTEST ** self._random.random()
        work = self._space.profile.work(ceiling, effort, share, self._asked, self._max_work)
        if explores:
            most = min(4 * ceiling, self._space.largest)
            least = min(self._space.smallest, most)
            ceiling = round(least * (most / least) ** self._random.random())
        best = self.pareto.best
        # A cohort's regression always has an output bias, so the very smallest is stepwise.
        if ceiling < self._space.smallest or self._stepwise.has_turn(self._asked, best):
            ceiling = self._stepwise.size(
                ceiling if best and best.passes else self._space.largest, self.pareto
            )
            trial = self._ask(self._stepwise, self._stepwise.distributions, ceiling=ceiling, space="stepwise")
            return Proposal(
                trial, self._stepwise.recipe(trial.params, ceiling, work, self._max_work), math.inf
            )
        has_winner = bool(best and self.pareto.preference.largest_rival(best) < best.size)
        # Indicators fit the training rows sooner, but where any pass wins, ordinal inputs end smaller.
        is_whole = len(self._spaces) > 1 and len(self._space.ranked) == len(self._task.columns)
        is_ordinal = is_whole and not self._task.has_private_rows and self._random.random() < ORDINAL_SHARE
        number = 0 if is_ordinal else likeliest(self._samplers, self._random)
        space, facts = self._spaces[number], {"ceiling": ceiling, "work": work, "has_winner": has_winner}
        trial = self._ask(self._samplers[number], space.distributions, **facts, space=number)
        recipe = space.recipe(trial.params, work, self._max_work, int(self._random.integers(2**48)))
        to_beat = self._to_beat(recipe_size(self._task, recipe), explores)
        return Proposal(trial, recipe, self._pruners[_has_bred_qualifier(recipe)].prune_above(to_beat))

    def _ask(self, sampler: BaseSampler, among: dict[str, BaseDistribution], **facts: object) -> optuna.Trial:
        self._study.sampler = sampler
        self._study.enqueue_trial({}, facts)
        return self._study.ask(among)

    def _to_beat(self, size: int, explores: bool) -> float:
        """The error below which a network of this size would set a record."""
        if explores or not (best := self.pareto.best):
            return min((one.error for one in self.pareto.front if one.size <= size), default=math.inf)
        by_size = best.is_safe_pass and self._task.contest.rank_by == "size"
        return self._task.metric.to_error(self._task.threshold) if by_size else best.risk

    def record(self, proposal: Proposal, result: TrialResult) -> None:
        """A trial is PRUNED if it ended after its qualifier, FAIL if it was stopped, and else COMPLETE."""
        candidate, sampled, bred = result.candidate, result.sampled, _has_bred_qualifier(proposal.recipe)
        facts = {
            "parameters": candidate and candidate.parameters,
            "score": candidate and self._task.metric.to_score(candidate.error),
            "networks": result.networks,
            "seconds": time.monotonic() - self._began,
        }
        state = TrialState.COMPLETE if result.finished else TrialState.FAIL
        if sampled is not None:
            facts |= {"sampled": sampled, "bred": bred, "wins": bool(candidate and candidate.is_safe_pass)}
            if sampled > proposal.prune_above:
                state, facts["forecast"] = TrialState.PRUNED, self._pruners[bred].forecast(sampled)
        value = (candidate.risk if candidate else math.inf) if state == TrialState.COMPLETE else None
        trial = self._study.tell(proposal.trial, value, state, skip_if_finished=True)
        trial.user_attrs = trial.user_attrs | facts
        if self._learn(trial, candidate) and candidate:
            trial.user_attrs["network"] = candidate.to_json()
        if others := [one for one in result.others if self.pareto.offer(one, trial.user_attrs["seconds"])]:
            trial.user_attrs["others"] = [one.to_json() for one in others]
        if self._journal and (result.finished or candidate):
            self._journal.add_trial(trial)  # one line, so that a crash keeps all of it or none

    def _learn(self, trial: FrozenTrial, candidate: Candidate | None) -> bool:
        """Take in a trial, new or from the journal. Returns whether its candidate set a record."""
        facts = trial.user_attrs
        self.networks_trained += facts["networks"]
        if (error := facts.get("forecast", trial.value)) is not None:
            self.trials += 1
            if (space := facts.get("space", 0)) != "stepwise":
                self._samplers[space].admit(trial.params, facts["work"], error)
            if "sampled" in facts:
                final = error if facts["parameters"] else None
                self._pruners[facts["bred"]].learn(facts["sampled"], final, facts["wins"])
        kept = candidate is not None and self.pareto.offer(candidate, facts["seconds"])
        if candidate and candidate.is_safe_pass and candidate is self.pareto.best:
            self._improved_at = self.trials
        return kept


def _space_of(
    profile: Profile, ranked: list[Input], seconds: float, journal: optuna.Study | None, key: str
) -> SearchSpace:
    if not profile.eliminates_columns:
        return SearchSpace(profile, ranked, len(ranked))
    # The trials' parameters speak of this order, which another time or machine might not give again.
    names, useful = journal.user_attrs.get(key, ([], 0)) if journal else ([], 0)
    kept = [Input(name) if isinstance(name, str) else Input(*name) for name in names]
    if set(kept) != set(ranked):
        kept, useful = backward_elimination(profile, ranked, seconds)
        if journal:
            journal.set_user_attr(key, [kept, useful])
    return SearchSpace(profile, kept, useful)


def _has_bred_qualifier(recipe: Recipe) -> bool:
    """Such a one has fewer rows, so it leaves more to gain, and needs a forecast of its own."""
    return bool(recipe.qualifier and recipe.qualifier.settings.is_bred)


@contextmanager
def open_study(profile: Profile, seed: int, seconds: float, folder: Path | None) -> Iterator[Study]:
    """A study in memory, which a folder keeps as well if one is given."""
    # Idle BLAS threads spin, and would take cores from the trials.
    with threadpool_limits(1), ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        journal = stack.enter_context(open_journal(folder, profile.task)) if folder else None
        yield Study(profile, seed, seconds, journal)
