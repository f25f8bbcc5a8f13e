"""A model of Keras 3 or of tf-keras 2."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..errors import UnreadableModel
from .model import LiveModel, Shape, as_array


def live_model(model: Any, suffix: str, image: Shape | None) -> LiveModel:
    if not model.built:
        raise UnreadableModel("it has no weights yet: train it first, with `model.fit(X_train, y_train)`")
    suffix = suffix if suffix == ".h5" else ".keras"

    def export() -> bytes:
        with TemporaryDirectory() as folder:
            model.save(str(path := Path(folder, f"model{suffix}")))
            return path.read_bytes()

    def run(inputs: Any) -> np.ndarray:
        """Not by predict(), which would leave a compiled function and a progress bar behind."""
        shape = tuple(model.inputs[0].shape[1:])
        if None in shape and image:  # it leaves the images' size open
            shape = (image[-1], *image[:2]) if shape[0] else image[: len(shape)]
        rows = np.asarray(inputs, np.float32).reshape(len(inputs), *(one or -1 for one in shape))
        named = model.input_shape if isinstance(model.input_shape, dict) else None
        outputs = model(dict.fromkeys(named, rows) if named else rows, training=False)
        while isinstance(outputs, dict | list | tuple):  # the reader has seen to it that there is only one
            (outputs,) = outputs.values() if isinstance(outputs, dict) else outputs
        return as_array(outputs)

    is_half = any("16" in str(layer.compute_dtype) for layer in model._flatten_layers())
    return LiveModel((export,), run, suffix, tolerance=0.1 if is_half else LiveModel.tolerance)
