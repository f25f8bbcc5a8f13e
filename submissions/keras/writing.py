"""Writing Dense layers and slices in Keras's two formats. The same network always gives the same bytes."""

import io
import json
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import h5py
import numpy as np

from ...engine import Activate, Dense, Network
from ...engine.activations import ACTIVATIONS
from ...engine.layers import Array, Select
from ..card import Card
from ..formats import CONFIG, METADATA, WEIGHTS, zip_of
from ..model import CARD_KEY
from ..sequential import check_writable
from .activations import SINCE
from .zip_format import group_name

KERAS_2, KERAS_3 = "2.15.0", "3.0.0"
"""The versions whose layouts are followed."""


@dataclass(frozen=True, eq=False)
class _Layer:
    class_name: str
    options: dict[str, Any]
    weights: dict[str, Array] = field(default_factory=dict)
    inputs: tuple["_Layer", ...] = ()


_INPUT = _Layer("InputLayer", {})


def write_h5(network: Network, card: Card | None) -> bytes:
    """In the layout of Keras 2, which Keras 3 reads too."""
    layers = _layers(network)
    model = _model(layers, {"batch_input_shape": [None, network.input_width]})
    # A reader goes by the version to tell what an activation's name means.
    used = {layer.options.get("activation", "linear") for layer in layers.values()}
    version = KERAS_3 if any(name == "hard_sigmoid" or SINCE[name] >= (3, 0) for name in used) else KERAS_2
    training = _objective(network) | {"optimizer_config": {"class_name": "Adam", "config": {}}}
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        groups = file.create_group("model_weights")
        groups.attrs["layer_names"] = list(layers)
        for name, layer in layers.items():
            group = groups.create_group(name)
            arrays = {f"{name}/{role}:0": array for role, array in layer.weights.items()}
            group.attrs["weight_names"] = list(arrays)
            for path, array in arrays.items():
                group[path] = array.astype(np.float32)
        for holder in file, groups:
            holder.attrs.update(keras_version=version, backend="tensorflow")
        file.attrs.update(model_config=json.dumps(model), training_config=json.dumps(training))
        if card:
            file.attrs[CARD_KEY] = card.model_dump_json()
    return buffer.getvalue()


def write_keras(network: Network, card: Card | None) -> bytes:
    layers = _layers(network)
    model = _model(layers, {"batch_shape": [None, network.input_width]})
    model["config"]["layers"] = [{"module": "keras.layers"} | entry for entry in model["config"]["layers"]]
    # Keras warns unless it finds the optimiser's state, and plain SGD's is the same in every version.
    optimiser = {"module": "keras.optimizers", "class_name": "SGD", "config": {"learning_rate": 0.01}}
    config = {
        "module": "keras" if model["class_name"] == "Sequential" else "keras.src.models.functional",
        **model,
        "build_config": {"input_shape": [None, network.input_width]},
        "compile_config": _objective(network) | {"optimizer": optimiser},
    }
    metadata = {"keras_version": KERAS_3} | ({CARD_KEY: card.model_dump_json()} if card else {})
    weights = io.BytesIO()
    with h5py.File(weights, "w") as file:
        file.create_group("vars")
        for name, layer in layers.items():
            group = file.create_group(f"layers/{name}/vars")
            for index, array in enumerate(layer.weights.values()):
                group[str(index)] = array.astype(np.float32)
        file["optimizer/vars/0"], file["optimizer/vars/1"] = np.int32(0), np.float32(0.01)
    members = {METADATA: json.dumps(metadata).encode(), CONFIG: json.dumps(config).encode()}
    return zip_of(members | {WEIGHTS: weights.getvalue()})


def _model(layers: dict[str, _Layer], shape: dict[str, Any]) -> dict[str, Any]:
    """Sequential if each layer feeds the next, and else functional."""
    start = {"class_name": "InputLayer", "config": {"name": "input", **shape, "dtype": "float32"}}
    entries: list[dict[str, Any]] = [start]
    for name, layer in layers.items():
        options = {"name": name, "dtype": "float32"} | layer.options
        entries.append({"class_name": layer.class_name, "config": options})
    if all(len(layer.inputs) == 1 for layer in layers.values()):
        return {"class_name": "Sequential", "config": {"name": "netgolf", "layers": entries}}
    names = {_INPUT: "input"} | {layer: name for name, layer in layers.items()}
    for entry, (layer, name) in zip(entries, names.items(), strict=True):
        call = [[names[source], 0, 0, {}] for source in layer.inputs]  # as Keras 2 has it, and 3 reads it
        entry |= {"name": name, "inbound_nodes": [call] if call else []}
    ends = {"input_layers": ["input", 0, 0], "output_layers": [entries[-1]["name"], 0, 0]}
    return {"class_name": "Functional", "config": {"name": "netgolf", "layers": entries} | ends}


