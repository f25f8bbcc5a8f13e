"""How many honest students are flagged, how many disguised copies are found, and how long that takes.

python benchmarks/copies.py [PART ...] [--tuning] [--weka FOLDER] [--keep FOLDER]

The parts are mixed, alike, scikit-learn, keras, search and speed. Each recipe is trained with many seeds on
each task, and classes of several sizes are drawn from that pool. The limits in leaderboard/ were chosen on
the tasks and seeds of --tuning.
"""

import argparse
import os
import pickle
import sys
import tempfile
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import numpy as np
from disguises import disguise
from netgolf.engine import Activate, Dense, Hidden, Layer, Network, Settings
from netgolf.leaderboard.copies.clustering import find_copies
from netgolf.leaderboard.copies.fingerprints import Fingerprint, fingerprint
from netgolf.nas import Recipe, search, train
from netgolf.submissions import Declaration, grade, read_model, write_model
from netgolf.submissions.formats import USUAL_SUFFIXES
from netgolf.tasks import Task, builtin_names, load_task
from tables import WEKA, make_task, ordinary_model, write_task
from tabulate import tabulate

PARTS = ("mixed", "alike", "scikit-learn", "keras", "search", "speed")
TUNING = ("heart-disease", "iris", "wine", "diabetes")
REPORTED = ("ionosphere", "glass", "vote", "cpu")
MADE_UP = ("prices", "readings", "bends")
SHAPES = ("none", "1:tanh", "2", "3:tanh", "4", "8:sigmoid", "12,8", "16:tanh", "64,32")
WIDTHS = {"linear": SHAPES[:1], "1 to 4 units": SHAPES[1:5], "8 units or more": SHAPES[5:8]}
TRAININGS = {
    "undertrained": Settings(20, learning_rate=0.001),
    "trained": Settings(100),
    "converged": Settings(600, batch_size=1024, learning_rate=0.05, final_rate=0),
    "converged with decay": Settings(600, 1024, learning_rate=0.05, final_rate=0, weight_decay=0.1),
}
NOISES = (0, 0.001, 0.01, 0.03)
"""Each weight is multiplied by 1 plus this much normal noise."""
CLASS_SIZES = (2, 4, 10, 25)
DEALS = 5
"""How often a pool is shuffled and dealt into classes of each size."""
COPIED = 0.1
"""The share of a pool that is copied at a time."""

Chance = np.random.Generator
Entry = tuple[Network, Declaration]
Student = Callable[[Task, Chance], Entry]


@dataclass(frozen=True)
class Kind:
    """A kind of class. The students of one class all work in one of its `ways`, each with their own seed."""

    name: str
    pool: int
    ways: list[Student]


def made_up_task(name: str, folder: Path, chance: Chance) -> Task:
    """A regression on which honest networks agree closely. Some columns' means dwarf their spreads."""
    width = chance.integers(*{"prices": (20, 45), "readings": (5, 10), "bends": (4, 7)}[name])
    rows = chance.normal(size=(300, width))
    line, noise = rows @ (chance.normal(size=width) * 0.7 ** np.arange(width)), chance.normal(size=len(rows))
    targets = {
        "prices": 500_000 + 100_000 * (line + 0.1 * noise),
        "readings": 100_000 + 10 * (line + 0.001 * noise),
        "bends": np.abs(rows[:, :2]).sum(axis=1) + np.tanh(2 * rows[:, 2:]).sum(axis=1) + 0.05 * noise,
    }[name]
    rows[:, 1], rows[:, 3] = 2000 + 10 * rows[:, 1], 0.05 * rows[:, 3] - 120
    threshold = ordinary_model(rows, targets, 0)[1]
    return write_task(folder / f"{name}.toml", rows, targets, classes=0, threshold=threshold, test=range(75))


def seed_from(chance: Chance) -> int:
    return int(chance.integers(2**31))


def some_columns(task: Task, chance: Chance) -> list[str]:
    """Half the students keep every column. Half of the others choose among the same four."""
    if chance.random() < 0.5:
        return list(task.columns)
    offered = task.columns if chance.random() < 0.5 else task.columns[:4]
    chosen = chance.choice(len(offered), chance.integers(2, len(offered)), replace=False)
    return [offered[number] for number in sorted(chosen)]


