"""From a live model to a file that is known to give its outputs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...engine import Network
from ...tasks import Task
from ..errors import UnreadableModel
from ..formats import parse_model
from ..grading import pixels
from ..grading.declaration import Declaration
from ..grading.input_pipeline import ENCODINGS, find_feed
from ..model import Model
from ..writing import model_bytes, with_declaration
from .arrays import FORM, network_of
from .declaring import declaration_of
from .isolation import isolated
from .model import LiveModel, Shape, as_array, failure, is_a

ROWS_TO_CHECK = 20_000
KINDS = "give a file's name, a torch Module, a Keras model, a scikit-learn estimator or a list of arrays"


@dataclass(frozen=True)
class Exported:
    data: bytes
    """The file, which holds its declaration."""
    suffix: str
    model: Model
    """As it is read from that."""
    notes: tuple[str, ...]


def export(model: Any, task: Task | None, declared: Declaration, suffix: str | None = None) -> Exported:
    """In the format of `suffix`, or else in its framework's own.

    Raises UnreadableModel, or ModuleNotFoundError for an exporter that isn't installed.
    """
    with isolated():
        live = _live_model(model, task, input_shapes(task, declared), suffix or "")
        declared = declared.over(declaration_of(task, live.declared))
        errors: list[UnreadableModel] = []
        for attempt in live.exports:
            try:
                exported = _read(_attempted(attempt), live.suffix, declared, live.notes)
                if suffix and suffix != live.suffix:
                    exported = _read(_converted(exported, suffix), suffix, declared, live.notes)
                _check(live, exported.model, task)
                return exported
            except UnreadableModel as error:
                errors.append(error)
            except ModuleNotFoundError as error:
                if errors:
                    raise UnreadableModel(f"{errors[0]}. Or perhaps {error}") from None
                raise
        raise errors[-1]


def input_shapes(task: Task | None, declared: Declaration) -> list[Shape]:
    """Those in which a model for this task may take one row, the likeliest first."""
    if task and task.image_shape and not declared.columns:
        height, width, channels = task.image_shape
        layouts = {"channels_first": (channels, height, width), "channels_last": task.image_shape}
        shapes: list[Shape] = [shape for name, shape in layouts.items() if declared.layout in (None, name)]
        # A model that takes flat rows can't show the order of its pixels, so the grader must be left to try.
        return [(height * width * channels,), *shapes, *[(height, width)] * (channels == 1)]
    if task is None:
        return [(len(declared.columns),)] if declared.columns else []
    try:
        forms = [task.form(declared.columns, one) for one in ENCODINGS if declared.encoding in (None, one)]
    except ValueError as error:
        raise UnreadableModel(str(error)) from None
    return list(dict.fromkeys((len(task.encoder(form).names),) for form in forms))


def _live_model(model: Any, task: Task | None, shapes: list[Shape], suffix: str) -> LiveModel:
    # On its torch backend a Keras model is a torch Module too.
    if any(is_a(model, module, "Model") for module in ("keras", "tf_keras")):
        from . import keras

        return keras.live_model(model, shapes, suffix)
    if is_a(model, "torch.nn", "Module"):
        from . import pytorch

        return pytorch.live_model(model, shapes)
    if isinstance(getattr(model, "network_", None), Network):  # netgolf's own estimators
        return _of_network(model.network_, suffix)
    if is_a(model, "sklearn.base", "BaseEstimator"):
        from . import scikit_learn

        return scikit_learn.live_model(model)
    if isinstance(model, list | tuple):
        return _of_network(network_of(model, shapes), suffix)
    if isinstance(model, Network):
        return _of_network(model, suffix)
    raise UnreadableModel(_what_else(model))


def _of_network(network: Network, suffix: str) -> LiveModel:
    suffix = suffix or ".keras"  # which has the most activations
    write = partial(model_bytes, network, Path(f"model{suffix}"))
    return LiveModel((write,), partial(network.predict, precision=np.float64), suffix)


def _what_else(thing: object) -> str:
    if isinstance(thing, type):
        return f"it is the class {thing.__name__}: give the trained model, which is an instance of it"
    if type(thing).__name__ == "History":
        return "it is the history that fit() returns: give the model itself"
    if isinstance(thing, Mapping):
        return f"it is a dictionary, such as a state_dict: give the model that it belongs to, or {FORM}"
    return f"it is a {type(thing).__name__}: {KINDS}. For a network of your own making, {FORM}"


def _attempted(attempt: Any) -> bytes:
    try:
        return bytes(attempt())
    except (UnreadableModel, ModuleNotFoundError):
        raise
    except Exception as error:  # an exporter may raise anything
        raise failure("it can't be exported", error) from error


def _read(data: bytes, suffix: str, declared: Declaration, notes: tuple[str, ...]) -> Exported:
    """In this process, since the file is its user's own."""
    data = with_declaration(data, suffix, json.dumps(said) if (said := declared.said()) else None)
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"model{suffix}")).write_bytes(data)
        return Exported(data, suffix, parse_model(path), notes)


def _converted(exported: Exported, suffix: str) -> bytes:
    try:
        return model_bytes(replace(exported.model, declaration=None), Path(f"model{suffix}"))
    except ValueError as error:
        raise UnreadableModel(
            f"{error}: keep its framework's format, with "
            f'`write_model(model, "model{exported.suffix}", task=task)`'
        ) from None


def _check(live: LiveModel, model: Model, task: Task | None) -> None:
    """On the task's training rows, fed as they will be when it is graded, or else on random rows."""
    if task and task.image_shape:
        pipeline = pixels.find_feed(task, model, Declaration())
        inputs = pipeline.scaler(task.values("train", pipeline.form.columns, task.sample("train", 128)))
    elif task:
        pipeline = find_feed(task, model, Declaration())
        values = task.values("train", pipeline.form.columns, task.sample("train", ROWS_TO_CHECK))
        inputs = pipeline.scaler(pipeline.encoder(values))
    else:
        inputs = np.random.default_rng(0).normal(size=(256, model.input_width))
    read = model.predict(inputs).astype(np.float64)
    try:
        own = as_array(live.run(inputs)).reshape(len(inputs), -1)
    except UnreadableModel:
        raise
    except Exception as error:
        raise failure("it doesn't run on the training rows", error) from error
    if {own.shape[1], read.shape[1]} == {1, 2}:  # of two classes, one may give only the second
        own, read = own[:, -1:], read[:, -1:]
    if own.shape == read.shape:
        allowed = live.tolerance * (1 + np.nan_to_num(own.std()))
        wrong = int((~np.isclose(read, own, 1e-5, allowed, equal_nan=True)).any(axis=1).sum())
    else:
        wrong = len(inputs)
    if wrong:
        raise UnreadableModel(
            f"its exported file gives other outputs than the model itself, on {wrong:,} of {len(inputs):,} "
            f"{'training' if task else 'random'} rows: compute each row's answer from that row alone, with "
            "the framework's own operations, and without NumPy, .item() or an `if` on the values"
        )
