"""How a live model is fed, by its columns' names and by a scaler that is kept beside it.

What a declaration can say is declared. The rest goes in front of the network, inside an ONNX file.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...tasks import Encoder, Scaler, Task
from ...tasks.preprocessing import ENCODINGS, SCALINGS
from ..errors import UnreadableModel
from ..grading.declaration import Declaration
from ..grading.inputs.own_encoders import named_input
from ..grading.inputs.zeros import suspicious
from ..model import Model
from .declaring import declaration_of
from .model import as_fitted, names_of

UNSCALED = "Its columns were fed unscaled. If you scaled them, give your scaler too, as `scaler=scaler`."


@dataclass(frozen=True)
class Feed:
    declared: Declaration
    front: Callable[[bytes], bytes] | None = None
    """Puts steps before the network in an ONNX file."""
    prepare: Callable[[Any], Any] = lambda rows: rows
    """The same steps, as the student runs them."""
    notes: tuple[str, ...] = ()


def feed_of(
    model: Model, task: Task | None, declared: Declaration, scaler: Any, names: Sequence[str]
) -> Feed:
    """`names` are those that the model itself has for its inputs."""
    if scaler is not None and not hasattr(scaler, "n_features_in_"):
        raise ValueError("scaler: give a scikit-learn scaler, such as a StandardScaler, that has been fitted")
    if model.preparation and model.preparation.names:
        if scaler is not None:
            raise UnreadableModel("it picks its own columns: put the scaler inside its ColumnTransformer")
        return Feed(declared)
    width = model.preparation.width if model.preparation else model.input_width
    own = None if scaler is None else _numbers(scaler)
    if scaler is not None and own is None:
        return _through(scaler, task, declared)
    scaled = names_of(scaler)
    given = declared.columns
    names = given or names or (scaled if len(scaled) == width else ())
    if own and len(own.scale) != width:
        known = names or (task.columns if task else ())
        if len(known) != width or not scaled or not set(scaled) <= set(known):
            raise UnreadableModel(
                f"it takes {width} inputs and its scaler {len(own.scale)}: fit the scaler on a DataFrame, "
                "and name its inputs, as in `grade(task, model, scaler=scaler, columns=X_train.columns)`"
            )
        places = [scaled.index(name) if name in scaled else -1 for name in known]
        own = Scaler(np.append(own.offset, 0)[places], np.append(own.scale, 1)[places])
    form = _form(task, names) if task and names else None
    if form or not names or (given and (not task or len(given) != width)):
        declared = declared.model_copy(update=form or {})
        return Feed(declared.over(declaration_of(_scaling(own, task, declared))) if own else declared)
    from .graphs import with_named_inputs

    has_dummies = task and any((named_input(task, name) or (name, None))[1] for name in names)
    return Feed(
        declared.model_copy(update={"columns": None, **({"scaling": "none"} if own else {})}),
        lambda data: with_named_inputs(data, names, own),
        lambda rows: own(np.asarray(rows)) if own else rows,
        (UNSCALED,) if has_dummies and not own else (),
    )


def encoders(task: Task | None, columns: Sequence[str] | None, encoding: str | None) -> list[Encoder]:
    """Those of the task's that fit what is declared."""
    with suppress(ValueError):  # a name that is no column's, which the grader explains
        return [
            task.encoder(task.form(columns, one)) for one in ENCODINGS if task and encoding in (None, one)
        ]
    return []


def _form(task: Task, names: Sequence[str]) -> dict[str, Any] | None:
    """The declaration that these names amount to, if they are the task's columns or its one-hot inputs."""
    if encoders(task, names, "ordinal"):
        return {"columns": tuple(names)}
    found = [named_input(task, name.replace("=", "_")) for name in names]
    columns = tuple(dict.fromkeys(one[0] for one in found if one))
    inputs = [one and "=".join(str(part) for part in one if part is not None) for one in found]
    if any(task.public_encoder(one).names == inputs for one in encoders(task, columns, "onehot")):
        return {"columns": columns, "encoding": "onehot"}
    return None


def _through(scaler: Any, task: Task | None, declared: Declaration) -> Feed:
    """For imputers, encoders and all else that only skl2onnx can put into words."""
    from .graphs import joined, opset_of, with_named_inputs
    from .scikit_learn import exported

    names = declared.columns or names_of(scaler)

    def front(data: bytes) -> bytes:
        whole = joined(exported(scaler, names or (task.columns if task else ()), opset_of(data)), data)
        return with_named_inputs(whole, names, None) if names else whole

    def prepare(rows: Any) -> Any:
        prepared = scaler.transform(as_fitted(scaler, rows))
        return prepared.toarray() if hasattr(prepared, "toarray") else prepared

    return Feed(
        declared.model_copy(update={"columns": None}).over(Declaration(scaling="none")), front, prepare
    )


def _numbers(scaler: Any) -> Scaler | None:
    """If all that it does is to shift and scale each column. That is tried, so that any class will do."""
    if any(hasattr(scaler, part) for part in ("steps", "transformers_", "statistics_", "categories_")):
        return None
    width = scaler.n_features_in_
    rows = np.vstack([np.zeros(width), np.ones(width), np.random.default_rng(0).normal(0, 100, (8, width))])
    with suppress(ValueError):  # it takes only some numbers
        scaled = np.asarray(scaler.transform(as_fitted(scaler, rows)), np.float64)
        slope = scaled[1] - scaled[0]
        if scaled.shape == rows.shape and slope.all() and np.allclose(scaled, rows * slope + scaled[0]):
            return Scaler(-scaled[0] / slope, 1 / slope)
    return None


def _scaling(own: Scaler, task: Task | None, declared: Declaration) -> dict[str, Any]:
    """One of the task's own scalings if it is that, since those are always free. Otherwise its numbers."""
    if declared.scaling or declared.offset or declared.scale:
        raise ValueError("give either a scaler, or scaling, offset and scale, but not both")
    if task and not (declared.missing or declared.categories or task.image_shape):
        for encoder in encoders(task, declared.columns, declared.encoding):
            for scaling in SCALINGS if len(encoder.names) == len(own.scale) else ():
                usual = task.scaler(encoder, scaling)
                gaps = np.array([own.scale - usual.scale, own.offset - usual.offset]) / own.scale
                if np.abs(gaps).max() < 1e-5:
                    # Its numbers show that it was fitted with the zeros still in.
                    kept = scaling != "none" and declared.fill is None and suspicious(task)
                    return {"scaling": scaling, "missing": () if kept else None}
    return {"offset": own.offset, "scale": own.scale}
