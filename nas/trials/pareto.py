"""The networks that trials find, and their Pareto front of size against error."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from ...engine import Activate, Dense, Layer, Network
from ...engine.graph import Graph
from ...engine.layers import Select
from ...tasks.contest import Contest
from ..recipe import Recipe

_STORED_AS = {"is_safe_pass": "wins", "size_penalty": "toll"}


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
    size_penalty: float = 0.0
    """For its size, among those that pass but not safely. See `generalisation.py`."""

    def sort_key(self, contest: Contest) -> tuple[float, ...]:
        """Lower is better: the best safe pass, else the least risky pass, else the nearest miss."""
        if self.is_safe_pass:
            return 0, *contest_order(contest, self.size, self.risk)
        if self.passes:
            return 1, self.risk + self.size_penalty, self.size
        return 2, self.error, self.size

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
    contest: Contest
    best: Candidate | None = None
    front: list[Candidate] = field(default_factory=list)
    """Each candidate that no other beats in both size and error, the smallest first."""
    history: list[tuple[float, Candidate]] = field(default_factory=list)
    """Each best so far, with the seconds of searching after which it came."""

    def offer(self, new: Candidate, seconds: float) -> bool:
        """Returns whether it was kept."""
        if is_best := self.best is None or new.sort_key(self.contest) < self.best.sort_key(self.contest):
            self.best = new
            self.history.append((seconds, new))
        if any(one.size <= new.size and one.error <= new.error for one in self.front):
            return is_best
        unbeaten = [one for one in self.front if one.size < new.size or one.error < new.error]
        self.front = sorted([*unbeaten, new], key=lambda one: one.size)
        return True
