"""One trial of the search: train restarts of a recipe, and find the checkpoint that comes nearest to passing.

The test rows only score checkpoints that already exist. A cohort never sees them, and runs the same epochs
whatever they say.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..engine import LANES, Layer
from ..engine.cohort import Cohort, Examples, Stop, Stopped
from ..tasks import Part, Task
from .certainty import worst_score
from .problem import Problem, unscaled
from .recipe import Recipe

WORK_PER_LOOK = 5_000_000
"""Multiply-adds between two looks at the checkpoints so far."""
CHECKPOINT_WEIGHTS = 20_000
"""How many weights of each restart may wait to be looked at."""
CANDIDATES = 8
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
    """How long it took to set up and train its cohort."""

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


def run_trial(task: Task, recipe: Recipe, stop: Stop) -> Outcome:
    started, problem = time.monotonic(), Problem.of(task, recipe)
    rows = list(zip(task.inputs(unscaled(recipe.inputs), *JUDGED), map(task.targets, JUDGED), strict=True))
    testing, size = problem.examples(*rows[1]), problem.architecture.parameters
    cohort = Cohort(problem.architecture, recipe.settings, problem.training, recipe.seed, stop=stop)
    stride = max(1, min(WORK_PER_LOOK // (size * len(problem.training.rows)), CHECKPOINT_WEIGHTS // size))

    def errors_on(examples: Examples, checkpoints: np.ndarray) -> np.ndarray:
        errors = cohort.errors(checkpoints, examples)
        return errors if task.metric.for_classes else np.sqrt(errors) * problem.target_scaler.scale[0]

    def judge(weights: np.ndarray, restart: int, epoch: int) -> Find:
        layers = problem.folded(weights)
        scores = [worst_score(task, layers, *part) for part in rows]
        passes = all(task.metric.meets(score, task.threshold) for score in scores)
        error = float(np.nan_to_num(np.max([task.metric.error(score) for score in scores]), nan=np.inf))
        kept = replace(recipe, restart=restart, epoch=epoch)
        return Find(kept, layers, size, passes, error, time.monotonic() - started)

    # The nearest checkpoints so far, nearest first: (error, epoch, restart, weights).
    nearest: list[tuple[float, int, int, np.ndarray]] = []
    finished = False
    with suppress(Stopped):
        while cohort.epoch < recipe.settings.epochs:
            first, bar = cohort.epoch + 1, nearest[0][0] if nearest else np.inf
            checkpoints = cohort.advance(stride, keep_all=True)
            # The test rows are the fewer, so they go first, and spare most checkpoints the training rows.
            errors = errors_on(testing, checkpoints)
            hopeful = np.flatnonzero(errors.min(axis=1) <= bar)
            errors = np.maximum(errors[hopeful], errors_on(problem.training, checkpoints[hopeful]))
            for place in np.argsort(errors, axis=None, kind="stable")[:CANDIDATES].tolist():
                at, lane = hopeful[place // LANES], place % LANES
                if np.isfinite(error := errors.flat[place]):
                    nearest.append((error, first + int(at), lane, checkpoints[at, :, lane].copy()))
            nearest = sorted(nearest, key=lambda one: one[:3])[:CANDIDATES]
        finished = True
    finds = []
    for error, epoch, restart, weights in nearest:
        finds.append(judge(weights, restart, epoch))
        # The next is worth a look only if rounding was what kept this one from passing.
        if finds[-1].passes or error > task.metric.error(task.threshold) + 1e-9:
            break
    return Outcome(
        min(finds, key=lambda find: find.merit, default=None), LANES if cohort.epoch else 0, finished
    )
