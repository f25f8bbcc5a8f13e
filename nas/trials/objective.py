"""One trial of the search: train a cohort of a recipe, and find its best checkpoint.

The test rows only score checkpoints that already exist. A cohort never sees them, and runs the same epochs
whatever they say. Which restart goes on from a qualifier, training rows alone decide.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...engine.graph import BadGraph
from ...engine.trainer import Cohort, Examples, Stop, Stopped
from ..recipe import Qualifier, Recipe
from ..training.callbacks import BY_EPOCH, CheckpointSelector
from ..training.dataset import TrainingData, spread_rows
from ..training.restarts import CHECKPOINT_WEIGHTS, EXPLOSION, qualify, start_cohort
from .acceptance import PARTS, judged, unjudged
from .pareto import Candidate
from .resources import TrialResources
from .stepwise import stepwise_candidates

WORK_PER_LOOK = 10_000_000
"""Multiply-adds for each restart between two looks at the checkpoints so far."""
CHECKPOINTS_JUDGED = 8
SAMPLED_ROWS = 32_768


@dataclass(frozen=True)
class TrialResult:
    candidate: Candidate | None
    """None if every restart diverged, or the trial was pruned or stopped too soon."""
    networks: int
    finished: bool
    sampled: float | None = None
    """The error on a sample of the training rows after a qualifier."""
    others: tuple[Candidate, ...] = ()
    """Of other sizes, from a stepwise trial."""


def run_trial(
    resources: TrialResources, stop: Stop, recipe: Recipe, prune_above: float = math.inf
) -> TrialResult:
    """It ends after any qualifier if its error on a sample of the training rows is above `prune_above`."""
    result, qualified, started = TrialResult(None, 0, False), None, time.monotonic()
    with suppress(Stopped):
        if recipe.stepwise:
            found, networks = stepwise_candidates(resources, stop, recipe)
            return TrialResult(found[0] if found else None, networks, True, others=tuple(found[1:]))
        if qualifier := recipe.qualifier:
            qualified, sampled = _qualify(resources, recipe, qualifier, stop)
            result = TrialResult(None, qualified.shape[1], False, sampled)
            if sampled == math.inf or sampled > prune_above:
                return replace(result, finished=True)
        with resources.room_for(recipe, sum(len(resources.task.rows[part]) for part in PARTS), stop):
            final = _on_all_rows(resources, recipe, qualified, stop, started)
        return replace(final, networks=result.networks or final.networks, sampled=result.sampled)
    return result


def _qualify(
    resources: TrialResources, recipe: Recipe, qualifier: Qualifier, stop: Stop
) -> tuple[np.ndarray, float]:
    profile, rows = resources.profile, len(resources.profile.targets)
    # Every recipe meets the same sample, so that its luck is the same for all.
    sample = spread_rows(rows, round(SAMPLED_ROWS * profile.design_effect), 0)
    with resources.room_for(recipe, max(qualifier.rows, len(sample)), stop):
        data = TrainingData.of(profile, recipe, spread_rows(rows, qualifier.rows, recipe.seed))
        qualified = qualify(data, qualifier.settings, recipe.seed, stop)
        data = TrainingData.of(profile, recipe, sample)
        best = start_cohort(data, recipe, range(1), stop, qualified)
        return qualified, data.error(_unless_exploded(best.errors(best.weights[None], data.training))[0, 0])


def _on_all_rows(
    resources: TrialResources, recipe: Recipe, qualified: np.ndarray | None, stop: Stop, started: float
) -> TrialResult:
    profile = resources.profile
    task, data, restarts = profile.task, TrainingData.of(profile, recipe), profile.restarts(recipe.settings)
    cohort = start_cohort(data, recipe, restarts, stop, qualified)
    # Where the result must hold on private rows, the luckiest checkpoint on the test rows is a poor choice.
    testing, size = None if task.has_private_rows else data.examples("test"), data.architecture.parameters
    stride = max(1, min(WORK_PER_LOOK // (size * len(data.training.rows)), CHECKPOINT_WEIGHTS // size))
    selector, finished = CheckpointSelector(restarts, BY_EPOCH, CHECKPOINTS_JUDGED), False
    settings = recipe.settings
    with suppress(Stopped):
        if qualified is not None:  # the early epochs' rates are too high for any of them to be the best
            cohort.advance(settings.epochs * 3 // 4)
        while cohort.epoch < settings.epochs:
            age = cohort.epoch % settings.period
            if age < settings.pruning:  # until then it has too many links
                cohort.advance(settings.pruning - age)
            else:
                epochs = min(stride, settings.period - age) if settings.pruning else stride
                every = not (testing and testing.measure)  # which would take longer than the training
                _offer(selector, cohort, cohort.advance(epochs, keep_all=every), data, testing)
        finished = True

    found, seconds = [], time.monotonic() - started
    for checkpoint in selector.best:
        kept = replace(recipe, restart=checkpoint.restart, epoch=checkpoint.epoch)
        try:
            network, error = data.folded(checkpoint.weights), data.error(checkpoint.error)
        except BadGraph:
            break  # folding in the scaler has overflowed
        if profile.is_slow_to_judge and not testing:  # it was picked by its loss
            alone = np.broadcast_to(checkpoint.weights[:, None], cohort.weights.shape)[None]
            parts = data.training, data.examples("test")
            error = data.error(max(cohort.errors(alone, rows)[0, 0] for rows in parts))
        misses = error > task.metric.to_error(task.threshold) + 1e-9
        found.append(unjudged(task, kept, network, error, seconds))
        if not (misses and profile.is_slow_to_judge):  # judging can't help a miss
            found[-1] = judged(task, found[-1], stop if profile.is_slow_to_judge else Stop())
        # The next is worth judging only if it was rounding that kept this one from passing.
        if found[-1].passes or not testing or misses:
            break
    finite = (one for one in found if np.isfinite(one.risk))
    best = min(finite, key=resources.preference, default=None)
    return TrialResult(best, len(restarts) if cohort.epoch else 0, finished)


def _offer(
    selector: CheckpointSelector,
    cohort: Cohort,
    latest: np.ndarray,
    data: TrainingData,
    testing: Examples | None,
) -> None:
    """Offer a cohort's latest checkpoints, each with the worse of its errors.

    Where the best score wins, one that passes goes by its test error. Without `testing`, each goes by its
    training loss, which luck sways less than it does the errors.
    """
    task, training = data.task, data.training
    # The test rows are the fewer, so they go first, and spare most checkpoints the training rows.
    errors = cohort.errors(latest, testing) if testing else cohort.losses(latest, training)
    hopeful = np.flatnonzero(errors.min(axis=1) < (selector.best[0].error if selector.best else np.inf))
    if len(hopeful):
        on_training = cohort.errors(latest[hopeful], training) if testing else errors[hopeful]
        worse = np.maximum(errors[hopeful], _unless_exploded(on_training))
        if task.contest.rank_by == "score":
            passes = np.vectorize(data.error)(worse) <= task.metric.to_error(task.threshold) + 1e-9
            worse = np.where(passes, errors[hopeful], worse)
        selector.offer((cohort.epoch - len(latest) + 1 + hopeful).tolist(), latest[hopeful], worse)


def _unless_exploded(training_errors: np.ndarray) -> np.ndarray:
    """Targets are scaled so that always giving the mean has an error of 1."""
    return np.where(training_errors < EXPLOSION, training_errors, np.inf)
