"""Where trials run: on this machine's threads here, or on a cluster in `cluster.py`."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from ..recipe import Recipe
from ..training.column_cache import is_large
from ..training.threads import workers
from ..trials.objective import Outcome, run_trial
from ..trials.resources import Bench


@dataclass(frozen=True)
class Runner:
    submit: Callable[[Recipe, float], Future[Outcome]]
    """Takes a recipe, and the bar for its qualifier."""
    wanted: Callable[[], int]
    """How many trials should be under way to keep it busy."""


@contextmanager
def on_threads(bench: Bench, threads: int, seconds: float) -> Iterator[Runner]:
    """When the block ends, or after `seconds`, running trials stop and give what they have so far."""
    waiting = 1 if is_large(bench.task) else 2  # a long wait lets the ceiling fall below a recipe
    with workers(threads, seconds) as (pool, stop):
        yield Runner(
            lambda recipe, bar: pool.submit(run_trial, bench, recipe, stop, bar), lambda: threads + waiting
        )
