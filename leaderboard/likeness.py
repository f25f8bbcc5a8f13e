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
"""Changes with anything here that moves a position."""
PROBES = 48
UNIT_FEATURES, OUTPUT_FEATURES = 32, 16
FREQUENCY = 3
"""Two units look unrelated once their directions are about 1 / FREQUENCY apart."""
MINOR = 0.2
"""A unit with less than this share of the strongest one's effect fades out, since noise would swamp it."""
OFFSET = 0.1
"""How much a value's mean counts. It is what noise moves most, in weights that take unscaled columns."""
OUTPUTS = 0.3
"""How much the outputs count beside hidden units."""
FEW, FEW_ROWS = 3.5, 20_000
"""Fewer different units than this have few best fits to converge on. With more rows, checking is too slow."""
SOLVED = 1e-4
"""The gradient at which scikit-learn's solvers stop."""
_LAYOUT = struct.Struct(f"<B{1 + UNIT_FEATURES + OUTPUT_FEATURES}f")


@dataclass(frozen=True)
class Fingerprint:
    """Comparable among the entries for one task."""

    size: float
    """Its columns, times the different units of its first hidden layer that matter, if it has one.

    It is 0 for a small network that has converged, since other seeds then come very close to it.
    """
    position: tuple[float, ...]
    """The distance between two near positions is about the networks' relative difference."""

    @property
    def anybodys(self) -> bool:
        """Whether anybody may arrive at it: a constant, or a solver's linear fit."""
        return self.size < 0

    @property
    def is_current(self) -> bool:
        return True

    def to_bytes(self) -> bytes:
        return _LAYOUT.pack(FORMAT, self.size, *self.position)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        if len(stored) != _LAYOUT.size or stored[0] != FORMAT:
            raise ValueError(f"this is not a fingerprint of format {FORMAT}: grade the entry again")
        _, size, *position = _LAYOUT.unpack(stored)
        return cls(size, tuple(position))


def fingerprint(task: Task, model: Network, grade: Grade) -> Fingerprint | None:
    """None for an invalid entry."""
    if (feed := grade.feed) is None:
        return None
    last = _before_output_activation(model)
    hidden = _first_hidden(model, last)
    rows = np.column_stack([_probes(task)[name] for name in feed.form.columns])
    outputs, units = _values(model, feed, rows, last, hidden)
    if not (np.isfinite(outputs).all() and np.isfinite(units).all() and np.ptp(outputs, axis=0).any()):
        return Fingerprint(-1, (0.0,) * (UNIT_FEATURES + OUTPUT_FEATURES))
    scores = _damped(_scores(task, feed, outputs)).ravel()
    outside = _direction(scores @ _mixer(len(scores), OUTPUT_FEATURES))
    count, inside = 1.0, np.zeros(UNIT_FEATURES)
    if hidden:
        count, inside = _sketch_units(units, _reach(model, hidden, last))
        outside *= OUTPUTS
    may_converge = not hidden or (count < FEW and len(task.rows["train"]) <= FEW_ROWS)
    if may_converge and _is_solved(task, replace(model, nodes=model.nodes[:last]), feed):
        count = 0 if hidden else -1
    numbers = [count * rows.shape[1], *inside / FREQUENCY, *outside]
    size, *position = np.array(numbers, np.float32).tolist()
    return Fingerprint(size, tuple(position))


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


def _before_output_activation(model: Network) -> int:
    """Logits say more than probabilities, which saturate, and are the same if the activation is left off."""
    value = len(model.nodes)
    while value and isinstance(model.nodes[value - 1].layer, Activate | Mirror):
        value = model.nodes[value - 1].inputs[0]
    return value


def _first_hidden(model: Network, last: int) -> int:
    """The number of the value that enters the first nonlinear activation after a Dense layer, or 0."""
    after_dense = False
    for node in model.nodes[:last]:
        after_dense |= isinstance(node.layer, Dense)
        if after_dense and isinstance(node.layer, Activate) and not is_affine(node.layer):
            return node.inputs[0]
    return 0


def _values(model: Network, feed: Feed, rows: np.ndarray, *wanted: int) -> list[np.ndarray]:
    """Some of the values inside the network, from one pass."""
    ends = np.cumsum([model.nodes[value - 1].width if value else model.input_width for value in wanted])
    tap = Node(Select(np.arange(ends[-1])), wanted, int(ends[-1]))
    tapped = replace(model, nodes=(*model.nodes[: max(wanted)], tap))
    return np.split(feed.outputs(tapped, rows).astype(np.float64), ends[:-1], axis=1)


def _scores(task: Task, feed: Feed, outputs: np.ndarray) -> np.ndarray:
    """Logits by class, or standardised answers: the same however the model's outputs are to be read."""
    if not feed.reading.classes:
        mean, spread = _target_moments(task)
        return np.asarray((feed.reading.answers(outputs)[:, None] - mean) / spread)
    if outputs.shape[1] == 1:
        outputs = np.column_stack([np.zeros(len(outputs)), outputs])
    return np.asarray(outputs[:, np.argsort(feed.reading.classes)] - outputs.mean(axis=1, keepdims=True))


@lru_cache(16)
def _target_moments(task: Task) -> tuple[float, float]:
    targets = task.targets("train")
    return float(targets.mean()), float(targets.std()) or 1


def _is_solved(task: Task, logits: Network, feed: Feed) -> bool:
    """Whether it has converged, as a solver's fit has.

    Whatever its penalty, the bias then has no gradient: the mean prediction is the training rows' mean.
    """
    targets, classes = task.targets("train"), len(feed.reading.classes)
    total = np.zeros(classes or 1)
    for rows in task.stretches("train", logits.input_width):
        values = task.values("train", feed.form.columns, rows)
        scores = _scores(task, feed, feed.outputs(logits, values).astype(np.float64))
        total += (Activate("softmax")(scores) if classes else scores).sum(axis=0)
    wanted = np.bincount(targets.astype(np.intp), minlength=classes) if classes else 0
    return bool(np.abs(total - wanted).max() <= SOLVED * len(targets))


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
    return np.asarray(np.sqrt(reach[hidden]))


def _sketch_units(units: np.ndarray, reach: np.ndarray) -> tuple[float, np.ndarray]:
    """How many different units matter, and a sum over them, from their values of shape (PROBES, units).

    A sum forgets their order, a direction their scale, and a cosine their sign.
    """
    effect = units.std(axis=0) * reach
    if not 0 < effect.max() < np.inf:
        return 0, np.zeros(UNIT_FEATURES)
    say = np.minimum(effect / (MINOR * effect.max()), 1)
    features = np.cos(FREQUENCY * _direction(_damped(units)).T @ _mixer(PROBES, UNIT_FEATURES))
    total = say @ features
    # Equal units add up in full, and unrelated ones as a random walk does.
    different = (say @ np.linalg.norm(features, axis=1) / np.linalg.norm(total)) ** 2
    return float(different), _direction(total)


def _damped(values: np.ndarray) -> np.ndarray:
    return np.asarray(values - (1 - OFFSET) * values.mean(axis=0))


def _direction(vectors: np.ndarray) -> np.ndarray:
    """Each column at length 1, unless it is all zeros."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=0), np.finfo(float).tiny))
