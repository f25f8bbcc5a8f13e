"""Between a task's rows and the engine's arrays: scaling on the way in, and folding it on the way out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..engine import Architecture, Dense, Hidden, Layer, Network
from ..engine.cohort import Examples, layers_of
from ..engine.folding import fold_after, fold_before
from ..submissions import Card, Model
from ..tasks import InputForm, Scaler, Task
from .recipe import Recipe


@dataclass(frozen=True, eq=False)
class Problem:
    """Some training rows in one input form. It is made from them alone, and so is all that trains on it."""

    classes: int
    """0 for regression."""
    scaler: Scaler
    target_scaler: Scaler
    training: Examples

    @classmethod
    def of(cls, task: Task, form: InputForm, rows: np.ndarray | slice = slice(None)) -> Self:
        """`rows` picks among the training rows."""
        encoder, classes = task.encoder(form), len(task.target.categories)
        inputs, targets = encoder(task.values("train", form.columns)[rows]), task.targets("train")[rows]
        scaler = Scaler.fit(inputs, form.scaling, encoder.scalable)
        target_scaler = Scaler.fit(targets[:, None], "none" if classes else "standard")
        return cls(classes, scaler, target_scaler, Examples(scaler(inputs), target_scaler(targets)))

    def examples(self, inputs: np.ndarray, targets: np.ndarray) -> Examples:
        """Other rows, scaled as the training rows are."""
        return Examples(self.scaler(inputs), self.target_scaler(targets))

    def architecture(self, hidden: tuple[Hidden, ...]) -> Architecture:
        return architecture_for(self.training.rows.shape[1], hidden, self.classes)

    def folded(self, hidden: tuple[Hidden, ...], weights: np.ndarray) -> list[Layer]:
        """One restart's weights as float32 layers that take unscaled inputs and give unscaled targets."""
        layers = layers_of(self.architecture(hidden), weights)
        assert isinstance(layers[0], Dense)
        layers[0] = fold_before(1 / self.scaler.scale, -self.scaler.offset / self.scaler.scale, layers[0])
        assert isinstance(layers[-2], Dense)
        layers[-2] = fold_after(layers[-2], self.target_scaler.scale, self.target_scaler.offset)
        return layers


def architecture_for(inputs: int, hidden: tuple[Hidden, ...], classes: int) -> Architecture:
    if classes > 2:
        return Architecture(inputs, hidden, classes, "categorical_crossentropy")
    return Architecture(inputs, hidden, 1, "binary_crossentropy" if classes else "mean_squared_error")


def unscaled(form: InputForm) -> InputForm:
    """What a folded network takes."""
    return replace(form, scaling="none")


def model_of(task: Task, recipe: Recipe, layers: list[Layer], made_by: str) -> Model:
    network = Network.stack(layers)
    card = Card.of(task, recipe.inputs, made_by, recipe.epoch or recipe.settings.epochs, recipe.to_json())
    return Model(network.input_width, network.nodes, network.stored_parameters, card)
