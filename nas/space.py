"""The recipes that Optuna chooses among."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..engine import Hidden, Settings
from ..tasks import Task
from .problem import architecture_for
from .recipe import Recipe

if TYPE_CHECKING:
    from optuna import Trial

FREELY_CHOSEN_COLUMNS = 16
"""Optuna weighs this many of the likeliest columns one by one. The rest join in their ranked order."""


@dataclass(frozen=True)
class Space:
    task: Task
    ranked: list[str]
    work: float
    """About how many multiply-adds a trial should take."""

    def size(self, columns: int, hidden: tuple[Hidden, ...] = ()) -> int:
        return architecture_for(columns, hidden, len(self.task.target.categories)).parameters

    @property
    def fewest_columns(self) -> int:
        return len(self.ranked) if self.task.limits.all_columns else 1

    @property
    def smallest(self) -> int:
        """The fewest parameters that any recipe has."""
        shapes = [(), (Hidden(1),)][: self.task.limits.hidden_layers + 1]
        return min(self.size(self.fewest_columns, hidden) for hidden in shapes)

    def suggest(self, trial: "Trial", ceiling: int, seed: int) -> tuple[Recipe, int]:
        """A recipe of at most `ceiling` parameters, and how many cohorts of it to train."""
        budget = max(self.smallest, round(ceiling * trial.suggest_float("share_of_ceiling", 0.6, 1.1)))
        count, hidden = self._shape(trial, min(budget, ceiling))
        rows = len(self.task.rows["train"])
        epoch_work = rows * (self.size(count, hidden) + 30)
        epochs = trial.suggest_int("epochs", 100, 2000, log=True)
        epochs = max(1, min(epochs, self.task.limits.epochs, int(self.work / epoch_work)))
        settings = Settings(
            epochs=epochs,
            batch_size=2 ** trial.suggest_int("log2_batch_size", 4, 8),
            learning_rate=trial.suggest_float("learning_rate", 0.003, 0.4, log=True),
            final_rate=trial.suggest_float("final_rate", 0.01, 1, log=True),
            weight_decay=trial.suggest_float("weight_decay", 1e-5, 0.03, log=True),
            initial_scale=trial.suggest_float("initial_scale", 0.3, 6, log=True),
            give_up=min(1, trial.suggest_float("give_up", 0.3, 1.2)) if self.task.metric.for_classes else 0,
        )
        form = self.task.form(self._columns(trial, count), scaling="standard")
        return Recipe(form, hidden, settings, seed), max(1, min(16, round(self.work / epoch_work / epochs)))

    def _columns(self, trial: "Trial", count: int) -> list[str]:
        free = self.ranked[:FREELY_CHOSEN_COLUMNS]
        appeal = {
            name: trial.suggest_float(f"column:{name}", 0, 1) - place / len(free)
            for place, name in enumerate(free)
        }
        chosen = {*(sorted(free, key=appeal.__getitem__, reverse=True) + self.ranked[len(free) :])[:count]}
        return [name for name in self.task.columns if name in chosen]

    def _shape(self, trial: "Trial", budget: int) -> tuple[int, tuple[Hidden, ...]]:
        """How many columns, and the widest hidden layers of the chosen proportions, that fit the budget."""
        limits = self.task.limits
        depth = trial.suggest_categorical("depth", [d for d in (0, 1, 2, 3) if d <= limits.hidden_layers])
        activation = trial.suggest_categorical("activation", ["tanh", "relu", "softsign", "leaky_relu"])
        taper = trial.suggest_float("taper", 0.3, 1.5, log=True)
        count = max(
            self.fewest_columns,
            math.ceil(len(self.ranked) * trial.suggest_float("share_of_columns", 0.01, 1)),
        )

        def layers(units: int, depth: int) -> tuple[Hidden, ...]:
            widths = (round(units * taper**index) for index in range(depth))
            return tuple(Hidden(min(limits.units, max(min(units, 2), width)), activation) for width in widths)

        # A narrower stack can do no more than a linear model, but with many classes it is smaller.
        narrowest = 1 if len(self.task.target.categories) > 2 else min(2, limits.units)
        while self.size(self.fewest_columns, layers(narrowest, depth)) > budget:
            depth = depth - 1 if depth else 1
        while self.size(count, layers(narrowest, depth)) > budget:
            count -= 1
        units = narrowest
        while depth and units < limits.units and self.size(count, layers(units + 1, depth)) <= budget:
            units += 1
        return count, layers(units, depth)
