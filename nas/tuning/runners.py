"""Where trials run: on this machine's threads here, or on a cluster in `cluster.py`."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from ..recipe import Recipe
from ..training.column_cache import is_large
from ..training.threads import thread_pool
from ..trials.objective import TrialResult, run_trial
from ..trials.resources import TrialResources


@dataclass(frozen=True)
class Runner:
    submit: Callable[[Recipe, float], Future[TrialResult]]
    """Takes a recipe, and the bar for its qualifier."""
    wanted: Callable[[], int]
    """How many trials should be under way to keep it busy."""


@contextmanager
def on_threads(resources: TrialResources, threads: int, seconds: float) -> Iterator[Runner]:
    """When the block ends, or after `seconds`, running trials stop and give what they have so far."""
    waiting = 1 if is_large(resources.task) else 2  # a long wait lets the ceiling fall below a recipe
    with thread_pool(threads, seconds) as (pool, stop):
        yield Runner(
            lambda recipe, prune_above: pool.submit(run_trial, resources, recipe, stop, prune_above),
            lambda: threads + waiting,
        )
