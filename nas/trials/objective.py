"""One trial of the search: train a cohort of a recipe, and find its best checkpoint.

The test rows only score checkpoints that already exist. A cohort never sees them, and runs the same epochs
whatever they say. Which restart goes on from a qualifier, training rows alone decide.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...engine import LANES, Dense, Network
from ...engine.trainer import Cohort, Examples, Stop, Stopped
from ...tasks import Part, Task
from ..recipe import Qualifier, Recipe
from ..training.column_cache import is_large, spread_rows
from ..training.dataset import Problem, input_blocks
from ..training.restarts import CHECKPOINT_WEIGHTS, EXPLOSION, qualify, start_cohort
from .acceptance import worst_answers
from .generalisation import is_cautious, private_risk, toll_for_size
from .pareto import Find
from .resources import Bench

WORK_PER_LOOK = 10_000_000
"""Multiply-adds for each restart between two looks at the checkpoints so far."""
CANDIDATES = 8
SAMPLED_ROWS = 32_768
JUDGED: tuple[Part, ...] = ("train", "test")


@dataclass(frozen=True)
class Outcome:
    find: Find | None
    """None if every restart diverged, the recipe was dropped, or the trial was stopped too soon."""
    networks: int
    finished: bool
    sampled: float | None = None
    """The error on a sample of the training rows after a qualifier."""


class _Candidate(NamedTuple):
    error: float
    epoch: int
    restart: int
    weights: np.ndarray


def restarts_of(task: Task, recipe: Recipe) -> range:
    """Those that a trial trains on all rows. On a large table, sixteen pay only if they are bred."""
    return range(1 if is_large(task) and not recipe.settings.is_bred else LANES)


def run_trial(bench: Bench, recipe: Recipe, stop: Stop, bar: float = math.inf) -> Outcome:
    """A recipe is dropped after its qualifier if its error on a sample of training rows is above `bar`."""
    outcome, qualified, started = Outcome(None, 0, False), None, time.monotonic()
    with suppress(Stopped):
        if qualifier := recipe.qualifier:
            qualified, outcome = _qualify(bench, recipe, qualifier, stop)
            if outcome.sampled == math.inf or (outcome.sampled or 0) > bar:
                return replace(outcome, finished=True)
        with bench.room_for(recipe, sum(len(bench.task.rows[part]) for part in JUDGED)):
            final = _on_all_rows(bench, recipe, qualified, stop, started)
        return replace(final, networks=outcome.networks or final.networks, sampled=outcome.sampled)
    return outcome


def _qualify(bench: Bench, recipe: Recipe, qualifier: Qualifier, stop: Stop) -> tuple[np.ndarray, Outcome]:
    task, rows = bench.task, len(bench.columns.targets)
    # Every recipe meets the same sample, so that its luck is the same for all.
    sample = spread_rows(rows, round(SAMPLED_ROWS * bench.lopsidedness), 0)
    with bench.room_for(recipe, max(qualifier.rows, len(sample))):
        problem = _problem(bench, recipe, spread_rows(rows, qualifier.rows, recipe.seed), stop)
        qualified = qualify(problem, qualifier.settings, recipe.seed, stop)
        problem = Problem.of(task, recipe, sample, bench.columns)
        best = start_cohort(problem, recipe, range(1), stop, qualified)
        error = problem.error(_unless_exploded(best.errors(best.weights[None], problem.training))[0, 0])
    return qualified, Outcome(None, qualified.shape[1], False, error)


def _problem(bench: Bench, recipe: Recipe, rows: np.ndarray | slice, stop: Stop) -> Problem:
    _heed(stop)  # the time may have run out in the wait for memory
    return Problem.of(bench.task, recipe, rows, bench.columns)


def _on_all_rows(
    bench: Bench, recipe: Recipe, qualified: np.ndarray | None, stop: Stop, started: float
) -> Outcome:
    task = bench.task
    problem, restarts = _problem(bench, recipe, slice(None), stop), restarts_of(task, recipe)
    cohort = start_cohort(problem, recipe, restarts, stop, qualified)
    # Where the result must hold on private rows, the luckiest checkpoint on the test rows is a poor choice.
    testing = None if is_cautious(task) else problem.examples(task, recipe.inputs, "test")
    size = problem.architecture.parameters
    stride = max(1, min(WORK_PER_LOOK // (size * len(problem.training.rows)), CHECKPOINT_WEIGHTS // size))
    nearest: list[_Candidate] = []
    finished = False
    with suppress(Stopped):
        if qualified is not None:  # the early epochs' rates are too high for any of them to be the best
            cohort.advance(recipe.settings.epochs * 3 // 4)
        while cohort.epoch < recipe.settings.epochs:
            nearest = _look(cohort, cohort.advance(stride, keep_all=True), problem.training, testing, nearest)
        finished = True

    finds, seconds = [], time.monotonic() - started
    for candidate in nearest:
        kept = replace(recipe, restart=candidate.restart, epoch=candidate.epoch)
        layers, error = problem.folded(candidate.weights), problem.error(candidate.error)
        if not all(np.isfinite(one.kernel).all() for one in layers if isinstance(one, Dense)):
            break  # folding in the scaler has overflowed
        misses = error > task.metric.error(task.threshold) + 1e-9
        find = Find(kept, layers, size, error, False, error, False, seconds)
        # On a large table, bounding the rounding takes longer than training, and can't help a miss.
        finds.append(find if misses and testing and is_large(task) else _judge(task, find, stop))
        # The next is worth judging only if it was rounding that kept this one from passing.
        if finds[-1].passes or not testing or misses:
            break
    best = min((find for find in finds if np.isfinite(find.risk)), key=lambda find: find.merit, default=None)
    return Outcome(best, len(restarts) if cohort.epoch else 0, finished)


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
    on_training = cohort.errors(checkpoints[hopeful], training) if testing else errors[hopeful]
    errors, lanes = np.maximum(errors[hopeful], _unless_exploded(on_training)), errors.shape[1]
    found = []
    for place in np.argsort(errors, axis=None, kind="stable")[:CANDIDATES].tolist():
        at, lane = int(hopeful[place // lanes]), place % lanes
        if (error := errors.flat[place]) <= bar and np.isfinite(error):
            found.append(_Candidate(error, first_epoch + at, lane, checkpoints[at, :, lane].copy()))
    return sorted(nearest + found, key=lambda one: one[:3])[:CANDIDATES]


def _unless_exploded(training_errors: np.ndarray) -> np.ndarray:
    """Targets are scaled so that always giving the mean has an error of 1."""
    return np.where(training_errors < EXPLOSION, training_errors, np.inf)


def _judge(task: Task, find: Find, stop: Stop) -> Find:
    """The find with its verdict on all rows, if float32 rounding goes against it on each."""
    metric, network, scores, logits = task.metric, Network.stack(find.layers[:-1]), [], []
    for part in JUDGED:
        truth, answers, outputs, done = task.targets(part), [], [], 0
        for inputs in input_blocks(task, find.recipe.inputs, part):
            if is_large(task):
                _heed(stop)
            answers.append(worst_answers(task, find.layers, inputs, truth[done : done + len(inputs)]))
            outputs += [network.predict(inputs)] if is_cautious(task) else []
            done += len(inputs)
        scores.append(metric.score(np.concatenate(answers), truth))
        logits += [np.concatenate(outputs)] if outputs else []
    passes = wins = all(metric.meets(score, task.threshold) for score in scores)
    error = risk = float(np.max([metric.error(score) for score in scores]))
    if is_cautious(task) and np.isfinite(error):
        private = private_risk(task, network.stored_parameters, *logits)
        risk, wins = max(error, private), passes and private <= metric.error(task.threshold)
        find = replace(find, toll=toll_for_size(task, find.parameters))
    return replace(find, error=error, passes=passes, risk=risk, wins=wins)


def _heed(stop: Stop) -> None:
    if stop.flag[0]:
        raise Stopped
