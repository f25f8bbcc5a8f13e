"""From a live model to a file that is known to give its outputs."""

import json
import re
from collections.abc import Mapping
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...engine import Network
from ...tasks import Task
from ..errors import UnreadableModel
from ..formats import FORMATS, contents, parse_model, weights_beside
from ..grading.declaration import Declaration
from ..model import Model, image_shape
from ..sandbox.pool import read_model
from ..writing import model_bytes, with_declaration
from .arrays import FORM, network_of
from .checking import check, inputs_to_check, outputs_of
from .conversion import converted
from .declaring import declaration_of
from .feeding import encoders, feed_of
from .isolation import isolated
from .model import Export, LiveModel, Shape, failure, is_a

KINDS = "give a file's name, a torch Module, a Keras model, a scikit-learn estimator or a list of arrays"


@dataclass(frozen=True)
class Exported:
    data: bytes
    """The file, which holds its declaration."""
    suffix: str
    model: Model
    """As it is read from that."""
    notes: tuple[str, ...] = ()


def export(
    model: Any, task: Task | None, declared: Declaration, scaler: Any = None, suffix: str | None = None
) -> Exported:
    """In the format of `suffix`, or else in its framework's own.

    Raises UnreadableModel, or ModuleNotFoundError for an exporter that isn't installed.
    """
    with isolated():
        live = _live_model(model, task, declared, suffix or "")
        faults: list[UnreadableModel] = []
        for attempt in live.exports:
            try:
                plain = _read(_attempted(attempt, faults), live.suffix, task)
            except UnreadableModel as error:
                faults.append(error)
                continue
            fed, exported = _finished(live, plain, task, declared, scaler, suffix)
            inputs = inputs_to_check(task, exported.model)
            try:
                check(fed, exported.model, inputs)
            except UnreadableModel as error:
                faults.append(error)
            else:
                return replace(exported, notes=fed.notes)
        # What our reader or check says of a file is clearer than an exporter's own error.
        raise next((one for one in reversed(faults) if not one.__cause__), faults[0]) from None


def input_shapes(task: Task | None, declared: Declaration) -> list[Shape]:
    """Those in which a model for this task may take one row or image, the likeliest first."""
    if task and task.image_shape and not declared.columns:
        height, width, channels = task.image_shape
        layouts = {"channels_first": (channels, height, width), "channels_last": task.image_shape}
        shapes: list[Shape] = [shape for name, shape in layouts.items() if declared.layout in (None, name)]
        # A model that takes flat rows can't show the order of its pixels, so the grader must be left to try.
        return [(height * width * channels,), *shapes, *[(height, width)] * (channels == 1)]
    widths = [len(one.names) for one in encoders(task, declared.columns, declared.encoding)]
    return [(width,) for width in dict.fromkeys([*widths, len(declared.columns or ())]) if width]


def _live_model(model: Any, task: Task | None, declared: Declaration, suffix: str) -> LiveModel:
    shapes = input_shapes(task, declared)
    # On its torch backend a Keras model is a torch Module too.
    if any(is_a(model, module, "Model") for module in ("keras", "tf_keras")):
        from . import keras

        return keras.live_model(model, suffix, task.image_shape if task else None)
    if is_a(model, "torch.nn", "Module"):
        from . import pytorch

        return pytorch.live_model(model, shapes)
    if isinstance(getattr(model, "network_", None), Network):  # netgolf's own estimators
        return _of_network(model.network_, suffix)
    if is_a(model, "sklearn.base", "BaseEstimator"):
        from . import scikit_learn

        return scikit_learn.live_model(model, declared.columns or (task.columns if task else ()))
    if isinstance(model, list | tuple):
        return _of_network(network_of(model, shapes), suffix)
    if isinstance(model, Network):
        return _of_network(model, suffix)
    if isinstance(model, str | PathLike):
        return _of_file(Path(model), task)
    raise UnreadableModel(_what_else(model))


def _of_network(network: Network, suffix: str) -> LiveModel:
    suffix = suffix or ".keras"  # which has the most activations
    write = partial(model_bytes, network, Path(f"model{suffix}"))
    return LiveModel((write,), lambda rows: network.predict(np.asarray(rows, np.float64), np.float64), suffix)


def _of_file(path: Path, task: Task | None) -> LiveModel:
    """For a saved model that is given a scaler or declarations. Its MODEL.toml goes with it."""
    model, data = read_model(path, task.image_shape if task else None), contents(path)
    suffix = next(one.suffixes[0] for one in FORMATS if one.reader and re.match(one.signature or b"", data))
    if weights_beside(path, data):
        import onnx

        data = onnx.load(path).SerializeToString()
    declared = Declaration.beside(path).over_file(model).said()
    return LiveModel((lambda: data,), partial(outputs_of, model), suffix, declared=declared)


def _what_else(thing: object) -> str:
    if isinstance(thing, type):
        return f"it is the class {thing.__name__}: give the trained model, which is an instance of it"
    if type(thing).__name__ == "History":
        return "it is the history that fit() returns: give the model itself"
    if isinstance(thing, Mapping):
        return f"it is a dictionary, such as a state_dict: give the model that it belongs to, or {FORM}"
    return f"it is a {type(thing).__name__}: {KINDS}. For a network of your own making, {FORM}"


def _attempted(attempt: Export, earlier: list[UnreadableModel]) -> bytes:
    try:
        return attempt()
    except ModuleNotFoundError as error:
        if earlier and not earlier[-1].__cause__:  # a file was written, and the fault is the model's
            raise earlier[-1] from None
        raise ModuleNotFoundError(str(error), name=error.name) from None
    except UnreadableModel:
        raise
    except Exception as error:  # an exporter may raise anything
        raise failure("it can't be exported", error) from error


def _finished(
    live: LiveModel,
    plain: Exported,
    task: Task | None,
    declared: Declaration,
    scaler: Any,
    suffix: str | None,
) -> tuple[LiveModel, Exported]:
    """The model with all that feeds it, and its file likewise, in the format that is asked for."""
    feed = feed_of(plain.model, task, declared.over(declaration_of(live.declared)), scaler, live.names)
    if feed.front and suffix not in (None, ".onnx"):
        raise UnreadableModel(f"a {suffix} file can't hold its preprocessing: name the file model.onnx")
    data, declared, suffix = plain.data, feed.declared, ".onnx" if feed.front else suffix or plain.suffix
    if suffix != plain.suffix:
        try:
            data = converted(plain.model, suffix)
        except ValueError as error:
            own_format = f'keep its own format, with `write_model(model, "model{plain.suffix}", task=task)`'
            remedy = "train it on the task's own columns" if feed.front else own_format
            raise UnreadableModel(f"{error}: {remedy}") from None
        declared = declared.over(Declaration(output="logit" if plain.model.from_logits else None))
    data = feed.front(data) if feed.front else data
    data = with_declaration(data, suffix, json.dumps(said) if (said := declared.said()) else None)
    fed = replace(live, run=lambda rows: live.run(feed.prepare(rows)), notes=(*live.notes, *feed.notes))
    return fed, plain if data == plain.data else _read(data, suffix, task)


def _read(data: bytes, suffix: str, task: Task | None) -> Exported:
    """In this process, since the file is its user's own."""
    context = copy_context()
    context.run(image_shape.set, task.image_shape if task else None)
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"model{suffix}")).write_bytes(data)
        return Exported(data, suffix, context.run(parse_model, path))