def _layers(network: Network) -> dict[str, _Layer]:
    """By name, which is also the name of its group in a .keras file."""
    check_writable(network, "for Keras")
    values, widths = [_INPUT], [network.input_width, *(node.width for node in network.nodes)]
    for node in network.nodes:
        inputs = tuple(values[value] for value in node.inputs)
        if isinstance(layer := node.layer, Dense):
            options = {"units": node.width, "activation": "linear", "use_bias": layer.bias is not None}
            bias = {} if layer.bias is None else {"bias": layer.bias}
            values.append(_Layer("Dense", options, {"kernel": layer.kernel} | bias, inputs))
        elif isinstance(layer, Select):
            values.append(_sliced(_joined(inputs), sum(widths[value] for value in node.inputs), layer.units))
        elif isinstance(layer, Activate) and layer.name in SINCE and _has_usual_settings(layer):
            values.append(
                inputs[0] if inputs[0].class_name == "Dense" else _Layer("Activation", {}, {}, inputs)
            )
            values[-1].options["activation"] = layer.name
        elif isinstance(layer, Activate):
            values.append(replace(_activation_layer(layer, node.width), inputs=inputs))
    numbers: Counter[str] = Counter()
    named = {}
    for one in _in_keras_order(values[-1]):
        named[group_name(one.class_name, numbers[one.class_name])] = one
        numbers[one.class_name] += 1
    return named


def _joined(inputs: tuple[_Layer, ...]) -> _Layer:
    return inputs[0] if len(inputs) == 1 else _Layer("Concatenate", {"axis": 1}, inputs=inputs)


def _sliced(source: _Layer, width: int, units: Array) -> _Layer:
    """By cropping: Keras 2 and 3 each store `x[:, 2:5]` in a way that the other can't load."""
    if np.array_equal(units, np.arange(width)):
        return source
    column = _Layer("Reshape", {"target_shape": [width, 1]}, inputs=(source,))
    crops = [
        _Layer("Cropping1D", {"cropping": [int(run[0]), int(width - 1 - run[-1])]}, inputs=(column,))
        for run in np.split(units, np.flatnonzero(np.diff(units) != 1) + 1)
    ]
    return _Layer("Flatten", {}, inputs=(_joined(tuple(crops)),))


def _in_keras_order(output: _Layer) -> list[_Layer]:
    """Keras finds a layer's weights by its place: the farthest from the output first, then as first met."""
    distances: dict[_Layer, int] = {}
    pending = [(output, 0)]
    while pending:
        layer, distance = pending.pop()
        if layer is not _INPUT and distance > distances.get(layer, -1):
            distances[layer] = distance
            pending += [(source, distance + 1) for source in reversed(layer.inputs)]
    return sorted(distances, key=lambda layer: -distances[layer])


def _has_usual_settings(layer: Activate) -> bool:
    usual = ACTIVATIONS[layer.name].settings.values()
    pairs = zip(layer.settings, usual, strict=False)
    return all(np.all(np.float32(given) == np.float32(default)) for given, default in pairs)


def _activation_layer(layer: Activate, width: int) -> _Layer:
    settings = layer.settings or ACTIVATIONS[layer.name].settings.values()
    match layer.name, [np.asarray(one).item() if np.size(one) == 1 else one for one in settings]:
        case "elu", [int() | float() as alpha]:
            return _Layer("ELU", {"alpha": alpha})
        # Keras 3 renamed LeakyReLU's option, but ReLU's is the same everywhere.
        case "leaky_relu", [int() | float() as leak] if leak >= 0:
            return _Layer("ReLU", {"negative_slope": leak})
        case "leaky_relu", [leaks]:
            shared = {"shared_axes": [1]} if np.size(leaks) < width else {}
            return _Layer("PReLU", shared, {"alpha": np.ravel(leaks)})
        case "rectifier", [leak, cap, threshold] as numbers if all(
            np.size(n) == 1 and n >= 0 for n in numbers
        ):
            cap = None if cap == math.inf else cap
            return _Layer("ReLU", {"negative_slope": leak, "max_value": cap, "threshold": threshold})
        case "srelu", _:
            raise ValueError("Keras 3 has no SReLU, so it couldn't load the file: write a .onnx file instead")
    which = " with these settings" if layer.settings else ""
    raise ValueError(f"Keras has no activation or layer for {layer.name}{which}")


def _objective(network: Network) -> dict[str, Any]:
    """So that Keras's `evaluate` works on the loaded model as it is."""
    last = network.nodes[-1].layer
    error = {"module": "keras.metrics", "class_name": "RootMeanSquaredError", "config": {}}
    loss, metric = {
        "sigmoid": ("binary_crossentropy", "accuracy"),
        "softmax": ("sparse_categorical_crossentropy", "accuracy"),
    }.get(last.name if isinstance(last, Activate) else "", ("mean_squared_error", error))
    return {"loss": loss, "metrics": [metric], "weighted_metrics": None, "loss_weights": None}
