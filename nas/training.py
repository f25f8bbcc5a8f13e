"""Training one recipe."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..engine import LANES
from ..engine.cohort import Cohort, Stop, prepare
from ..submissions import Model
from ..tasks import Task
from .problem import Problem, model_of
from .recipe import Recipe
from .workers import workers

# Multiply-adds between two reports of progress: some hundredths of a second.
WORK_PER_REPORT = 20_000_000


class Diverged(Exception):
    """Every restart's weights or errors stopped being finite."""


def train(
    task: Task,
    recipe: Recipe,
    *,
    restarts: int = 1,
    jobs: int | None = None,
    on_progress: Callable[[float], None] = lambda done: None,
) -> Model:
    """Train restarts of a recipe for all its epochs, and keep the one that fits the training rows best.

    A recipe that names its restart and epoch gives exactly that network. `on_progress` is told the share
    done, from any thread.
    """
    if restarts < 1:
        raise ValueError(f"restarts must be at least 1, not {restarts}")
    wanted = range(restarts) if recipe.restart is None else range(recipe.restart, recipe.restart + 1)
    problem = Problem.of(task, recipe)
    last, done = recipe.epoch or recipe.settings.epochs, 0

    def on_epochs(epochs: int) -> None:
        nonlocal done
        done += epochs
        on_progress(done / (last * len(wanted)))

    prepare()
    with workers(jobs) as (pool, stop):
        groups = [wanted[start : start + LANES] for start in range(0, len(wanted), LANES)]
        results = pool.map(lambda group: fit_best(problem, recipe, group, stop, on_epochs), groups)
        error, restart, weights = min(results, key=lambda result: result[:2])
    if not np.isfinite(error):
        raise Diverged("training diverged: lower the learning rate, or scale the inputs")
    kept = replace(recipe, restart=restart, epoch=last)
    return model_of(task, kept, problem.folded(weights), "netgolf train")


def fit_best(
    problem: Problem, recipe: Recipe, restarts: range, stop: Stop, on_epochs: Callable[[int], None]
) -> tuple[float, int, np.ndarray]:
    """The training error, number and weights of the best of `restarts`, which all belong to one cohort."""
    architecture, last = problem.architecture, recipe.epoch or recipe.settings.epochs
    cohort = Cohort(architecture, recipe.settings, problem.training, recipe.seed, restarts[0] // LANES, stop)
    stride = max(1, WORK_PER_REPORT // (architecture.parameters * len(problem.training.rows)))
    while epochs := min(stride, last - cohort.epoch):
        cohort.advance(epochs)
        on_epochs(epochs * len(restarts))
    errors = cohort.errors(cohort.weights[None], problem.training)[0]
    best = min(restarts, key=lambda restart: errors[restart % LANES])
    return errors[best % LANES], best, cohort.weights[:, best % LANES].copy()
