"""Between a task's rows and the engine's arrays: scaling on the way in, and folding it on the way out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...engine import Architecture, Dense, Layer
from ...engine.folding import fold_after
from ...engine.trainer import Examples
from ...engine.training.initialisers import seeded
from ...engine.training.losses import LOSSES
from ...submissions import Card
from ...tasks import InputForm, Part, Scaler, Task
from ...tasks.task import CELLS_IN_CACHE
from ..profiles.base import Profile, Rows
from ..recipe import Recipe
from ..scaling import InputScaler


@dataclass(frozen=True, eq=False)
class TrainingData:
    """A recipe's architecture and its rows. It is made from training rows alone, as is all that it trains."""

    task: Task
    form: InputForm
    architecture: Architecture
    scaler: InputScaler
    target_scaler: Scaler
    training: Examples
    validation: Examples | None = None

    @classmethod
    def of(cls, profile: Profile, recipe: Recipe, rows: Rows = slice(None)) -> Self:
        task, targets = profile.task, profile.targets[rows]
        if recipe.validation:
            numbers = np.arange(len(profile.targets))[rows]
            held = task.held_out(recipe.validation, seeded(recipe.seed), rows)
            rest = cls.of(profile, replace(recipe, validation=0), numbers[~held])
            return replace(rest, validation=rest.examples("train", numbers[held]))
        architecture = architecture_for(task, recipe)
        inputs, scaler, target_scaler = profile.scaled(recipe.inputs, rows, architecture.layers[0].bias)
        training = Examples(inputs, target_scaler(targets), task.metric.row_weights(targets))
        return cls(task, recipe.inputs, architecture, scaler, target_scaler, training)

    def examples(self, part: Part, rows: Rows = slice(None)) -> Examples:
        """Other rows, scaled as the training rows are."""
        targets = self.task.targets(part)[rows]
        inputs, filled = np.empty((len(targets), self.architecture.inputs), np.float32), 0
        for block in input_blocks(self.task, self.form, part, rows):
            inputs[filled : filled + len(block)] = self.scaler(block)
            filled += len(block)
        return Examples(inputs, self.target_scaler(targets), self.task.metric.row_weights(targets))

    def on_rows(self, rows: np.ndarray) -> Self:
        """With only some of its training rows."""
        inputs, targets = self.training.rows[rows], self.training.targets[rows]
        return replace(self, training=Examples(inputs, targets, self.task.metric.row_weights(targets)))

    def error(self, error: float) -> float:
        """One of a cohort's errors in the task's terms: a share of rows, or an RMSE in the target's units."""
        return float(
            error if self.task.metric.is_classification else np.sqrt(error) * self.target_scaler.scale[0]
        )

    def scores(self, errors: np.ndarray) -> np.ndarray:
        return np.array([self.task.metric.to_score(self.error(one)) for one in errors])

    def folded(self, weights: np.ndarray) -> list[Layer]:
        """One restart's weights as float32 layers that take unscaled inputs and give unscaled targets."""
        layers = self.architecture.with_weights(weights)
        assert isinstance(layers[0], Dense)
        layers[0] = self.scaler.folded_into(layers[0])
        assert isinstance(layers[-2], Dense)
        layers[-2] = fold_after(layers[-2], self.target_scaler.scale, self.target_scaler.offset)
        return layers


def spread_rows(rows: int, count: int, seed: int) -> np.ndarray:
    """`count` of so many rows: one by lot from each stretch, so that a sorted table gives a fair sample."""
    if count >= rows:
        return np.arange(rows)
    edges = np.arange(count + 1, dtype=np.int64) * rows // count
    lots = seeded(seed).randint(2**62, size=count, dtype=np.int64)
    return np.asarray(edges[:-1] + lots % np.diff(edges))


def output_units(task: Task, softmax: bool = False) -> int:
    return classes if (classes := len(task.target.categories)) > 2 or softmax else 1


def architecture_for(task: Task, recipe: Recipe) -> Architecture:
    classes = len(task.target.categories)
    if recipe.softmax and not classes:
        raise ValueError(f"a softmax is for classes, and the target of {task.name} is a number")
    outputs = output_units(task, recipe.softmax)
    activation = "softmax" if outputs > 1 else "sigmoid" if classes else "linear"
    losses = [name for name, loss in LOSSES.items() if loss.activation == activation]
    if recipe.loss not in (None, *losses):
        raise ValueError(f"the loss for {task.name} must be {' or '.join(losses)}, not {recipe.loss!r}")
    inputs = len(task.encoder(recipe.inputs).scalable)
    return Architecture(inputs, recipe.hidden, outputs, recipe.loss or losses[0], recipe.output_bias)


def input_blocks(task: Task, form: InputForm, part: Part, rows: Rows = slice(None)) -> Iterator[np.ndarray]:
    """The unscaled inputs that a folded network takes, a few rows at a time."""
    encoder, numbers = task.encoder(form), np.arange(len(task.rows[part]))[rows]
    step = min(CELLS_IN_CACHE // len(encoder.names) + 256, 4096)
    for start in range(0, len(numbers), step):
        yield encoder(task.values(part, form.columns, numbers[start : start + step]))


def card_of(task: Task, recipe: Recipe, made_by: str) -> Card:
    return Card.of(task, recipe.inputs, made_by, recipe.epochs_trained, recipe.to_json())
