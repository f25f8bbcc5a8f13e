"""Training a file's recipe again, to see whether its weights are what it says they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..engine import Activate, Dense, Network
from ..engine.activations import ACTIVATIONS
from ..submissions import Model, UnreadableModel
from ..tasks import Task
from ..tasks.schema import explain
from .errors import Diverged
from .recipe import Recipe
from .training.api import train


@dataclass(frozen=True)
class Replay:
    matches: bool
    """Whether every weight is the same, bit for bit. That verifies the epochs, and which rows trained it."""
    epochs: int
    difference: float | None
    """The largest between two weights. None if the layers are not even the same."""

    def to_json(self) -> dict[str, Any]:
        return {"matches": self.matches, "epochs": self.epochs, "largest_difference": self.difference}


def replay(task: Task, model: Model) -> Replay:
    """Raises UnreadableModel if the file has no recipe that this task allows."""
    if not model.card:
        raise UnreadableModel("it holds no recipe: only what netgolf train or search wrote can be replayed")
    try:
        recipe = Recipe.from_json(model.card.recipe)
        epochs = recipe.epochs_trained
        # The file is a stranger's, and mustn't be able to ask for any amount of work.
        if max(epochs, model.card.epochs) > task.limits.epochs:
            raise ValueError(f"it asks for more than the task's {task.limits.epochs:,} epochs")
        if task.form(recipe.inputs.columns).columns != tuple(column.name for column in model.card.columns):
            raise ValueError("it names other columns than the file does")
        if [
            layer.units for layer in recipe.hidden
        ] != model.hidden_layers or model.parameters > task.limits.parameters:
            raise ValueError("its layers are not the file's, or are larger than the task allows")
        difference = _largest_difference(train(task, recipe), model)
    except Diverged:
        difference = None
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise UnreadableModel(f"its recipe can't be replayed: {cause}") from None
    return Replay(difference == 0 and epochs == model.card.epochs, epochs, difference)


def _largest_difference(one: Network, other: Network) -> float | None:
    (layers, weights), (other_layers, other_weights) = _taken_apart(one), _taken_apart(other)
    return float(np.abs(weights - other_weights).max()) if layers == other_layers else None


def _taken_apart(network: Network) -> tuple[list[object], np.ndarray]:
    """A description of each step that does something, and all the weights in a row."""
    steps: list[object] = []
    weights = [np.zeros(1)]
    for value, node in enumerate(network.nodes):
        layer, description = node.layer, (node.inputs == (value,), getattr(node.layer, "positions", 1))
        if isinstance(layer, Dense):
            steps.append((*description, layer.kernel.shape, layer.bias is None))
            weights += [layer.kernel.ravel(), np.zeros(0) if layer.bias is None else layer.bias]
        elif isinstance(layer, Activate) and layer.name != "linear":
            steps.append((*description, layer.name))
            settings = layer.settings or ACTIVATIONS[layer.name].settings.values()
            weights += [np.broadcast_to(np.asarray(one, np.float32), node.width) for one in settings]
        elif not isinstance(layer, Activate):
            steps.append(layer)
    return steps, np.concatenate(weights)
