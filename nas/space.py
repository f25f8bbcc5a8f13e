"""The recipes that Optuna chooses among."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace

from optuna import Trial

from ..engine import Hidden, Settings
from ..tasks import Task
from .problem import architecture_for
from .recipe import Recipe

FREELY_CHOSEN_COLUMNS = 32
"""Optuna weighs this many of the likeliest columns one by one. The rest join in their ranked order."""
ACTIVATIONS = ["tanh", "softsign", "leaky_relu"]


@dataclass(frozen=True)
class Shape:
    columns: int
    units: int
    """In the first hidden layer; 0 if there is none."""
    depth: int = 1
    taper: float = 1
    """Each further hidden layer's units, relative to those of the one before."""
    first_bias: bool = True
    output_bias: bool = True


@dataclass(frozen=True)
class Space:
    task: Task
    ranked: list[str]

    @property
    def smallest(self) -> int:
        """The fewest parameters that any recipe has."""
        return self._size(self._least)

    def suggest(self, trial: Trial, ceiling: int, work: float, seed: int) -> Recipe:
        """A recipe of at most `ceiling` parameters, whose cohort takes about `work` multiply-adds."""
        shape = self._shape(trial, ceiling)
        hidden = self._hidden(shape, trial.suggest_categorical("activation", ACTIVATIONS))
        form = self.task.form(self._columns(trial, shape.columns), scaling="standard")
        settings = self._settings(trial, work / (self._size(shape) + 20))
        return Recipe(form, hidden, settings, seed, output_bias=shape.output_bias)

    def _settings(self, trial: Trial, rows_seen: float) -> Settings:
        rows = len(self.task.rows["train"])
        epochs = max(1, min(self.task.limits.epochs, round(rows_seen / rows)))
        batch_size = 16 * min(16, math.ceil(rows / 16 / trial.suggest_int("steps_an_epoch", 4, 40, log=True)))
        steps = trial.suggest_int("steps_a_generation", 1000, 4000, log=True)
        generations = max(1, min(epochs, round(epochs * math.ceil(rows / batch_size) / steps)))
        for_classes = self.task.metric.for_classes
        return Settings(
            epochs=epochs - epochs % generations,
            batch_size=batch_size,
            learning_rate=trial.suggest_float(
                "learning_rate", 0.05 if for_classes else 0.01, 0.6 if for_classes else 0.2, log=True
            ),
            final_rate=0.03,
            momentum=0.9,
            weight_decay=trial.suggest_float("weight_decay", 1e-4, 0.01, log=True),
            initial_scale=2 if for_classes else 1,
            give_up=trial.suggest_float("give_up", 0.85, 1) if for_classes else 0,
            generation=epochs // generations,
            mutation=trial.suggest_float("mutation", 0.03, 0.5, log=True),
        )

    def _columns(self, trial: Trial, count: int) -> list[str]:
        free = self.ranked[:FREELY_CHOSEN_COLUMNS]
        appeal = {
            name: trial.suggest_float(f"column:{name}", 0, 1) - 0.25 * math.log(place + 1)
            for place, name in enumerate(free)
        }
        chosen = {*(sorted(free, key=appeal.__getitem__, reverse=True) + self.ranked[len(free) :])[:count]}
        return [name for name in self.task.columns if name in chosen]

    def _shape(self, trial: Trial, ceiling: int) -> Shape:
        """Optuna picks the units; the columns are a share of as many as then fit."""
        limits, least = self.task.limits, self._least
        # Ranges that reach past what is allowed put weight on the usual choice.
        wanted = Shape(
            least.columns,
            units=1,
            depth=min(limits.hidden_layers, max(1, int(trial.suggest_float("depth", -4, 3.3)))),
            taper=trial.suggest_float("taper", 0.4, 2.5, log=True),
            first_bias=trial.suggest_float("first_bias", 0, 1) > 0.25,
            output_bias=trial.suggest_float("output_bias", 0, 1) > 0.4 or least.output_bias,
        )
        widest = self._most(lambda units: replace(wanted, units=units), limits.units, ceiling)
        units = trial.suggest_int("units", 1, max(1, widest), log=True)
        # One unit does no more than no layer at all, unless it is a bottleneck before many classes.
        linear = trial.suggest_float("hidden", 0, 1) < 0.2 or (
            units == 1 and len(self.task.target.categories) == 2
        )
        shape = replace(wanted, units=0 if linear or not widest or not wanted.depth else units)
        if self._size(shape) > ceiling:
            shape = least
        most = self._most(lambda columns: replace(shape, columns=columns), len(self.ranked), ceiling)
        count = round(most * trial.suggest_float("share_of_columns", 0.4, 1.6))
        return replace(shape, columns=max(least.columns, min(count, most)))

    def _most(self, shape_with: Callable[[int], Shape], limit: int, ceiling: int) -> int:
        return bisect_right(range(1, limit + 1), ceiling, key=lambda count: self._size(shape_with(count)))

    @property
    def _least(self) -> Shape:
        columns = len(self.ranked) if self.task.limits.all_columns else 1
        # A regression's output bias carries the target's mean.
        linear = Shape(columns, 0, first_bias=False, output_bias=not self.task.metric.for_classes)
        shapes = [linear, replace(linear, units=1)][: self.task.limits.hidden_layers + 1]
        return min(shapes, key=self._size)

    def _hidden(self, shape: Shape, activation: str = "tanh") -> tuple[Hidden, ...]:
        widths = [
            round(shape.units * shape.taper**index) for index in range(shape.depth if shape.units else 0)
        ]
        return tuple(
            Hidden(
                min(max(width, 2 if index else 1), self.task.limits.units),
                activation,
                shape.first_bias or index > 0,
            )
            for index, width in enumerate(widths)
        )

    def _size(self, shape: Shape) -> int:
        classes = len(self.task.target.categories)
        return architecture_for(shape.columns, self._hidden(shape), shape.output_bias, classes).parameters
