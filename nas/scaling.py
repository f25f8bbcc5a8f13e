"""The scaling that a network is trained with, and that is folded into it afterwards."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..engine import Dense
from ..engine.folding import fold_before
from ..tasks import Scaler, Task


@dataclass(frozen=True, eq=False)
class InputScaler:
    scaler: Scaler
    centring: np.ndarray | None = None
    """A first layer without a bias can't absorb a shift, so its inputs keep their offsets and all lean one
    way. That slows training down. Shrinking them along this vector has the effect of centring, and folds."""

    @classmethod
    def of(cls, fitted: Scaler, has_bias: bool) -> Self:
        if has_bias:
            return cls(fitted)
        offset = fitted.offset / fitted.scale
        length = np.sqrt(1 + np.square(offset).sum())
        return cls(Scaler(0 * fitted.offset, fitted.scale), offset / np.sqrt(length * (length + 1)))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.centred(self.scaler(inputs))

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """rows @ (I - outer(v, v)), without BLAS, whose rounding differs between processors."""
        return rows if (v := self.centring) is None else rows - (rows * v).sum(axis=1, keepdims=True) * v

    def folded_into(self, first: Dense) -> Dense:
        first = replace(first, kernel=self.centred(first.kernel.T).T)
        return fold_before(1 / self.scaler.scale, -self.scaler.offset / self.scaler.scale, first)


def fit_targets(task: Task, targets: np.ndarray) -> Scaler:
    return Scaler.fit(targets[:, None], "none" if task.metric.is_classification else "standard")
