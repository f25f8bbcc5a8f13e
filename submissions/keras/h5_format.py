"""The .h5 format: JSON in the attributes of an HDF5 file, and a group of weights for each layer."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UnreadableModel, quoted
from ..model import CARD_KEY, DECLARATION_KEY, Model
from .assembly import assemble
from .config import load_json, parse_model
from .hdf5 import Hdf5
from .refusals import NEVER_BUILT, SAVE_AGAIN, WEIGHTS_ONLY, refusing
from .spec import Spec, Weights, parse_version

FAILED_SAVE = "which is what a failed model.save(...) leaves: fix that error, and save again"
STEP_COUNT = re.compile(r"optimizer_weights/(.*/)?iter(ations?)?(_\d+)?(:0)?")
COUNT_COMES_FIRST = ("SGD", "Adam", "Adamax", "Nadam")
"""Keras 1 gave its optimisers' arrays no names."""


def read_h5(data: bytes) -> Model:
    with refusing("the file is damaged or cut off"), Hdf5(data) as file:
        if (text := file.text("model_config")) is None:
            raise UnreadableModel(_what_else(file))
        with refusing("its description of the model is damaged"):
            root = parse_model(load_json(text))
        weights, training = _weights(file, root), _training(file)
        version, card, said = file.text("keras_version"), file.text(CARD_KEY), file.text(DECLARATION_KEY)
        steps, on_theano = _steps(file, training), _is_from_theano(file, version)
    with refusing("its description of the model is damaged"):
        model = assemble(
            root, weights, version=version, card=card, training=training, steps=steps, on_theano=on_theano
        )
    return replace(model, declaration=said) if said else model


def _what_else(file: Hdf5) -> str:
    if file.names("", "layer_names") or any(path.endswith("vars") for path in file.paths):
        return WEIGHTS_ONLY
    if file.text("keras_version") or len(file.paths) == 1:
        return f"it holds no model, {FAILED_SAVE}"
    return "it is an HDF5 file, but holds no Keras model: hand in the file that model.save(...) writes"


def _is_from_theano(file: Hdf5, version: str | None) -> bool:
    """Keras 1 doesn't name its backend, but TensorFlow ends the name of each array in ":0"."""
    if backend := file.text("backend"):
        return backend == "theano"
    return () < parse_version(version) < (2, 2) and not any(path.endswith(":0") for path in file.paths)


def _weights(file: Hdf5, root: Spec) -> Weights:
    """As in Keras, the groups that hold weights pair off in order with the layers that need them."""
    layers = [layer for layer in root.sublayers if layer.weighted()]
    groups = [f"model_weights/{name}" for name in dict.fromkeys(file.names("model_weights", "layer_names"))]
    stored = [(group, names) for group in groups if (names := _weight_names(file, group))]
    if layers and not stored and groups and all(_is_listed_as_empty(file, group) for group in groups):
        raise UnreadableModel(NEVER_BUILT)
    if len(stored) < len(layers):
        raise UnreadableModel(f"its weights are incomplete, {FAILED_SAVE}")
    if len(stored) > len(layers):
        raise UnreadableModel(
            "it has weights for a layer that should have none, which must be a custom layer: use Keras's own"
        )
    weights: Weights = {}
    earlier: dict[tuple[str, str], Spec] = {}
    for layer, (group, names) in zip(layers, stored, strict=True):
        for spec, own in _share_out(layer, names).items():
            arrays = [file.array(f"{group}/{name}") for name in own]
            # A layer that two nested models share is written out in full under each.
            twin = earlier.setdefault((spec.class_name, spec.name), spec)
            same = twin is not spec and twin.options == spec.options
            weights[spec] = (
                weights[twin] if same and all(map(np.array_equal, arrays, weights[twin])) else arrays
            )
    # Weights added to the model itself change no prediction, but Keras counts them.
    own_group = "model_weights/top_level_model_weights"
    weights[root] = [file.array(f"{own_group}/{name}") for name in _weight_names(file, own_group)]
    return weights


def _weight_names(file: Hdf5, group: str) -> list[str]:
    return file.names(group, "weight_names") if file.children[group] else []


def _is_listed_as_empty(file: Hdf5, group: str) -> bool:
    return group in file.paths and not file.names(group, "weight_names")


def _share_out(layer: Spec, names: list[str]) -> dict[Spec, list[str]]:
    """Which of a group's arrays belong to which of the layers within `layer`."""
    specs = layer.weighted()
    fits = sum(spec.arrays for spec in specs) == len(names)
    if fits and len(specs) == 1:
        return {specs[0]: names}
    owned: dict[str, list[str]] = {spec.name: [] for spec in specs}
    for name in names:
        if owner := next((one for one in _possible_owners(name) if one in owned), None):
            owned[owner].append(name)
    # Two layers of one name are one shared layer, unless there are arrays enough for both.
    if sum(map(len, owned.values())) == len(names) and all(len(owned[s.name]) == s.arrays for s in specs):
        return {spec: owned[spec.name] for spec in specs}
    if not fits:
        raise UnreadableModel(
            f"layer {quoted(layer.name)} has {len(names)} arrays of weights, which don't match its "
            f"description: use Keras's own layers, and {SAVE_AGAIN}"
        )
    return _by_position(specs, names)


def _possible_owners(name: str) -> Iterator[str]:
    """An array is called `model/layer/kernel:0` or a tail of that, or in Keras 1 `layer_running_mean`."""
    path = name.split("/", 64)[:-1]
    yield from ("/".join(path[start:]) for start in range(len(path)))
    yield from (name.rsplit("_", cuts)[0] for cuts in (1, 2))


def _by_position(specs: list[Spec], names: list[str]) -> dict[Spec, list[str]]:
    """For layers renamed since they were built. Keras lists all the arrays that it trains first."""
    trained = {
        spec: spec.kind.weights(spec.options)[0] if spec.kind and not spec.frozen else 0 for spec in specs
    }
    owners = [spec for spec in specs for _ in range(trained[spec])]
    owners += [spec for spec in specs for _ in range(spec.arrays - trained[spec])]
    shares: dict[Spec, list[str]] = {spec: [] for spec in specs}
    for owner, name in zip(owners, names, strict=True):
        shares[owner].append(name)
    return shares


def _training(file: Hdf5) -> Any:
    """Predictions don't depend on it, so damage here is no cause to refuse."""
    with suppress(ValueError, RecursionError):
        return json.loads(file.text("training_config") or "null")
    return None


def _steps(file: Hdf5, training: Any) -> int | None:
    paths = [path for path in file.paths if STEP_COUNT.fullmatch(path) and not file.children[path]]
    match training:
        case {"optimizer_config": {"class_name": name}} if not paths and name in COUNT_COMES_FIRST:
            paths = [path for path in ["optimizer_weights/param_0"] if path in file.paths]
    counts = [file.array(path) for path in paths[:2]]
    # An optimiser that wraps another has a count too, which may stay at 0.
    return max((int(n) for n in counts if not n.ndim and float(n).is_integer() and n < 2**62), default=None)
