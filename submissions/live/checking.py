"""Holding an exported file's outputs against those of the live model."""

from typing import Any

import numpy as np

from ...engine import Network
from ...tasks import Task
from ...tasks.tables.categories import category_of
from ...tasks.tables.number_formats import number
from ..errors import UnreadableModel
from ..grading.declaration import Declaration
from ..grading.inputs.api import find_feed
from ..grading.inputs.own_encoders import OwnEncoder, named_input
from ..model import Model
from ..preparation import Preparation
from .model import LiveModel, as_array, failure

MOST_ROWS, MOST_IMAGES, RANDOM_ROWS = 20_000, 128, 64


def check(live: LiveModel, model: Model, inputs: Any) -> None:
    """`inputs` are an array, or a DataFrame for a file that takes its columns by name."""
    read = outputs_of(model, inputs).astype(np.float64)
    try:
        own = as_array(live.run(inputs)).reshape(len(inputs), -1)
    except UnreadableModel:
        raise
    except Exception as error:
        raise failure("it doesn't run on the training rows", error) from None
    read = _as_decided(model, read, own)
    if {own.shape[1], read.shape[1]} == {1, 2}:  # of two classes, one may give only the second
        own, read = own[:, -1:], read[:, -1:]
    wrong = len(inputs)
    if own.shape == read.shape:
        allowed = live.tolerance * (1 + np.nan_to_num(own.std()))
        wrong = int((~np.isclose(read, own, 1e-5, allowed, equal_nan=True)).any(axis=1).sum())
    if wrong:
        raise UnreadableModel(
            f"its exported file gives other outputs than the model itself, on {wrong:,} of {len(inputs):,} "
            "rows: compute each row's answer from that row alone, with the framework's own operations, and "
            "without NumPy, .item() or an if on the values"
        )


def _as_decided(model: Model, read: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Where the model gives classes, the reader has kept the scores that they are taken from."""
    if own.shape[1] > 1 or np.allclose(read, own) or (own % 1).any():
        return read
    if read.shape[1] > 1:
        return np.reshape(read.argmax(axis=1), (-1, 1))
    cut = model.cutoff if model.cutoff is not None else 0 if model.from_logits else 0.5
    return np.where(np.isclose(read, cut, atol=1e-5), own, read > cut)


def inputs_to_check(task: Task | None, model: Model) -> Any:
    """Training rows or images, fed as they will be when it is graded. Without a task they are made up."""
    if not task:
        return _made_up(model)
    pipeline = find_feed(task, model, Declaration())
    rows = task.sample("train", MOST_IMAGES if task.image_shape else MOST_ROWS)
    if (preparation := model.preparation) and preparation.names:
        return _frame(
            {name: _cells(task, preparation, at, rows) for at, name in enumerate(preparation.names)}
        )
    values = task.values("train", pipeline.form.columns, rows)
    if isinstance(pipeline.encoder, OwnEncoder):
        return pipeline.encoder.first(values)
    return pipeline.scaler(values if task.image_shape else pipeline.encoder(values))


def _cells(task: Task, preparation: Preparation, place: int, rows: np.ndarray) -> Any:
    """One named input, as its author's DataFrame has it."""
    if not (found := named_input(task, preparation.names[place])):  # one that the model drops
        return np.full(len(rows), "" if place in preparation.words else 0)
    name, dummy = found
    encoder, column = task.encoder(task.form([name])), task.column(name)
    values = task.values("train", [name], rows)
    numbers = encoder(values)[:, 0]
    positions = np.where(np.isnan(values), encoder.fills, values)[:, 0]
    if dummy is not None:
        return 1.0 * (
            positions == category_of(column, str(dummy)) if column.categories else numbers == float(dummy)
        )
    if place not in preparation.words:
        return numbers
    listed = [key for one in preparation.features if one.source == place for key, _ in one.table]
    if not column.categories:
        spelt = {float(key): key for key in listed if isinstance(key, str) and number(key) is not None}
        return [spelt.get(one, str(one)) for one in numbers]
    words: dict[int | None, str] = dict(enumerate(column.categories))
    words |= {category_of(column, key): key for key in listed if isinstance(key, str) and key}
    return [words[int(at)] for at in positions]


def _made_up(model: Model) -> Any:
    """Random numbers, and where the file lists a column's categories, those."""
    chance, preparation = np.random.default_rng(0), model.preparation
    numbers = chance.normal(size=(preparation.width if preparation else model.input_width, RANDOM_ROWS))
    if not preparation:
        return numbers.T
    listed: dict[int, list[Any]] = {}
    for one in preparation.features:
        if one.otherwise is not None:
            listed.setdefault(one.source, []).extend(key for key, _ in one.table if key not in (None, ""))
    columns = [
        chance.choice(listed[at], RANDOM_ROWS) if listed.get(at) else one for at, one in enumerate(numbers)
    ]
    return (
        _frame(dict(zip(preparation.names, columns, strict=True)))
        if preparation.names
        else np.array(columns).T
    )


def _frame(columns: dict[str, Any]) -> Any:
    import pandas as pd

    return pd.DataFrame(columns)


def outputs_of(model: Model, inputs: Any) -> np.ndarray:
    if not (preparation := model.preparation) or not preparation.words:
        return model.predict(np.asarray(inputs, np.float64))
    features = [
        [dict(one.table).get(cell, one.otherwise) for cell in inputs.iloc[:, one.source]]
        if one.source in preparation.words
        else one(inputs.iloc[:, one.source].to_numpy(np.float64))
        for one in preparation.features
    ]
    return Network.predict(model, np.array(features).T)
