"""Training a student's recipe from several random starts. Test rows only score the finished networks."""

from dataclasses import dataclass, replace

import numpy as np

from ...engine import LANES, Network
from ...engine.trainer import Stop, Stopped
from ..allowed import size_of
from ..recipe import Recipe
from ..training.dataset import TrainingData
from ..training.restarts import start_cohort
from ..trials.resources import TrialResources
from .recipes import is_affordable

ROUNDING = 1e-6
"""The trainer's errors are float32 sums."""


@dataclass(frozen=True, eq=False)
class Run:
    recipe: Recipe
    network: Network | None
    """None if it diverged."""
    size: int
    train_error: float
    test_error: float

    @property
    def error(self) -> float:
        return max(self.train_error, self.test_error)


Runs = list[Run]
"""Those of one recipe, the lowest error first."""


def pass_rate(runs: Runs, allowed: float) -> float:
    return sum(run.error <= allowed * (1 + ROUNDING) for run in runs) / len(runs)


def run_recipe(resources: TrialResources, recipe: Recipe, stop: Stop) -> Runs:
    """Each keeps its last epoch, or that with the lowest validation loss. There are none if it is stopped."""
    task = resources.task
    restarts = range(LANES if is_affordable(task, recipe) else 1)
    try:
        with resources.room_for(recipe, len(task.table), stop):
            data = TrainingData.of(resources.profile, recipe)
            cohort, last = start_cohort(data, recipe, restarts, stop), recipe.settings.epochs
            kept, epochs, lowest = (
                cohort.weights,
                np.full(len(restarts), last),
                np.full(len(restarts), np.inf),
            )
            while data.validation and cohort.epoch < last:
                latest = cohort.advance(1)
                losses = cohort.losses(latest, data.validation)[0]
                lower = losses < lowest
                kept[:, lower], epochs[lower], lowest[lower] = (
                    latest[0][:, lower],
                    cohort.epoch,
                    losses[lower],
                )
            kept = kept if data.validation else cohort.advance(last)[0]
            training = data.examples("train") if data.validation else data.training
            errors = [cohort.errors(kept[None], rows)[0] for rows in (training, data.examples("test"))]
    except Stopped:
        return []
    with np.errstate(all="ignore"):  # one that diverged stays, as a run that fails
        runs = [
            Run(
                replace(recipe, restart=lane, epoch=int(epochs[lane])),
                data.folded(kept[:, lane]) if np.isfinite(errors[0][lane]) else None,
                size_of(task, data.architecture),
                *(data.error(part[lane]) for part in errors),
            )
            for lane in restarts
        ]
    return sorted(runs, key=lambda run: run.error)
