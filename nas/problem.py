"""Between a task's rows and the engine's arrays: scaling on the way in, and folding it on the way out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..engine import Architecture, Dense, Layer
from ..engine.cohort import Examples
from ..engine.folding import fold_after, fold_before
from ..submissions import Card
from ..tasks import InputForm, Scaler, Task
from ..tasks.metrics import Metric
from .recipe import Recipe


@dataclass(frozen=True, eq=False)
class Problem:
    """A recipe's architecture and its rows. It is made from training rows alone, as is all that it trains."""

    architecture: Architecture
    scaler: Scaler
    lean: np.ndarray | None
    """A first layer without a bias can't absorb a shift, so its inputs keep their offsets and all lean one
    way. That slows training down. Shrinking them along this vector has the effect of centring, and folds."""
    target_scaler: Scaler
    metric: Metric
    training: Examples
    validation: Examples | None = None

    @classmethod
    def of(cls, task: Task, recipe: Recipe, rows: np.ndarray | slice = slice(None)) -> Self:
        """`rows` picks among the training rows."""
        form, classes = recipe.inputs, len(task.target.categories)
        if recipe.validation:
            numbers = np.arange(len(task.rows["train"]))[rows]
            held = _held_out(task.targets("train")[numbers], recipe.validation, recipe.seed)
            rest = cls.of(task, replace(recipe, validation=0), numbers[~held])
            inputs = task.encoder(form)(task.values("train", form.columns, numbers[held]))
            return replace(rest, validation=rest.examples(inputs, task.targets("train")[numbers[held]]))
        encoder, targets = task.encoder(form), task.targets("train")[rows]
        inputs = encoder(task.values("train", form.columns, rows))
        architecture = architecture_for(task, recipe)
        scaler, lean = Scaler.fit(inputs, form.scaling, encoder.scalable), None
        target_scaler = Scaler.fit(targets[:, None], "none" if classes else "standard")
        if not architecture.layers[0].bias:
            offset, scaler = scaler.offset / scaler.scale, Scaler(0 * scaler.offset, scaler.scale)
            length = np.sqrt(1 + np.square(offset).sum())
            lean = offset / np.sqrt(length * (length + 1))
        training = Examples(
            _shrunk(scaler(inputs), lean), target_scaler(targets), task.metric.row_weights(targets)
        )
        return cls(architecture, scaler, lean, target_scaler, task.metric, training)

    def examples(self, inputs: np.ndarray, targets: np.ndarray) -> Examples:
        """Other rows, scaled as the training rows are."""
        rows = _shrunk(self.scaler(inputs), self.lean)
        return Examples(rows, self.target_scaler(targets), self.metric.row_weights(targets))

    def error(self, cohorts: float) -> float:
        """One of a cohort's errors in the task's terms: a share of rows, or an RMSE in the target's units."""
        is_squared = self.architecture.loss == "mean_squared_error"
        return float(np.sqrt(cohorts) * self.target_scaler.scale[0] if is_squared else cohorts)

    def folded(self, weights: np.ndarray) -> list[Layer]:
        """One restart's weights as float32 layers that take unscaled inputs and give unscaled targets."""
        layers = self.architecture.with_weights(weights)
        assert isinstance(layers[0], Dense)
        first = replace(layers[0], kernel=_shrunk(layers[0].kernel.T, self.lean).T)
        layers[0] = fold_before(1 / self.scaler.scale, -self.scaler.offset / self.scaler.scale, first)
        assert isinstance(layers[-2], Dense)
        layers[-2] = fold_after(layers[-2], self.target_scaler.scale, self.target_scaler.offset)
        return layers


def _shrunk(rows: np.ndarray, lean: np.ndarray | None) -> np.ndarray:
    """rows @ (I - outer(lean, lean)), without BLAS, whose rounding differs between processors."""
    return rows if lean is None else rows - (rows * lean).sum(axis=1, keepdims=True) * lean


def _held_out(targets: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Which rows. They are spread evenly over the targets, so that every class gives its share."""
    count = max(1, round(share * len(targets)))
    if count >= len(targets):
        raise ValueError(f"holding out {share:g} of {len(targets):,} training rows leaves none to train on")
    lots = np.random.RandomState([seed % 2**32, seed >> 32]).permutation(len(targets))
    held = np.zeros(len(targets), bool)
    held[np.lexsort((lots, targets))[(2 * np.arange(count) + 1) * len(targets) // (2 * count)]] = True
    return held


def architecture_for(task: Task, recipe: Recipe) -> Architecture:
    classes = len(task.target.categories)
    if recipe.softmax and not classes:
        raise ValueError(f"a softmax is for classes, and the target of {task.name} is a number")
    outputs = classes if classes > 2 or recipe.softmax else 1
    loss = (
        "categorical_crossentropy"
        if outputs > 1
        else "binary_crossentropy"
        if classes
        else "mean_squared_error"
    )
    inputs = len(task.encoder(recipe.inputs).scalable)
    return Architecture(inputs, recipe.hidden, outputs, loss, recipe.output_bias)


def unscaled(form: InputForm) -> InputForm:
    """What a folded network takes."""
    return replace(form, scaling="none")


def card_of(task: Task, recipe: Recipe, made_by: str) -> Card:
    return Card.of(task, recipe.inputs, made_by, recipe.last_epoch, recipe.to_json())
