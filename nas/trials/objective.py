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

from ...engine import Dense, Network
from ...engine.trainer import Cohort, Examples, Stop, Stopped
from ...tasks import Part, Task
from ..recipe import Qualifier, Recipe
from ..training.dataset import TrainingData, input_blocks, spread_rows
from ..training.restarts import CHECKPOINT_WEIGHTS, EXPLOSION, qualify, start_cohort
from .acceptance import worst_answers
from .generalisation import private_risk, size_penalty
from .pareto import Candidate
from .resources import TrialResources

WORK_PER_LOOK = 10_000_000
"""Multiply-adds for each restart between two looks at the checkpoints so far."""
CHECKPOINTS_JUDGED = 8
SAMPLED_ROWS = 32_768
JUDGED: tuple[Part, ...] = ("train", "test")


@dataclass(frozen=True)
class TrialResult:
    candidate: Candidate | None
    """None if every restart diverged, the recipe was dropped, or the trial was stopped too soon."""
    networks: int
    finished: bool
    sampled: float | None = None
    """The error on a sample of the training rows after a qualifier."""


class _Checkpoint(NamedTuple):
    error: float
    epoch: int
    restart: int
    weights: np.ndarray


def run_trial(
    resources: TrialResources, recipe: Recipe, stop: Stop, prune_above: float = math.inf
) -> TrialResult:
    """A recipe is dropped after its qualifier if its error on a sample of training rows is above `prune_above`."""
    outcome, qualified, started = TrialResult(None, 0, False), None, time.monotonic()
    with suppress(Stopped):
        if qualifier := recipe.qualifier:
            qualified, outcome = _qualify(resources, recipe, qualifier, stop)
            if outcome.sampled == math.inf or (outcome.sampled or 0) > prune_above:
                return replace(outcome, finished=True)
        with resources.room_for(recipe, sum(len(resources.task.rows[part]) for part in JUDGED)):
            final = _on_all_rows(resources, recipe, qualified, stop, started)
        return replace(final, networks=outcome.networks or final.networks, sampled=outcome.sampled)
    return outcome


def _qualify(
    resources: TrialResources, recipe: Recipe, qualifier: Qualifier, stop: Stop
) -> tuple[np.ndarray, TrialResult]:
    rows = len(resources.profile.targets)
    # Every recipe meets the same sample, so that its luck is the same for all.
    sample = spread_rows(rows, round(SAMPLED_ROWS * resources.profile.design_effect), 0)
    with resources.room_for(recipe, max(qualifier.rows, len(sample))):
        data = _training_data(resources, recipe, spread_rows(rows, qualifier.rows, recipe.seed), stop)
        qualified = qualify(data, qualifier.settings, recipe.seed, stop)
        data = TrainingData.of(resources.profile, recipe, sample)
        best = start_cohort(data, recipe, range(1), stop, qualified)
        error = data.error(_unless_exploded(best.errors(best.weights[None], data.training))[0, 0])
    return qualified, TrialResult(None, qualified.shape[1], False, error)


def _training_data(
    resources: TrialResources, recipe: Recipe, rows: np.ndarray | slice, stop: Stop
) -> TrainingData:
    _heed(stop)  # the time may have run out in the wait for memory
    return TrainingData.of(resources.profile, recipe, rows)


