"""The recipes that Optuna chooses among."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ...engine import Hidden, Settings, Sparsity
from ...engine.layers import stack_parameters
from ...tasks import Task
from ..allowed import allows_slices, hidden_activations, keeps_output_bias, max_macs, max_parameters
from ..inputs import Input, form_of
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
MAX_LINKS, MAX_SPARSE_UNITS = 200, 32
"""Of a sparse network, whose file has a layer for each unit and for each run of inputs in a slice."""
FEWEST_SPARSE_EPOCHS, PRUNING_SHARE = 16, 0.4

# A point of the space is a row of numbers, in Optuna's internal form. These are its places; the training
# settings follow them, and then a 0 or 1 for each freely chosen column. Here a column is one input, and a
# point with no links is a dense network.
DEPTH, UNITS, TAPER, FIRST_BIAS, OUTPUT_BIAS, FURTHER_COLUMNS, ACTIVATION, LINKS, SKIP = range(9)
SETTINGS, COLUMNS = slice(9, 14), slice(14, None)


@dataclass(frozen=True)
class SearchSpace:
    profile: Profile
    ranked: list[Input]
    """Those of one encoding, the likeliest first."""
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
        limits, takes = self.task.limits, self.task.metric.takes
        further = max(0, len(self.ranked) - FREELY_CHOSEN_COLUMNS)
        column = IntDistribution(int(limits.all_columns), 1)
        settings, free_biases = self.profile.setting_ranges().items(), self._counts_macs
        sparse = allows_slices(self.task) and limits.epochs >= FEWEST_SPARSE_EPOCHS
        return {
            "depth": IntDistribution(0, min(MAX_DEPTH, limits.hidden_layers) if self.activations else 0),
            "units": IntDistribution(1, limits.units, log=True),
            "taper": FloatDistribution(0.4, 2.5, log=True),  # from one hidden layer's units to the next's
            "first_bias": IntDistribution(int(free_biases), 1),
            # A regression's output bias carries the mean, and a ranking is always trained with one.
            "output_bias": IntDistribution(int(free_biases or takes in ("values", "ranking")), 1),
            "further_columns": IntDistribution(further * limits.all_columns, further),
            "activation": CategoricalDistribution(self.activations or ["linear"]),
            "links": IntDistribution(0, MAX_LINKS * sparse),
            "skip": IntDistribution(0, int(sparse)),  # whether the output layer reads inputs too
            **{name: FloatDistribution(*ends, log=name != "give_up") for name, ends in settings},
            **{str(one): column for one in self.ranked[:FREELY_CHOSEN_COLUMNS]},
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

    def first_units(self, points: np.ndarray) -> np.ndarray:
        """Of the first hidden layer, or else the output layer."""
        return np.where(points[:, DEPTH] > 0, self.widths(points)[:, 0], output_units(self.task))

    def readers(self, points: np.ndarray) -> np.ndarray:
        """The units that may read the inputs."""
        return np.asarray(self.first_units(points) + points[:, SKIP] * output_units(self.task))

    def headroom(self, points: np.ndarray) -> np.ndarray:
        """The task's limit on the other measure, over each point's count in it. Below 1, it is broken."""
        limit = max_parameters(self.task) if self._counts_macs else max_macs(self.task)
        return np.asarray(limit / self._count(points, with_biases=self._counts_macs))

    @property
    def _counts_macs(self) -> bool:
        return self.task.contest.size == "macs"

    def _count(self, points: np.ndarray, with_biases: bool) -> np.ndarray:
        biases = [
            points[:, FIRST_BIAS],
            *[1] * (MAX_DEPTH - 1),
            points[:, OUTPUT_BIAS] * keeps_output_bias(self.task),
        ]
        biases = biases if with_biases else [0] * len(biases)
        layers = zip([*self.widths(points).T, output_units(self.task)], biases, strict=True)
        fan_in = np.where(points[:, LINKS] > 0, 0, self.inputs(points))
        return np.asarray(stack_parameters(fan_in, layers) + points[:, LINKS])

    def point(self, params: dict[str, Any]) -> np.ndarray:
        """A study of release 0.1.0 has no links and no indicators, and may have only inputs that are gone."""
        point = np.array(
            [one.to_internal_repr(params.get(name, 0)) for name, one in self.distributions.items()]
        )
        point[COLUMNS.start] += not point[COLUMNS].any()
        return point

    def params(self, point: np.ndarray) -> dict[str, Any]:
        pairs = zip(self.distributions.items(), point.tolist(), strict=True)
        return {name: one.to_external_repr(value) for (name, one), value in pairs}

    def recipe(self, params: dict[str, Any], work: float, max_work: float, seed: int) -> Recipe:
        """The recipe at a point, with as many epochs as take about `work` multiply-adds for each restart."""
        points = self.point(params)[None]
        chosen = [one for one in self.ranked[:FREELY_CHOSEN_COLUMNS] if params[str(one)]]
        chosen += self.ranked[FREELY_CHOSEN_COLUMNS:][: params["further_columns"]]
        form, categories = form_of(self.task, chosen)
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
            fitness="brier" if self.task.has_private_rows else "errors",
        )
        skips = (len(hidden),) * params["skip"]
        pruned = bool(params["links"]) * (self.inputs(points) * self.readers(points) - params["links"])
        trained = int((self._count(points, with_biases=True) + pruned)[0])
        settings, qualifier = self.profile.schedule(usual, params, trained, work, max_work)
        if (sparsity := Sparsity(params["links"], skips) if params["links"] else None) and qualifier:
            qualifier = replace(qualifier, settings=_with_pruning(qualifier.settings))
        elif sparsity:
            settings = _with_pruning(settings)
        return Recipe(
            form,
            hidden,
            settings,
            seed,
            bool(params["output_bias"] and keeps_output_bias(self.task)),
            qualifier=qualifier,
            categories=categories,
            sparsity=sparsity,
        )


def _with_pruning(settings: Settings) -> Settings:
    if settings.period < 4:
        settings = replace(
            settings, epochs=4 * max(1, settings.epochs // 4), generation=settings.generation and 4
        )
    return replace(settings, pruning=round(PRUNING_SHARE * settings.period))
