"""From a network's outputs to its answers."""

import numpy as np

from ..tasks import Column
from .errors import UnreadableModel


def answers(outputs: np.ndarray, target: Column) -> np.ndarray:
    """A class number or a predicted value for each row."""
    classes, width = len(target.categories), outputs.shape[1]
    if not np.isfinite(outputs).all():
        raise UnreadableModel(
            "some of its outputs are not finite: training diverged, so lower the learning rate"
        )
    if width == 1 and classes == 0:
        return outputs[:, 0]
    if width == 1 and classes == 2:
        return (outputs[:, 0] > 0.5).astype(np.intp)
    if width == classes:
        return outputs.argmax(axis=1)
    wanted = {0: "1", 2: "1 or 2"}.get(classes, str(classes))
    raise UnreadableModel(f"it has {width} outputs, and predicting {target.name} takes {wanted}")