def one_recipe(shape: str, settings: Settings, columns: int | None = None) -> Student:
    """The hardest class: its entries differ by their seeds alone."""

    def student(task: Task, chance: Chance) -> Entry:
        inputs = task.form(task.columns[:columns], scaling="standard")
        recipe = Recipe(inputs, Hidden.parse(shape), settings, seed_from(chance))
        return train(task, recipe, jobs=1), Declaration()

    return student


def any_recipe(task: Task, chance: Chance) -> Entry:
    settings = Settings(
        epochs=int(chance.choice([30, 100, 300])),
        batch_size=int(chance.choice([16, 32, 1024])),
        learning_rate=float(chance.choice([0.001, 0.01, 0.03])),
        weight_decay=float(chance.choice([0, 0, 0.01])),
    )
    inputs, hidden = (
        task.form(some_columns(task, chance), scaling="standard"),
        Hidden.parse(chance.choice(SHAPES)),
    )
    return train(task, Recipe(inputs, hidden, settings, seed_from(chance)), jobs=1), Declaration()


def any_estimator(task: Task, chance: Chance) -> Entry:
    """A fifth fit a linear model, whose solver has no seed. The rest fit an MLP, by Adam or by L-BFGS."""
    shape = chance.choice(SHAPES[1:]) if chance.random() > 0.2 else "none"
    options = {"solver": chance.choice(["adam", "lbfgs"]), "alpha": chance.choice([0.0001, 0.0001, 0.01, 1])}
    return estimator(task, chance, shape, some_columns(task, chance), **options)


def estimator(
    task: Task,
    chance: Chance,
    shape: str,
    columns: list[str] | None = None,
    raw: bool = False,
    **options: Any,
) -> Entry:
    """`raw` leaves a regression's target unscaled, so that a network may never get near it."""
    from sklearn import linear_model, neural_network

    form = task.form(columns, scaling="standard")
    rows, targets, classes = task.inputs(form, "train")[0], task.targets("train"), len(task.target.categories)
    if not classes and not raw:
        targets = (targets - targets.mean()) / targets.std()
    hidden = Hidden.parse(shape)
    with warnings.catch_warnings(action="ignore"):
        if options.get("solver") == "adam" or hidden:
            fitted = (neural_network.MLPClassifier if classes else neural_network.MLPRegressor)(
                hidden_layer_sizes=[layer.units for layer in hidden],
                activation=hidden[0].activation.replace("sigmoid", "logistic") if hidden else "relu",
                learning_rate_init=0.01,
                random_state=seed_from(chance),
                **options,
            ).fit(rows, targets)
            weights = list(zip(fitted.coefs_, fitted.intercepts_, strict=True))
        else:
            fitted = (linear_model.LogisticRegression if classes else linear_model.Ridge)().fit(rows, targets)
            weights = [(np.atleast_2d(fitted.coef_).T, np.atleast_1d(fitted.intercept_))]
    layers: list[Layer] = []
    names = [*(hidden[0].activation for _ in hidden), output_activation(task)]
    for (kernel, bias), name in zip(weights, names, strict=True):
        layers += [Dense(kernel.astype("f4"), bias.astype("f4")), Activate(name)]
    return Network.stack(layers), Declaration(columns=form.columns, encoding="ordinal", scaling="standard")


def output_activation(task: Task) -> str:
    return {0: "linear", 2: "sigmoid"}.get(len(task.target.categories), "softmax")


def keras_tutorial(folder: Path) -> Student:
    """Everyone fits the usual 12-8 network, with no seed set. It is compiled once for each task."""
    os.environ.setdefault("KERAS_BACKEND", "jax")
    import keras

    models = {}

    def student(task: Task, chance: Chance) -> Entry:
        rows, classes = task.inputs(task.form(scaling="standard"), "train")[0], len(task.target.categories)
        keras.utils.set_random_seed(seed_from(chance))
        layers = [keras.layers.Dense(units, "relu") for units in (12, 8)]
        output = keras.layers.Dense(classes if classes > 2 else 1, output_activation(task))
        fresh = keras.Sequential([keras.Input(rows.shape[1:]), *layers, output])
        if task not in models:
            loss = {0: "mse", 2: "binary_crossentropy"}.get(classes, "sparse_categorical_crossentropy")
            models[task] = fresh
            fresh.compile(keras.optimizers.RMSprop(0.01), loss)
        models[task].set_weights(fresh.get_weights())
        models[task].fit(rows, task.targets("train"), batch_size=64, epochs=20, verbose=0)
        models[task].save(folder / "keras.keras")
        return read_model(folder / "keras.keras"), Declaration(encoding="ordinal", scaling="standard")

    return student


