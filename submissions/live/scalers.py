"""What a fitted scikit-learn scaler, kept beside a model, amounts to as a declaration."""

from typing import Any

import numpy as np

from ...tasks import Scaler, Task
from ..grading.declaration import Declaration
from ..grading.input_pipeline import ENCODINGS
from ..grading.output_decoding import SCALINGS
from .isolation import isolated


def declared_by(scaler: Any, task: Task | None, declared: Declaration) -> dict[str, Any]:
    """One of the task's own scalings, which are free, if it is that. Otherwise its numbers."""
    if not hasattr(scaler, "n_features_in_"):
        raise ValueError("scaler: give a scikit-learn scaler, such as a StandardScaler, that has been fitted")
    names = [str(name) for name in getattr(scaler, "feature_names_in_", ())]
    keys: dict[str, Any] = {"columns": names} if names else {}
    own = _numbers(scaler)
    for encoding in ENCODINGS if task else ():
        assert task
        encoder = task.encoder(task.form(declared.columns or names or None, encoding))
        for scaling in SCALINGS if len(encoder.names) == len(own.scale) else ():
            usual = task.scaler(encoder, scaling)
            if np.allclose(own.scale, usual.scale, 1e-5, 0) and np.allclose(
                own.offset / own.scale, usual.offset / own.scale, 1e-5, 1e-5
            ):
                return keys | {"scaling": scaling}
    return keys | {"offset": own.offset, "scale": own.scale}


def _numbers(scaler: Any) -> Scaler:
    """Found by trying it, so that a scaler of any class will do."""
    width = scaler.n_features_in_
    rows = np.vstack([np.zeros(width), np.ones(width), np.random.default_rng(0).normal(0, 100, (8, width))])
    with isolated():
        scaled = np.asarray(scaler.transform(rows.copy()), np.float64)
    slope = scaled[1] - scaled[0]
    if scaled.shape != rows.shape or not (slope.all() and np.allclose(scaled, rows * slope + scaled[0])):
        raise ValueError(
            f"scaler: a {type(scaler).__name__} does more than to shift and scale each column: use a "
            "StandardScaler or MinMaxScaler, and do anything else inside the model"
        )
    return Scaler(-scaled[0] / slope, 1 / slope)
