"""Training a file's recipe again, to see whether its weights are what it says they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..common.validation import explain
from ..engine import LANES, Activate, Dense, Network
from ..engine.activations import ACTIVATIONS
from ..engine.wiring import unit_sources
from ..submissions import Card, Model, UnreadableModel
from ..tasks import Task
from .errors import Diverged, OtherTrainer
from .recipe import TRAINER_VERSION, Recipe
from .training.api import train
from .training.dataset import architecture_for

MAX_PRUNED = 10_000
"""A sparse network may start with so many parameters, whatever the task allows it to end with."""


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
    columns, named = task.form(recipe.inputs.columns).columns, tuple(column.name for column in card.columns)
    chooses = bool(recipe.sparsity or recipe.stepwise)
    if named != tuple(name for name in columns if name in named or not chooses):
        raise ValueError("it names other columns than the file does")
    if plan := recipe.stepwise:
        is_allowed = plan.passes <= LANES * task.limits.epochs and plan.size <= task.limits.parameters
    else:
        is_allowed = sum(hidden) == sum(model.hidden_layers) if chooses else hidden == model.hidden_layers
        is_allowed &= architecture_for(task, recipe).parameters <= max(
            task.limits.parameters, MAX_PRUNED * chooses
        )
    if not is_allowed:
        raise ValueError("its layers are not the file's, or are larger than the task allows")
    try:
        again = train(task, recipe)
    except Diverged:
        return Replay(False, epochs, None)
    (steps, weights), (its_steps, its_weights) = map(_taken_apart, (again, model))
    is_alike = (
        steps == its_steps
        and again.card is not None
        and named == tuple(one.name for one in again.card.columns)
    )
    difference = float(np.abs(weights - its_weights).max()) if is_alike else None
    return Replay(difference == 0 and epochs == card.epochs, epochs, difference)


def _taken_apart(network: Network) -> tuple[list[object], np.ndarray]:
    """A description of each step that does something and of the output, and all the weights in a row.

    It is the same however a file orders the steps and spells its slices.
    """
    layers, outputs = unit_sources(network.input_width, network.nodes)
    numbers, pending = {0: 0}, list[int]()
    steps: list[object] = []
    weights = [np.zeros(1)]

    def numbered(sources: list[tuple[int, int]]) -> list[tuple[int, int]]:
        pending.extend(value for value, _ in sources)
        return [(numbers.setdefault(value, len(numbers)), unit) for value, unit in sources]

    steps.append(numbered(outputs))
    for value in pending:
        if value not in layers:
            continue
        node, reads = network.nodes[value - 1], numbered(layers.pop(value))
        layer, description = node.layer, (reads, getattr(node.layer, "positions", 1))
        if isinstance(layer, Dense):
            steps.append((*description, layer.kernel.shape, layer.bias is None))
            weights += [layer.kernel.ravel(), np.zeros(0) if layer.bias is None else layer.bias]
        elif isinstance(layer, Activate):
            steps.append((*description, layer.name))
            settings = layer.settings or ACTIVATIONS[layer.name].settings.values()
            weights += [np.broadcast_to(np.asarray(one, np.float32), node.width) for one in settings]
        else:
            steps.append(layer)
    return steps, np.concatenate(weights)
