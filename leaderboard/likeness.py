"""A network as one short vector, which disguises leave alone and noise moves only a little.

It is made from what the network computes on a fixed set of made-up rows, so the file's format, the order of
its columns and the place of its scaler don't show. The outputs alone would not do, since good networks for
one task give much the same outputs. What tells them apart is their first hidden units, which start at random.
"""

import struct
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from ..engine import Activate, Dense, Network, Node
from ..engine.layers import Mirror, Scale, Select, is_affine
from ..submissions import Grade
from ..submissions.feeding import Feed
from ..tasks import Task

FORMAT = 1
PROBES = 48
UNIT_FEATURES, OUTPUT_FEATURES = 24, 16
FREQUENCY = 3
"""Two units look unrelated once their directions are about 1 / FREQUENCY apart."""
MINOR = 0.2
"""A unit with less than this share of the strongest one's effect fades out, since noise would swamp it."""
_LAYOUT = struct.Struct(f"<B{1 + UNIT_FEATURES + OUTPUT_FEATURES}f")


@dataclass(frozen=True)
class Fingerprint:
    """Comparable among the entries for one task. The weights can't be recovered from it."""

    units: float
    """About how many different units of the first hidden layer matter."""
    position: tuple[float, ...]
    """The distance between two near positions is about the networks' relative difference."""

    def to_bytes(self) -> bytes:
        return _LAYOUT.pack(FORMAT, self.units, *self.position)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        if len(stored) != _LAYOUT.size or stored[0] != FORMAT:
            raise ValueError(f"this is not a fingerprint of format {FORMAT}: grade the entry again")
        _, units, *position = _LAYOUT.unpack(stored)
        return cls(units, tuple(position))


def fingerprint(task: Task, model: Network, grade: Grade) -> Fingerprint | None:
    """None for an invalid entry, and for one whose outputs don't depend on its inputs."""
    if (feed := grade.feed) is None:
        return None
    probes = _probes(task)
    hidden, last = _first_hidden(model), _before_output_activation(model)
    wanted = [last, *((model.nodes[hidden - 1].inputs[0], hidden) if 0 < hidden <= last else ())]
    outputs, *layer = _values(
        model, feed, np.column_stack([probes[name] for name in feed.form.columns]), wanted
    )
    if (
        not all(np.isfinite(values).all() for values in (outputs, *layer))
        or not np.ptp(outputs, axis=0).any()
    ):
        return None
    scores = _scores(task, feed, outputs)
    units, inside = 0.0, np.zeros(UNIT_FEATURES)
    if layer:
        units, inside = _sketch_units(layer[0], layer[1], _reach(model, hidden, last))
    outside = _direction(scores.ravel() @ _mixer(scores.size, OUTPUT_FEATURES))
    position = np.concatenate([inside / FREQUENCY, outside]).astype(np.float32)
    return Fingerprint(float(np.float32(units)), tuple(position.tolist()))


@lru_cache(16)
def _probes(task: Task) -> dict[str, np.ndarray]:
    """Each column's cells come from different training rows, so that related columns can be told apart."""
    picks = _chance().randint(len(task.rows["train"]), size=(len(task.columns), PROBES))
    return {
        name: task.values("train", [name], rows)[:, 0] for name, rows in zip(task.columns, picks, strict=True)
    }


@lru_cache(16)
def _mixer(inputs: int, outputs: int) -> np.ndarray:
    return _chance().standard_normal((inputs, outputs))


def _chance() -> np.random.RandomState:
    """Fingerprints are stored, and only this generator's numbers are the same in every release of NumPy."""
    return np.random.RandomState(0)


def _first_hidden(model: Network) -> int:
    """The number of the value that the first nonlinear activation after a Dense layer gives, or 0."""
    after_dense = False
    for value, node in enumerate(model.nodes, 1):
        after_dense |= isinstance(node.layer, Dense)
        if after_dense and isinstance(node.layer, Activate) and not is_affine(node.layer):
            return value
    return 0


def _before_output_activation(model: Network) -> int:
    """Logits say more than probabilities, which saturate, and are the same if the activation is left off."""
    value = len(model.nodes)
    while value and isinstance(model.nodes[value - 1].layer, Activate | Mirror):
        value = model.nodes[value - 1].inputs[0]
    return value


def _values(model: Network, feed: Feed, rows: np.ndarray, wanted: list[int]) -> list[np.ndarray]:
    """Some of the values inside the network, from one pass."""
    ends = np.cumsum([model.nodes[value - 1].width if value else model.input_width for value in wanted])
    tap = Node(Select(np.arange(ends[-1])), tuple(wanted), int(ends[-1]))
    tapped = replace(model, nodes=(*model.nodes[: max(wanted)], tap))
    return np.split(feed.outputs(tapped, rows).astype(np.float64), ends[:-1], axis=1)


def _scores(task: Task, feed: Feed, outputs: np.ndarray) -> np.ndarray:
    """The outputs, in a form that doesn't depend on the order of the classes or the scale of the target."""
    reading = feed.reading
    if not reading.classes:
        return np.asarray(reading.answers(outputs)[:, None] - _mean_target(task))
    if outputs.shape[1] == 1:
        outputs = np.column_stack([-outputs, outputs])
    ordered: np.ndarray = outputs[:, np.argsort(reading.classes)] - outputs.mean(axis=1, keepdims=True)
    return ordered


@lru_cache(16)
def _mean_target(task: Task) -> float:
    return float(task.targets("train").mean())


def _reach(model: Network, hidden: int, last: int) -> np.ndarray:
    """How strongly each unit of one value is wired to a later one: the root of its paths' squared weights."""
    widths = [model.input_width, *(node.width for node in model.nodes)]
    reach = {value: np.full(widths[value], float(value == last)) for value in range(hidden, last + 1)}
    for value in range(last, hidden, -1):
        node, squares = model.nodes[value - 1], reach[value]
        if isinstance(node.layer, Dense) and node.layer.positions == 1:
            squares = np.square(node.layer.kernel, dtype=np.float64) @ squares
        elif isinstance(node.layer, Scale):
            squares = np.square(node.layer.scale, dtype=np.float64) * squares
        for source in reach.keys() & node.inputs:
            reach[source] += squares if len(squares) == widths[source] else squares.mean()
    roots: np.ndarray = np.sqrt(reach[hidden])
    return roots


def _sketch_units(before: np.ndarray, after: np.ndarray, reach: np.ndarray) -> tuple[float, np.ndarray]:
    """How many units matter, and a sum over them, from their values before and after the activation.

    A sum forgets their order, a direction their scale, and a cosine their sign.
    """
    effect = after.std(axis=0) * reach
    if not 0 < effect.max() < np.inf:
        return 0, np.zeros(UNIT_FEATURES)
    say = np.minimum(effect / (MINOR * effect.max()), 1)
    features = np.cos(FREQUENCY * _direction(before).T @ _mixer(PROBES, UNIT_FEATURES))
    return float(say.sum()), _direction(say @ features)


def _direction(vectors: np.ndarray) -> np.ndarray:
    """Each column at length 1, unless it is all zeros."""
    directions: np.ndarray = vectors / np.maximum(np.linalg.norm(vectors, axis=0), np.finfo(float).tiny)
    return directions
