"""From one format to another, for a model whose file is to have another name than its framework gives it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...engine import Dense, Network
from ...engine.folding import fold_after, fold_before
from ...engine.layers import Layer, Scale
from ..model import Model
from ..writing import model_bytes


def converted(model: Model, suffix: str) -> bytes:
    """Raises ValueError if the new file could not say all that the old one does, or would count otherwise."""
    if (
        model.preparation
        or model.cutoff is not None
        or model.labels != tuple(map(str, range(len(model.labels))))
    ):
        raise ValueError(f"a {suffix} file can't hold its preprocessing, cut-off or classes")
    folded = _folded(model)
    network = model if folded is None else replace(model, nodes=folded.nodes)
    return model_bytes(replace(network, declaration=None), Path(f"model{suffix}"))


def _folded(model: Model) -> Network | None:
    """With each scaler and BatchNorm moved into a Dense layer next to it, as the count has it."""
    is_chain = all(node.inputs == (value,) for value, node in enumerate(model.nodes))
    if not is_chain or model.has_maps or any(getattr(node.layer, "positions", 1) > 1 for node in model.nodes):
        return None
    layers: list[Layer] = []
    for node in model.nodes:
        layers.append(node.layer)
        while True:
            match layers[-2:]:
                case [Dense() as dense, Scale(scale, shift)]:
                    layers[-2:] = [fold_after(dense, np.asarray(scale), np.asarray(shift))]
                case [Scale(scale, shift), Dense() as dense]:
                    each = np.ones(len(dense.kernel))
                    layers[-2:] = [fold_before(scale * each, shift * each, dense)]
                case _:
                    break
    if not isinstance(layers[0] if layers else None, Dense):
        return None
    return folded if (folded := Network.stack(layers)).parameters == model.parameters else None
