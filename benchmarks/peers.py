"""The searches that netgolf is measured against. Each has both cores, and the clock starts after imports."""

import math
import multiprocessing
import os
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import optuna
from netgolf.tasks import Task
from optuna.storages.journal import JournalFileBackend, JournalStorage
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

PROCESSES = 2


@dataclass(frozen=True)
class Found:
    parameters: int | None
    """Of the smallest network that passed."""
    seconds: float
    """When it was found."""
    best_score: float
    """The worse of the training and test score, for the network that did best on that."""
    trials: int


def _found(task: Task, trials: list[tuple[int, float, float]]) -> Found:
    """From each trial's parameters, error and time of finishing."""
    passing = [
        (size, when) for size, error, when in trials if error <= task.metric.to_error(task.threshold) + 1e-12
    ]
    size, when = min(passing) if passing else (None, math.nan)
    return Found(size, when, task.metric.to_score(min(error for _, error, _ in trials)), len(trials))


def optuna_over_mlp(task: Task, seconds: float, seed: int, *, columns: bool) -> Found:
    """TPE, in two processes that share one study. With `columns` it may leave columns out."""
    task.baseline()
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool,
    ):
        runs = [
            pool.submit(_run, task, f"{folder}/journal", seconds, 2 * seed + n, columns)
            for n in range(PROCESSES)
        ]
        return _found(task, [trial for run in runs for trial in run.result() if trial[2] <= seconds])


def _run(
    task: Task, journal: str, seconds: float, seed: int, columns: bool
) -> list[tuple[int, float, float]]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    parts = list(
        zip(
            task.inputs(task.form(scaling="standard"), "train", "test"),
            map(task.targets, ("train", "test")),
            strict=True,
        )
    )
    (rows, targets), classes = parts[0], len(task.target.categories)
    mean, spread = (0, 1) if classes else (targets.mean(), targets.std())
    storage, sampler = JournalStorage(JournalFileBackend(journal)), optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(storage=storage, study_name="peer", sampler=sampler, load_if_exists=True)
    started, results = time.monotonic(), []

    def objective(trial: optuna.Trial) -> float:
        kept = [
            n
            for n in range(rows.shape[1])
            if not columns or trial.suggest_categorical(f"x{n}", [True, False])
        ] or [0]
        hidden = [
            trial.suggest_int(f"units{n}", 1, 64, log=True) for n in range(trial.suggest_int("layers", 0, 2))
        ]
        size = sum((a + 1) * b for a, b in pairwise([len(kept), *hidden, classes if classes > 2 else 1]))
        model = (MLPClassifier if classes else MLPRegressor)(
            hidden_layer_sizes=hidden,
            activation=trial.suggest_categorical("activation", ["relu", "tanh", "logistic"]),
            solver=trial.suggest_categorical("solver", ["adam", "lbfgs"]),
            alpha=trial.suggest_float("alpha", 1e-6, 1, log=True),
            learning_rate_init=trial.suggest_float("rate", 1e-3, 0.3, log=True),
            batch_size=2 ** trial.suggest_int("log2_batch", 4, 8),
            max_iter=min(task.limits.epochs, trial.suggest_int("epochs", 30, 1000, log=True)),
            random_state=1000 * seed + trial.number,
        ).fit(rows[:, kept], (targets - mean) / spread)
        error = max(
            task.metric.to_error(task.metric.score(model.predict(x[:, kept]) * spread + mean, y))
            for x, y in parts
        )
        results.append((size, error, time.monotonic() - started))
        trial.set_constraint("threshold", error - task.metric.to_error(task.threshold) - 1e-12)
        return math.log(size)

    study.optimize(objective, timeout=seconds, catch=[ValueError])
    return results


def keras_tuner(task: Task, seconds: float, seed: int) -> Found:
    """KerasTuner's Bayesian search on a binary task. Like netgolf, it may keep any epoch's weights."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    import keras
    import keras_tuner as tuners

    rows, test_rows = task.inputs(task.form(scaling="standard"), "train", "test")
    targets, results = task.targets("train"), []
    allowed = task.metric.to_error(task.threshold)

    class OutOfTime(Exception):
        pass

    class Tuner(tuners.BayesianOptimization):
        def run_trial(self, trial: Any, *_: Any, **__: Any) -> float:
            choose, errors = trial.hyperparameters, []
            activation = choose.Choice("activation", ["relu", "tanh"])
            widths = [
                choose.Int(f"units{n}", 2, 32, sampling="log") for n in range(choose.Int("layers", 1, 2))
            ]
            layers = [
                *(keras.layers.Dense(width, activation) for width in widths),
                keras.layers.Dense(1, "sigmoid"),
            ]
            model = keras.Sequential([keras.Input(rows.shape[1:]), *layers])
            optimiser = keras.optimizers.Adam(choose.Float("rate", 1e-3, 0.3, sampling="log"))
            model.compile(optimiser, "binary_crossentropy", steps_per_execution=64)

            def look(epoch: int, logs: Any) -> None:
                given = [np.asarray(model.predict_on_batch(x))[:, 0] > 0.5 for x in (rows, test_rows)]
                errors.append(max(np.mean(given[0] != targets), np.mean(given[1] != task.targets("test"))))
                model.stop_training = time.monotonic() - started > seconds

            batch, callbacks = (
                choose.Choice("batch", [16, 64, 256]),
                [keras.callbacks.LambdaCallback(on_epoch_end=look)],
            )
            model.fit(rows, targets, batch, choose.Int("epochs", 50, 500, sampling="log"), 0, callbacks)
            results.append((model.count_params(), min(errors), time.monotonic() - started))
            return math.log(model.count_params()) if min(errors) <= allowed else 100 + min(errors)

        def on_trial_begin(self, trial: Any) -> None:
            if time.monotonic() - started > seconds:
                raise OutOfTime

    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, suppress(OutOfTime):
        Tuner(max_trials=10_000, seed=seed, directory=folder).search(verbose=0)
    return _found(task, results)
