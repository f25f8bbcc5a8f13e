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
from ..allowed import hidden_activations, max_macs, max_parameters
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
    def activations(self) -> tuple[str, ...]:
        """As many as usual, or all that the task allows."""
        return tuple(hidden_activations(self.task, ACTIVATIONS)[: len(ACTIVATIONS)])

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        limits, is_classification = self.task.limits, self.task.metric.is_classification
        further = max(0, len(self.ranked) - FREELY_CHOSEN_COLUMNS)
        column = IntDistribution(int(limits.all_columns), 1)
        settings, free_biases = self.profile.setting_ranges().items(), self._counts_macs
        return {
            "depth": IntDistribution(0, min(MAX_DEPTH, limits.hidden_layers) if self.activations else 0),
            "units": IntDistribution(1, limits.units, log=True),
            "taper": FloatDistribution(0.4, 2.5, log=True),  # from one hidden layer's units to the next's
            "first_bias": IntDistribution(int(free_biases), 1),
            # A regression's output bias carries the mean.
            "output_bias": IntDistribution(int(free_biases or not is_classification), 1),
            "further_columns": IntDistribution(further * limits.all_columns, further),
            "activation": CategoricalDistribution(self.activations or ["linear"]),
            **{name: FloatDistribution(*ends, log=name != "give_up") for name, ends in settings},
            **{f"column:{name}": column for name in self.ranked[:FREELY_CHOSEN_COLUMNS]},
        }

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest point and the highest."""
        ranges, last = self.distributions.values(), max(len(self.activations) - 1, 0)
        return np.array([(getattr(one, "low", 0), getattr(one, "high", last)) for one in ranges]).T

    @cached_property
    def logarithmic(self) -> np.ndarray:
        return np.array([getattr(one, "log", False) for one in self.distributions.values()])

    @cached_property
    def least(self) -> np.ndarray:
        """The smallest point."""
        points = np.repeat(self.bounds[:1], 2, axis=0)
        points[:, COLUMNS.start], points[1, DEPTH] = 1, min(1, self.bounds[1, DEPTH])
        return np.asarray(points[self.sizes(points).argmin()])

    @cached_property
    def smallest(self) -> int:
        return int(self.sizes(self.least[None])[0])

    @cached_property
    def largest(self) -> int:
        """No point within the task's limits is larger."""
        return int(min(max_parameters(self.task), max_macs(self.task) if self._counts_macs else math.inf))

    def widths(self, points: np.ndarray) -> np.ndarray:
        """The units of each point's hidden layers, with 0 for those that it doesn't have."""
        index = np.arange(MAX_DEPTH)
        units = np.rint(points[:, UNITS, None] * points[:, TAPER, None] ** index)
        allowed = np.minimum(np.maximum(units, 1 + (index > 0)), self.task.limits.units)
        return np.where(index < points[:, DEPTH, None], allowed, 0)

    def inputs(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points[:, COLUMNS].sum(axis=1) + points[:, FURTHER_COLUMNS])

    def sizes(self, points: np.ndarray) -> np.ndarray:
        """In the task's measure."""
        return self._count(points, with_biases=not self._counts_macs)

    def parameters(self, points: np.ndarray) -> np.ndarray:
        return self._count(points, with_biases=True)

    def headroom(self, points: np.ndarray) -> np.ndarray:
        """The task's limit on the other measure, over each point's count in it. Below 1, it is broken."""
        limit = max_parameters(self.task) if self._counts_macs else max_macs(self.task)
        return np.asarray(limit / self._count(points, with_biases=self._counts_macs))

    @property
    def _counts_macs(self) -> bool:
        return self.task.contest.size == "macs"

    def _count(self, points: np.ndarray, with_biases: bool) -> np.ndarray:
        biases = [points[:, FIRST_BIAS], *[1] * (MAX_DEPTH - 1), points[:, OUTPUT_BIAS]]
        biases = biases if with_biases else [0] * len(biases)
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
        parameters = int(self.parameters(points)[0])
        settings, qualifier = self.profile.schedule(usual, params, parameters, work, max_work)
        return Recipe(form, hidden, settings, seed, bool(params["output_bias"]), qualifier=qualifier)
