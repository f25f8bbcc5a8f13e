"""Running the restarts of a recipe through their epochs, in whichever form is quicker."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...engine import LANES, Settings
from ...engine.kernels.cost_model import max_single
from ...engine.trainer import Cohort, Examples, Stop, prepare
from ..recipe import Recipe
from .callbacks import BY_RESTART, Callbacks, Checkpoint, RestartTracker
from .dataset import TrainingData, spread_rows
from .threads import thread_count, thread_pool

WORK_PER_REPORT = 1_000_000_000
"""Weights times rows times restarts between two reports of progress: some hundredths of a second."""
CHECKPOINT_WEIGHTS = 12_000
"""How many weights of each restart may wait to be looked at."""
EXPLOSION = 10
"""A loss has exploded if it ends so many times higher than it began, and than 1."""
ROWS_FOR_FIRST_LOSS = 256
NO_CALLBACKS = Callbacks()


class Fit(NamedTuple):
    kept: Checkpoint | None
    """None if every restart diverged."""
    diverged: int
    curves: np.ndarray | None
    """Of the restart kept, if it was watched. Shape (error and loss, sets of rows, epochs run)."""


def fit_all(
    data: TrainingData,
    recipe: Recipe,
    restarts: range,
    jobs: int | None,
    on_progress: Callable[[float], None] = lambda done: None,
    callbacks: Callbacks = NO_CALLBACKS,
) -> Fit:
    """The best of `restarts`, trained on `jobs` threads. With threads to spare, several share a restart."""
    best, diverged, done = Fit(None, 0, None), 0, 0

    def on_epochs(epochs: int) -> None:
        nonlocal done
        done += epochs
        on_progress(done / (recipe.last_epoch * len(restarts)))

    prepare(breeding=recipe.settings.is_bred)
    with thread_pool(jobs) as (pool, stop):
        groups = list(_groups(data, recipe, restarts, thread_count(jobs)))
        each = max(1, min(thread_count(jobs), thread_count(None)) // len(groups))
        for one in pool.map(lambda group: fit(data, recipe, group, stop, on_epochs, callbacks, each), groups):
            diverged += one.diverged
            if one.kept and (not best.kept or BY_RESTART(one.kept) < BY_RESTART(best.kept)):
                best = one
    return best._replace(diverged=diverged)


def _groups(data: TrainingData, recipe: Recipe, restarts: range, threads: int) -> Iterator[range]:
    """The restarts in groups that train together: most of a cohort, or one alone."""
    few = 0 if recipe.settings.is_bred else max_single(data.architecture, recipe.settings.batch_size)
    few *= max(1, threads // -(-len(restarts) // LANES))  # cohorts would leave threads idle
    for start in range(0, len(restarts), LANES):
        cohort = restarts[start : start + LANES]
        yield from (range(one, one + 1) for one in cohort) if len(cohort) <= few else [cohort]


def fit(
    data: TrainingData,
    recipe: Recipe,
    restarts: range,
    stop: Stop,
    on_epochs: Callable[[int], None] = lambda epochs: None,
    callbacks: Callbacks = NO_CALLBACKS,
    threads: int = 1,
) -> Fit:
    """Train restarts of one cohort. `on_epochs` is told of each stretch of epochs, times the restarts."""
    size, last, parts = data.architecture.parameters, recipe.last_epoch, (data.training, *callbacks.rows)
    cohort, first = start_cohort(data, recipe, restarts, stop, threads=threads), restarts[0] % LANES
    lanes = slice(0, 1) if cohort.is_single else slice(first, first + len(restarts))
    tracker, curves = RestartTracker(restarts, _ceiling(cohort, data.training, recipe)[lanes], callbacks), []
    work = size * len(data.training.rows) * (1 if cohort.is_single else LANES)
    stride, watched = max(1, WORK_PER_REPORT // work), bool(callbacks.rows)
    stride = min(stride, max(1, CHECKPOINT_WEIGHTS // size)) if watched else stride
    while tracker.running.any() and (epochs := min(stride, last - cohort.epoch)):
        checkpoints = cohort.advance(epochs, keep_all=watched)
        if watched or cohort.epoch == last or not np.isfinite(checkpoints[-1, :, lanes]).all(axis=0).any():
            measured = [cohort.errors_and_losses(checkpoints, rows) for rows in parts]
            curves.append(np.stack(measured, 1)[..., lanes])
            for index, checkpoint in enumerate(checkpoints[..., lanes]):
                epoch, (errors, losses) = cohort.epoch - len(checkpoints) + index + 1, curves[-1][:, :, index]
                tracker.on_epoch_end(epoch, checkpoint, errors, losses, is_last=epoch == last)
        on_epochs(epochs * len(restarts))
    on_epochs((last - cohort.epoch) * len(restarts))
    kept, diverged = next(iter(tracker.selector.best), None), int(tracker.diverged.sum())
    if not (kept and watched):
        return Fit(kept, diverged, None)
    lane = restarts.index(kept.restart)
    return Fit(kept, diverged, np.concatenate(curves, axis=2)[:, :, : tracker.epochs[lane], lane])


def start_cohort(
    data: TrainingData,
    recipe: Recipe,
    restarts: range,
    stop: Stop,
    qualified: np.ndarray | None = None,
    threads: int = 1,
) -> Cohort:
    """The cohort of `restarts`, or the one restart alone, before its first epoch.

    It runs the recipe's qualifier, unless it is given what that has `qualified`.
    """
    number, first = divmod(restarts[0], LANES)
    lane = first if len(restarts) == 1 and not recipe.settings.is_bred else None
    cohort = Cohort(
        data.architecture, recipe.settings, data.training, recipe.seed, number, stop, lane, threads
    )
    if qualifier := recipe.qualifier:
        if qualified is None:
            some = data.on_rows(spread_rows(len(data.training.rows), qualifier.rows, recipe.seed))
            qualified = qualify(some, qualifier.settings, recipe.seed, stop, number, threads)
        lanes = np.arange(LANES) if lane is None else np.array([lane])
        cohort.weights = qualified[:, lanes % qualified.shape[1]]
    return cohort


def qualify(
    data: TrainingData, settings: Settings, seed: int, stop: Stop, number: int = 0, threads: int = 1
) -> np.ndarray:
    """The weights of a qualifier's restarts, of shape (parameters, restarts), the best on its rows first."""
    lane = None if settings.is_bred else 0
    cohort = Cohort(data.architecture, settings, data.training, seed, number, stop, lane, threads)
    last = cohort.advance(settings.epochs)
    order = np.argsort(cohort.errors(last, data.training)[0], kind="stable") if lane is None else [0]
    return np.asarray(last[0][:, order])


def _ceiling(cohort: Cohort, training: Examples, recipe: Recipe) -> np.ndarray:
    """The training loss at which each restart counts as diverged."""
    # A loss that gives up on rows may leave theirs high, and a replay must give whatever was kept.
    if recipe.settings.give_up or recipe.restart is not None:
        return np.full(LANES, np.inf)
    some = slice(None, None, -(-len(training.rows) // ROWS_FOR_FIRST_LOSS))
    rows = Examples(training.rows[some], training.targets[some])
    return np.asarray(EXPLOSION * np.maximum(cohort.errors_and_losses(cohort.weights[None], rows)[1, 0], 1))
