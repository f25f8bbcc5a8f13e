"""The networks that trials find, and their Pareto front of size against error."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ...engine import Activate, Dense, Layer
from ..recipe import Recipe

_STORED_AS = {"is_safe_pass": "wins", "size_penalty": "toll"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A checkpoint, as the folded network that would be written. Errors are a share of rows, or an RMSE."""

    recipe: Recipe
    layers: list[Layer]
    parameters: int
    error: float
    """The worse of the training and the test error, if float32 rounding goes against it on every row.

    For a miss on a large table, it is as the trainer rounds.
    """
    passes: bool
    risk: float
    """The error to reckon with: `error`, or more if the task has private rows. See `generalisation.py`."""
    is_safe_pass: bool
    """Whether it passes, and its risk meets the threshold too."""
    seconds: float
    """How long its trial took to train it."""
    size_penalty: float = 0.0
    """For its size, among those that pass without winning. See `generalisation.py`."""

    def __repr__(self) -> str:
        return (
            f"<Candidate: {self.parameters:,} parameters, error {self.error:.4g}{', passes' * self.passes}>"
        )

    @property
    def sort_key(self) -> tuple[float, ...]:
        """Lower is better: the smallest win, else the safest pass for its size, else the nearest miss."""
        if self.is_safe_pass:
            return (0, self.parameters, self.risk)
        return (
            (1, self.risk + self.size_penalty, self.parameters)
            if self.passes
            else (2, self.error, self.parameters)
        )

    def to_json(self) -> dict[str, Any]:
        layers = [
            {"kernel": one.kernel.tolist(), "bias": None if one.bias is None else one.bias.tolist()}
            if isinstance(one, Dense)
            else getattr(one, "name", None)
            for one in self.layers
        ]
        keys = {_STORED_AS.get(field.name, field.name): getattr(self, field.name) for field in fields(self)}
        return keys | {"recipe": self.recipe.to_json(), "layers": layers}

    @classmethod
    def from_json(cls, keys: dict[str, Any]) -> Self:
        layers: list[Layer] = [
            Activate(one)
            if isinstance(one, str)
            else Dense(
                np.array(one["kernel"], "f4"), None if one["bias"] is None else np.array(one["bias"], "f4")
            )
            for one in keys["layers"]
        ]
        keys = keys | {"recipe": Recipe.from_json(keys["recipe"]), "layers": layers}
        return cls(*(keys[_STORED_AS.get(field.name, field.name)] for field in fields(cls)))


class ParetoFront:
    """The best candidate, and the front: each one that no other beats in both size and error."""

    def __init__(self) -> None:
        self.best: Candidate | None = None
        self.front: list[Candidate] = []
        """Smallest first."""
        self.history: list[tuple[float, Candidate]] = []
        """Each best so far, with the seconds of searching after which it came."""

    def offer(self, candidate: Candidate, seconds: float) -> bool:
        """Returns whether the candidate was kept."""
        if is_best := self.best is None or candidate.sort_key < self.best.sort_key:
            self.best = candidate
            self.history.append((seconds, candidate))
        if any(one.parameters <= candidate.parameters and one.error <= candidate.error for one in self.front):
            return is_best
        unbeaten = [
            one for one in self.front if one.parameters < candidate.parameters or one.error < candidate.error
        ]
        self.front = sorted([*unbeaten, candidate], key=lambda one: one.parameters)
        return True
