"""How small netgolf's networks are, beside those of other searches. Prints Markdown tables.

python benchmarks/search.py [built-in] [peers] [tables] [private] [--weka FOLDER] [--keep FOLDER]

The built-in tasks need their data (netgolf task add-data). Run nothing else meanwhile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from netgolf.nas import search
from netgolf.tasks import Task, load_task
from peers import keras_tuner, optuna_over_mlp
from tables import NAMES, SLACK, WEKA, make_task, ordinary_model

BUILT_IN = ("pima", "breast-cancer", "heart-failure", "heart-disease", "iris")
Rows = Iterator[list[Any]]


def built_in(options: argparse.Namespace, folder: Path) -> Rows:
    """The whole command, with --time 60 and seeds 0 to 4. Real Keras counts each winner."""
    os.environ.setdefault("KERAS_BACKEND", "jax")
    import keras

    (folder := options.keep or folder).mkdir(parents=True, exist_ok=True)
    yield ["task", "median parameters", "seeds 0-4", "median unseen estimate", "longest run"]
    for name in options.tasks:
        sizes, estimates, times = [], [], []
        for seed in range(5):
            file = folder / f"{name}-{seed}.h5"
            arguments = ["search", name, "--time", "60", "--seed", str(seed), "--json", "--out", file]
            started = time.monotonic()
            result = json.loads(
                subprocess.run([sys.executable, "-m", "netgolf.cli", *arguments], capture_output=True).stdout
            )
            times.append(time.monotonic() - started)
            size = keras.models.load_model(file, compile=False).count_params()
            if size != result["parameters"]:
                raise ValueError(f"Keras counts {size} parameters in {file}, not {result['parameters']}")
            sizes.append(size if result["verdict"] == "pass" else float("inf"))
            estimates.append(result["unseen_estimate"])
        listed = ", ".join(map(str, sizes))
        yield [name, median(sizes), listed, f"{median(estimates):.1%}", f"{max(times):.1f} s"]


def peers(options: argparse.Namespace, folder: Path) -> Rows:
    """60 s each, on the three built-in tasks that are hard to pass at all."""
    yield ["task", "search", "parameters", "best score", "trials"]
    runs = [(name, "Optuna over scikit-learn's MLP") for name in BUILT_IN[:3]] + [("pima", "KerasTuner")]
    for name, peer in runs:
        task = load_task(name)
        found = (
            keras_tuner(task, 60, 0) if peer == "KerasTuner" else optuna_over_mlp(task, 60, 0, columns=False)
        )
        yield [name, peer, found.parameters or "none passes", f"{found.best_score:.1%}", found.trials]


def tables(options: argparse.Namespace, folder: Path) -> Rows:
    """Equal time for all, on a new split and seed each round. A cell lists the rounds."""
    yield ["table", "threshold", "netgolf", "peer", "peer choosing columns", "sooner at the peer's size"]
    ratios: dict[str, list[float]] = {"plain": [], "columns": [], "sooner": []}
    for name in NAMES:
        rounds = []
        for seed in range(options.rounds):
            task = make_task(name, folder, options.weka, seed=seed)
            ours = search(task, seconds=options.seconds, seed=seed)
            size = ours.grade.parameters if ours.grade.verdict == "pass" else None
            plain, columns = (
                optuna_over_mlp(task, options.seconds, seed, columns=chooses) for chooses in (False, True)
            )
            level = [
                when
                for when, find in ours.history
                if find.passes and find.parameters <= (plain.parameters or 0)
            ]
            sooner = plain.seconds / level[0] if level else None
            for key, peer in ("plain", plain), ("columns", columns):
                ratios[key] += [size / peer.parameters] if size and peer.parameters else []
            ratios["sooner"] += [sooner] if sooner else []
            rounds.append(
                [
                    task.metric.show(task.threshold),
                    size,
                    plain.parameters,
                    columns.parameters,
                    sooner and f"{sooner:.1f}x",
                ]
            )
        yield [name, *(", ".join(str(cell or "-") for cell in cells) for cells in zip(*rounds, strict=True))]
    means = {key: geometric_mean(values) for key, values in ratios.items()}
    yield [
        "geometric mean",
        "",
        "",
        *(f"ours is {means[key]:.2f} of it" for key in ("plain", "columns")),
        f"{means['sooner']:.1f}x",
    ]


def private(options: argparse.Namespace, folder: Path) -> Rows:
    """How often a winner meets the threshold on private rows too, over five splits of 4 s each.

    Beside it stands the ordinary model that the threshold comes from, which has no limit on its size.
    """
    yield ["table", "slack", "netgolf holds", "the ordinary model holds", "netgolf's parameters"]
    for slack in SLACK, 3 * SLACK:
        totals = np.zeros(2, int)
        for name in NAMES:
            tasks = [
                make_task(name, folder, options.weka, seed=seed, private=True, slack=slack)
                for seed in range(5)
            ]
            results = [search(task, seconds=4, seed=seed) for seed, task in enumerate(tasks)]
            passed = [result.unseen_estimate for result in results if result.grade.verdict == "pass"]
            held = [sum(estimate.meets for estimate in passed if estimate), sum(map(_ordinary_holds, tasks))]
            totals += held
            sizes = ", ".join(str(result.grade.parameters) for result in results)
            yield [name, f"{slack:.0%}", *(f"{count} of 5" for count in held), sizes]
        yield ["all", f"{slack:.0%}", *(f"{count} of {5 * len(NAMES)}" for count in totals), ""]


def _ordinary_holds(task: Task) -> bool:
    rows, hidden_rows = task.inputs(task.form(), "train", "private")
    model, _ = ordinary_model(rows, task.targets("train"), len(task.target.categories))
    score = task.metric.score(model.predict(hidden_rows), task.targets("private"))
    return task.metric.meets(score, task.threshold)


def main() -> None:
    parts = {"built-in": built_in, "peers": peers, "tables": tables, "private": private}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--weka", type=Path, default=WEKA, help="the folder of Weka's example tables")
    parser.add_argument("--keep", type=Path, help="a folder for the built-in tasks' model files")
    parser.add_argument("--tasks", nargs="+", default=BUILT_IN, help="those of the built-in part")
    parser.add_argument("--seconds", type=float, default=20, help="for each search of the other tables")
    parser.add_argument("--rounds", type=int, default=2, help="for each of the other tables")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            print()
            for number, row in enumerate(parts[part](options, Path(folder))):
                print(
                    f"| {' | '.join(map(str, row))} |" + ("" if number else f"\n|{' --- |' * len(row)}"),
                    flush=True,
                )


if __name__ == "__main__":
    main()
