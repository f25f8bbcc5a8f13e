"""Between a task's rows and the engine's arrays: scaling on the way in, and folding it on the way out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...engine import Architecture, Dense, Layer
from ...engine.folding import fold_after, fold_before
from ...engine.trainer import Examples
from ...engine.training.initialisers import seeded
from ...submissions import Card
from ...tasks import InputForm, Part, Scaler, Task
from ...tasks.metrics import Metric
from ...tasks.task import CELLS_IN_CACHE
from ..recipe import Recipe
from .column_cache import ColumnCache, fit_targets, is_large


@dataclass(frozen=True, eq=False)
class TrainingData:
    """A recipe's architecture and its rows. It is made from training rows alone, as is all that it trains."""

    architecture: Architecture
    scaler: Scaler
    centring: np.ndarray | None
    """A first layer without a bias can't absorb a shift, so its inputs keep their offsets and all lean one
    way. That slows training down. Shrinking them along this vector has the effect of centring, and folds."""
    target_scaler: Scaler
    metric: Metric
    training: Examples
    validation: Examples | None = None

    @classmethod
    def of(
        cls,
        task: Task,
        recipe: Recipe,
        rows: np.ndarray | slice = slice(None),
        columns: ColumnCache | None = None,
    ) -> Self:
        """`rows` picks among the training rows. A large table is scaled by all of them, in `columns`."""
        form, architecture = recipe.inputs, architecture_for(task, recipe)
        if recipe.validation:
            numbers = np.arange(len(task.rows["train"]))[rows]
            held = _held_out(task.targets("train")[numbers], recipe.validation, recipe.seed)
            rest = cls.of(task, replace(recipe, validation=0), numbers[~held], columns)
            return replace(rest, validation=rest.examples(task, form, "train", numbers[held]))
        if is_large(task):
            columns = columns or ColumnCache(task)
            targets, target_scaler = columns.targets[rows], columns.target_scaler
            inputs, scaler = columns.inputs(form, rows)
        else:
            encoder, targets = task.encoder(form), task.targets("train")[rows]
            inputs = encoder(task.values("train", form.columns, rows))
            scaler, target_scaler = (
                Scaler.fit(inputs, form.scaling, encoder.scalable),
                fit_targets(task, targets),
            )
        centring, offset = None, scaler.offset / scaler.scale
        if not architecture.layers[0].bias:
            scaler, length = Scaler(0 * scaler.offset, scaler.scale), np.sqrt(1 + np.square(offset).sum())
            centring = offset / np.sqrt(length * (length + 1))
        if not is_large(task):
            inputs = _shrunk(scaler(inputs), centring)
        elif centring is not None:
            for block in np.array_split(inputs, inputs.size // CELLS_IN_CACHE + 1):
                block[...] = _shrunk(block + offset, centring)
        training = Examples(inputs, target_scaler(targets), task.metric.row_weights(targets))
        return cls(architecture, scaler, centring, target_scaler, task.metric, training)

    def examples(
        self, task: Task, form: InputForm, part: Part, rows: np.ndarray | slice = slice(None)
    ) -> Examples:
        """Other rows, scaled as the training rows are."""
        targets = task.targets(part)[rows]
        inputs, filled = np.empty((len(targets), self.architecture.inputs), np.float32), 0
        for block in input_blocks(task, form, part, rows):
            inputs[filled : filled + len(block)] = _shrunk(self.scaler(block), self.centring)
            filled += len(block)
        return Examples(inputs, self.target_scaler(targets), self.metric.row_weights(targets))

    def on_rows(self, rows: np.ndarray) -> Self:
        """With only some of its training rows."""
        targets = self.training.targets[rows]
        return replace(
            self, training=Examples(self.training.rows[rows], targets, self.metric.row_weights(targets))
        )

    def error(self, cohorts: float) -> float:
        """One of a cohort's errors in the task's terms: a share of rows, or an RMSE in the target's units."""
        is_squared = self.architecture.loss == "mean_squared_error"
        return float(np.sqrt(cohorts) * self.target_scaler.scale[0] if is_squared else cohorts)

    def folded(self, weights: np.ndarray) -> list[Layer]:
        """One restart's weights as float32 layers that take unscaled inputs and give unscaled targets."""
        layers = self.architecture.with_weights(weights)
        assert isinstance(layers[0], Dense)
        first = replace(layers[0], kernel=_shrunk(layers[0].kernel.T, self.centring).T)
        layers[0] = fold_before(1 / self.scaler.scale, -self.scaler.offset / self.scaler.scale, first)
        assert isinstance(layers[-2], Dense)
        layers[-2] = fold_after(layers[-2], self.target_scaler.scale, self.target_scaler.offset)
        return layers


def _shrunk(rows: np.ndarray, centring: np.ndarray | None) -> np.ndarray:
    """rows @ (I - outer(lean, lean)), without BLAS, whose rounding differs between processors."""
    return rows if centring is None else rows - (rows * centring).sum(axis=1, keepdims=True) * centring


def _held_out(targets: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Which rows. They are spread evenly over the targets, so that every class gives its share."""
    count = max(1, round(share * len(targets)))
    if count >= len(targets):
        raise ValueError(f"holding out {share:g} of {len(targets):,} training rows leaves none to train on")
    lots = seeded(seed).permutation(len(targets))
    held = np.zeros(len(targets), bool)
    held[np.lexsort((lots, targets))[(2 * np.arange(count) + 1) * len(targets) // (2 * count)]] = True
    return held


def architecture_for(task: Task, recipe: Recipe) -> Architecture:
    classes = len(task.target.categories)
    if recipe.softmax and not classes:
        raise ValueError(f"a softmax is for classes, and the target of {task.name} is a number")
    outputs = classes if classes > 2 or recipe.softmax else 1
    entropy = "categorical_crossentropy" if outputs > 1 else "binary_crossentropy"
    loss = entropy if classes else "mean_squared_error"
    inputs = len(task.encoder(recipe.inputs).scalable)
    return Architecture(inputs, recipe.hidden, outputs, loss, recipe.output_bias)


def input_blocks(
    task: Task, form: InputForm, part: Part, rows: np.ndarray | slice = slice(None)
) -> Iterator[np.ndarray]:
    """The unscaled inputs that a folded network takes, a few rows at a time."""
    encoder, numbers = task.encoder(form), np.arange(len(task.rows[part]))[rows]
    step = CELLS_IN_CACHE // len(encoder.names) + 256
    for start in range(0, len(numbers), step):
        yield encoder(task.values(part, form.columns, numbers[start : start + step]))


def card_of(task: Task, recipe: Recipe, made_by: str) -> Card:
    return Card.of(task, recipe.inputs, made_by, recipe.epochs_trained, recipe.to_json())
