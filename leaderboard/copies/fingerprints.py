"""A network as a few numbers, which disguises leave alone and noise moves only a little.

They are made from what the network computes on fixed, made-up rows, so the file's format, the order of
its columns and the place of its scaler don't show. The outputs alone would not do, since good networks for
one task give much the same outputs. What tells them apart is their first hidden units, which start at random.
"""

import struct
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from ...engine import Activate, Dense, Network
from ...engine.layers import Mirror, Scale, Select, flat, is_affine
from ...engine.topology import has_units
from ...submissions import Grade
from ...submissions.grading.input_pipeline import InputPipeline
from ...tasks import Task

FORMAT = 2
"""Changes with anything here that moves a fingerprint."""
PROBES = 48
UNIT_FEATURES, OUTPUT_FEATURES, SLOPE_FEATURES = 32, 16, 8
FREQUENCY = 3
"""Two units look unrelated once their directions are about 1 / FREQUENCY apart."""
MINOR = 0.2
"""A unit with less than this share of the strongest one's effect fades out, since noise would swamp it."""
OFFSET = 0.1
"""How much a value's mean counts. It is what noise moves most, in weights that take unscaled columns."""
OUTPUTS = 0.3
"""How much the outputs count beside hidden units."""
CROWDED = 20
"""Many similar units average out, so that all seeds give much the same sum. A layer counts as at most this
many units, times the root of the share of its units that differ."""
ONE = 1.5
"""Fewer different units than this all look along one line, as a linear model does."""
FEW = 8
"""Fewer different units than this have so few best fits that converged networks often share one."""
SOLVED = 2e-4
"""Twice the gradient at which scikit-learn's solvers stop."""
SLACK = 5
"""A weight's gradient may be so many times that, as its column may have been on another scale."""
ROUNDING, MAX_ROUNDING = 3e-7, 0.003
"""A few of float32's steps, and the most that columns with large means may make of that."""
TINY = np.finfo(float).tiny
_LAYOUT = struct.Struct(f"<BB?2f{UNIT_FEATURES + OUTPUT_FEATURES}f{SLOPE_FEATURES}d")
_FIRST_LAYOUT = struct.Struct(f"<B{1 + UNIT_FEATURES + OUTPUT_FEATURES}f")


@dataclass(frozen=True)
class Fingerprint:
    """Comparable among the entries for one task."""

    anybodys: bool
    """Whether anybody may arrive at these very weights, as at a constant or a solver's linear fit."""
    units: float
    """How many different units of its first hidden layer matter. Their random start is what sets it apart.

    It is 0 for a small network that has converged, since other seeds then come very close to it.
    """
    rounding: float
    """How far its position may move when its weights are rounded to float32 anew."""
    position: tuple[float, ...]
    """The distance between two near positions is about the networks' relative difference."""
    slopes: tuple[float, ...]
    """Made from no bias, so that it keeps float32's every digit even when a scaler is folded in."""
    version: int = FORMAT

    @property
    def is_current(self) -> bool:
        """An older one matches only others of its version, and only exactly."""
        return self.version == FORMAT

    def to_bytes(self) -> bytes:
        facts = self.version, self.anybodys, self.units, self.rounding
        return _LAYOUT.pack(FORMAT, *facts, *self.position, *self.slopes)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        if len(stored) == _LAYOUT.size and stored[0] == FORMAT:
            _, version, anybodys, units, rounding, *rest = _LAYOUT.unpack(stored)
            position, slopes = tuple(rest[:-SLOPE_FEATURES]), tuple(rest[-SLOPE_FEATURES:])
            return cls(anybodys, units, rounding, position, slopes, version)
        if len(stored) == _FIRST_LAYOUT.size and stored[0] == 1:
            # Too coarse to tell a copy of a small or linear network from an honest one.
            _, size, *rest = _FIRST_LAYOUT.unpack(stored)
            anybodys = size < 4 or not any(rest[:UNIT_FEATURES])
            return cls(anybodys, 0, 2**-17, tuple(rest), (0.0,) * SLOPE_FEATURES, version=1)
        raise ValueError(f"this is not a fingerprint of format 1 or {FORMAT}: grade the entry again")


