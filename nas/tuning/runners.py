"""Where trials run: on this machine's threads here, or on a cluster in `dask_runner.py`."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from ..recipe import Recipe
from ..training.threads import thread_pool
from ..trials.objective import TrialResult, run_trial
from ..trials.resources import TrialResources


@dataclass(frozen=True)
class Runner:
    submit: Callable[[Recipe, float], Future[TrialResult]]
    """Takes a recipe, and the error after its qualifier above which it is pruned."""
    wanted: Callable[[], int]
    """How many trials should be under way to keep it busy."""


@contextmanager
def on_threads(resources: TrialResources, threads: int, seconds: float) -> Iterator[Runner]:
    """When the block ends, or after `seconds`, running trials stop and give what they have so far."""
    with thread_pool(threads, seconds) as (pool, stop):
        wanted = threads + resources.profile.trials_queued
        yield Runner(lambda *trial: pool.submit(run_trial, resources, stop, *trial), lambda: wanted)
