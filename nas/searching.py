"""The search: Optuna proposes recipes, the engine trains them, and the smallest passing network wins."""

import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..engine.cohort import prepare
from ..submissions import Grade, Model, grade
from ..tasks import Task
from .estimate import FOLDS, Estimate, estimate_unseen
from .problem import model_of
from .recipe import Recipe
from .trial import Find, Outcome, run_trial
from .workers import thread_count, workers

DEFAULT_SECONDS = 60
SECONDS_AFTER_INTERRUPT = 3
AHEAD = 4
"""Trials under way at once when their number is fixed. It mustn't follow `jobs`, or the result would."""


class NothingTrained(Exception):
    """The search ended before any network had been trained."""


@dataclass(frozen=True)
class SearchProgress:
    done: float
    """From 0 to 1."""
    trials: int
    networks_trained: int
    best: Find | None


@dataclass(frozen=True)
class SearchResult:
    network: Model
    """The smallest that passed, or else the nearest miss."""
    grade: Grade
    recipe: Recipe
    trials: int
    networks_trained: int
    seconds: float
    unseen_estimate: Estimate | None
    interrupted: bool

    def to_json(self) -> dict[str, Any]:
        estimate = self.unseen_estimate
        return self.grade.to_json() | {
            "trials": self.trials,
            "networks_trained": self.networks_trained,
            "seconds": round(self.seconds, 3),
            "recipe": self.recipe.to_json(),
            "unseen_estimate": estimate and estimate.score,
            "unseen_method": estimate and estimate.method,
            "interrupted": self.interrupted,
        }


def search(
    task: Task,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    on_progress: Callable[[SearchProgress], None] = lambda progress: None,
) -> SearchResult:
    """Search for `seconds`, 60 by default, or for a number of trials. Ctrl-C ends it with the best so far."""
    if seconds is not None and trials is not None:
        raise ValueError("give a time or a number of trials, not both")
    budget = trials if trials is not None else DEFAULT_SECONDS if seconds is None else seconds
    if not 0 < budget < math.inf:
        raise ValueError(f"the time or number of trials must be above 0, not {budget}")
    from .study import Proposal, Study  # Optuna is slow to import, and `train` has no use for it

    task.baseline()  # reads the table: neither a download nor the first compilation is on the clock
    prepare()
    started, threads = time.monotonic(), thread_count(jobs)
    deadline = math.inf if trials else started + budget
    study = Study(task, seed, DEFAULT_SECONDS if trials else budget)
    running: dict[Future[Outcome], Proposal] = {}

    def done() -> float:
        if trials:
            return study.trials / trials
        to_finish = min(budget / 2, _time_to_finish(task, study.best, threads))
        return (time.monotonic() - started) / (budget - to_finish)

    interrupted = False
    with workers(threads, deadline - started) as (pool, stop):
        try:
            while (share := done()) < 1 and not study.is_unbeatable:
                on_progress(SearchProgress(share, study.trials, study.networks_trained, study.best))
                while len(running) < (min(AHEAD, trials - study.trials) if trials else threads + 1):
                    proposal = study.propose()
                    running[pool.submit(run_trial, task, proposal.recipe, stop)] = proposal
                # A fixed number of trials is taken in the order proposed, and so repeats exactly.
                awaited = list(running)[:1] if trials else running
                for future in list(wait(awaited, 0.05, FIRST_COMPLETED).done)[:1]:
                    study.record(running[future], future.result())
                    del running[future]
        except KeyboardInterrupt:
            interrupted = True
    for future, proposal in running.items():
        if not future.cancelled() and (interrupted or not trials):
            study.record(proposal, future.result())
    if study.best is None:
        raise NothingTrained("the search ended before any network was trained: give it more time")

    network = model_of(task, study.best.recipe, study.best.layers, "netgolf search")
    verdict, estimate = grade(task, network), None
    left = min(deadline - time.monotonic(), SECONDS_AFTER_INTERRUPT if interrupted else math.inf)
    with suppress(KeyboardInterrupt), workers(threads, left) as (pool, stop):
        estimate = estimate_unseen(task, study.best, pool, stop)
    spent = time.monotonic() - started
    return SearchResult(
        network,
        verdict,
        study.best.recipe,
        study.trials,
        study.networks_trained,
        spent,
        estimate,
        interrupted,
    )


def _time_to_finish(task: Task, best: Find | None, threads: int) -> float:
    """Seconds to keep back for the winner's grade and estimate, with room for a busy machine."""
    rounds = 0 if len(task.rows["private"]) else math.ceil(FOLDS / threads)
    return 0.2 + (best.seconds * (2 * rounds + 1) if best else 0)
