"""How many disguised copies are found, how many honest entries are flagged, and how long that takes.

python benchmarks/copies.py [PART ...] [--tuning] [--weka FOLDER]

The parts are mixed, alike, scikit-learn, keras, search and speed. The share found is among the copies whose
training score stays within 2% of the original's, and in brackets among all. The limits in leaderboard/ were
chosen on the tasks of --tuning, and the reported tasks played no part.
"""

import argparse
import os
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from netgolf.engine import Activate, Dense, Hidden, Layer, Network, Settings
from netgolf.engine.folding import fold_before
from netgolf.leaderboard.copies import Fingerprint, find_copies, fingerprint
from netgolf.nas import Recipe, search, train
from netgolf.submissions import SUFFIXES, Declaration, grade, read_model, write_model
from netgolf.tasks import Task, builtin_names, load_task
from tables import WEKA, make_task
from tabulate import tabulate

PARTS = ("mixed", "alike", "scikit-learn", "keras", "search", "speed")
TUNING = ("heart-disease", "breast-cancer", "iris", "wine", "diabetes", "wisconsin")
REPORTED = ("ionosphere", "glass", "vote", "cpu")
SHAPES = ("none", "1:tanh", "2", "3:tanh", "4", "8:sigmoid", "12,8", "16:tanh", "64,32")
NARROW = ("none", "2:tanh", "32")
NOISES = (0, 0.001, 0.01, 0.03)
"""Each weight is multiplied by 1 plus this much normal noise."""
SMALL_CLASS = 25
COPIED = 0.1
"""The share of a class that is copied at a time."""

Chance = np.random.Generator
Entry = tuple[Network, Declaration]
Student = Callable[[Task, Chance], Entry]


def seed_from(chance: Chance) -> int:
    return int(chance.integers(2**31))


def some_columns(task: Task, chance: Chance) -> list[str]:
    """Half the students keep every column. Half of the others choose among the same four."""
    if chance.random() < 0.5:
        return list(task.columns)
    offered = task.columns if chance.random() < 0.5 else task.columns[:4]
    chosen = chance.choice(len(offered), chance.integers(2, len(offered)), replace=False)
    return [offered[number] for number in sorted(chosen)]


def one_recipe(shape: str, columns: int | None = None) -> Student:
    """The hardest class: its entries differ by their seeds alone."""

    def student(task: Task, chance: Chance) -> Entry:
        inputs = task.form(task.columns[:columns], scaling="standard")
        recipe = Recipe(inputs, Hidden.parse(shape), Settings(100), seed_from(chance))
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


