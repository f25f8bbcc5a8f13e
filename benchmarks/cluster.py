"""What a Dask cluster costs, and how large a one the driver can feed. Prints Markdown tables.

python benchmarks/cluster.py [processes] [driver] [--task pima] [--seconds 10]

The clusters are on this machine's loopback. Both parts start from the trials of a real search of the task.
"""

import argparse
import asyncio
import itertools
import multiprocessing
import socket
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager
from dataclasses import replace
from statistics import mean
from typing import Any
from unittest.mock import patch

import dask
import psutil
from distributed import Client, Scheduler, Worker
from netgolf.nas import Recipe, SearchProgress, search
from netgolf.nas.training.threads import thread_count
from netgolf.nas.trials.objective import TrialResult, run_trial
from netgolf.nas.trials.resources import TrialResources
from netgolf.nas.tuning import dask_runner, runners
from netgolf.tasks import Task, load_task

TRIALS, SIMULATED = 200, 64
HERE = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
AT_REST = {
    "admin.tick.interval": "2s",
    "admin.system-monitor.interval": "60s",
    "worker.profile.enabled": False,
}
"""Simulated workers would take a whole core between them just to watch themselves."""
Trials = list[tuple[Recipe, TrialResult, float]]
"""Each with the processor time that it took."""
Rows = Iterator[list[Any]]


def real_trials(task: Task) -> Trials:
    trials: Trials = []

    def noted(resources: TrialResources, stop: Any, recipe: Recipe, prune_above: float) -> TrialResult:
        started, result = time.thread_time(), run_trial(resources, stop, recipe, prune_above)
        trials.append((recipe, result, time.thread_time() - started))
        return result

    with patch.object(runners, "run_trial", noted):
        search(task, trials=TRIALS)
    return trials


def _serve(port: int, workers: int, threads: int, to_act: Trials) -> None:
    """Be the scheduler, or so many workers. Given trials `to_act`, they sleep as long as those took."""
    script = itertools.cycle(to_act)
    if to_act:
        dask.config.set({f"distributed.{key}": value for key, value in AT_REST.items()})

    def asleep(*_: Any, **__: Any) -> TrialResult:
        _, result, seconds = next(script)
        time.sleep(seconds)
        return replace(result, networks=round(1e6 * seconds))  # so that the search adds up their microseconds

    async def serve() -> None:
        servers = [
            Worker("127.0.0.1", port, nthreads=threads, memory_limit=0, **HERE) for _ in range(workers)
        ]
        for server in (servers := servers or [Scheduler(port=port, **HERE)]):
            await server
        await servers[0].finished()

    with (
        patch.object(dask_runner, "run_trial", asleep if to_act else run_trial),
        patch("logging.Logger.handle"),
    ):
        asyncio.run(serve())


@contextmanager
def cluster(processes: int, workers: int, threads: int, to_act: Trials) -> Iterator[tuple[str, list[Any]]]:
    """Its address, and its processes. The scheduler's is the first, and each other holds `workers`."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    spawn, address = multiprocessing.get_context("spawn"), f"tcp://127.0.0.1:{port}"
    started = [
        spawn.Process(target=_serve, args=(port, n, threads, to_act)) for n in [0] + [workers] * processes
    ]
    try:
        for process in started:
            process.start()
        with Client(address, timeout=60) as client:
            client.wait_for_workers(processes * workers, timeout=60)
        yield address, [psutil.Process(process.pid) for process in started]
    finally:
        for process in started:
            process.kill()


def as_they_are() -> Any:
    """Trials are not lengthened in this block."""
    return patch.object(dask_runner, "SECONDS_PER_THREAD", 0)


def processes(task: Task, trials: Trials, seconds: float) -> Rows:
    """The same recipes on the same cores, with no time spent on choosing them."""

    def pace(runner: runners.Runner) -> float:
        wait([runner.submit(recipe, float("inf")) for recipe, _, _ in trials[: 4 * cores]])  # to warm up
        started, running = time.perf_counter(), set()
        for recipe, _, _ in trials:
            if len(running) >= runner.wanted():
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            running.add(runner.submit(recipe, float("inf")))
        wait(running)
        return len(trials) / (time.perf_counter() - started)

    cores = thread_count(None)
    yield ["where the trials run", "trials a second", "against threads"]
    with runners.on_threads(TrialResources(task), cores, float("inf")) as runner:
        yield [f"{cores} threads, without Dask", f"{(plain := pace(runner)):.1f}", ""]
    for count, threads in (1, cores), (cores, 1):
        with (
            cluster(count, 1, threads, []) as (address, _),
            dask_runner.on_cluster(task, address) as runner,
            as_they_are(),
        ):
            found = pace(runner)
        yield [f"{count} worker process(es) of {threads} thread(s)", f"{found:.1f}", f"{found / plain:.0%}"]


def driver(task: Task, trials: Trials, seconds: float) -> Rows:
    """A real search, scheduler and workers, but trials that sleep. Its first fifth is left out."""

    def row(name: str, address: str, servers: list[Any]) -> list[Any]:
        readings: list[list[float]] = []

        def read(now: SearchProgress) -> None:
            if now.done > 0.2 and (not readings or time.monotonic() > readings[-1][0] + 0.5):
                spent = [time.process_time(), *(sum(one.cpu_times()[:2]) for one in servers)]
                readings.append([time.monotonic(), now.trials, now.networks_trained / 1e6, *spent])

        search(task, seconds=seconds, scheduler=address, on_progress=read)
        wall, count, slept, *spent = (
            last - first for first, last in zip(readings[0], readings[-1], strict=True)
        )
        costs = (f"{1000 * one / count:.1f} ms" for one in spent)
        return [name, f"{count / wall:.0f}", f"{slept / wall:.0f} of {SIMULATED}", *costs]

    yield ["trials", "a second", "workers busy", "driver", "scheduler", "Dask in a worker"]
    with cluster(1, SIMULATED, 1, trials) as (address, servers):
        with as_they_are():
            yield row(f"as on one machine, {1000 * mean(one[2] for one in trials):.0f} ms", address, servers)
        yield row("lengthened, as by default", address, servers)


def main() -> None:
    parts = {"processes": processes, "driver": driver}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--task", default="pima")
    parser.add_argument("--seconds", type=float, default=10, help="for each search on simulated workers")
    options = parser.parse_args()
    trials = real_trials(task := load_task(options.task))
    for part in options.parts:
        print()
        for number, row in enumerate(parts[part](task, trials, options.seconds)):
            print(
                f"| {' | '.join(map(str, row))} |" + ("" if number else f"\n|{' --- |' * len(row)}"),
                flush=True,
            )


if __name__ == "__main__":
    main()
