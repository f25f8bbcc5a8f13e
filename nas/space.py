"""The recipes that Optuna chooses among."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ..engine import Hidden, Settings
from ..tasks import Task
from .caution import is_cautious
from .recipe import Recipe

FREELY_CHOSEN_COLUMNS = 64
"""So many of the likeliest columns are taken or left one by one. The rest join in their ranked order."""
ACTIVATIONS = ("tanh", "softsign", "leaky_relu")
MOST_DEPTH = 3
GIVE_UP = (0.8, 0.98)
CLASS_RATES, VALUE_RATES = (0.14, 0.8), (0.01, 0.3)
INPUTS_AT_FULL_RATE = 12
"""Adam moves each weight by about the rate, so a unit with many more inputs needs a lower one."""
DECAYS, CAUTIOUS_DECAYS = (3e-4, 4e-3), (1e-3, 2e-2)
MOMENTUM = 0.92
FEWEST_STEPS = 800

# A point of the space is a row of numbers, in Optuna's internal form. These are its places; the training
# settings follow them, and then a 0 or 1 for each freely chosen column.
DEPTH, UNITS, TAPER, FIRST_BIAS, OUTPUT_BIAS, FURTHER_COLUMNS, ACTIVATION = range(7)
SETTINGS, COLUMNS = slice(7, 12), slice(12, None)


@dataclass(frozen=True)
class Space:
    task: Task
    ranked: list[str]
    """The task's columns, the likeliest first."""

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        limits, for_classes = self.task.limits, self.task.metric.for_classes
        further = max(0, len(self.ranked) - FREELY_CHOSEN_COLUMNS)
        # Giving up on rows wins a few training rows, and costs about as many new ones.
        gives_up = for_classes and not is_cautious(self.task)
        column = IntDistribution(int(limits.all_columns), 1)
        return {
            "depth": IntDistribution(0, min(MOST_DEPTH, limits.hidden_layers)),
            "units": IntDistribution(1, limits.units, log=True),
            "taper": FloatDistribution(0.4, 2.5, log=True),  # from one hidden layer's units to the next's
            "first_bias": IntDistribution(0, 1),
            "output_bias": IntDistribution(int(not for_classes), 1),  # a regression's carries the mean
            "further_columns": IntDistribution(further * limits.all_columns, further),
            "activation": CategoricalDistribution(ACTIVATIONS),
            "steps_an_epoch": FloatDistribution(4, 16, log=True),
            "steps_a_generation": FloatDistribution(300, 1500, log=True),
            "learning_rate": FloatDistribution(*(CLASS_RATES if for_classes else VALUE_RATES), log=True),
            "weight_decay": FloatDistribution(
                *(CAUTIOUS_DECAYS if is_cautious(self.task) else DECAYS), log=True
            ),
            "give_up": FloatDistribution(*(GIVE_UP if gives_up else (0, 0))),
            **{f"column:{name}": column for name in self.ranked[:FREELY_CHOSEN_COLUMNS]},
        }

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest point and the highest."""
        ranges = self.distributions.values()
        return np.array(
            [(getattr(one, "low", 0), getattr(one, "high", len(ACTIVATIONS) - 1)) for one in ranges]
        ).T

    @cached_property
    def logarithmic(self) -> np.ndarray:
        return np.array([getattr(one, "log", False) for one in self.distributions.values()])

    @cached_property
    def least(self) -> np.ndarray:
        """The point with the fewest parameters."""
        points = np.repeat(self.bounds[:1], 2, axis=0)
        points[:, COLUMNS.start], points[1, DEPTH] = 1, min(1, self.task.limits.hidden_layers)
        return np.asarray(points[self.sizes(points).argmin()])

    @cached_property
    def smallest(self) -> int:
        return int(self.sizes(self.least[None])[0])

    def widths(self, points: np.ndarray) -> np.ndarray:
        """The units of each point's hidden layers, with 0 for those that it doesn't have."""
        index = np.arange(MOST_DEPTH)
        units = np.rint(points[:, UNITS, None] * points[:, TAPER, None] ** index)
        allowed = np.minimum(np.maximum(units, 1 + (index > 0)), self.task.limits.units)
        return np.where(index < points[:, DEPTH, None], allowed, 0)

    def inputs(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points[:, COLUMNS].sum(axis=1) + points[:, FURTHER_COLUMNS])

    def sizes(self, points: np.ndarray) -> np.ndarray:
        """Each point's parameters."""
        classes, entering, total = (
            len(self.task.target.categories),
            self.inputs(points),
            np.zeros(len(points)),
        )
        for index, units in enumerate(self.widths(points).T):
            total += (entering + (1 if index else points[:, FIRST_BIAS])) * units
            entering = np.where(units > 0, units, entering)
        return np.asarray(total + (entering + points[:, OUTPUT_BIAS]) * (classes if classes > 2 else 1))

    def point(self, params: dict[str, Any]) -> np.ndarray:
        return np.array([one.to_internal_repr(params[name]) for name, one in self.distributions.items()])

    def params(self, point: np.ndarray) -> dict[str, Any]:
        pairs = zip(self.distributions.items(), point.tolist(), strict=True)
        return {name: one.to_external_repr(value) for (name, one), value in pairs}

    def recipe(self, params: dict[str, Any], work: float, most_work: float, seed: int) -> Recipe:
        """The recipe at a point, with as many epochs as take about `work` multiply-adds for each restart.

        A large network gets more, up to `most_work`, if it would have too few steps to learn anything.
        """
        points = self.point(params)[None]
        chosen = {name for name in self.ranked[:FREELY_CHOSEN_COLUMNS] if params[f"column:{name}"]}
        chosen.update(self.ranked[FREELY_CHOSEN_COLUMNS:][: params["further_columns"]])
        form = self.task.form([name for name in self.task.columns if name in chosen], scaling="standard")
        hidden = tuple(
            Hidden(int(units), params["activation"], bias=bool(index or params["first_bias"]))
            for index, units in enumerate(self.widths(points)[0])
            if units
        )
        # The activations and the loss cost about as much as twenty weights.
        row_work = self.sizes(points)[0] + 20
        settings = self._settings(params, work / row_work, most_work / row_work)
        rate = settings.learning_rate * min(1, math.sqrt(INPUTS_AT_FULL_RATE / len(chosen)))
        settings = replace(settings, learning_rate=rate)
        return Recipe(form, hidden, settings, seed, output_bias=bool(params["output_bias"]))

    def _settings(self, params: dict[str, Any], rows_seen: float, most_rows_seen: float) -> Settings:
        rows, for_classes = len(self.task.rows["train"]), self.task.metric.for_classes
        rows_seen = min(max(rows_seen, min(20 * rows, 16 * FEWEST_STEPS)), most_rows_seen)
        # Large batches are quicker by the row, but a short trial needs its steps more.
        batch_size = 16 * math.ceil(
            min(256, rows / params["steps_an_epoch"], rows_seen / 2 / FEWEST_STEPS) / 16
        )
        epochs = max(1, min(self.task.limits.epochs, round(rows_seen / rows)))
        generations = max(
            1, min(epochs, round(epochs * math.ceil(rows / batch_size) / params["steps_a_generation"]))
        )
        return Settings(
            epochs=epochs - epochs % generations,
            batch_size=batch_size,
            learning_rate=params["learning_rate"],
            final_rate=0.08 if for_classes else 0.01,
            momentum=MOMENTUM,
            weight_decay=params["weight_decay"],
            initial_scale=1.6 if for_classes else 1.0,
            give_up=params["give_up"],
            generation=epochs // generations,
        )
