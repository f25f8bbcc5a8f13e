"""One trial of the search: train a cohort of a recipe, and find its best checkpoint.

The test rows only score checkpoints that already exist. A cohort never sees them, and runs the same epochs
whatever they say.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..engine import LANES, Dense
from ..engine.cohort import Cohort, Examples, Stop, Stopped
from ..tasks import Part, Task
from .caution import is_cautious, private_risk
from .certainty import worst_answers
from .finds import Find
from .fitting import CHECKPOINT_WEIGHTS
from .problem import Problem, unscaled
from .recipe import Recipe

WORK_PER_LOOK = 10_000_000
"""Multiply-adds for each restart between two looks at the checkpoints so far."""
CANDIDATES = 8
JUDGED: tuple[Part, ...] = ("train", "test")


@dataclass(frozen=True)
class Outcome:
    find: Find | None
    """None if every restart diverged, or the trial was stopped before its first look."""
    networks: int
    finished: bool


class _Candidate(NamedTuple):
    error: float
    epoch: int
    restart: int
    weights: np.ndarray


def run_trial(task: Task, recipe: Recipe, stop: Stop) -> Outcome:
    started, problem = time.monotonic(), Problem.of(task, recipe)
    rows = list(zip(task.inputs(unscaled(recipe.inputs), *JUDGED), map(task.targets, JUDGED), strict=True))
    cohort = Cohort(problem.architecture, recipe.settings, problem.training, recipe.seed, stop=stop)
    # Where the result must hold on private rows, the luckiest checkpoint on the test rows is a poor choice.
    testing = None if is_cautious(task) else problem.examples(*rows[1])
    size = problem.architecture.parameters
    stride = max(1, min(WORK_PER_LOOK // (size * len(problem.training.rows)), CHECKPOINT_WEIGHTS // size))
    nearest: list[_Candidate] = []
    finished = False
    with suppress(Stopped):
        while cohort.epoch < recipe.settings.epochs:
            nearest = _look(cohort, cohort.advance(stride, keep_all=True), problem.training, testing, nearest)
        finished = True

    finds = []
    for candidate in nearest:
        kept = replace(recipe, restart=candidate.restart, epoch=candidate.epoch)
        finds.append(_judge(task, problem, kept, candidate.weights, rows, time.monotonic() - started))
        # The next is worth judging only if it was rounding that kept this one from passing.
        if (
            finds[-1].passes
            or not testing
            or problem.error(candidate.error) > task.metric.error(task.threshold) + 1e-9
        ):
            break
    best = min((find for find in finds if np.isfinite(find.risk)), key=lambda find: find.merit, default=None)
    return Outcome(best, LANES if cohort.epoch else 0, finished)


def _look(
    cohort: Cohort,
    checkpoints: np.ndarray,
    training: Examples,
    testing: Examples | None,
    nearest: list[_Candidate],
) -> list[_Candidate]:
    """The few checkpoints with the least error, among the cohort's latest and the `nearest` before them."""
    first_epoch, bar = cohort.epoch - len(checkpoints) + 1, nearest[0].error if nearest else np.inf
    # The test rows are the fewer, so they go first, and spare most checkpoints the training rows.
    errors = cohort.errors(checkpoints, testing or training)
    hopeful = np.flatnonzero(errors.min(axis=1) < bar)
    if not len(hopeful):
        return nearest
    errors = np.maximum(errors[hopeful], cohort.errors(checkpoints[hopeful], training) if testing else 0)
    found = []
    for place in np.argsort(errors, axis=None, kind="stable")[:CANDIDATES].tolist():
        at, lane = int(hopeful[place // LANES]), place % LANES
        if (error := errors.flat[place]) <= bar and np.isfinite(error):
            found.append(_Candidate(error, first_epoch + at, lane, checkpoints[at, :, lane].copy()))
    return sorted(nearest + found, key=lambda one: one[:3])[:CANDIDATES]


def _judge(
    task: Task,
    problem: Problem,
    recipe: Recipe,
    weights: np.ndarray,
    rows: list[tuple[np.ndarray, np.ndarray]],
    seconds: float,
) -> Find:
    layers, size, metric = problem.folded(weights), problem.architecture.parameters, task.metric
    pairs = [(worst_answers(task, layers, inputs, truth), truth) for inputs, truth in rows]
    scores = [metric.score(*pair) for pair in pairs]
    passes = wins = all(metric.meets(score, task.threshold) for score in scores)
    error = risk = float(np.max([metric.error(score) for score in scores]))
    if not all(np.isfinite(layer.kernel).all() for layer in layers if isinstance(layer, Dense)):
        error = risk = np.inf  # folding in the scaler has overflowed
    if is_cautious(task) and np.isfinite(error):
        private = private_risk(task, layers, rows)
        risk, wins = max(error, private), passes and private <= metric.error(task.threshold)
    return Find(recipe, layers, size, error, passes, risk, wins, seconds)