def _on_all_rows(
    resources: TrialResources, recipe: Recipe, qualified: np.ndarray | None, stop: Stop, started: float
) -> TrialResult:
    task, slow = resources.task, resources.profile.is_slow_to_judge
    data, restarts = (
        _training_data(resources, recipe, slice(None), stop),
        resources.profile.restarts(recipe.settings),
    )
    cohort = start_cohort(data, recipe, restarts, stop, qualified)
    # Where the result must hold on private rows, the luckiest checkpoint on the test rows is a poor choice.
    testing = None if task.has_private_rows else data.examples("test")
    size = data.architecture.parameters
    stride = max(1, min(WORK_PER_LOOK // (size * len(data.training.rows)), CHECKPOINT_WEIGHTS // size))
    nearest: list[_Checkpoint] = []
    finished = False
    with suppress(Stopped):
        if qualified is not None:  # the early epochs' rates are too high for any of them to be the best
            cohort.advance(recipe.settings.epochs * 3 // 4)
        while cohort.epoch < recipe.settings.epochs:
            nearest = _look(cohort, cohort.advance(stride, keep_all=True), data.training, testing, nearest)
        finished = True

    candidates, seconds = [], time.monotonic() - started
    for checkpoint in nearest:
        kept = replace(recipe, restart=checkpoint.restart, epoch=checkpoint.epoch)
        layers, error = data.folded(checkpoint.weights), data.error(checkpoint.error)
        if not all(np.isfinite(one.kernel).all() for one in layers if isinstance(one, Dense)):
            break  # folding in the scaler has overflowed
        misses = error > task.metric.error(task.threshold) + 1e-9
        candidate = Candidate(kept, layers, size, error, False, error, False, seconds)
        # On a large table, bounding the rounding takes longer than training, and can't help a miss.
        candidates.append(
            candidate if misses and testing and slow else _judge(task, candidate, stop if slow else Stop())
        )
        # The next is worth judging only if it was rounding that kept this one from passing.
        if candidates[-1].passes or not testing or misses:
            break
    best = min(
        (candidate for candidate in candidates if np.isfinite(candidate.risk)),
        key=lambda candidate: candidate.sort_key,
        default=None,
    )
    return TrialResult(best, len(restarts) if cohort.epoch else 0, finished)


def _look(
    cohort: Cohort,
    checkpoints: np.ndarray,
    training: Examples,
    testing: Examples | None,
    nearest: list[_Checkpoint],
) -> list[_Checkpoint]:
    """The few checkpoints with the least error, among the cohort's latest and the `nearest` before them."""
    first_epoch, prune_above = cohort.epoch - len(checkpoints) + 1, nearest[0].error if nearest else np.inf
    # The test rows are the fewer, so they go first, and spare most checkpoints the training rows.
    errors = cohort.errors(checkpoints, testing or training)
    hopeful = np.flatnonzero(errors.min(axis=1) < prune_above)
    if not len(hopeful):
        return nearest
    on_training = cohort.errors(checkpoints[hopeful], training) if testing else errors[hopeful]
    errors, lanes = np.maximum(errors[hopeful], _unless_exploded(on_training)), errors.shape[1]
    found = []
    for place in np.argsort(errors, axis=None, kind="stable")[:CHECKPOINTS_JUDGED].tolist():
        at, lane = int(hopeful[place // lanes]), place % lanes
        if (error := errors.flat[place]) <= prune_above and np.isfinite(error):
            found.append(_Checkpoint(error, first_epoch + at, lane, checkpoints[at, :, lane].copy()))
    return sorted(nearest + found, key=lambda one: one[:3])[:CHECKPOINTS_JUDGED]


def _unless_exploded(training_errors: np.ndarray) -> np.ndarray:
    """Targets are scaled so that always giving the mean has an error of 1."""
    return np.where(training_errors < EXPLOSION, training_errors, np.inf)


def _judge(task: Task, candidate: Candidate, stop: Stop) -> Candidate:
    """The find with its verdict on all rows, if float32 rounding goes against it on each."""
    metric, network, scores, logits = task.metric, Network.stack(candidate.layers[:-1]), [], []
    for part in JUDGED:
        truth, answers, outputs, done = task.targets(part), [], [], 0
        for inputs in input_blocks(task, candidate.recipe.inputs, part):
            _heed(stop)
            answers.append(worst_answers(task, candidate.layers, inputs, truth[done : done + len(inputs)]))
            outputs += [network.predict(inputs)] if task.has_private_rows else []
            done += len(inputs)
        scores.append(metric.score(np.concatenate(answers), truth))
        logits += [np.concatenate(outputs)] if outputs else []
    passes = is_safe_pass = all(metric.meets(score, task.threshold) for score in scores)
    error = risk = float(np.max([metric.error(score) for score in scores]))
    if task.has_private_rows and np.isfinite(error):
        private = private_risk(task, network.stored_parameters, *logits)
        risk, is_safe_pass = max(error, private), passes and private <= metric.error(task.threshold)
        candidate = replace(candidate, size_penalty=size_penalty(task, candidate.parameters))
    return replace(candidate, error=error, passes=passes, risk=risk, is_safe_pass=is_safe_pass)


def _heed(stop: Stop) -> None:
    if stop.flag[0]:
        raise Stopped
