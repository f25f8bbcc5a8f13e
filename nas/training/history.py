"""What a network scored after each epoch."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...common.atomic_write import writing
from ...tasks import Task


@dataclass(frozen=True, eq=False)
class History:
    """Curves by "train", "test" and any "validation". Each is measured without dropout or noise."""

    task: Task
    scores: dict[str, np.ndarray]
    losses: dict[str, np.ndarray]
    """The mean cross-entropy, or the mean squared error in the target's units."""
    kept: int
    """The epoch, counted from 1."""

    @property
    def epochs(self) -> int:
        return len(self.scores["train"])

    @property
    def mean_gap(self) -> float:
        """Between the training and the test score."""
        return float(np.abs(self.scores["train"] - self.scores["test"]).mean())

    def to_json(self) -> dict[str, Any]:
        """A diverged epoch's figures are null."""
        curves = {
            f"{part}_{measure}": [one if math.isfinite(one) else None for one in curve.tolist()]
            for measure, parts in (("score", self.scores), ("loss", self.losses))
            for part, curve in parts.items()
        }
        return {"epochs": self.epochs, "kept": self.kept, **curves}

    def write_csv(self, path: str | Path, *, replace: bool = False) -> None:
        names = [f"{part}_{measure}" for measure in (self.task.metric.name, "loss") for part in self.scores]
        table = np.column_stack([np.arange(self.epochs) + 1, *self.scores.values(), *self.losses.values()])
        with writing(Path(path), replace=replace) as draft:
            np.savetxt(draft, table, "%.8g", ",", header=",".join(["epoch", *names]), comments="")

    def write_plot(self, path: str | Path, *, replace: bool = False) -> None:
        """The suffix picks .png, .svg or .pdf."""
        from ...reports.curves import curves_picture

        kind = Path(path).suffix[1:].lower()
        with writing(Path(path), replace=replace) as draft:
            draft.write_bytes(curves_picture(self.task, self.scores, self.losses, self.kept, kind))
