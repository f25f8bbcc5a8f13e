"""Training speed beside JAX, scikit-learn and Keras, warm and at equal work, on synthetic rows.

python benchmarks/training.py [restarts cores single wide songs untuned start]

Each part runs in a process of its own. Times are medians of interleaved rounds.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from trainers import Trainer, Work, with_jax, with_keras, with_netgolf, with_scikit_learn

PEERS = {"JAX": with_jax, "scikit-learn": with_scikit_learn, "Keras": with_keras}
SMALL = [
    Work("3:tanh", 200, restarts=256),
    Work("8:relu", 200, restarts=256),
    Work("8:relu,16:relu", 100, restarts=256),
    Work("5:relu,8:tanh", 500, rows=100, columns=4, classes=3, batch=10, restarts=256),
]
SONGS = Work("8:relu", 10, rows=463_715, columns=90, classes=0, batch=256)
WIDE = [
    Work("128:relu", 3, rows=20_000, columns=784, classes=10, batch=128),
    Work("200:relu,200:relu,200:relu", 3, rows=50_000, columns=40, classes=0, batch=2048),
]
UNTUNED = [
    Work("12:relu,6:tanh", 50, rows=2000, columns=20, batch=32, restarts=64),
    Work("32:relu", 20, rows=1400, columns=64, classes=10, batch=50, restarts=16),
    Work("6:tanh", 50, rows=300, columns=13, batch=1, restarts=32),
    Work("20:tanh", 100, rows=1000, columns=11, batch=4),
    Work("100:relu,50:relu", 20, rows=10_000, columns=30, classes=5, batch=100),
    Work("512:relu", 3, rows=20_000, columns=200, classes=10, batch=256),
    Work("128:tanh,128:tanh,128:tanh", 3, rows=50_000, columns=60, batch=512),
    replace(SMALL[1], rows=6560, epochs=20),
    replace(SONGS, hidden="32:relu", rows=4_637_150, epochs=2),
]


def race(work: Work, trainers: dict[str, Trainer], rounds: int) -> float:
    """Print how many times quicker the first is than each other, and return that for the second."""
    errors = [train() for train in trainers.values()]  # which also warms them up
    times = np.zeros((rounds, len(trainers)))
    for number in range(rounds):
        for place, train in enumerate(trainers.values()):
            time.sleep(0.1)  # for the last one's threads to stop spinning
            started = time.perf_counter()
            train()
            times[number, place] = time.perf_counter() - started
    each = np.median(times, axis=0) / work.epochs / work.restarts
    print(f"{work.rows:,} x {work.columns}, {work.hidden}, batch {work.batch}, {work.restarts} restarts")
    for name, seconds, error in zip(trainers, each, errors, strict=True):
        ratio = seconds / each[0]
        print(
            f"  {name:14}{seconds * 1e6:14,.2f} us a network and epoch {ratio:8.2f}x  error {error:.3f}",
            flush=True,
        )
    return float(each[1] / each[0])


def against(peers: list[str], work: Work, folder: Path, rounds: int = 5) -> float:
    return race(
        work, {"netgolf": with_netgolf(work, folder)} | {name: PEERS[name](work) for name in peers}, rounds
    )


def restarts(folder: Path) -> None:
    one_thread = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {one_thread}".strip()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    ratios = [against(["JAX"], work, folder) for work in SMALL]
    print(f"On one core, geometric mean {np.exp(np.log(ratios).mean()):.2f}x JAX")


def cores(folder: Path) -> None:
    for work in SMALL:
        longer = replace(work, epochs=5 * work.epochs)
        race(longer, {f"{jobs} core(s)": with_netgolf(longer, folder, jobs) for jobs in (2, 1)}, 5)


def single(folder: Path) -> None:
    against(list(PEERS), Work("16:relu", 100, rows=668, batch=10), folder, 3)
    against(["JAX", "scikit-learn"], Work("8:relu,16:relu", 200, rows=668), folder, 3)
    model_3 = ",".join(f"{units}:leaky_relu" for units in (8, 64, 128, 64))
    against(list(PEERS), Work(model_3, 100, rows=668, batch=12), folder, 3)


def wide(folder: Path) -> None:
    for work in WIDE:
        ours = {"netgolf": with_netgolf(work, folder), "with --jobs 1": with_netgolf(work, folder, 1)}
        race(work, ours | {"JAX": with_jax(work)}, 9)


def songs(folder: Path) -> None:
    against(["JAX"], SONGS, folder)
    against(["JAX"], replace(SONGS, hidden="64:relu"), folder)
    against(["JAX", "scikit-learn"], replace(SONGS, hidden="256:relu,256:relu", epochs=3), folder, 3)


def untuned(folder: Path) -> None:
    for work in UNTUNED:
        against(["JAX"], work, folder, 3)


def start(folder: Path) -> None:
    command = [
        sys.executable,
        "-m",
        "netgolf.cli",
        "train",
        "iris",
        "--hidden",
        "8",
        "--force",
        "--out",
        "m.h5",
    ]
    for name in "first", "second", "third":
        started, cache = time.perf_counter(), {"NUMBA_CACHE_DIR": str(folder)}
        subprocess.run(command, check=True, capture_output=True, cwd=folder, env=os.environ | cache)
        print(f"The {name} `netgolf train` takes {time.perf_counter() - started:.2f} s")


PARTS = {part.__name__: part for part in (restarts, cores, single, wide, songs, untuned, start)}

if __name__ == "__main__":
    if len(chosen := sys.argv[1:] or list(PARTS)) > 1:
        for name in chosen:
            subprocess.run([sys.executable, __file__, name], check=True)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"== {chosen[0]}")
            PARTS[chosen[0]](Path(scratch))
