"""Temperature scaling: one factor on the output layer, so that probabilities mean what they say."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.special import softmax

from ...engine import Dense
from ...engine.folding import fold_after
from ...engine.topology import output_layer
from ...submissions import Model
from ...tasks import Task

Kind = TypeVar("Kind", bound=Model)
MAX_ROWS, MAX_CELLS = 50_000, 2_000_000
MAX_DOUBLINGS, HALVINGS = 6, 12
"""A temperature lies so many doublings from 1 at most, and is found by so many steps of bisection."""


def calibrated(task: Task, model: Kind, weights: np.ndarray | None = None) -> Kind:
    """A trained model at the temperature that suits the training rows, which its recipe then notes.

    Rows count as in the task's score, unless they are given `weights`. A network that is scored on its
    probabilities stays as it was judged, and one that `only_ranks` has none.
    """
    if task.metric.takes not in ("classes", "ranking") or not (card := model.card) or card.only_ranks:
        return model
    rows = task.sample("train", min(MAX_ROWS, MAX_CELLS // model.input_width + 1))
    inputs = card.encoder(task.values("train", [column.name for column in card.columns], rows))
    logits, truth = replace(model, nodes=model.nodes[:-1]).predict(inputs), task.targets("train")[rows]
    if not np.isfinite(logits).all():
        return model
    weights = task.metric.row_weights(truth) if weights is None else weights[rows]
    temperature = fitted_temperature(logits, truth, weights)
    noted = card.model_copy(update={"recipe": card.recipe | {"temperature": temperature}})
    return replace(at_temperature(model, temperature), card=noted)


def at_temperature(model: Kind, temperature: float) -> Kind:
    """With its logits divided. That rounds each weight once more, for which `output_bounds` leaves room."""
    if temperature == 1:
        return model
    nodes = list(model.nodes)
    for value in output_layer(nodes):
        layer = nodes[value - 1].layer
        assert isinstance(layer, Dense)
        layer = fold_after(layer, np.array(1 / temperature), np.array(0.0))
        nodes[value - 1] = replace(nodes[value - 1], layer=layer)
    return replace(model, nodes=tuple(nodes))


def fitted_temperature(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The one with the least log-loss. `logits` has a column for each class, or one for the second of two.

    As in Platt scaling, a class of n rows is taken to be wrong once in n + 2. Else a network that gets every
    training row right would be made certain.
    """
    logits = logits.astype(np.float64) * (1 if logits.shape[1] > 1 else np.array([0, 1]))
    classes, others = truth.astype(np.intp), logits.shape[1] - 1
    own, doubt = logits[np.arange(len(logits)), classes], 1 / (np.bincount(classes)[classes] + 2)
    wanted = (1 - doubt) * own + doubt * (logits.sum(axis=1) - own) / others
    low, high = -MAX_DOUBLINGS * math.log(2), MAX_DOUBLINGS * math.log(2)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        expected = (softmax(logits / math.exp(middle), axis=1) * logits).sum(axis=1)
        low, high = (middle, high) if np.average(expected - wanted, weights=weights) > 0 else (low, middle)
    return float(f"{math.exp(low):.3g}")
