import os
import threading
from collections import Counter

import numpy as np
import pytest
from netgolf.engine import Architecture, Hidden, Settings, trainer
from netgolf.engine.activations import FIXED, TRAINABLE
from netgolf.engine.kernels import cost_model, team
from netgolf.engine.kernels.batches import CACHED
from netgolf.engine.kernels.buffers import layout
from netgolf.engine.trainer import Cohort, Examples, Stop, Stopped
from netgolf.engine.training.sparsity import Sparsity


@pytest.fixture
def small_work(monkeypatch):
    """Makes teams for the smallest networks, and changes them in the middle of epochs."""
    monkeypatch.setattr(cost_model, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(cost_model, "WORK_PER_PROBE", 10_000)
    monkeypatch.setattr(trainer, "WORK_SCORED_TOGETHER", 50_000)


def random_problem(random):
    columns, rows, sparse = int(random.integers(1, 50)), random.integers(20, 700), random.random() < 0.3
    hidden = tuple(
        Hidden(int(units), random.choice(FIXED if sparse else TRAINABLE), bias, dropout=0.3 * dropout)
        for units in random.integers(1, 40, random.integers(4))
        for bias, dropout in [(random.random(2) < [0.8, 0.3]).tolist()]
    )
    sparsity = Sparsity(links=45, skips=tuple(range(1, len(hidden) + 1))) if sparse else None
    outputs, loss = (3, "categorical_crossentropy") if random.random() < 0.5 else (1, "mean_squared_error")
    batch_size, noise = int(random.integers(17, 400)), random.choice([0, 0.2])
    settings = Settings(4, batch_size, learning_rate=1e-3, input_noise=noise, pruning=2 * sparse)
    examples = Examples(random.normal(size=(rows, columns)), random.integers(3, size=rows))
    return Architecture(columns, hidden, outputs, loss, sparsity=sparsity), settings, examples


def test_any_number_of_threads_gives_the_bits_of_one(small_work):
    random = np.random.default_rng(0)
    for _ in range(40):
        _, _, examples = problem = random_problem(random)
        alone, shared = (Cohort(*problem, 0, lane=2, threads=n) for n in (1, int(random.integers(2, 8))))
        expected = alone.advance(4, keep_all=True)
        assert np.isfinite(expected).all()
        assert np.array_equal(np.r_[shared.advance(3, keep_all=True), shared.advance(1)], expected), problem
        assert np.array_equal(*(one.errors_and_losses(expected, examples) for one in (alone, shared)))


@pytest.mark.parametrize("columns", [3, 31, 32, 33, 34, 49, 300])
def test_prefetching_a_large_table_changes_no_bit(small_work, columns):
    """Only a single network queues its rows, so the cohort is the reference."""
    random, rows = np.random.default_rng(columns), CACHED // columns + 7
    examples = Examples(random.normal(size=(rows, columns)), random.normal(size=rows))
    architecture = Architecture(columns, Hidden.parse("9,3"), 1, "mean_squared_error")
    problem = architecture, Settings(1, 300, learning_rate=1e-3), examples, 0
    expected = Cohort(*problem).advance(1)[..., :1]
    for threads in 1, 2, 3:
        assert np.array_equal(Cohort(*problem, lane=0, threads=threads).advance(1), expected)


def test_two_threads_leave_a_narrow_networks_weights_to_one_and_share_a_wide_ones():
    def shares(units):
        buffers = layout(Architecture(90, (Hidden(units),), 1, "mean_squared_error"), 0.0, True, 2)
        return np.diff(buffers.shares[:, 1]) / buffers.size

    assert shares(8).tolist() == [0, 1]
    assert shares(64) == pytest.approx([0.5, 0.5], abs=0.02)


def test_a_member_does_the_shares_of_those_who_never_come(small_work, monkeypatch):
    problem = random_problem(np.random.default_rng(1))
    expected = Cohort(*problem, 0, lane=0).advance(4)
    monkeypatch.setattr(trainer, "team_of", lambda size: team.team_of(size)[-1:])
    assert np.array_equal(Cohort(*problem, 0, lane=0, threads=4).advance(4), expected)


def test_the_caller_is_a_member_so_that_only_the_others_need_a_core(small_work, monkeypatch):
    cohort, threads = Cohort(*random_problem(np.random.default_rng(1)), 0, lane=0, threads=2), set()
    train = trainer.loop.train_or_score
    monkeypatch.setattr(
        trainer.loop, "train_or_score", lambda *work: (threads.add(threading.get_ident()), train(*work))
    )
    cohort.advance(4)
    assert threading.get_ident() in threads
    assert len(threads) <= 2


def test_a_stop_ends_every_member_of_a_team(small_work, monkeypatch):
    monkeypatch.setattr(cost_model, "WORK_PER_PROBE", 10**18)
    architecture, _, examples = random_problem(np.random.default_rng(1))
    threads, stop = 2 * os.cpu_count(), Stop()
    cohort = Cohort(architecture, Settings(10**6, 256), examples, 0, stop=stop, lane=0, threads=threads)
    threading.Timer(0.05, stop.set).start()
    with pytest.raises(Stopped):
        cohort.advance(10**6)
    cohort._pool.shutdown()  # which waits for them all


@pytest.mark.parametrize(("before", "after"), [(8, 1), (1, 4), (2, 8)])
def test_most_steps_go_to_the_quickest_team_also_after_that_changes(before, after, monkeypatch):
    clock, taken = [0.0], []

    def take_steps(threads, first, end):
        assert first == len(taken)
        for step in range(first, end):
            clock[0] += 1 + abs(np.log2(threads / (before if step < 5000 else after)))
            taken.append(threads)

    monkeypatch.setattr(cost_model, "perf_counter", lambda: clock[0])
    tuner = cost_model.TeamTuner(100_000, 256, threads=8)
    for first in range(0, 10_000, 100):
        tuner.run(take_steps, first, first + 100)
    assert len(taken) == 10_000
    assert min(Counter(taken[:5000])[before], Counter(taken[5000:])[after]) > 4400