def searcher(task: Task, chance: Chance) -> Entry:
    return search(task, trials=24, seed=seed_from(chance)).network, Declaration()


def disguised(task: Task, entry: Entry, noise: float, chance: Chance, folder: Path) -> Entry:
    """Scaler folded, columns and units shuffled, units rescaled or flipped, and noisy or in any format."""
    feed = grade(task, *entry).pipeline
    assert feed
    columns = chance.permutation(len(feed.form.columns))
    order = np.concatenate([np.flatnonzero(feed.encoder.sources == column) for column in columns])
    copy = disguise(entry[0], order, feed.scaler.scale, feed.scaler.offset, noise, chance)
    if not noise:
        write_model(copy, path := folder / f"copy{chance.choice(USUAL_SUFFIXES)}", replace=True)
        copy = read_model(path)
    taken = tuple(feed.form.columns[column] for column in columns)
    return copy, Declaration(columns=taken, encoding=feed.form.encoding, scaling="none")


def fingerprinted(task: Task, entry: Entry) -> Fingerprint:
    one = fingerprint(task, entry[0], grade(task, *entry))
    assert one
    return one


def groups_among(prints: dict[int, Fingerprint]) -> list[list[int]]:
    return find_copies(prints, lambda key: key)


def scores_alike(task: Task, original: Entry, copy: Entry) -> bool:
    """Even 1% of noise wrecks a network that takes an unscaled column whose mean dwarfs its spread."""
    before, after = (float(grade(task, *entry).train or 0) for entry in (original, copy))
    return abs(after - before) <= 0.02 * before


def false_flags(prints: dict[int, Fingerprint], chance: Chance) -> Counter[object]:
    counts: Counter[object] = Counter()
    counts["pool", "students"], counts["pool", "flagged"] = len(prints), sum(map(len, groups_among(prints)))
    for size in CLASS_SIZES * DEALS:
        for members in chance.permutation(len(prints))[len(prints) % size :].reshape(-1, size).tolist():
            counts[size, "students"] += size
            counts[size, "flagged"] += sum(map(len, groups_among({key: prints[key] for key in members})))
    return counts


def measure(task: Task, entries: list[Entry], chance: Chance, folder: Path) -> Counter[object]:
    """Copies join the pool a few at a time, and count as found if they share a group with their original."""
    prints = {number: fingerprinted(task, entry) for number, entry in enumerate(entries)}
    counts = false_flags(prints, chance)
    compared = [number for number, one in prints.items() if not one.anybodys]
    counts["anybody's"] = len(prints) - len(compared)
    for noise in NOISES:
        originals = chance.permutation(compared)[: round(COPIED * len(entries))].tolist()
        copies = {number: disguised(task, entries[number], noise, chance, folder) for number in originals}
        groups = groups_among(prints | {~number: fingerprinted(task, one) for number, one in copies.items()})
        found = {~key for group in groups for key in group if key < 0 and ~key in group}
        working = {number for number, copy in copies.items() if scores_alike(task, entries[number], copy)}
        counts.update({(noise, "found"): len(found & working), (noise, "working"): len(working)})
    return counts


def kinds(part: str, folder: Path) -> Iterator[Kind]:
    if part == "mixed":
        yield Kind("any recipe", 250, [any_recipe])
    elif part == "alike":
        for training, settings in TRAININGS.items():
            for width, shapes in WIDTHS.items():
                ways = [one_recipe(shape, settings) for shape in shapes]
                yield Kind(f"netgolf, {width}, {training}", 150 if width == "linear" else 30, ways)
        for columns in 1, 3:
            chosen = [TRAININGS["trained"], TRAININGS["converged"]]
            ways = [one_recipe(shape, one, columns) for shape in ("none", "2:tanh", "16") for one in chosen]
            yield Kind(f"netgolf, only {columns} of the columns", 30, ways)
        yield Kind(
            "netgolf, 200 units", 25, [one_recipe("200", Settings(30, 32), columns) for columns in (1, 2, 4)]
        )
    elif part == "scikit-learn":
        yield Kind("scikit-learn, any estimator", 60, [any_estimator])
        solved = partial(estimator, solver="lbfgs", alpha=1, max_iter=400)
        yield Kind("scikit-learn, L-BFGS", 30, [partial(solved, shape=one) for one in ("4", "8:tanh")])
        raw = partial(estimator, raw=True, solver="adam", max_iter=50)
        yield Kind("scikit-learn, unscaled target", 30, [partial(raw, shape=one) for one in ("none", "8")])
        far = partial(raw, shape="64", max_iter=300, batch_size=1024)
        yield Kind("scikit-learn, unscaled target, 64 units", 25, [far])
    elif part == "keras":
        yield Kind("Keras, hidden 12,8", 25, [keras_tutorial(folder)])
    elif part == "search":
        yield Kind("search winners", 25, [searcher])


