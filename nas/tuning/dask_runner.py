"""Running trials on a Dask distributed cluster."""

import math
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from distributed import Client, WorkerPlugin, get_worker

from ...engine.stepwise import prepare_stepwise
from ...engine.trainer import Stop, prepare
from ...tasks import Task
from ..errors import UnusableCluster
from ..recipe import Recipe
from ..trials.objective import TrialResult, run_trial
from ..trials.resources import TrialResources
from .runners import Runner

SECONDS_TO_CONNECT, SECONDS_FOR_A_WORKER = 5, 30
SECONDS_PER_THREAD = 0.01
"""A trial lasts at least so long for each thread of the cluster. The driver needs most of that."""


class _Search(WorkerPlugin):  # type: ignore[misc]
    """Carries the task to each worker once, also to one that joins or restarts later."""

    def __init__(self, task: Task) -> None:
        self.task, self.stop = task, Stop()

    def setup(self, worker: Any) -> None:
        self.resources = TrialResources(self.task)

    def teardown(self, worker: Any) -> None:
        self.stop.set()


def _run(name: str, recipe: Recipe, prune_above: float, seconds: float) -> TrialResult:
    """Train the recipe from one seed after another until `seconds` have passed, and give the best."""
    search, until = get_worker().plugins[name], time.monotonic() + seconds
    run = partial(run_trial, search.resources, search.stop, prune_above=prune_above)
    tries = [run(recipe)]
    while tries[-1].finished and time.monotonic() < until:
        tries.append(run(replace(recipe, seed=recipe.seed + len(tries))))
    preference = search.resources.preference
    best = min(
        tries, key=lambda it: preference(it.candidate) if it.candidate else (math.inf, it.sampled or 0)
    )
    return replace(best, networks=sum(it.networks for it in tries), finished=tries[-1].finished)


@contextmanager
def on_cluster(task: Task, address: str) -> Iterator[Runner]:
    """If a worker dies, Dask runs its trials again elsewhere.

    If the scheduler does, or no worker is left for some time, the search is cancelled.
    """
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UnusableCluster(
            f"no Dask scheduler answers at {address} ({error}): start one with dask scheduler"
        ) from None
    with client:
        name = f"netgolf-{uuid.uuid4().hex}"
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            for compiled in prepare, prepare_stepwise:  # a worker without netgolf fails here, and says so
                client.submit(compiled, pure=False).result()
        except (TimeoutError, ImportError) as error:
            raise UnusableCluster(
                f"no worker with netgolf has joined ({error}): run dask worker {address}"
            ) from None
        client.register_plugin(_Search(task.without_private_values()), name=name)
        executor = client.get_executor(pure=False)

        last_seen = time.monotonic()

        @lru_cache(1)
        def threads(second: int) -> int:
            nonlocal last_seen
            with suppress(OSError):
                if count := sum(client.nthreads().values()):
                    last_seen = second
                    return int(count)
            if second - last_seen > SECONDS_FOR_A_WORKER:
                raise CancelledError
            return 1

        def submit(recipe: Recipe, prune_above: float) -> Any:
            seconds = SECONDS_PER_THREAD * threads(int(time.monotonic()))
            return executor.submit(_run, name, recipe, prune_above, seconds)

        try:
            yield Runner(submit, lambda: 3 * threads(int(time.monotonic())))
        finally:
            if client.status == "running":
                with suppress(OSError):
                    executor.shutdown(wait=False)
                    client.unregister_worker_plugin(name)
