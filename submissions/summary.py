"""A model described step by step, with how its count comes about."""

from dataclasses import dataclass, replace
from typing import Any

from ..engine import Activate, Layer, Network
from ..engine.layers import Merge, Reduce
from ..engine.maps import AdaptivePool, Convolution, Pool, Rearrange, Resize
from ..engine.topology import has_units
from .model import Model


@dataclass(frozen=True, slots=True)
class LayerRow:
    name: str
    type: str
    width: int
    inputs: list[int]
    """The rows that it reads."""
    parameters: int
    why: str
    shape: list[int] | None = None
    """Height, width and channels, if it gives a feature map."""
    macs: int | None = None
    """Only in a network with feature maps, where they differ much from the parameters."""

    @property
    def output(self) -> str:
        return " x ".join(map(str, self.shape or [self.width]))

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.__match_args__ if getattr(self, key) is not None}


def layer_rows(model: Model) -> tuple[LayerRow, ...]:
    layers = [LayerRow("input", "Input", model.input_width, [], 0, "")]
    rows = [0]  # for each value, the row that shows it
    for value, (node, charge) in enumerate(zip(model.nodes, model.charges, strict=True)):
        # An activation is shown with the weighted layer that it belongs to, as Keras shows it.
        follows_dense = value and node.inputs == (value,) and has_units(model.nodes[value - 1].layer)
        alone = sum(value in other.inputs for other in model.nodes) == 1
        if follows_dense and alone and isinstance(node.layer, Activate) and not charge.why:
            layers[-1] = replace(layers[-1], type=f"{layers[-1].type} ({node.layer.name})")
        else:
            sources = [rows[source] for source in node.inputs]
            kind, shape = _kind(node.layer), node.shape and list(node.shape)
            macs = charge.macs if model.has_maps else None
            layers.append(
                LayerRow(node.name, kind, node.width, sources, charge.parameters, charge.why, shape, macs)
            )
        rows.append(len(layers) - 1)
    return tuple(layers)


def summarise(model: Model) -> dict[str, Any]:
    card = model.card
    return {
        "parameters": model.parameters,
        "nonzero": model.nonzero,
        "macs": model.macs,
        "stored_parameters": model.stored_parameters,
        "hidden_layers": model.hidden_layers,
        "depth": model.depth,
        "layers": [layer.to_json() for layer in layer_rows(model)],
        "notes": [*model.notes, *_own_steps(model), *count_notes(model)],
        "writer": model.writer,
        "labels": list(model.labels),
        "steps": model.steps,
        "made_by": card and card.made_by,
        "task": card and card.task,
        "columns": card and [column.name for column in card.columns],
        "recipe": card and card.recipe,
    }


def _own_steps(model: Model) -> list[str]:
    steps = []
    if model.preparation:
        steps.append(
            f"It makes these inputs itself, by filling or encoding {model.preparation.width:,} columns."
        )
    if model.cutoff is not None:
        steps.append(f"It answers yes above the cut-off {model.cutoff:g}.")
    return [f"{step} Only `grade` can tell what that adds to its size." for step in steps]


def _kind(layer: Layer) -> str:
    kind = type(layer).__name__
    match layer:
        case Activate(name):
            return f"Activation ({name})"
        case Convolution():
            return f"{kind} {_window(layer)}" + f", {layer.groups} groups" * (layer.groups > 1)
        case Pool(how):
            return f"{kind} {_window(layer)} ({how})"
        case Merge(how) | Reduce(how) | AdaptivePool(how) | Resize(how):
            return f"{kind} ({how})"
        case Rearrange(shape=shape):
            return "Reshape" if shape else "Flatten"
    return kind


def _window(layer: Convolution | Pool) -> str:
    settings = ("stride", layer.stride), ("dilation", layer.dilation)
    unusual = (f"{name} {a}" + f"x{b}" * (a != b) for name, (a, b) in settings if (a, b) != (1, 1))
    return ", ".join(["{}x{}".format(*layer.size), *unusual])


def count_notes(network: Network) -> list[str]:
    """Why the ranked count is not the stored one, if it isn't."""
    if network.parameters == network.stored_parameters:
        return []
    reasons = dict.fromkeys(charge.why for charge in network.charges if charge.why)
    why = "; ".join(reasons) or "only what the output depends on counts, and that at every use"
    return [
        f"The file stores {network.stored_parameters:,} weights and counts as {network.parameters:,}: {why}."
    ]
