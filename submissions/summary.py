"""A model described step by step, with how its count comes about."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..engine import Activate, Dense, Layer, Network
from ..engine.activations import ACTIVATIONS
from ..engine.layers import Merge, Reduce, Scale, Select
from ..engine.maps import AdaptivePool, Convolution, Pool, Rearrange, Resize
from ..engine.topology import has_units
from ..engine.wiring import Unit, is_sliced, unit_sources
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
    return _rows(model)[0]


def _rows(model: Model) -> tuple[tuple[LayerRow, ...], list[int]]:
    """With the row that shows each value. Slices between Dense layers go with the layers that read them."""
    layers, rows = [LayerRow("input", "Input", model.input_width, [], 0, "")], [0]
    reads = _sliced_reads(model)
    for value, (node, charge) in enumerate(zip(model.nodes, model.charges, strict=True)):
        # An activation is shown with the weighted layer that it belongs to, as Keras shows it.
        follows_dense = value and node.inputs == (value,) and has_units(model.nodes[value - 1].layer)
        alone = sum(value in other.inputs for other in model.nodes) == 1
        if follows_dense and alone and isinstance(node.layer, Activate) and not charge.why:
            layers[-1] = replace(layers[-1], type=f"{layers[-1].type} ({node.layer.name})")
        elif not (reads and isinstance(node.layer, Select)):
            sources, why = [rows[source] for source in node.inputs], charge.why
            if units := reads.get(value + 1):
                sources = list(dict.fromkeys(rows[source] for source, _ in units))
                links = sum(not source for source, _ in units)
                why = why or f"reads {links} of the {model.input_width} inputs" * bool(links)
            kind, shape = _kind(node.layer), node.shape and list(node.shape)
            macs = charge.macs if model.has_maps else None
            layers.append(LayerRow(node.name, kind, node.width, sources, charge.parameters, why, shape, macs))
        rows.append(len(layers) - 1)
    return tuple(layers), rows


def _sliced_reads(model: Model) -> dict[int, list[Unit]]:
    return unit_sources(model.input_width, model.nodes)[0] if is_sliced(model.nodes) else {}


def weights_of(model: Model) -> list[dict[str, Any]] | None:
    """The numbers of each step that has any, with its row among the layers. None if it has feature maps."""
    if model.has_maps:
        return None
    rows, reads, steps = _rows(model)[1], _sliced_reads(model), []
    for value, node in enumerate(model.nodes, 1):
        numbers: dict[str, Any] = {}
        match node.layer:
            case Dense(kernel, bias):
                numbers = {"kernel": kernel, "bias": bias}
                numbers |= {"reads": [[rows[source], at] for source, at in reads[value]]} if reads else {}
            case Activate(name, settings):
                given = zip(ACTIVATIONS[name].settings, settings, strict=False)
                numbers = {key: np.where(np.isinf(one), np.array(None), one) for key, one in given}
            case Scale(scale, shift):
                numbers = {"scale": scale, "shift": shift}
            case Select(units) if not reads:
                numbers = {"units": units}
        if numbers:
            steps.append(
                {"layer": rows[value], **{key: np.asarray(x).tolist() for key, x in numbers.items()}}
            )
    return steps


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
