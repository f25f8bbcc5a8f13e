"""A model described layer by layer."""

from typing import Any

from ..engine import Dense
from .model import Model


def summarise(model: Model) -> dict[str, Any]:
    layers = [{"layer": "Input", "width": model.input_width, "parameters": 0}]
    for node in model.nodes:
        if isinstance(node.layer, Dense):
            layers.append(
                {"layer": "Dense", "width": node.layer.kernel.shape[1], "parameters": node.layer.weights}
            )
        else:
            layers[-1]["layer"] = f"{layers[-1]['layer']} ({node.layer.name})"
    card = model.card
    return {
        "parameters": model.parameters,
        "stored_parameters": model.stored_parameters,
        "hidden_layers": model.hidden_layers,
        "layers": layers,
        "made_by": card and card.made_by,
        "task": card and card.task,
        "columns": card and [column.name for column in card.columns],
        "recipe": card and card.recipe,
    }
