"""The networks that trials find, and their Pareto front of size against error."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from ...engine import Activate, Dense, Layer, Network
from ...engine.graph import Graph
from ...engine.layers import Select
from ...tasks import Task
from ...tasks.contest import Contest
from ..recipe import Recipe
from .generalisation import likely_excess, price_of_doubling

_STORED_AS = {"is_safe_pass": "wins"}
DOUBTFUL = 4
"""So many times as much does risk weigh against size, once a network is not even likely to hold."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A checkpoint, as a folded network. Errors are by `Metric.to_error`."""

    recipe: Recipe = field(repr=False)
    network: Network = field(repr=False)
    """It takes the inputs that the recipe trains on: see `model_of`."""
    parameters: int
    size: int
    """In the task's measure."""
    error: float
    """The worse of the training and the test error, if float32 rounding goes against it on every row.

    For a miss on a large table, it is as the trainer rounds.
    """
    passes: bool
    risk: float
    """The error to reckon with: `error`, or more if the task has private rows. See `generalisation.py`.

    Without those, it is a pass's test error where the best score wins.
    """
    is_safe_pass: bool
    """Whether it passes, and its risk meets the threshold too."""
    seconds: float
    """How long its trial took to train it."""

    def to_json(self) -> dict[str, Any]:
        keys = {_STORED_AS.get(name, name): value for name, value in vars(self).items()}
        nodes = keys.pop("network").nodes
        return keys | {
            "recipe": self.recipe.to_json(),
            "layers": [_stored(node.layer) for node in nodes],
            "sources": [node.inputs for node in nodes],
            "inputs": self.network.input_width,
        }

    @classmethod
    def from_json(cls, keys: dict[str, Any]) -> Self:
        keys = keys | {"recipe": Recipe.from_json(keys["recipe"]), "network": _network(keys)}
        keys.setdefault("size", keys["parameters"])  # release 0.1.0 knew no other measure
        return cls(*(keys[_STORED_AS.get(one.name, one.name)] for one in fields(cls)))


@dataclass(frozen=True)
class Preference:
    """Which of two candidates is the better."""

    contest: Contest
    allowed: float
    """The error that meets the threshold."""
    doubling: float
    """What each doubling in size must take off the risk, until that is safe. See `generalisation.py`."""
    likely_excess: float

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(
            task.contest, task.metric.to_error(task.threshold), price_of_doubling(task), likely_excess(task)
        )

    def __call__(self, one: Candidate) -> tuple[float, ...]:
        """Lower is better: a pass by its risk and its size, or else a miss by its error and its size."""
        if not one.passes:
            return 2, one.error + self.doubling * math.log2(one.size), one.size
        if one.is_safe_pass and self.contest.rank_by == "score":
            return 0, one.risk, one.size
        return 1, self._shortfall(one) + self.doubling * math.log2(one.size), one.size, one.risk

    def largest_rival(self, best: Candidate | None) -> float:
        """No larger network can beat it."""
        if not best or not best.passes or (self.contest.rank_by == "score" and best.risk > 0):
            return math.inf
        if best.is_safe_pass:
            return best.size - 1
        return best.size * 2 ** min(self._shortfall(best) / (self.doubling or 1e-30), 30)

    def _shortfall(self, one: Candidate) -> float:
        """Of a pass, from being safe."""
        excess = 0 if one.is_safe_pass else one.risk - self.allowed
        return excess + (DOUBTFUL - 1) * max(0, excess - self.likely_excess)


def contest_order(contest: Contest, size: int, error: float) -> tuple[float, float]:
    return (size, error) if contest.rank_by == "size" else (error, size)


def _stored(layer: Any) -> Any:
    if isinstance(layer, Dense):
        return {"kernel": layer.kernel.tolist(), "bias": None if layer.bias is None else layer.bias.tolist()}
    return layer.units.tolist() if isinstance(layer, Select) else layer.name


def _network(keys: dict[str, Any]) -> Network:
    layers = [*map(_layer, keys["layers"])]
    if "sources" not in keys:  # release 0.1.0 had only stacks
        return Network.stack(layers)
    graph = Graph(keys["inputs"])
    for layer, sources in zip(layers, keys["sources"], strict=True):
        graph.add(layer, *sources)
    return Network.of(graph)


def _layer(stored: Any) -> Layer:
    if isinstance(stored, str):
        return Activate(stored)
    if isinstance(stored, list):
        return Select(np.array(stored))
    return Dense(np.array(stored["kernel"], "f4"), stored["bias"] and np.array(stored["bias"], "f4"))


@dataclass
class ParetoFront:
    preference: Preference
    best: Candidate | None = None
    front: list[Candidate] = field(default_factory=list)
    """Each candidate that no other beats in both size and error, the smallest first."""
    history: list[tuple[float, Candidate]] = field(default_factory=list)
    """Each best so far, with the seconds of searching after which it came."""

    def offer(self, new: Candidate, seconds: float) -> bool:
        """Returns whether it was kept."""
        if is_best := self.best is None or self.preference(new) < self.preference(self.best):
            self.best = new
            self.history.append((seconds, new))
        if any(one.size <= new.size and one.error <= new.error for one in self.front):
            return is_best
        unbeaten = [one for one in self.front if one.size < new.size or one.error < new.error]
        self.front = sorted([*unbeaten, new], key=lambda one: one.size)
        return True
