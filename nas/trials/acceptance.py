"""Whether a network passes in every framework, and not just by one way of rounding."""

from dataclasses import replace

import numpy as np

from ...engine import Network
from ...engine.error_bounds import output_bounds
from ...engine.trainer import Stop
from ...tasks import Part, Task
from ..training.dataset import encoder_for, input_blocks
from .generalisation import private_risk, size_penalty
from .pareto import Candidate

PARTS: tuple[Part, ...] = "train", "test"


def judged(task: Task, candidate: Candidate, stop: Stop) -> Candidate:
    """With its verdict on all rows, if float32 rounding goes against it on each."""
    metric, network, scores, logits = task.metric, candidate.network, [], []
    encoder, unactivated = encoder_for(task, candidate.recipe), replace(network, nodes=network.nodes[:-1])
    for part in PARTS:
        truth, answers, outputs, done = task.targets(part), [], [], 0
        for inputs in input_blocks(task, encoder, part):
            stop.check()
            answers.append(worst_answers(task, network, inputs, truth[done : done + len(inputs)]))
            outputs += [unactivated.predict(inputs)] if task.has_private_rows else []
            done += len(inputs)
        scores.append(metric.score(np.concatenate(answers), truth))
        logits += [np.concatenate(outputs)] if outputs else []
    scores = [score for part, score in zip(PARTS, scores, strict=True) if part in task.judged_on]
    passes = is_safe = all(metric.meets(score, task.threshold) for score in scores)
    error = risk = float(np.max([metric.to_error(score) for score in scores]))
    if task.has_private_rows and np.isfinite(error):
        private = private_risk(task, network.stored_parameters, *logits)
        risk, is_safe = max(error, private), passes and private <= metric.to_error(task.threshold)
        candidate = replace(candidate, size_penalty=size_penalty(task, candidate.parameters))
    elif passes and task.contest.rank_by == "score":
        risk = metric.to_error(scores[-1])
    return replace(candidate, error=error, passes=passes, risk=risk, is_safe_pass=is_safe)


@np.errstate(all="ignore")
def worst_answers(task: Task, network: Network, inputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The network's answers if float32 rounding goes against it on every row. A wrong class is -1."""
    outputs, bounds = output_bounds(network, inputs)
    if not task.metric.is_classification:
        return np.asarray(outputs[:, 0] + np.copysign(bounds[:, 0], outputs[:, 0] - truth))
    if outputs.shape[1] == 1:
        return np.where(outputs[:, 0] * (2 * truth - 1) > bounds[:, 0], truth, -1)
    is_true = truth[:, None] == np.arange(outputs.shape[1])
    sure = (outputs - bounds)[is_true] > np.where(is_true, -np.inf, outputs + bounds).max(axis=1)
    return np.where(sure, truth, -1)
