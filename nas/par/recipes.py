"""The recipes that students try, fitted to a task's limits and to the size of its table."""

import math
from dataclasses import replace

from ...engine import Hidden, Settings
from ...tasks import Task
from ...tasks.preprocessing import Scaling
from ..allowed import fits_limits, hidden_activations
from ..feature_selection.forward import forward_selection
from ..inputs import whole_columns
from ..profiles.base import ROW_WORK
from ..profiles.large import SINGLE_ROW_WORK, SINGLE_SPEEDUP
from ..recipe import Recipe
from ..training.dataset import architecture_for

_ADAM = Settings(epochs=100, batch_size=32, learning_rate=0.001)
_NOTEBOOK = replace(_ADAM, initialiser="uniform")
ORDINARY: tuple[tuple[str, Scaling, Settings, float], ...] = (
    ("none", "standard", replace(_ADAM, optimiser="sgd", learning_rate=0.01, rate_decay=0.001), 0),
    ("16", "none", replace(_NOTEBOOK, batch_size=10), 0),
    ("12,8", "standard", replace(_ADAM, epochs=150, batch_size=10), 0),
    ("5,8:tanh:dropout=0.5", "standard", replace(_ADAM, batch_size=10, learning_rate=0.1), 0.2),
    ("8", "standard", replace(_ADAM, epochs=200, batch_size=16), 0),
    ("32,16", "standard", _ADAM, 0.2),
    ("4:tanh", "standard", replace(_ADAM, learning_rate=0.01), 0),
    ("8,16", "none", replace(_NOTEBOOK, epochs=200, batch_size=16), 0),
    ("16", "standard", replace(_ADAM, learning_rate=0.01), 0.2),
    ("32", "standard", _ADAM, 0),
    ("64:dropout=0.3,32:dropout=0.3", "standard", _ADAM, 0),
    ("32:leaky_relu,64:leaky_relu,32:leaky_relu", "standard", _ADAM, 0),
)
"""Hidden layers, scaling, settings, and the share of the training rows that early stopping watches."""

CAREFUL = Settings(epochs=300, batch_size=32, learning_rate=0.03, final_rate=0.02, weight_decay=1e-3)
CAREFUL_UNITS = 0, 2, 4, 8, 3, 16, 6, 32
CAREFUL_COLUMNS = 1, 1 / 2, 1 / 4
"""Shares of the columns, the most useful first."""

MAX_WORK = 3e8
"""Multiply-adds for each restart of a recipe: about a second."""
MAX_STEPS_AN_EPOCH, MAX_BATCH = 200, 256


def ordinary_recipes(task: Task, seed: int) -> list[Recipe]:
    """Networks as tutorials build them, on all columns."""
    recipes = [
        Recipe(task.form(scaling=scaling), Hidden.parse(hidden), settings, seed, validation=validation)
        for hidden, scaling, settings, validation in ORDINARY
    ]
    return _adapted(task, recipes)


def careful_recipes(task: Task, seed: int) -> list[Recipe]:
    """At most one small hidden layer, on all columns or the most useful, with a falling learning rate."""
    ranked = [one.column for one in forward_selection(task, whole_columns(task)).ranked]
    counts = [len(ranked) if task.limits.all_columns else math.ceil(len(ranked) * s) for s in CAREFUL_COLUMNS]
    forms = [task.form(sorted(ranked[:n], key=task.columns.index), scaling="standard") for n in counts]
    settings = replace(CAREFUL, weight_decay=min(CAREFUL.weight_decay, 1 / len(task.rows["train"])))
    layers = [(Hidden(units, "tanh"),) if units else () for units in CAREFUL_UNITS]
    return _adapted(task, [Recipe(form, hidden, settings, seed) for hidden in layers for form in forms])


def is_affordable(task: Task, recipe: Recipe) -> bool:
    """Whether there is time for a whole cohort of it, and not just one restart."""
    rows_seen = len(task.rows["train"]) * recipe.settings.epochs
    return rows_seen * (architecture_for(task, recipe).parameters + ROW_WORK) <= MAX_WORK


def _with_allowed_activation(task: Task, layer: Hidden) -> Hidden:
    allowed = hidden_activations(task, [layer.activation])
    return replace(layer, activation=allowed[0]) if allowed else layer


def _adapted(task: Task, recipes: list[Recipe]) -> list[Recipe]:
    """Without those that the task rules out. On a large table, batches are larger and epochs fewer."""
    rows, adapted = len(task.rows["train"]), []
    for recipe in recipes:
        hidden = tuple(_with_allowed_activation(task, one) for one in recipe.hidden)
        architecture, usual = architecture_for(task, replace(recipe, hidden=hidden)), recipe.settings
        affordable = math.ceil(MAX_WORK / rows / (architecture.parameters / SINGLE_SPEEDUP + SINGLE_ROW_WORK))
        settings = replace(
            usual,
            epochs=min(usual.epochs, task.limits.epochs, affordable),
            batch_size=max(usual.batch_size, min(MAX_BATCH, 16 * (rows // MAX_STEPS_AN_EPOCH // 16))),
        )
        if fits_limits(task, architecture):
            validation = recipe.validation if rows * recipe.validation >= 1 else 0
            adapted.append(replace(recipe, hidden=hidden, settings=settings, validation=validation))
    return list(dict.fromkeys(adapted))