def pools(kind: Kind, task: Task, kept: Path, tuning: bool) -> Iterator[list[Entry]]:
    """One for each way of working. Those that are in `kept` are not trained again."""
    for number, student in enumerate(kind.ways):
        path = kept / f"{kind.name} {number} {task.name}{' tuning' * tuning}.pickle"
        if not path.exists():
            chance = np.random.default_rng(zlib.crc32(path.name.encode()))
            path.write_bytes(pickle.dumps([student(task, chance) for _ in range(kind.pool)]))
        yield pickle.loads(path.read_bytes())


def rates(counted: dict[str, Counter[object]]) -> str:
    """The share found is among the copies whose training score stays within 2% of the original's."""
    rows = []
    for name, counts in counted.items():
        entries = counts["pool", "students"]
        flagged = (counts[size, "flagged"] / counts[size, "students"] for size in (*CLASS_SIZES, "pool"))
        found = (
            f"{counts[noise, 'found'] / working:.0%}" if (working := counts[noise, "working"]) else ""
            for noise in NOISES
        )
        anybodys = counts["anybody's"] / entries
        rows.append([name, entries, f"{anybodys:.0%}", *(f"{1000 * share:.2g}" for share in flagged), *found])
    headers = [
        "class",
        "networks",
        "anybody's",
        *(f"flagged in 1,000: {size}" for size in CLASS_SIZES),
        "pool",
    ]
    return tabulate(rows, [*headers, *(f"found: noise {noise:.1%}" for noise in NOISES)], "github")


def speed(task: Task) -> str:
    rows = []
    for shape in ("none", "12,8", "64,32", "256,256,256"):
        recipe = Recipe(task.form(scaling="standard"), Hidden.parse(shape), Settings(1))
        result = grade(task, model := train(task, recipe))
        seconds = timeit(partial(fingerprint, task, model, result), number=500) / 500
        rows.append([f"fingerprint, {model.parameters:,} parameters", seconds * 1000])
    inputs = task.form(scaling="standard")
    recipes = (Recipe(inputs, Hidden.parse(SHAPES[seed % 8]), Settings(1), seed) for seed in range(10_000))
    prints = [fingerprinted(task, (train(task, recipe, jobs=1), Declaration())) for recipe in recipes]
    for name, chosen in ("100", prints[:100]), ("1,000", prints[:1000]), ("10,000", prints):
        seconds = timeit(partial(groups_among, dict(enumerate(chosen))), number=1)
        rows.append([f"find_copies, {name} entries", seconds * 1000 / len(chosen)])
    return tabulate(rows, ["step", "ms an entry"], "github", floatfmt=".3f")


def all_tasks(folder: Path, weka: Path, tuning: bool) -> list[Task]:
    chance = np.random.default_rng(int(tuning))
    real = [
        load_task(name) if name in builtin_names() else make_task(name, folder, weka)
        for name in (TUNING if tuning else REPORTED)
    ]
    return real + [made_up_task(name, folder, chance) for name in MADE_UP]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--weka", type=Path, default=WEKA, help="the folder of Weka's example tables")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the trained networks for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, counted = Path(name), {}
        tasks = all_tasks(folder, arguments.weka, arguments.tuning)
        for kind in (kind for part in arguments.parts for kind in kinds(part, folder)):
            chance, counted[kind.name] = np.random.default_rng(0), Counter[object]()
            for task in tasks:
                for pool in pools(kind, task, arguments.keep or folder, arguments.tuning):
                    counted[kind.name] += measure(task, pool, chance, folder)
            print(f"{kind.name}: done", file=sys.stderr)
        if counted:
            print(rates(counted))
        if "speed" in arguments.parts:
            print(speed(tasks[0]))


if __name__ == "__main__":
    main()
