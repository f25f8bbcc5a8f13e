"""The recipes that Optuna chooses among."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ...engine import Hidden, Settings
from ...tasks import Task
from ..recipe import Recipe
from ..training.column_cache import is_large
from ..trials.generalisation import has_private_rows
from ..trials.resources import TrialResources
from .schedules import large_schedule, small_schedule

FREELY_CHOSEN_COLUMNS = 64
"""So many of the likeliest columns are taken or left one by one. The rest join in their ranked order."""
ACTIVATIONS = ("tanh", "softsign", "leaky_relu")
MAX_DEPTH = 3
GIVE_UP = (0.8, 0.98)
CLASS_RATES, VALUE_RATES = (0.14, 0.8), (0.01, 0.3)
INPUTS_AT_FULL_RATE = 12
"""Adam moves each weight by about the rate, so a unit with many more inputs needs a lower one."""
DECAYS, PRIVATE_DECAYS = (3e-4, 4e-3), (1e-3, 2e-2)
LARGE_RATES = {True: (0.01, 0.4), False: (0.005, 0.1)}
"""On a large table, by whether it has classes."""
LARGE_DECAYS, LARGE_GIVE_UP = (0.03, 3), (0.3, 0.98)
"""The decays are divided by the rows."""
MOMENTUM = 0.92

# A point of the space is a row of numbers, in Optuna's internal form. These are its places; the training
# settings follow them, and then a 0 or 1 for each freely chosen column.
DEPTH, UNITS, TAPER, FIRST_BIAS, OUTPUT_BIAS, FURTHER_COLUMNS, ACTIVATION = range(7)
SETTINGS, COLUMNS = slice(7, 12), slice(12, None)


@dataclass(frozen=True)
class SearchSpace:
    resources: TrialResources
    ranked: list[str]
    """The task's columns, the likeliest first."""
    useful: int
    """How many of them seem to matter at all."""

    @property
    def task(self) -> Task:
        return self.resources.task

    @cached_property
    def is_large(self) -> bool:
        return is_large(self.task)

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        limits, for_classes = self.task.limits, self.task.metric.for_classes
        further = max(0, len(self.ranked) - FREELY_CHOSEN_COLUMNS)
        # Giving up on rows wins a few training rows, and costs about as many new ones.
        gives_up = for_classes and not has_private_rows(self.task)
        column = IntDistribution(int(limits.all_columns), 1)
        settings = {
            "steps_an_epoch": FloatDistribution(4, 16, log=True),
            "steps_a_generation": FloatDistribution(300, 1500, log=True),
            "learning_rate": FloatDistribution(*(CLASS_RATES if for_classes else VALUE_RATES), log=True),
            "weight_decay": FloatDistribution(
                *(PRIVATE_DECAYS if has_private_rows(self.task) else DECAYS), log=True
            ),
            "give_up": FloatDistribution(*(GIVE_UP if gives_up else (0, 0))),
        }
        if self.is_large:
            rows = len(self.task.rows["train"])
            settings = {
                "batch_size": FloatDistribution(48, 256, log=True),
                "steps_a_generation": FloatDistribution(400, 3000, log=True),
                "learning_rate": FloatDistribution(*LARGE_RATES[for_classes], log=True),
                "weight_decay": FloatDistribution(LARGE_DECAYS[0] / rows, LARGE_DECAYS[1] / rows, log=True),
                "give_up": FloatDistribution(*(LARGE_GIVE_UP if for_classes else (0, 0))),
            }
        return {
            "depth": IntDistribution(0, min(MAX_DEPTH, limits.hidden_layers)),
            "units": IntDistribution(1, limits.units, log=True),
            "taper": FloatDistribution(0.4, 2.5, log=True),  # from one hidden layer's units to the next's
            "first_bias": IntDistribution(0, 1),
            "output_bias": IntDistribution(int(not for_classes), 1),  # a regression's carries the mean
            "further_columns": IntDistribution(further * limits.all_columns, further),
            "activation": CategoricalDistribution(ACTIVATIONS),
            **settings,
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
        index = np.arange(MAX_DEPTH)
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

        On a small table, a large network gets up to `most_work` if it would have too few steps to learn.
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
        size, for_classes, qualifier = int(self.sizes(points)[0]), self.task.metric.for_classes, None
        settings = Settings(
            learning_rate=params["learning_rate"] * min(1, math.sqrt(INPUTS_AT_FULL_RATE / len(chosen))),
            final_rate=0.08 if for_classes and not self.is_large else 0.01,
            momentum=MOMENTUM,
            weight_decay=params["weight_decay"],
            initial_scale=1.6 if for_classes and not self.is_large else 1.0,
            give_up=params["give_up"],
        )
        if self.is_large:
            settings, qualifier = large_schedule(self.resources, settings, params, size, work)
        else:
            settings = small_schedule(self.task, settings, params, size, work, most_work)
        return Recipe(form, hidden, settings, seed, bool(params["output_bias"]), qualifier=qualifier)
