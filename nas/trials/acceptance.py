"""Whether a network passes in every framework, and not just by one way of rounding."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.special import softmax

from ...engine import Network
from ...engine.error_bounds import ACTIVATION_ERROR, output_bounds
from ...engine.trainer import Stop
from ...tasks import Part, Task
from ...tasks.metrics import Metric, Score
from ..recipe import Recipe
from ..training.dataset import encoder_for, input_blocks
from .generalisation import private_risk
from .pareto import Candidate

PARTS: tuple[Part, ...] = "train", "test"


def unjudged(task: Task, recipe: Recipe, network: Network, error: float, seconds: float) -> Candidate:
    count = network.stored_parameters
    size = network.macs if task.contest.size == "macs" else count
    return Candidate(recipe, network, count, size, error, False, error, False, seconds)


def judged(task: Task, candidate: Candidate, stop: Stop) -> Candidate:
    """With its verdict on all rows, if float32 rounding goes against it on each."""
    metric, network, scores, logits = task.metric, candidate.network, [], []
    encoder = encoder_for(task, candidate.recipe)
    for part in PARTS:
        truth, answers, outputs, done = task.targets(part), [], [], 0
        for inputs in input_blocks(task, encoder, part):
            stop.check()
            exact, bounds = output_bounds(network, inputs)
            answers.append(worst_answers(task, exact, bounds, truth[done : done + len(inputs)]))
            outputs += [exact] if task.has_private_rows else []
            done += len(inputs)
        scores.append(_worst_score(metric, np.concatenate(answers), truth))
        logits += [np.concatenate(outputs)] if outputs else []
    scores = [score for part, score in zip(PARTS, scores, strict=True) if part in task.judged_on]
    passes = is_safe = all(metric.meets(score, task.threshold) for score in scores)
    error = risk = float(np.max([metric.to_error(score) for score in scores]))
    if task.has_private_rows and np.isfinite(error):
        is_sparse = bool(candidate.recipe.stepwise or candidate.recipe.sparsity)
        private = private_risk(task, network.stored_parameters, *logits, is_sparse=is_sparse)
        risk, is_safe = max(error, private), passes and private <= metric.to_error(task.threshold)
    elif passes and task.contest.rank_by == "score":
        risk = metric.to_error(scores[-1])
    return replace(candidate, error=error, passes=passes, risk=risk, is_safe_pass=is_safe)


@np.errstate(all="ignore")
def worst_answers(task: Task, outputs: np.ndarray, bounds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A network's answers, given its `output_bounds`, if float32 rounding goes against it on every row.

    A wrong class is the other of two, or else -1. A ranking has the exact one beside it, in a second column.
    """
    if not task.metric.is_classification:
        return np.asarray(outputs[:, 0] + np.copysign(bounds[:, 0], outputs[:, 0] - truth))
    if outputs.shape[1] == 1:
        outputs, bounds = (np.hstack([np.zeros_like(one), one]) for one in (outputs, bounds))
    is_true = truth[:, None] == np.arange(outputs.shape[1])
    worst = np.where(is_true, outputs - bounds, outputs + bounds)
    if task.metric.takes == "classes":
        sure = worst[is_true] > np.where(is_true, -np.inf, worst).max(axis=1)
        return np.where(sure, truth, 1 - truth if task.metric.two_classes else -1)
    chances = softmax(worst, axis=1) + np.where(is_true, -ACTIVATION_ERROR, ACTIVATION_ERROR)
    if task.metric.takes == "probabilities":
        return np.asarray(chances)
    return np.column_stack([chances[:, 1], task.metric.from_logits(outputs).astype(np.float32)])


def _worst_score(metric: Metric, answers: np.ndarray, truth: np.ndarray) -> Score:
    """Rows that a network can't tell apart are rounded alike, so in a ranking they keep a tie's half."""
    if metric.takes != "ranking":
        return metric.score(answers, truth)
    if not np.isfinite(answers).all():
        return math.nan
    tie = np.unique(answers[:, 1], return_inverse=True)[1]
    higher, lower = np.bincount(tie, truth), np.bincount(tie, 1 - truth)
    return metric.score(answers[:, 0], truth) + Fraction(
        int(higher @ lower), 2 * int(higher.sum() * lower.sum())
    )
