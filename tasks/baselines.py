"""What a regression is held against: always giving the mean, and linear regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .metrics import METRICS
from .preprocessing import Encoder

if TYPE_CHECKING:
    from .task import Part, Task

MAX_ONEHOT_INPUTS = 2000


@dataclass(frozen=True)
class Errors:
    rmse: float
    mae: float
    within: dict[float, float]
    """For each distance, the share of rows whose answer is no further off."""

    @classmethod
    def of(cls, answers: np.ndarray, truth: np.ndarray, distances: tuple[float, ...]) -> Self:
        off = np.abs(answers - truth)
        shares = {distance: float(np.mean(off <= distance)) for distance in distances}
        return cls(float(METRICS["rmse"].score(answers, truth)), float(off.mean()), shares)

    def to_json(self) -> dict[str, Any]:
        within = {f"{distance:g}": share for distance, share in self.within.items()}
        return {"rmse": self.rmse, "mae": self.mae, "within": within}

    @classmethod
    def from_json(cls, keys: dict[str, Any]) -> Self:
        return cls(keys["rmse"], keys["mae"], {float(far): share for far, share in keys["within"].items()})


def widest_encoder(task: "Task", columns: Sequence[str]) -> Encoder:
    """One-hot, unless that gives too many inputs."""
    encoder = task.encoder(task.form(columns, "onehot"))
    return encoder if len(encoder.names) <= MAX_ONEHOT_INPUTS else task.encoder(task.form(columns))


def linear_answers(task: "Task") -> np.ndarray:
    """For the test rows, by least squares on all columns of the training rows."""
    encoder = widest_encoder(task, task.columns)
    targets, width = task.targets("train"), len(encoder.names)
    # Sums are taken about one real row, so that an offset costs no digits and a constant column is all 0.
    origin, mean = encoder(task.values("train", task.columns, slice(1)))[0], targets.mean()
    sums, squares, products = np.zeros(width), np.zeros((width, width)), np.zeros(width)
    for rows, inputs in _blocks(task, encoder, "train", origin):
        sums += inputs.sum(axis=0)
        squares += inputs.T @ inputs
        products += (targets[rows] - mean) @ inputs
    centre = sums / len(targets)
    squares -= np.outer(sums, centre)
    scale = np.sqrt(np.where(np.diag(squares) > 0, np.diag(squares), 1))
    weights = (
        np.linalg.pinv(squares / np.outer(scale, scale), 1e-11, hermitian=True) @ (products / scale) / scale
    )
    return np.concatenate([(x - centre) @ weights + mean for _, x in _blocks(task, encoder, "test", origin)])


def _blocks(
    task: "Task", encoder: Encoder, part: "Part", origin: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    for rows in task.chunks(part, len(origin)):
        yield rows, encoder(task.values(part, task.columns, rows)) - origin
