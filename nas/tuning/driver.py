"""The search: Optuna proposes recipes, the engine trains them, and the best passing network wins."""

import math
import time
import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.progress import progress_bar
from ...engine.stepwise import prepare_stepwise
from ...engine.trainer import prepare
from ...submissions import grade
from ...tasks import Task
from ..allowed import require_dense, within_size
from ..errors import NothingTrained, UnusableCluster
from ..recipe import Recipe
from ..training.stepwise import suits_stepwise
from ..training.threads import thread_pool
from ..trials.cross_validation import estimate_unseen, fold_count, picks_anew
from ..trials.objective import TrialResult
from ..trials.pareto import Candidate
from ..trials.resources import TrialResources
from .result import SearchResult, finished_model
from .runners import Runner, on_threads

if TYPE_CHECKING:
    from .study import Proposal, Study

DEFAULT_SECONDS = 60
SECONDS_AFTER_INTERRUPT = 3
GRADE_OVER_FETCHING = 2
AHEAD = 8
"""Trials under way at once when their number is fixed. It mustn't follow `jobs`, or the result would."""


@dataclass(frozen=True)
class SearchProgress:
    done: float
    """From 0 to 1."""
    trials: int
    networks_trained: int
    best: Candidate | None

    def status(self, task: Task) -> str:
        work = f"{self.trials:,} trials, {self.networks_trained:,} networks"
        if not (best := self.best):
            return work
        score = task.metric.show(task.metric.to_score(best.risk if best.passes else best.error))
        passing = "smallest pass" if task.contest.rank_by == "size" else f"best pass {score},"
        kind = passing if best.passes else f"nearest miss {score},"
        return f"{work}; {kind} {task.contest.counted(best.size)}"


def search(
    task: Task,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    size: int | None = None,
    planned_seconds: float = DEFAULT_SECONDS,
    study: str | Path | None = None,
    scheduler: str | None = None,
    verbose: bool | None = None,
    on_progress: Callable[[SearchProgress], None] = lambda progress: None,
) -> SearchResult:
    """Search for `seconds`, 60 by default, or up to a number of trials. Ctrl-C ends it with the best so far.

    With `size`, it looks for the best score within that size, whatever the task ranks by.
    Trials lengthen while no record falls. A number of them get as long as in a search of `planned_seconds`.
    `study` is a folder that keeps every trial, to carry on from. `scheduler` is a Dask scheduler's address.
    `verbose` shows a bar, which by default only a notebook does.
    """
    budget = budget_of(seconds, trials)
    task.require_test_rows("search task.with_validation_rows() instead")
    require_dense(task)
    task = task if size is None else within_size(task, size)
    task.baseline()  # reads the table: neither a download nor the first compilation is on the clock
    with ExitStack() as stack:
        show = stack.enter_context(progress_bar(verbose))
        prepare()
        if suits_stepwise(task):
            prepare_stepwise()
        # Nor is the wait for a cluster and its first worker.
        cluster = stack.enter_context(_on_cluster(task, scheduler)) if scheduler else None
        started, resources = time.monotonic(), TrialResources(task)
        deadline, threads = math.inf if trials else started + budget, resources.threads(jobs)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # of Optuna's own bar, which is unused
            from .study import open_study  # Optuna is slow to import, and `train` has no use for it

        folder, planned = Path(study) if study else None, planned_seconds if trials else budget
        state = stack.enter_context(open_study(resources.profile, seed, planned, folder))
        grading = seconds_to_grade(task)

        def done() -> float:
            best = state.pareto.best
            to_finish = min(budget / 2, _time_to_finish(resources, state, threads, grading))
            share = state.trials / trials if trials else (time.monotonic() - started) / (budget - to_finish)
            on_progress(progress := SearchProgress(min(share, 1), state.trials, state.networks_trained, best))
            show(progress.done, progress.status(task))
            return share

        left = deadline - time.monotonic()
        place = nullcontext(cluster) if cluster else on_threads(resources, threads, left)
        cut_short = _run_trials(state, place, done, trials, in_order=bool(trials and not scheduler))
    if not (best := state.pareto.best):
        advice = "none stayed finite: check the table's scale" if state.trials else "give it more time"
        raise NothingTrained(f"the search ended with no network: {cut_short or advice}")

    network = finished_model(task, best)
    verdict, estimate = grade(task, network), None
    left = min(deadline - time.monotonic(), SECONDS_AFTER_INTERRUPT if cut_short else math.inf)
    with suppress(KeyboardInterrupt), thread_pool(threads, left) as (pool, stop):
        estimate = estimate_unseen(resources, best, pool, stop)
    trivial = task.metric.to_error(task.baseline()) * (1 - 1e-6)  # the trainer's errors are float32 sums
    return SearchResult(
        task,
        network,
        verdict,
        Recipe.from_json(network.card.recipe) if network.card else best.recipe,
        state.trials,
        state.networks_trained,
        time.monotonic() - started,
        estimate,
        cut_short,
        [one for one in state.pareto.front if one is best or one.passes or one.error < trivial],
        state.pareto.history,
    )


