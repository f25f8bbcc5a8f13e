"""Backward elimination, for a large table: train one network, and take away the columns it misses least."""

from dataclasses import replace

import numpy as np

from ...engine import Hidden, Settings
from ...engine.trainer import Cohort, Examples
from ..inputs import Input, form_of, places_in
from ..profiles.base import Profile
from ..recipe import Recipe
from ..training.dataset import TrainingData, spread_rows

UNITS, LEAK = 24, 0.2
MAX_COLUMNS, ROWS_FOR_A_COLUMN = 256, 80
"""A network on more columns than this would rank them by how it overfits."""
CELLS, SECONDS_FOR_ALL_CELLS = 24_000_000, 30
MIN_ROWS_SEEN, MAX_ROWS_SEEN = 400_000, 1_500_000
KEPT_EACH_ROUND = 0.6
ROWS_FOR_CURVATURE = 8192
NEGLIGIBLE = 0.003
"""The share of all that is eliminated which the useless columns may have between them."""


def backward_elimination(profile: Profile, ranked: list[Input], seconds: float) -> tuple[list[Input], int]:
    """The `ranked` columns with the likeliest in a new order, and how many of them are of any use.

    Unlike a linear fit, this sees a column that matters in a curve, or only with several others.
    It samples more rows if the search has more `seconds`.
    """
    task, rows = profile.task, len(profile.targets)
    names = ranked[: min(MAX_COLUMNS, rows // ROWS_FOR_A_COLUMN)]
    effort = min(1, max(0.1, seconds / SECONDS_FOR_ALL_CELLS))
    picked = spread_rows(rows, round(effort * CELLS / max(len(names), 64)), 0)
    rows_seen = min(max(6 * len(picked), MIN_ROWS_SEEN), MAX_ROWS_SEEN)
    weights, dropped = None, ranked[len(names) :]
    costs: list[float] = []
    while len(names) > 1:
        # Later rounds start from trained weights, and need only recover.
        epochs = max(3, round(rows_seen / len(picked) / (1 if weights is None else 3)))
        settings = Settings(epochs, 128, learning_rate=0.01, final_rate=0.03, weight_decay=1e-4)
        hidden = (Hidden(UNITS, "leaky_relu", leak=LEAK),)
        form, categories = form_of(task, names)
        data = TrainingData.of(profile, Recipe(form, hidden, settings, categories=categories), picked)
        rows_in_order = data.training.rows.take(places_in(data.encoder, names), axis=1)
        data = replace(data, training=replace(data.training, rows=rows_in_order))
        cohort = Cohort(data.architecture, settings, data.training, 0, lane=0)
        if weights is not None:
            cohort.weights = weights[:, None]
        first, second = data.architecture.blocks(cohort.advance(epochs)[0, :, 0].astype(np.float64))[0]
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            break
        lost, first = _eliminate(first, second, data.training, int(KEPT_EACH_ROUND * len(names)))
        order, costs = list(lost), [*costs, *lost.values()]
        dropped = [names[place] for place in reversed(order)] + dropped
        names = [name for place, name in enumerate(names) if place not in order]
        weights = np.concatenate([np.delete(first, order, axis=1).ravel(), second.ravel()])
    return names + dropped, len(names) + int((np.cumsum(costs) > NEGLIGIBLE * sum(costs)).sum())


def _eliminate(
    first: np.ndarray, second: np.ndarray, rows: Examples, kept: int
) -> tuple[dict[int, float], np.ndarray]:
    """The columns to drop in turn, with their costs, and first-layer weights that make up for them.

    A dropped column is replaced by its linear fit on those that remain, so of two copies one stays.
    """
    inputs = rows.rows[spread_rows(len(rows.rows), ROWS_FOR_CURVATURE, 0)].astype(np.float64)
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    slopes = np.where(inputs @ first.T > 0, 1, LEAK)
    # How much a change in the units' sums moves the outputs.
    curvature = (slopes.T @ slopes / len(slopes)) * (second[:, :-1].T @ second[:, :-1])
    inverse = np.linalg.inv(inputs.T @ inputs / len(inputs) + 1e-3 * np.eye(inputs.shape[1]))
    left, lost = list(range(inputs.shape[1] - 1)), {}
    while len(left) > kept:
        costs = (first[:, left] * (curvature @ first[:, left])).sum(axis=0) / np.diag(inverse)[left]
        place = left.pop(int(costs.argmin()))
        lost[place] = float(costs.min())
        stand_in = inverse[place] / inverse[place, place]
        first = first - np.outer(first[:, place], stand_in)
        inverse = inverse - np.outer(inverse[place], stand_in)
    return lost, first