@np.errstate(all="ignore")
def fingerprint(task: Task, model: Network, grade: Grade) -> Fingerprint | None:
    """None for an entry that was not run: it is invalid, or over the task's limits on size."""
    if (pipeline := grade.pipeline) is None:
        return None
    last = _before_output_activation(model)
    hidden = _first_hidden(model, last)
    inputs = pipeline.scaler(pipeline.encoder(_probes(task, pipeline.form.columns)))
    values = _map_values(model, inputs, *hidden, last) if model.has_maps else _values(model, inputs, last)
    scores = _scores(task, pipeline, values[last])
    outside = _direction(_damped(scores, None).ravel() @ _mixer(scores.size, OUTPUT_FEATURES))
    if hidden:
        layer = np.hstack([values[value] for value in hidden])
        effect = _spread(layer - _mean(layer)) * (1 if model.has_maps else _reach(model, hidden, last))
        units, inside = _sketch_units(layer, effect)
        outside, slopes = OUTPUTS * outside, _sketch_slopes(layer, effect)
    else:
        units, inside, slopes = 0, np.zeros(UNIT_FEATURES), _sketch_slopes(scores, scores.std(axis=0))
    rounding = min(MAX_ROUNDING, ROUNDING * (1 + _lean(inputs) + _lean(values[last])))
    watched = np.flatnonzero(np.ptp(inputs, axis=0))[: PROBES if units < ONE else 0]
    # Of networks on images, only a solver's linear fit ever converges.
    may_converge = units < (0 if model.has_maps else ONE if task.image_shape else FEW)
    solved = may_converge and _is_solved(task, model, pipeline, inputs, watched, SOLVED + rounding / 2)
    one_weight = inputs.shape[1] == 1 and scores.shape[1] <= 2 and (not hidden or layer.shape[1] == 1)
    anybodys = one_weight or (solved and units < ONE) or not np.ptp(scores, axis=0).max() > 0
    numbers = np.array(
        [0 if solved or anybodys else units, rounding, *inside / FREQUENCY, *outside], np.float32
    )
    units, rounding, *position = np.nan_to_num(numbers).tolist()
    return Fingerprint(
        bool(anybodys), units, rounding, tuple(position), tuple(np.nan_to_num(slopes).tolist())
    )


def _lean(values: np.ndarray) -> float:
    """The largest ratio of a column's mean to its spread. A bias that cancels it loses as many digits."""
    means = _mean(values)
    return float(
        (np.abs(means) / _spread(values - means)).max(where=(values != values[0]).any(axis=0), initial=0)
    )


def _mean(values: np.ndarray) -> np.ndarray:
    """Of each column. On so few numbers, `mean` and `std` spend most of their time on their arguments."""
    return np.asarray(values.sum(axis=0) / len(values))


def _spread(centred: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(_mean(centred * centred)))


@lru_cache(256)
def _probes(task: Task, columns: tuple[str, ...]) -> np.ndarray:
    """Each column's cells come from different training rows, so that related columns can be told apart."""
    picks = dict(zip(task.columns, _picks(len(task.rows["train"]), len(task.columns)), strict=True))
    return np.column_stack([task.values("train", [name], picks[name]) for name in columns])


@lru_cache(16)
def _picks(rows: int, columns: int) -> np.ndarray:
    return _chance().randint(rows, size=(columns, PROBES))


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


def _first_hidden(model: Network, last: int) -> list[int]:
    """The values that enter the first nonlinear activation after weights, on each path.

    A sparse network has one for each unit. Of feature maps there is only one, since each costs a run.
    """
    weighted, activated, found = set[int](), set[int](), list[int]()
    for value, node in enumerate(model.nodes[:last], 1):
        if has_units(node.layer) or weighted.intersection(node.inputs):
            weighted.add(value)
        if activated.intersection(node.inputs):
            activated.add(value)
        elif value in weighted and isinstance(node.layer, Activate) and not is_affine(node.layer):
            activated.add(value)
            found.append(node.inputs[0])
    return found[:1] if model.has_maps else list(dict.fromkeys(found))


