"""Training a file's recipe again, to see whether its weights are what it says they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..common.validation import explain
from ..engine import Activate, Dense, Network
from ..engine.activations import ACTIVATIONS
from ..submissions import Card, Model, UnreadableModel
from ..tasks import Task
from .errors import Diverged, OtherTrainer
from .recipe import TRAINER_VERSION, Recipe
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
    """Raises UnreadableModel if the file has no recipe that this task allows, or OtherTrainer."""
    if not (card := model.card):
        raise UnreadableModel("it holds no recipe: only what netgolf train or search wrote can be replayed")
    version = card.recipe.get("trainer", 1)
    try:
        result = _replay(task, model, card)
        if not result.matches and task.definition.split.hide_test:  # a student's search holds rows out
            result = again if (again := _replay(task.with_validation_rows(), model, card)).matches else result
        if result.matches or version == TRAINER_VERSION:
            return result
    except ValueError as error:
        if version == TRAINER_VERSION or not isinstance(version, int):
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise UnreadableModel(f"its recipe can't be replayed: {cause}") from None
    raise OtherTrainer(
        f"version {version} of netgolf's trainer made it, and this is version {TRAINER_VERSION}, so it "
        "can't be checked here. That says nothing against the file: use the netgolf that wrote it"
    )


def _replay(task: Task, model: Model, card: Card) -> Replay:
    recipe = Recipe.from_json(card.recipe)
    epochs, hidden = recipe.epochs_trained, [layer.units for layer in recipe.hidden]
    # The file is a stranger's, and mustn't be able to ask for any amount of work.
    if max(epochs, card.epochs) > task.limits.epochs:
        raise ValueError(f"it asks for more than the task's {task.limits.epochs:,} epochs")
    if task.form(recipe.inputs.columns).columns != tuple(column.name for column in card.columns):
        raise ValueError("it names other columns than the file does")
    if hidden != model.hidden_layers or model.parameters > task.limits.parameters:
        raise ValueError("its layers are not the file's, or are larger than the task allows")
    try:
        (steps, weights), (its_steps, its_weights) = map(_taken_apart, (train(task, recipe), model))
    except Diverged:
        return Replay(False, epochs, None)
    difference = float(np.abs(weights - its_weights).max()) if steps == its_steps else None
    return Replay(difference == 0 and epochs == card.epochs, epochs, difference)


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
