"""One trial of the search: train restarts of a recipe, and find the checkpoint that comes nearest to passing.

The test rows only score checkpoints that already exist. A cohort never sees them, and runs the same epochs
whatever they say.
"""

import time
from dataclasses import dataclass, replace

import numpy as np

from ..engine import LANES, Layer
from ..engine.cohort import Cohort, Stop, Stopped
from ..tasks import Part, Task
from .certainty import worst_score
from .problem import Problem, unscaled
from .recipe import Recipe

WORK_PER_LOOK = 20_000_000
"""Multiply-adds between two looks at the checkpoints so far."""
CHECKPOINT_WEIGHTS = 20_000
"""How many weights of each restart may wait to be looked at."""
CANDIDATES_PER_LOOK = 4
JUDGED: tuple[Part, ...] = ("train", "test")


@dataclass(frozen=True, eq=False)
class Find:
    """A checkpoint, as the folded network that would be written."""

    recipe: Recipe
    layers: list[Layer]
    parameters: int
    passes: bool
    """On the training and the test rows, however float32 rounds."""
    error: float
    """The worse of the two: a share of rows, or an RMSE."""
    seconds: float
    """How long it took to set up and train its cohort this far."""

    @property
    def merit(self) -> tuple[float, ...]:
        """Lower is better: the smallest that passes, or else the nearest miss."""
        return (0, self.parameters, self.error) if self.passes else (1, self.error, self.parameters)


@dataclass(frozen=True)
class Outcome:
    find: Find | None
    """None if every restart diverged, or the trial was stopped before its first look."""
    networks: int
    finished: bool


def run_trial(task: Task, recipe: Recipe, cohorts: int, stop: Stop) -> Outcome:
    started = time.monotonic()
    problem = Problem.of(task, recipe.inputs)
    architecture = problem.architecture(recipe.hidden)
    rows = list(zip(task.inputs(unscaled(recipe.inputs), *JUDGED), map(task.targets, JUDGED), strict=True))
    testing = problem.examples(*rows[1])
    size = architecture.parameters
    stride = max(1, min(WORK_PER_LOOK // (size * len(problem.training.rows)), CHECKPOINT_WEIGHTS // size))

    def judge(weights: np.ndarray, restart: int, epoch: int) -> Find:
        layers = problem.folded(recipe.hidden, weights)
        scores = [worst_score(task, layers, *part) for part in rows]
        passes = all(task.metric.meets(score, task.threshold) for score in scores)
        error = float(np.nan_to_num(np.max([task.metric.error(score) for score in scores]), nan=np.inf))
        return Find(
            replace(recipe, restart=restart, epoch=epoch),
            layers,
            size,
            passes,
            error,
            time.monotonic() - started,
        )

    best: Find | None = None
    networks, setup = 0, time.monotonic() - started
    try:
        for number in range(cohorts):
            started = time.monotonic() - setup
            cohort = Cohort(architecture, recipe.settings, problem.training, recipe.seed, number, stop)
            while cohort.epoch < recipe.settings.epochs:
                first = cohort.epoch + 1
                checkpoints = cohort.advance(stride, keep_all=True)
                errors = np.maximum(
                    *(cohort.errors(checkpoints, part) for part in (problem.training, testing))
                )
                if not problem.classes:
                    errors = np.sqrt(errors) * problem.target_scaler.scale[0]
                networks = (number + 1) * LANES
                for _ in range(CANDIDATES_PER_LOOK):
                    at, lane = divmod(int(errors.argmin()), LANES)
                    if not errors[at, lane] < (best.error - 1e-12 if best else np.inf):
                        break
                    find = judge(checkpoints[at, :, lane], number * LANES + lane, first + at)
                    best = find if best is None or find.merit < best.merit else best
                    errors[at, lane] = np.inf
    except Stopped:
        return Outcome(best, networks, finished=False)
    return Outcome(best, networks, finished=True)