def _values(model: Network, inputs: np.ndarray, last: int) -> list[np.ndarray]:
    """The values inside the network. Unlike its predictions they are not rounded, which would blur them."""
    values = [inputs]
    for node in model.nodes[:last]:
        values.append(flat(node.layer)(*(values[value] for value in node.inputs)))
    return values


def _map_values(model: Network, inputs: np.ndarray, *wanted: int) -> dict[int, np.ndarray]:
    """Of a network with feature maps. A channel is a unit, and is seen at the map's central pixel."""
    values = {0: inputs}
    for value in filter(None, wanted):
        whole = (model if value == len(model.nodes) else replace(model, nodes=model.nodes[:value])).predict(
            inputs
        )
        if shape := model.nodes[value - 1].shape:
            whole = whole.reshape(-1, *shape)[:, shape[0] // 2, shape[1] // 2]
        values[value] = whole.astype(np.float64)
    return values


def _scores(task: Task, pipeline: InputPipeline, outputs: np.ndarray) -> np.ndarray:
    """Logits by class, or standardised answers: the same however the model's outputs are to be read."""
    if not pipeline.decoder.classes:
        mean, spread = _target_moments(task)
        return np.asarray((pipeline.decoder.answers(outputs)[:, None] - mean) / spread)
    if outputs.shape[1] == 1:
        outputs = np.column_stack([np.zeros(len(outputs)), outputs])
    return np.asarray(outputs[:, np.argsort(pipeline.decoder.classes)] - outputs.mean(axis=1, keepdims=True))


@lru_cache(16)
def _target_moments(task: Task) -> tuple[float, float]:
    targets = task.targets("train")
    return float(targets.mean()), float(targets.std()) or 1


def _is_solved(
    task: Task,
    model: Network,
    pipeline: InputPipeline,
    probes: np.ndarray,
    watched: np.ndarray,
    tolerance: float,
) -> bool:
    """Whether training has converged, with the classes weighted as they come or else equally.

    Whatever the penalty, the output's bias then has no gradient. That happens by chance too, so the slope
    along each `watched` input must be a linear fit's as well: a penalty may hold it back, but not raise it.
    """
    last = _before_output_activation(model)
    logits = replace(model, nodes=model.nodes[:last])
    # Most networks fail on the bias alone, which is far quicker to see.
    errors, weights = _errors(task, logits, pipeline), _weighted_targets(task)[2]
    biases = weights @ errors
    if not np.abs(biases).max(axis=1).min() <= tolerance:
        return False
    centre, spreads = probes.mean(axis=0), probes.std(axis=0)
    moved = np.tile(centre, (1 + len(watched), 1))
    moved[1 + np.arange(len(watched)), watched] += spreads[watched]
    scores = _scores(task, pipeline, _values(model, moved, last)[last])
    signs = np.sign(scores[1:] - scores[0]) * (np.abs(scores[1:] - scores[0]) > SOLVED)

    gradients = np.zeros((2, *scores.shape))
    for rows in task.chunks("train", logits.input_width):
        values = task.values("train", pipeline.form.columns, rows)
        inputs = (pipeline.scaler(pipeline.encoder(values))[:, watched] - centre[watched]) / spreads[watched]
        gradients += np.column_stack([np.ones(len(inputs)), inputs]).T @ (
            weights[:, rows, None] * errors[rows]
        )
    return any(
        np.abs(one[0]).max() <= tolerance and (one[1:] * signs <= SLACK * SOLVED).all() for one in gradients
    )


def _errors(task: Task, logits: Network, pipeline: InputPipeline) -> np.ndarray:
    """For each training row, the loss's gradient at its scores."""
    targets, labels, _ = _weighted_targets(task)
    scores = _scores(task, pipeline, pipeline.outputs_for(task, logits, "train").astype(np.float64))
    if classes := len(pipeline.decoder.classes):
        return np.asarray(Activate("softmax")(scores) - (labels[:, None] == np.arange(classes)))
    mean, spread = _target_moments(task)
    return np.asarray(scores - (targets[:, None] - mean) / spread)


@lru_cache(16)
def _weighted_targets(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training targets, their classes, and two weightings of the rows."""
    targets = task.targets("train")
    labels = targets.astype(np.intp) if task.target.categories else np.zeros(len(targets), np.intp)
    counts = np.bincount(labels)
    sizes = np.array([np.full(len(labels), len(labels)), counts[labels] * np.count_nonzero(counts)])
    return targets, labels, 1 / sizes


def _reach(model: Network, hidden: list[int], last: int) -> np.ndarray:
    """How strongly each hidden unit is wired to a later value: the root of its paths' squared weights."""
    widths = [model.input_width, *(node.width for node in model.nodes)]
    reach = {value: np.full(widths[value], float(value == last)) for value in range(min(hidden), last + 1)}
    for value in range(last, min(hidden), -1):
        node, squares = model.nodes[value - 1], reach[value]
        if isinstance(node.layer, Dense) and node.layer.positions == 1:
            kernel = node.layer.kernel.astype(np.float64)
            if value == last and node.width > 1:  # what is added to every class's logit does nothing
                kernel -= kernel.mean(axis=1, keepdims=True)
            squares = np.square(kernel) @ squares
        elif isinstance(node.layer, Scale):
            squares = np.square(node.layer.scale, dtype=np.float64) * squares
        shares = [(source, squares) for source in set(node.inputs)]
        if isinstance(node.layer, Select):
            ends = np.cumsum([widths[source] for source in node.inputs])
            joined = np.bincount(node.layer.units, squares, ends[-1])
            shares = list(zip(node.inputs, np.split(joined, ends[:-1]), strict=True))
        for source, share in shares:
            if source in reach:
                reach[source] += share if len(share) == widths[source] else share.mean()
    return np.asarray(np.sqrt(np.concatenate([reach[value] for value in hidden])))


def _sketch_units(units: np.ndarray, effect: np.ndarray) -> tuple[float, np.ndarray]:
    """How many different units matter, and a sum over them, from their values of shape (PROBES, units).

    A sum forgets their order, a direction their scale, and a cosine their sign.
    """
    say = np.minimum(effect / (MINOR * effect.max()), 1)
    features = np.cos(FREQUENCY * _direction(_damped(units, 0)).T @ _mixer(PROBES, UNIT_FEATURES))
    total = say @ features
    # Equal units add up in full, and unrelated ones as a random walk does.
    different = (say @ np.linalg.norm(features, axis=1) / np.linalg.norm(total)) ** 2
    return float(min(different, CROWDED * np.sqrt(different / (say @ say)))), _direction(total)


def _sketch_slopes(units: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """Another such sum, which every unit's direction and share of the effect move, and no mean."""
    shares = np.outer(effect / effect.sum(), np.arange(1, SLOPE_FEATURES + 1))
    features = np.cos(_direction(units - _mean(units)).T @ _mixer(PROBES, SLOPE_FEATURES))
    return _direction((np.sin(shares) * features).sum(axis=0))


def _damped(values: np.ndarray, axis: int | None) -> np.ndarray:
    """With means that can't drown the rest, as they would in a network that never got near its targets."""
    centred = values - (means := _mean(values))
    spreads = _spread(centred.ravel() if axis is None else centred) + 1e-12 * np.abs(means) + TINY
    return np.asarray(centred / spreads + OFFSET * np.arcsinh(means / spreads))


def _direction(vectors: np.ndarray) -> np.ndarray:
    """Each column at length 1, unless it is all zeros."""
    return np.asarray(vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=0)), TINY))
