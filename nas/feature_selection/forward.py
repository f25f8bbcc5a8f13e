"""Forward selection: a first ranking of the inputs, by linear fits on the training rows."""

from typing import NamedTuple

import numpy as np

from ...tasks import Scaler, Task
from ..inputs import Input

MAX_ROWS, MAX_WORK = 20_000, 5e9


class Ranking(NamedTuple):
    ranked: list[Input]
    """By how much of the target each explains: in a linear fit, or multiplied by another."""
    linear: list[Input]
    """By the linear fit alone, without those that add nothing to it."""


def forward_selection(task: Task, offered: list[Input], among_rows: np.ndarray | None = None) -> Ranking:
    """`among_rows` are positions among the training rows, if not all of them may be used."""
    classes, width = len(task.target.categories), len(offered)
    most = max(500, min(MAX_ROWS, int(MAX_WORK / width**2 / max(1, classes))))
    rows = np.arange(len(task.rows["train"])) if among_rows is None else among_rows
    truth = task.targets("train")
    # Where a rare class weighs as much as any, it gets as much of the sample.
    groups = [rows[truth[rows] == one] for one in np.unique(truth[rows])] if task.metric.balanced else [rows]
    rows = np.concatenate([group[:: -(-len(group) * len(groups) // most)] for group in groups])
    inputs = _values(task, offered, rows)
    inputs, targets = Scaler.fit(inputs, "standard")(inputs), truth[rows, None]
    wanted = 1.0 * (targets == np.arange(classes == 2, classes)) if classes else targets
    weights = task.metric.row_weights(truth[rows])
    wanted, weighted = wanted - np.average(wanted, axis=0, weights=weights), inputs
    if weights is not None:
        inputs = inputs - np.average(inputs, axis=0, weights=weights)
        weighted = inputs * weights[:, None]
    among, towards = weighted.T @ inputs, weighted.T @ wanted
    left = wanted - inputs @ np.linalg.solve(among + np.eye(width), towards)
    left = left if weights is None else left * weights[:, None]
    alone = _forward_gains(among, towards)
    gains = np.maximum(alone, _pair_gains(inputs, left))
    ranked = [offered[index] for index in np.argsort(-gains, kind="stable")]
    return Ranking(
        ranked, [offered[index] for index in np.argsort(-alone, kind="stable") if alone[index] >= 0]
    )


def _values(task: Task, inputs: list[Input], rows: np.ndarray) -> np.ndarray:
    form = task.form(dict.fromkeys(one.column for one in inputs))
    places = {name: place for place, name in enumerate(form.columns)}
    values = task.encoder(form)(task.values("train", form.columns, rows))
    values = values.take([places[one.column] for one in inputs], axis=1)
    for place, (name, category) in enumerate(inputs):
        if category is not None:
            values[:, place] = values[:, place] == task.column(name).ordinals[category]
    return values


def _forward_gains(among: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """The squared error that each column removes in forward selection, made to fall in that order."""
    gains, spread, steps = np.full(len(among), -1.0), np.diag(among).copy(), np.zeros_like(among)
    floor, last = 1e-9 * (1 + spread.max()), np.inf
    for step in range(len(among)):
        # A column that those already taken add up to has nothing left to offer.
        if not (left := (gains < 0) & (spread > floor)).any():
            break
        offers = np.where(left, np.square(towards).sum(axis=1) / np.maximum(spread, floor), -1)
        taken = int(offers.argmax())
        gains[taken] = last = min(offers[taken], last * 0.999)
        length = np.sqrt(spread[taken])
        steps[step] = (among[taken] - steps[:step, taken] @ steps[:step]) / length
        spread, towards = spread - steps[step] ** 2, towards - np.outer(steps[step], towards[taken] / length)
    return gains


def _pair_gains(inputs: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Half of what each column's best product removes of the error `left`, beyond what chance would."""
    squares = np.square(inputs)
    removed = sum(np.square(inputs.T @ (inputs * column[:, None])) for column in left.T)
    by_chance = squares.T @ (squares * np.square(left).sum(axis=1, keepdims=True))
    gains = (removed - 6 * np.log(inputs.shape[1] + 1) * by_chance) / (1 + squares.T @ squares)
    return np.asarray(gains.max(axis=1) / 2)
