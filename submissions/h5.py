"""Keras's .h5 format, for a stack of Dense layers."""

import io
import json
from typing import Any

import h5py
import numpy as np

from ..engine import Activate, Dense, Layer, Network
from ..engine.activations import ACTIVATIONS
from .card import Card
from .errors import UnreadableModel
from .model import Model


def write_h5(network: Network, card: Card | None) -> bytes:
    """In the layout of Keras 2, which Keras 3 reads too."""
    layers = [node.layer for node in network.nodes]
    start = {"name": "input", "batch_input_shape": [None, network.input_width], "dtype": "float32"}
    configs: list[dict[str, Any]] = [{"class_name": "InputLayer", "config": start}]
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        groups = file.create_group("model_weights")
        for dense, activate in zip(layers[::2], layers[1::2], strict=True):
            assert isinstance(dense, Dense)
            assert isinstance(activate, Activate)
            name = f"dense_{len(configs)}"
            config = {"name": name, "units": dense.kernel.shape[1], "activation": activate.name}
            configs.append({"class_name": "Dense", "config": config | {"use_bias": dense.bias is not None}})
            group = groups.create_group(name)
            weights = {f"{name}/kernel:0": dense.kernel, f"{name}/bias:0": dense.bias}
            group.attrs["weight_names"] = [key for key, value in weights.items() if value is not None]
            for key in group.attrs["weight_names"]:
                group[key] = weights[key]
        groups.attrs["layer_names"] = [config["config"]["name"] for config in configs[1:]]
        for holder in file, groups:
            holder.attrs.update(keras_version="2.15.0", backend="tensorflow")
        model = {"class_name": "Sequential", "config": {"name": "netgolf", "layers": configs}}
        file.attrs["model_config"] = json.dumps(model)
        file.attrs["training_config"] = json.dumps(_training_config(activate.name))
        if card:
            file.attrs["netgolf"] = card.model_dump_json()
    return buffer.getvalue()


def _training_config(output: str) -> dict[str, Any]:
    """So that Keras's `evaluate` works on the loaded model as it is."""
    loss, metric = {
        "sigmoid": ("binary_crossentropy", "accuracy"),
        "softmax": ("sparse_categorical_crossentropy", "accuracy"),
    }.get(output, ("mean_squared_error", {"class_name": "RootMeanSquaredError", "config": {}}))
    return {
        "loss": loss,
        "metrics": [metric],
        "weighted_metrics": None,
        "loss_weights": None,
        "optimizer_config": {"class_name": "Adam", "config": {}},
    }


def read_h5(data: bytes) -> Model:
    try:
        with h5py.File(io.BytesIO(data)) as file:
            layers: list[Layer] = []
            for entry in json.loads(file.attrs["model_config"])["config"]["layers"]:
                config = entry["config"]
                if entry["class_name"] == "InputLayer":
                    continue
                if entry["class_name"] != "Dense" or config["activation"] not in ACTIVATIONS:
                    raise UnreadableModel(f"layer {config['name']} is of a kind that netgolf can't read")
                group = file["model_weights"][config["name"]]
                kernel, *bias = (np.asarray(group[name]) for name in group.attrs["weight_names"])
                layers += [Dense(kernel, bias[0] if bias else None), Activate(config["activation"])]
            network = Network.stack(layers)
            card = Card.parse(file.attrs["netgolf"]) if "netgolf" in file.attrs else None
            return Model(network.input_width, network.nodes, network.stored_parameters, card)
    except (OSError, KeyError, TypeError, ValueError, IndexError):
        raise UnreadableModel("the file is damaged or cut off: save it again") from None
