"""Writing a stack of Dense layers in Keras's two formats. The same network always gives the same bytes."""

import io
import json
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np

from ...engine import Activate, Dense, Network
from ...engine.activations import ACTIVATIONS
from ...engine.layers import Array
from ..card import Card
from ..formats import CONFIG, METADATA, WEIGHTS, zip_of
from ..model import CARD_KEY
from ..sequential import check_stack
from .activations import SINCE
from .zip_format import group_name

KERAS_2, KERAS_3 = "2.15.0", "3.0.0"
"""The versions whose layouts are followed."""


@dataclass(frozen=True)
class _Layer:
    class_name: str
    options: dict[str, Any]
    weights: dict[str, Array] = field(default_factory=dict)


def write_h5(network: Network, card: Card | None) -> bytes:
    """In the layout of Keras 2, which Keras 3 reads too."""
    layers = _layers(network)
    start = {"name": "input", "batch_input_shape": [None, network.input_width], "dtype": "float32"}
    entries = [{"class_name": "InputLayer", "config": start}, *map(_entry, layers.items())]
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
        model = {"class_name": "Sequential", "config": {"name": "netgolf", "layers": entries}}
        file.attrs.update(model_config=json.dumps(model), training_config=json.dumps(training))
        if card:
            file.attrs[CARD_KEY] = card.model_dump_json()
    return buffer.getvalue()


def write_keras(network: Network, card: Card | None) -> bytes:
    layers = _layers(network)
    start = {"name": "input", "batch_shape": [None, network.input_width], "dtype": "float32"}
    entries = [{"class_name": "InputLayer", "config": start}, *map(_entry, layers.items())]
    # Keras warns unless it finds the optimiser's state, and plain SGD's is the same in every version.
    optimiser = {"module": "keras.optimizers", "class_name": "SGD", "config": {"learning_rate": 0.01}}
    config = {
        "module": "keras",
        "class_name": "Sequential",
        "config": {"name": "netgolf", "layers": [{"module": "keras.layers"} | entry for entry in entries]},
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


def _entry(named: tuple[str, _Layer]) -> dict[str, Any]:
    name, layer = named
    return {"class_name": layer.class_name, "config": {"name": name, "dtype": "float32"} | layer.options}


def _layers(network: Network) -> dict[str, _Layer]:
    """By name, which is also the name of its group in a .keras file."""
    check_stack(network, "for Keras")
    found: list[_Layer] = []
    for node in network.nodes:
        if isinstance(layer := node.layer, Dense):
            options = {"units": node.width, "activation": "linear", "use_bias": layer.bias is not None}
            bias = {} if layer.bias is None else {"bias": layer.bias}
            found.append(_Layer("Dense", options, {"kernel": layer.kernel} | bias))
        elif isinstance(layer, Activate):
            if layer.name in SINCE and _has_usual_settings(layer):
                found[-1].options["activation"] = layer.name
            else:
                found.append(_activation_layer(layer, node.width))
    numbers: Counter[str] = Counter()
    named = {}
    for one in found:
        named[group_name(one.class_name, numbers[one.class_name])] = one
        numbers[one.class_name] += 1
    return named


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