def scikit_learn(task: Task, chance: Chance) -> Entry:
    """A fifth fit a linear model, whose solver has no seed. The rest fit an MLP, by Adam or by L-BFGS."""
    from sklearn import linear_model, neural_network

    form = task.form(some_columns(task, chance), scaling="standard")
    rows, targets, classes = task.inputs(form, "train")[0], task.targets("train"), len(task.target.categories)
    if not classes:
        targets = (targets - targets.mean()) / targets.std()
    hidden = Hidden.parse(chance.choice(SHAPES[1:])) if chance.random() > 0.2 else ()
    with warnings.catch_warnings(action="ignore"):
        if hidden:
            fitted = (neural_network.MLPClassifier if classes else neural_network.MLPRegressor)(
                hidden_layer_sizes=[layer.units for layer in hidden],
                activation=hidden[0].activation.replace("sigmoid", "logistic"),
                solver=chance.choice(["adam", "lbfgs"]),
                alpha=chance.choice([0.0001, 0.0001, 0.01, 1]),
                learning_rate_init=0.01,
                random_state=seed_from(chance),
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
    """Noise added, scaler folded, columns and units shuffled, units rescaled or flipped, in any format."""
    network, declared = entry
    feed = grade(task, network, declared).feed
    assert feed
    steps = [node.layer for node in network.nodes]
    names = [
        after.name if isinstance(after, Activate) else "linear"
        for layer, after in zip(steps, [*steps[1:], None], strict=True)
        if isinstance(layer, Dense)
    ]

    def noisy(weights: np.ndarray) -> np.ndarray:
        return np.asarray(weights * chance.normal(1, noise, weights.shape))

    dense = [
        Dense(noisy(layer.kernel), None if layer.bias is None else noisy(layer.bias))
        for layer in steps
        if isinstance(layer, Dense)
    ]
    dense[0] = fold_before(1 / feed.scaler.scale, -feed.scaler.offset / feed.scaler.scale, dense[0])
    columns = chance.permutation(len(feed.form.columns))
    order = np.concatenate([np.flatnonzero(feed.encoder.sources == column) for column in columns])
    layers: list[Layer] = []
    factors = np.ones(len(order))
    for layer, name in zip(dense, names, strict=True):
        kernel, units = layer.kernel[order] / factors[:, None], layer.kernel.shape[1]
        order, factors = np.arange(units), np.ones(units)
        if layer is not dense[-1]:
            order = chance.permutation(units)
            if name in ("relu", "leaky_relu", "linear"):
                factors = 10 ** chance.uniform(-1, 1, units)
            elif name in ("tanh", "softsign"):
                factors = chance.choice([-1.0, 1.0], units)
        bias = None if layer.bias is None else (layer.bias[order] * factors).astype("f4")
        layers += [Dense((kernel[:, order] * factors).astype("f4"), bias), Activate(name)]
    write_model(Network.stack(layers), path := folder / f"copy{chance.choice(SUFFIXES)}", replace=True)
    taken = tuple(feed.form.columns[column] for column in columns)
    return read_model(path), Declaration(columns=taken, encoding=feed.form.encoding, scaling="none")


def fingerprinted(task: Task, entry: Entry) -> Fingerprint | None:
    return fingerprint(task, entry[0], grade(task, *entry))


def groups_among(prints: dict[int, Fingerprint | None]) -> list[list[int]]:
    return find_copies({key: one for key, one in prints.items() if one}, lambda key: key)


def scores_alike(task: Task, original: Entry, copy: Entry) -> bool:
    """Even 1% of noise wrecks a network that takes an unscaled column whose mean dwarfs its spread."""
    before, after = (float(grade(task, *entry).train or 0) for entry in (original, copy))
    return abs(after - before) <= 0.02 * before


def measure(task: Task, entries: list[Entry], chance: Chance, folder: Path) -> Counter[object]:
    """Copies join the class a few at a time, and count as found if they share a group with their original."""
    prints = {number: fingerprinted(task, entry) for number, entry in enumerate(entries)}
    compared = [number for number, one in prints.items() if one]
    counts: Counter[object] = Counter(entries=len(entries), skipped=len(entries) - len(compared))
    counts["flagged"] = sum(map(len, groups_among(prints)))
    for start in range(0, len(entries), SMALL_CLASS):
        small = {number: one for number, one in prints.items() if start <= number < start + SMALL_CLASS}
        counts["flagged in small"] += sum(map(len, groups_among(small)))
    counts["copies"] = max(10, int(COPIED * len(entries)))
    for noise in NOISES:
        originals = chance.choice(compared, counts["copies"], replace=False).tolist()
        copies = {number: disguised(task, entries[number], noise, chance, folder) for number in originals}
        groups = groups_among(prints | {~number: fingerprinted(task, one) for number, one in copies.items()})
        found = {~key for group in groups for key in group if key < 0 and ~key in group}
        working = {number for number, copy in copies.items() if scores_alike(task, entries[number], copy)}
        counts.update({(noise, "found"): len(found), (noise, "working"): len(working)})
        counts[noise, "both"] = len(found & working)
    return counts


def classes(part: str, folder: Path) -> Iterator[tuple[str, int, Student]]:
    if part == "mixed":
        yield "any recipe", 1000, any_recipe
    elif part == "alike":
        yield from ((f"one recipe, hidden {shape}", 200, one_recipe(shape)) for shape in SHAPES)
        yield from ((f"one recipe, 3 columns, hidden {shape}", 200, one_recipe(shape, 3)) for shape in NARROW)
    elif part == "scikit-learn":
        yield "scikit-learn", 300, scikit_learn
    elif part == "keras":
        yield "Keras, hidden 12,8", 50, keras_tutorial(folder)
    elif part == "search":
        yield "search winners", 50, searcher


def rates(part: str, tasks: list[Task], chance: Chance, folder: Path) -> str:
    rows = []
    for name, size, student in classes(part, folder):
        counts: Counter[object] = Counter()
        for task in tasks:
            counts += measure(task, [student(task, chance) for _ in range(size)], chance, folder)
        honest = (counts[key] / counts["entries"] for key in ("skipped", "flagged", "flagged in small"))
        found = (
            f"{counts[noise, 'both'] / max(counts[noise, 'working'], 1):.1%} of {counts[noise, 'working']} "
            f"({counts[noise, 'found'] / counts['copies']:.1%})"
            for noise in NOISES
        )
        rows.append([name, counts["entries"], *(f"{share:.1%}" for share in honest), *found])
    headers = ["class", "entries", "not compared", "false flags", f"in classes of {SMALL_CLASS}"]
    return tabulate(rows, [*headers, *(f"found, noise {noise:.1%}" for noise in NOISES)], "github")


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--weka", type=Path, default=WEKA, help="the folder of Weka's example tables")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tasks = [
            load_task(task) if task in builtin_names() else make_task(task, folder, arguments.weka)
            for task in (TUNING if arguments.tuning else REPORTED)
        ]
        for part in arguments.parts:
            chance = np.random.default_rng([PARTS.index(part), arguments.tuning])
            print(speed(tasks[0]) if part == "speed" else rates(part, tasks, chance, folder), end="\n\n")


if __name__ == "__main__":
    main()
