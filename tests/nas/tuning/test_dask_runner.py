import pickle
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import Client
from netgolf.nas import Recipe, UnusableCluster, replay, search
from netgolf.nas.trials.objective import TrialResult
from netgolf.nas.trials.resources import TrialResources
from netgolf.nas.tuning import dask_runner
from netgolf.tasks import load_task


@contextmanager
def started_cluster():
    """A real scheduler and two real workers on loopback, which have no copy of any data."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    dask, address = Path(sys.executable).with_name("dask"), f"tcp://127.0.0.1:{port}"
    here = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = subprocess.Popen([dask, "scheduler", "--port", str(port), *here])
    workers = [
        subprocess.Popen([dask, "worker", address, "--nthreads", "1", "--no-nanny", *here]) for _ in range(2)
    ]
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)
    finally:
        for process in *workers, scheduler:
            process.kill()
            process.wait()


@pytest.fixture
def cluster():
    with started_cluster() as own:
        yield own


@pytest.fixture(scope="module")
def common_cluster(tmp_path_factory):
    """For the tests that kill no part of it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETGOLF_HOME", str(tmp_path_factory.mktemp("workers")))
        with started_cluster() as common:
            yield common


def test_a_search_outlives_a_killed_worker_and_its_winner_replays(cluster, make_task):
    inputs = np.random.default_rng(0).normal(size=(300, 5))
    task = make_task(inputs, inputs[:, 0] * inputs[:, 1] > 0, test=100, threshold=0.9)
    task.baseline()
    Path("made.csv").unlink()

    def kill_one(progress):
        if progress.trials >= 20:
            cluster.workers[0].kill()

    result = search(task, trials=100, scheduler=cluster.address, on_progress=kill_one)
    assert cluster.workers[0].poll() is not None
    assert (result.trials, result.grade.verdict, result.cut_short) == (100, "pass", None)
    assert replay(task, result.network).matches


def test_a_cluster_runs_qualifiers_on_a_large_table(common_cluster, make_task, monkeypatch):
    monkeypatch.setattr("netgolf.nas.profiles.large.MAX_WORK", 2e6)
    inputs = np.random.default_rng(0).normal(size=(24_000, 4))
    task = make_task(inputs, inputs[:, 0] * inputs[:, 1] > 0, test=4000, threshold=0.9)
    result = search(task, trials=20, scheduler=common_cluster.address)
    assert (result.trials, result.grade.verdict) == (20, "pass")
    assert any(candidate.recipe.qualifier for candidate in result.front)
    assert replay(task, result.network).matches


@pytest.mark.parametrize(("seconds", "seeds"), [(0, 1), (1, 1), (3.5, 4), (100, 6)])
def test_a_short_trial_goes_on_with_more_seeds_until_it_is_stopped(seconds, seeds, monkeypatch):
    task, tried = load_task("iris"), []

    def one_second(resources, stop, recipe, prune_above):
        tried.append(recipe.seed)
        return TrialResult(None, 16, finished=len(tried) < 6)

    plugin = SimpleNamespace(task=task, resources=TrialResources(task), stop=None)
    monkeypatch.setattr(dask_runner, "get_worker", lambda: SimpleNamespace(plugins={"search": plugin}))
    monkeypatch.setattr(dask_runner, "time", SimpleNamespace(monotonic=lambda: len(tried)))
    monkeypatch.setattr(dask_runner, "run_trial", one_second)
    result = dask_runner._run("search", Recipe(task.form(), (), seed=7), np.inf, seconds)
    assert (tried, result.networks, result.finished) == ([*range(7, 7 + seeds)], 16 * seeds, seeds < 6)


def test_a_lengthened_trial_gives_a_winner_that_replays(common_cluster, monkeypatch):
    monkeypatch.setattr("netgolf.nas.tuning.dask_runner.SECONDS_PER_THREAD", 0.05)
    result = search(task := load_task("iris"), trials=20, scheduler=common_cluster.address)
    assert result.trials == 20
    assert result.networks_trained > 20 * 16
    assert replay(task, result.network).matches


@pytest.mark.parametrize("lost", ["scheduler", "workers"])
def test_a_search_that_loses_its_cluster_keeps_its_best(cluster, lost, monkeypatch):
    def kill(progress):
        if progress.trials >= 20:
            monkeypatch.setattr("netgolf.nas.tuning.dask_runner.SECONDS_FOR_A_WORKER", 1)
            for process in cluster.workers if lost == "workers" else [cluster.scheduler]:
                process.kill()

    result = search(load_task("iris"), trials=10_000, scheduler=cluster.address, on_progress=kill)
    assert result.cut_short == "it lost its cluster"
    assert result.grade.verdict == "pass"


def test_private_values_are_not_sent_to_workers(make_task):
    inputs = np.r_[[[123456.789]], np.arange(9.0)[:, None]]
    task = make_task(inputs, np.arange(10) % 2, test=3, threshold=0.5, extra="split.private = [0]")
    task.baseline()
    assert inputs[0].tobytes() in pickle.dumps(task)
    assert inputs[0].tobytes() not in pickle.dumps(task.without_private_values())


def test_an_address_without_a_scheduler_is_refused(free_port):
    with pytest.raises(UnusableCluster, match="no Dask scheduler answers"):
        search(load_task("iris"), trials=1, scheduler=f"tcp://127.0.0.1:{free_port}")


def test_without_dask_a_cluster_is_refused_with_the_way_to_install_it(netgolf, monkeypatch, free_port):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "netgolf.nas.tuning.dask_runner", raising=False)
    line = f"search iris --out m.h5 --json --scheduler tcp://127.0.0.1:{free_port}"
    assert "needs Dask" in netgolf(line, status=2).json["error"]
