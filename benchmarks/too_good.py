"""How often an honest entry is flagged as too good for unseen rows, and how often one that saw them is.

python benchmarks/too_good.py [TASK ...] [--weka FOLDER]
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from netgolf.engine import Hidden, Settings
from netgolf.leaderboard.too_good import outdone
from netgolf.nas import Recipe, search, train
from netgolf.submissions import Grade, grade
from netgolf.tasks import Task, builtin_names, load_task
from netgolf.tasks.definition import Split
from tables import WEKA, make_task, write_task
from tabulate import tabulate

TASKS = ("pima", "breast-cancer", "heart-disease", "heart-failure", "wisconsin", "diabetes")
RECIPES = list(product(("2:tanh", "4", "12,8", "32,16"), (100, 1000)))
"""Hidden layers and epochs."""
SEEDS, TRIES = 25, 20
LEAKS, SEARCHES, TRIALS = 5, 5, 150
KINDS = ("honest", f"best of {TRIES}", "search winners", "split anew", "trained on both")


def graded(task: Task, seen: Task, hidden: str, epochs: int, seed: int) -> Grade:
    """On `task`, of a network that was trained on the training rows of `seen`."""
    recipe = Recipe(task.form(scaling="standard"), Hidden.parse(hidden), Settings(epochs), seed)
    return grade(task, train(seen, recipe, jobs=1))


def split_anew(task: Task, left_out: int, seed: int) -> Task:
    rows = np.random.default_rng(seed).choice(len(task.table), left_out, replace=False)
    about = task.definition.model_copy(update={"split": Split.model_validate({"test": rows.tolist()})})
    return replace(task, definition=about).with_table(task.table)


def entries(task: Task) -> Iterator[list[Grade]]:
    """Of each of KINDS."""
    honest = [graded(task, task, *recipe, seed) for recipe in RECIPES for seed in range(SEEDS)]
    yield honest
    random = np.random.default_rng(0)
    tries = [random.choice(len(honest), TRIES, replace=False) for _ in range(100)]
    yield [
        min((honest[n] for n in some), key=lambda one: task.metric.to_error(one.test or 0)) for some in tries
    ]
    yield [search(task, trials=TRIALS, seed=seed, jobs=1).grade for seed in range(SEARCHES)]
    for left_out in len(task.table) // 5, 1:
        yield [
            graded(task, split_anew(task, left_out, seed), *recipe, seed)
            for recipe in RECIPES
            for seed in range(LEAKS)
        ]


def spirals(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    turn, classes = random.uniform(0.5, 4 * np.pi, 600), np.arange(600) % 2
    points = turn * np.exp(1j * (turn + np.pi * classes))
    return np.c_[points.real, points.imag] + random.normal(0, 0.4, (600, 2)), classes


def chessboard(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Of three squares by three, beside two columns of noise."""
    rows = random.uniform(0, 3, (600, 4))
    return rows, np.floor(rows[:, :2]).sum(axis=1) % 2


MADE_UP = {"spirals": spirals, "chessboard": chessboard}
"""Tables that a network can learn almost perfectly, and a simple model can't."""


def task_named(name: str, folder: Path, weka: Path) -> Task:
    if name in MADE_UP:
        table = MADE_UP[name](np.random.default_rng(0))
        return write_task(folder / f"{name}.toml", *table, classes=2, threshold=0.9, test=range(450, 600))
    return load_task(name) if name in builtin_names() else make_task(name, folder, weka)


def flagged(task: Task, grades: list[Grade]) -> str:
    return f"{sum(outdone(task, one) is not None for one in grades)} of {len(grades)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=(*TASKS, *MADE_UP))
    parser.add_argument("--weka", type=Path, default=WEKA)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name in options.tasks:
            task = task_named(name, Path(folder), options.weka)
            kinds = list(entries(task))
            passes = [one for grades in kinds[-2:] for one in grades if one.verdict == "pass"]
            rows.append([name, *(flagged(task, grades) for grades in (*kinds, passes))])
    print(tabulate(rows, ("task", *KINDS, "passes among those two"), "pipe"))


if __name__ == "__main__":
    main()
