"""Throughput of `netgolf train` beside JAX, on one core: 8-8-1 relu, batch 16, Adam, 256 restarts.

python benchmarks/training.py
"""

import os

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from netgolf.engine import Hidden, Settings
from netgolf.nas import Recipe, train
from netgolf.submissions import grade
from tables import write_task

ROWS, BATCH, RESTARTS, RATE = 656, 16, 256, 0.01
EPOCHS, COMMAND_EPOCHS, ROUNDS = 200, 5000, 7


def jax_trainer(rows: np.ndarray, targets: np.ndarray) -> Callable[[], float]:
    """As in netgolf, restarts share their batches. Calling the result trains, and gives the best accuracy."""
    x, y = jnp.asarray(rows, jnp.float32), jnp.asarray(targets, jnp.float32)

    def logits(weights: Any, batch: Any) -> Any:
        return (jax.nn.relu(batch @ weights[0] + weights[1]) @ weights[2] + weights[3])[:, 0]

    def loss(weights: Any, batch: Any, wanted: Any) -> Any:
        z = logits(weights, batch)
        return jnp.mean(jax.nn.softplus(z) - wanted * z)

    def step(state: Any, batch: Any) -> Any:
        weights, mean, square, count = state
        gradient = jax.grad(loss)(weights, *batch)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, gradient)
        rate = RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        weights = jax.tree.map(lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-7), weights, mean, square)
        return (weights, mean, square, count + 1), None

    def epoch(state: Any, order: Any) -> Any:
        return jax.lax.scan(step, state, (x[order], y[order]))[0], None

    def restart(key: Any, orders: Any) -> Any:
        glorot, keys = jax.nn.initializers.glorot_uniform(), jax.random.split(key)
        weights = [glorot(keys[0], (8, 8)), jnp.zeros(8), glorot(keys[1], (8, 1)), jnp.zeros(1)]
        zeros = jax.tree.map(jnp.zeros_like, weights)
        weights = jax.lax.scan(epoch, (weights, zeros, zeros, 1.0), orders)[0][0]
        return jnp.mean((logits(weights, x) > 0) == y)

    random = np.random.default_rng(0)
    orders = jnp.array([random.permutation(ROWS).reshape(-1, BATCH) for _ in range(EPOCHS)])
    run, keys = jax.jit(jax.vmap(restart, (0, None))), jax.random.split(jax.random.key(0), RESTARTS)
    return lambda: float(run(keys, orders).max())


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    rows = random.normal(size=(ROWS + 100, 8))
    targets = rows[:, 0] * rows[:, 1] + rows[:, 2] + random.normal(size=len(rows)) > 0
    task = write_task(
        folder / "speed.toml", rows, targets, classes=2, threshold=0.85, test=range(ROWS, len(rows))
    )
    recipe = Recipe(task.form(), (Hidden(8, "relu"),), Settings(EPOCHS, BATCH, learning_rate=RATE))
    options = f"--hidden 8:relu --epochs {COMMAND_EPOCHS} --restarts {RESTARTS} --jobs 1 --force"
    command = [
        sys.executable,
        "-m",
        "netgolf.cli",
        "train",
        task.source,
        *options.split(),
        "--out",
        f"{folder}/m.h5",
    ]

    def ours() -> float:
        return float(grade(task, train(task, recipe, restarts=RESTARTS, jobs=1)).train or 0)

    theirs = jax_trainer(rows[:ROWS], targets[:ROWS])
    print(f"Best training accuracy: JAX {theirs():.1%}, netgolf {ours():.1%}")  # which also warms both up
    trainers = {
        "JAX jit + scan + vmap, warm": (theirs, EPOCHS),
        "netgolf.nas.train, warm": (ours, EPOCHS),
        "netgolf train, whole command": (
            lambda: subprocess.run(command, check=True, capture_output=True),
            COMMAND_EPOCHS,
        ),
    }
    rounds = [
        [seconds(work) / epochs / RESTARTS * 1e6 for work, epochs in trainers.values()] for _ in range(ROUNDS)
    ]
    medians = np.median(rounds, axis=0)
    for name, median in zip(trainers, medians, strict=True):
        print(f"{name:30} {median:5.2f} microseconds a network and epoch, {medians[0] / median:.1f}x JAX")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