def budget_of(seconds: float | None, trials: int | None) -> float:
    """The number of trials if that is given, and else the time."""
    if seconds is not None and trials is not None:
        raise ValueError("give a time or a number of trials, not both")
    budget = trials if trials is not None else DEFAULT_SECONDS if seconds is None else seconds
    if not 0 < budget < math.inf:
        raise ValueError(f"the time or number of trials must be above 0, not {budget}")
    return budget


def _run_trials(
    study: "Study",
    place: AbstractContextManager[Runner],
    done: Callable[[], float],
    trials: int | None,
    in_order: bool,
) -> str | None:
    """Returns what cut it short, if anything. Taking trials `in_order` makes a search repeat exactly."""
    running: dict[Future[TrialResult], Proposal] = {}
    cut_short = None
    try:
        with place as runner:
            while done() < 1 and not study.is_unbeatable:
                room = min(AHEAD if in_order else runner.wanted(), (trials or math.inf) - study.trials)
                if len(running) < room:
                    proposal = study.propose()
                    running[runner.submit(proposal.recipe, proposal.prune_above)] = proposal
                    continue
                for future in wait(list(running)[: 1 if in_order else None], 0.05, FIRST_COMPLETED).done:
                    study.record(running.pop(future), future.result())
    except KeyboardInterrupt:
        cut_short = "it was interrupted"
    except CancelledError:
        cut_short = "it lost its cluster"
    if cut_short or not in_order:
        for future, proposal in running.items():
            if future.done() and not future.cancelled() and not future.exception():
                study.record(proposal, future.result())
    return cut_short


def _on_cluster(task: Task, address: str) -> AbstractContextManager[Runner]:
    try:
        from .dask_runner import on_cluster
    except ImportError:
        raise UnusableCluster(
            'a cluster needs Dask: in netgolf\'s folder, run pip install ".[cluster]"'
        ) from None
    return on_cluster(task, address)


def seconds_to_grade(task: Task) -> float:
    """About how long a small network's grade takes, most of which goes to fetching the rows."""
    if not task.metric.is_classification:
        _ = task.baseline_errors  # the first grade would have to work these out
    started, some = time.monotonic(), task.chunks("train", len(task.columns))[0]
    rows = len(task.values("train", task.columns, some))
    return GRADE_OVER_FETCHING * (time.monotonic() - started) * len(task.table) / rows


def _time_to_finish(resources: TrialResources, study: "Study", threads: int, grading: float) -> float:
    """Seconds to keep back for the winner's grade and estimate, with room for a busy machine."""
    if not (best := study.pareto.best):
        return 0.15 + grading
    ranking = study.seconds_to_rank if picks_anew(resources.profile, best.recipe) else 0
    rounds = math.ceil(fold_count(resources.profile) / threads)
    # The estimate deals out and predicts the rows, which takes about as long as the grade.
    return 0.15 + 2 * grading + best.seconds + 1.5 * rounds * (best.seconds + ranking)
