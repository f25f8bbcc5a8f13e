"""Spotting an entry whose test score is too good for rows that it has never seen.

It is held against the best test score of some models that are fitted here, on the training rows alone. To be
flagged it must beat them by more than luck explains. It may just be a better model, so it must also do
clearly better on the test rows than on its training rows, or be large enough to learn its lead by heart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from ..submissions import Grade
from ..tasks import Task
from ..tasks.rules import kurtosis_of
from .entries import Entry
from .flags import Flag

STANDARD_ERRORS = 2
PARAMETERS_FOR_A_ROW = 2
"""About what it takes to learn one row by heart."""
MAX_ROWS, MAX_INPUTS = 5000, 300
"""On a larger table, the models that are fitted here would be too slow, or too weak to judge by."""
HIDDEN, STEPS, LOOK_EVERY, LEARNING_RATE = (32, 16), 400, 20, 0.02
WEIGHT_DECAYS, NEIGHBOURS = (1e-4, 1e-3, 1e-2), (1, 3, 7)
LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Honest:
    """On the test rows, of a model that has not seen them."""

    error: float
    standard_error: float


def too_good_flags(task: Task, entries: list[Entry]) -> Iterator[Flag]:
    for entry in entries:
        if (test := entry.grade.test) is not None and (honest := outdone(task, entry.grade)):
            score, usual = map(task.metric.show, (test, task.metric.to_score(honest.error)))
            yield Flag("too_good", f"test score too good for unseen rows: {score}, against {usual}")


def outdone(task: Task, grade: Grade) -> Honest | None:
    """The best honest result, if the grade is too good beside it.

    On images an honest convolutional network beats every model that is fitted here, so none is judged.
    """
    if task.definition.split.hide_test or task.image_shape or grade.test is None:
        return None
    if len(task.rows["train"]) + len(task.rows["test"]) > MAX_ROWS or len(task.columns) > MAX_INPUTS:
        return None
    # Few entries get past the linear model, so the others seldom need fitting.
    if _is_too_good(task, grade, _linear(task)) and _is_too_good(task, grade, best := _best(task)):
        return best
    return None


def _is_too_good(task: Task, grade: Grade, honest: Honest) -> bool:
    error, luck = task.metric.to_error(float(grade.test or 0)), STANDARD_ERRORS * honest.standard_error
    if error >= honest.error - luck:
        return False
    if error < task.metric.to_error(float(grade.train or 0)) - luck:
        return True
    share = _share_of_rows(task, error, honest.error)
    by_heart = share * (len(task.rows["train"]) + len(task.rows["test"]))
    return (grade.parameters or 0) >= PARAMETERS_FOR_A_ROW * by_heart


def _share_of_rows(task: Task, error: float, usual: float) -> float:
    """Roughly the share that must be learnt by heart to bring the usual error down to this one."""
    if task.metric.counts_rows:
        return usual - error
    if task.metric.higher_is_better:  # the rarer class decides it
        return (usual - error) / task.metric.design_effect(task.targets("train"))
    return 1 - (error / usual) ** (2 if task.metric.is_squared else 1)


@lru_cache(16)
def _linear(task: Task) -> Honest:
    train, test, wanted, weights = _arrays(task)
    weighted = train.T * weights
    ridge = np.linalg.solve(weighted @ train + np.eye(train.shape[1]), weighted @ wanted)
    return _measured(task, _as_logits(task, test @ ridge))


@lru_cache(16)
def _best(task: Task) -> Honest:
    """The test rows pick among checkpoints, as they do for a student who tries again and again."""
    outputs = chain(_nearest_neighbours(task), *(_checkpoints(task, decay) for decay in WEIGHT_DECAYS))
    return min(_linear(task), *(_measured(task, one) for one in outputs), key=lambda one: one.error)


def _nearest_neighbours(task: Task) -> Iterator[np.ndarray]:
    """They follow a winding border, which a network does only after long training."""
    train, test, wanted, weights = _arrays(task)
    nearest = np.argsort(np.square(train).sum(axis=1) - 2 * test @ train.T, axis=1)
    for count in NEIGHBOURS:
        yield _as_logits(task, (wanted * weights[:, None])[nearest[:, :count]].mean(axis=1))


def _as_logits(task: Task, outputs: np.ndarray) -> np.ndarray:
    """Of rough shares of the classes. Only for probabilities does more than their order matter."""
    return np.log(outputs.clip(LEAST_SHARE)) if task.metric.takes == "probabilities" else outputs


def _checkpoints(task: Task, decay: float) -> Iterator[np.ndarray]:
    """A ReLU network's test outputs as Adam trains it. The compiled trainer would take longer to load."""
    train, test, wanted, weights = (array.astype(np.float32) for array in _arrays(task))
    random, widths = np.random.default_rng(0), (train.shape[1], *HIDDEN, wanted.shape[1])
    kernels = [random.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in pairwise(widths)]
    means, squares = ([np.zeros_like(kernel) for kernel in kernels] for _ in range(2))
    for step in range(1, STEPS + 1):
        *layers, outputs = _forward(train, kernels)
        if task.metric.is_classification:
            outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            outputs /= outputs.sum(axis=1, keepdims=True)
        delta = (outputs - wanted) * weights[:, None] / len(train)
        for inputs, kernel, mean, square in reversed([*zip(layers, kernels, means, squares, strict=True)]):
            gradient, delta = inputs.T @ delta + decay * kernel, delta @ kernel.T * (inputs > 0)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            kernel -= LEARNING_RATE * mean / (np.sqrt(square) + 1e-8)
        if step % LOOK_EVERY == 0:
            yield _forward(test, kernels)[-1]


def _forward(inputs: np.ndarray, kernels: list[np.ndarray]) -> list[np.ndarray]:
    """What each layer takes, and then the outputs. The inputs' column of ones does for biases."""
    layers = [inputs]
    for kernel in kernels[:-1]:
        layers.append(np.maximum(layers[-1] @ kernel, 0))
    return [*layers, layers[-1] @ kernels[-1]]


def _arrays(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The training and the test inputs, each with a column of ones; the outputs wanted; the rows' weights."""
    form = task.form(None, task.widest_encoder(task.columns, MAX_INPUTS).encoding, "standard")
    train, test = (np.c_[inputs, np.ones(len(inputs))] for inputs in task.inputs(form, "train", "test"))
    targets = task.targets("train")
    if task.metric.is_classification:
        wanted = np.eye(len(task.target.categories))[targets.astype(np.intp)]
    else:
        wanted = (targets[:, None] - targets.mean()) / (targets.std() or 1)
    weights = task.metric.row_weights(targets)
    return train, test, wanted, np.ones(len(targets)) if weights is None else weights


def _measured(task: Task, outputs: np.ndarray) -> Honest:
    metric, truth, kurtosis = task.metric, task.targets("test"), 3.0
    if metric.is_classification:
        answers = metric.from_logits(outputs)
    else:
        answers = outputs[:, 0] * task.targets("train").std() + task.targets("train").mean()
        kurtosis = kurtosis_of(answers - truth)
    score, effect = float(metric.score(answers, truth)), metric.design_effect(truth)
    spread = metric.standard_error(score, len(truth), design_effect=effect, kurtosis=kurtosis)
    return Honest(metric.to_error(score), spread)
