"""Running a model on new rows, as they stand in a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..tasks import Column
from ..tasks.tables import read_table
from .errors import UnreadableModel
from .model import Model
from .outputs import answers


@dataclass(frozen=True, eq=False)
class Predictions:
    target: Column
    answers: np.ndarray
    """A class number or a predicted value for each row."""
    outputs: np.ndarray
    filled: int
    """How many cells were missing, and took the training rows' usual value."""

    @property
    def probabilities(self) -> np.ndarray:
        """How likely the model holds each class that it gave."""
        first = self.outputs[:, 0]
        return np.maximum(first, 1 - first) if self.outputs.shape[1] == 1 else self.outputs.max(axis=1)

    def to_json(self) -> dict[str, Any]:
        labels, given = self.target.categories, self.answers.tolist()
        return {
            "target": self.target.name,
            "predictions": [labels[number] for number in given] if labels else given,
            "classes": given if labels else None,
            "outputs": self.outputs.tolist(),
        }


def predict_table(model: Model, path: str | Path) -> Predictions:
    """Predict each row of a table. The model's columns are found by name, and any others are passed over."""
    card = model.card
    if not card:
        raise UnreadableModel("it doesn't say which columns it takes")
    own = [column.name for column in card.columns]
    layouts = [own, card.table, [name for name in card.table if name != card.target.name]]
    values = read_table(Path(path), card.columns, [names for names in layouts if set(own) <= set(names)])
    inputs = card.encoder(values)
    if inputs.shape[1] != model.input_width:
        raise UnreadableModel(f"it takes {model.input_width} inputs, but its columns give {inputs.shape[1]}")
    outputs = model.predict(inputs)
    return Predictions(card.target, answers(outputs, card.target), outputs, int(np.isnan(values).sum()))
