"""The recipes that Optuna chooses among."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ...engine import Hidden, Settings
from ...engine.layers import stack_parameters
from ...tasks import Task
from ..profiles.base import Profile
from ..recipe import Recipe
from ..training.dataset import output_units

FREELY_CHOSEN_COLUMNS = 64
"""So many of the likeliest columns are taken or left one by one. The rest join in their ranked order."""
ACTIVATIONS = ("tanh", "softsign", "leaky_relu")
MAX_DEPTH = 3
INPUTS_AT_FULL_RATE = 12
"""Adam moves each weight by about the rate, so a unit with many more inputs needs a lower one."""
MOMENTUM = 0.92

# A point of the space is a row of numbers, in Optuna's internal form. These are its places; the training
# settings follow them, and then a 0 or 1 for each freely chosen column.
DEPTH, UNITS, TAPER, FIRST_BIAS, OUTPUT_BIAS, FURTHER_COLUMNS, ACTIVATION = range(7)
SETTINGS, COLUMNS = slice(7, 12), slice(12, None)


@dataclass(frozen=True)
class SearchSpace:
    profile: Profile
    ranked: list[str]
    """The task's columns, the likeliest first."""
    useful: int
    """How many of them seem to matter at all."""

    @property
    def task(self) -> Task:
        return self.profile.task

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        limits, is_classification = self.task.limits, self.task.metric.is_classification
        further = max(0, len(self.ranked) - FREELY_CHOSEN_COLUMNS)
        column = IntDistribution(int(limits.all_columns), 1)
        settings = self.profile.setting_ranges().items()
        return {
            "depth": IntDistribution(0, min(MAX_DEPTH, limits.hidden_layers)),
            "units": IntDistribution(1, limits.units, log=True),
            "taper": FloatDistribution(0.4, 2.5, log=True),  # from one hidden layer's units to the next's
            "first_bias": IntDistribution(0, 1),
            "output_bias": IntDistribution(int(not is_classification), 1),  # a regression's carries the mean
            "further_columns": IntDistribution(further * limits.all_columns, further),
            "activation": CategoricalDistribution(ACTIVATIONS),
            **{name: FloatDistribution(*ends, log=name != "give_up") for name, ends in settings},
            **{f"column:{name}": column for name in self.ranked[:FREELY_CHOSEN_COLUMNS]},
        }

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest point and the highest."""
        ranges, last = self.distributions.values(), len(ACTIVATIONS) - 1
        return np.array([(getattr(one, "low", 0), getattr(one, "high", last)) for one in ranges]).T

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
        biases = [points[:, FIRST_BIAS], *[1] * (MAX_DEPTH - 1), points[:, OUTPUT_BIAS]]
        layers = zip([*self.widths(points).T, output_units(self.task)], biases, strict=True)
        return np.asarray(stack_parameters(self.inputs(points), layers))

    def point(self, params: dict[str, Any]) -> np.ndarray:
        return np.array([one.to_internal_repr(params[name]) for name, one in self.distributions.items()])

    def params(self, point: np.ndarray) -> dict[str, Any]:
        pairs = zip(self.distributions.items(), point.tolist(), strict=True)
        return {name: one.to_external_repr(value) for (name, one), value in pairs}

    def recipe(self, params: dict[str, Any], work: float, max_work: float, seed: int) -> Recipe:
        """The recipe at a point, with as many epochs as take about `work` multiply-adds for each restart."""
        points = self.point(params)[None]
        chosen = {name for name in self.ranked[:FREELY_CHOSEN_COLUMNS] if params[f"column:{name}"]}
        chosen.update(self.ranked[FREELY_CHOSEN_COLUMNS:][: params["further_columns"]])
        form = self.task.form([name for name in self.task.columns if name in chosen], scaling="standard")
        hidden = tuple(
            Hidden(int(units), params["activation"], bias=bool(index or params["first_bias"]))
            for index, units in enumerate(self.widths(points)[0])
            if units
        )
        usual = Settings(
            learning_rate=params["learning_rate"] * min(1, math.sqrt(INPUTS_AT_FULL_RATE / len(chosen))),
            final_rate=0.01,
            momentum=MOMENTUM,
            weight_decay=params["weight_decay"],
            give_up=params["give_up"],
        )
        settings, qualifier = self.profile.schedule(usual, params, int(self.sizes(points)[0]), work, max_work)
        return Recipe(form, hidden, settings, seed, bool(params["output_bias"]), qualifier=qualifier)
