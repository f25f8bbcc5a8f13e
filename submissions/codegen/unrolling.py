"""From a network and the way that it is fed to a `Program`.

Slices, scalers and sums are looked through, so only the links that reach an output are left.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...engine import Activate, Dense, Network, Node
from ...engine.activations import ACTIVATIONS
from ...engine.layers import Merge, Mirror, Normalise, Reduce, Scale, Select, is_affine
from ...engine.maps import Rearrange
from ...engine.topology import LINEAR_WAYS
from ...tasks import Column, Encoder
from ...tasks.tables.column import BLANK
from ..errors import UnreadableModel, quoted
from ..grading.input_pipeline import InputPipeline
from ..grading.inputs.own_encoders import OwnEncoder
from ..grading.output_decoding import OutputDecoder
from .program import Input, Lookup, Number, Program, Unit, Value

CODE_SCALES = 1, 10, 100, 1000
WHOLE_IN_FLOAT32 = 2**24


@dataclass(frozen=True, eq=False)
class Sum:
    """A bias, and a weight for some of the values so far."""

    terms: dict[int, float]
    bias: float = 0


def unroll(network: Network, pipeline: InputPipeline | None = None, target: Column | None = None) -> Program:
    """Without a pipeline, the inputs are x1, x2 and so on. Raises UnreadableModel for other kinds of step."""
    if network.has_maps:
        raise UnreadableModel("it has convolutions or pooling, and only networks on tables can be exported")
    steps = _Steps()
    if pipeline:
        inputs, sums = steps.encode(pipeline.encoder)
        sums = _scaled(sums, 1 / pipeline.scaler.scale, -pipeline.scaler.offset / pipeline.scaler.scale)
    else:
        inputs = [Input(f"x{at + 1}") for at in range(network.input_width)]
        sums = [steps.add(Number(at)) for at in range(network.input_width)]
    decoder = pipeline.decoder if pipeline else OutputDecoder("value")
    last, ending = _ending(network, decoder, has_target=bool(pipeline))
    results = [sums]
    for node in network.nodes[:last]:
        results.append(steps.through(node, [results[source] for source in node.inputs]))
    outputs = [_unit(one) for one in _scaled(results[last], decoder.scale, decoder.shift)]
    values = _needed([*steps.values, *outputs], len(outputs))
    return Program(tuple(inputs), values, len(outputs), target=target, classes=decoder.classes, **ending)


def code_scale(codes: Sequence[float]) -> int | None:
    """What makes whole numbers of them all, if anything small does."""
    for scale in CODE_SCALES:
        scaled = np.multiply(codes, scale)
        if abs(scaled).max() < WHOLE_IN_FLOAT32 / scale and abs(scaled - scaled.round()).max() < 1e-9:
            return scale
    return None


class _Steps:
    def __init__(self) -> None:
        self.values: list[Value] = []
        self._kept: dict[Sum, Sum] = {}

    def add(self, value: Value) -> Sum:
        self.values.append(value)
        return Sum({len(self.values) - 1: 1.0})

    def encode(self, encoder: Encoder) -> tuple[list[Input], list[Sum]]:
        """What an encoder does is found by running it, on each category and on a missing cell."""
        inputs, sums = [], dict[int, Sum]()
        for at, column in enumerate(encoder.columns):
            places = np.flatnonzero(encoder.sources == at).tolist()
            cells = [*(range(len(column.categories)) or _listed_numbers(encoder, at, places)), math.nan]
            rows = np.full((len(cells), len(encoder.columns)), np.nan)
            rows[:, at] = cells
            given = encoder(rows)[:, places]
            if column.categories:
                inputs.append(one := _categories(column, given))
                tables = given[: max(len(one.words), int(one.fill) + 1)].T
                sums |= {p: self.add(Lookup(at, table)) for p, table in zip(places, tables, strict=True)}
            elif (given != given[-1:, :1]).any():
                raise UnreadableModel(
                    f"it replaces numbers of {column.name} by more than one fill, which can't be exported"
                )
            else:
                inputs.append(
                    Input(column.name, float(np.float32(given[-1, 0])) if places else 0, tuple(cells[:-1]))
                )
                sums |= dict.fromkeys(places, self.add(Number(at)))
        return inputs, [sums[place] for place in sorted(sums)]

    def through(self, node: Node, given: list[list[Sum]]) -> list[Sum]:
        first = given[0]
        match layer := node.layer:
            case Dense(kernel, bias, 1):
                read = [self._computed(one) for one in first]
                biases = [0.0] * node.width if bias is None else bias.tolist()
                return [_total(read, *unit) for unit in zip(kernel.T.tolist(), biases, strict=True)]
            case Activate("linear"):
                return first
            case Activate(name, settings) if not ACTIVATIONS[name].across_units:
                each = [
                    np.broadcast_to(x, node.width) for x in settings or ACTIVATIONS[name].settings.values()
                ]
                return [
                    self.add(replace(_unit(one), activation=name, settings=tuple(float(x[at]) for x in each)))
                    for at, one in enumerate(first)
                ]
            case Scale(scale, shift):
                return _scaled(first, scale, shift)
            case Select() | Rearrange():
                joined = [one for sums in given for one in sums]
                return [joined[place] for place in layer(np.arange(len(joined))[None])[0]]
            case Merge(how) if how in LINEAR_WAYS:
                weights = layer(*np.eye(len(given))).tolist()
                return [_total(units, weights) for units in zip(*given, strict=True)]
        raise UnreadableModel(
            f"{f'layer {quoted(node.name)}' if node.name else 'one of its steps'} {_what(node)}, and only "
            "Dense layers, activations, scalers, slices and sums can be exported"
        )

    def _computed(self, one: Sum) -> Sum:
        """A linear layer keeps its units: multiplied into the next, it could take far more weights."""
        if len(one.terms) > 1 and one not in self._kept:
            read = [value for source in one.terms if isinstance(value := self.values[source], Lookup)]
            if len(read) == len(one.terms) and len({value.input for value in read}) == 1:
                table = np.array([*one.terms.values()]) @ [value.table for value in read] + one.bias
                self._kept[one] = self.add(Lookup(read[0].input, table))
            else:
                self._kept[one] = self.add(_unit(one))
        return self._kept.get(one, one)


def _what(node: Node) -> str:
    match node.layer:
        case Activate(name):
            return f"is a {name} that is not a classifier's last step"
        case Merge(how) | Reduce(how):
            return f"combines units ({how})"
        case Normalise():
            return "is a layer normalisation"
    return "runs along an axis" if isinstance(node.layer, Dense) else "works on its probabilities"


def _listed_numbers(encoder: Encoder, at: int, places: list[int]) -> list[float]:
    """Those that the encoder replaces in a column of numbers."""
    features = [encoder.features[place] for place in places] if isinstance(encoder, OwnEncoder) else []
    if any(one.otherwise is not None for one in features):
        raise UnreadableModel(
            f"it encodes {encoder.columns[at].name} as categories, and the task has numbers there: "
            "list that column's categories in the task file"
        )
    keys = [*encoder.missing[at : at + 1], *(key for one in features for key, _ in one.table)]
    return sorted({key for key in keys if isinstance(key, int | float)})


def _categories(column: Column, given: np.ndarray) -> Input:
    """`given` is each category's encoding, and last a missing cell's, which may be unlike them all."""
    words, fill = column.categories, int((given == given[-1]).all(axis=1).argmax())
    codes = column.ordinals if code_scale(column.ordinals) else range(len(words))
    blank = words.index(BLANK) if BLANK in words else fill
    return Input(column.name, fill, (), words, tuple(map(float, codes)), blank)


def _total(sums: Iterable[Sum], weights: Iterable[float], bias: float = 0) -> Sum:
    terms = defaultdict[int, float](float)
    for one, weight in zip(sums, weights, strict=True):
        bias += weight * one.bias
        for source, own in one.terms.items():
            terms[source] += weight * own
    return Sum({source: weight for source, weight in terms.items() if weight}, bias)


def _scaled(sums: list[Sum], scale: float | np.ndarray, shift: float | np.ndarray) -> list[Sum]:
    scales, shifts = (np.broadcast_to(one, len(sums)).tolist() for one in (scale, shift))
    return [_total([one], [times], plus) for one, times, plus in zip(sums, scales, shifts, strict=True)]


def _unit(one: Sum) -> Unit:
    return Unit(np.array([*one.terms], np.intp), np.array([*one.terms.values()], float), one.bias)


def _ending(network: Network, decoder: OutputDecoder, has_target: bool) -> tuple[int, dict[str, Any]]:
    """The value that holds the outputs before any sigmoid or softmax, and how a program reads those."""

    def step(value: int) -> tuple[object, int]:
        while value and is_affine(layer := network.nodes[value - 1].layer) and isinstance(layer, Activate):
            value = network.nodes[value - 1].inputs[0]
        return (network.nodes[value - 1].layer, network.nodes[value - 1].inputs[0]) if value else (None, 0)

    last, width, head = len(network.nodes), network.output_width, None
    contrast, cut = decoder.contrast or {1: (1,), 2: (-1, 1)}.get(width, ()), decoder.cut
    cut = cut if decoder.contrast or (width == 1 and decoder.classes) else 0
    if decoder.classes or not has_target:
        layer, before = step(last)
        if isinstance(layer, Mirror):
            last, width, contrast, cut = before, 1, (1,), (cut - contrast[0]) / (contrast[-1] - contrast[0])
            layer, before = step(last)
        name = layer.name if isinstance(layer, Activate) and layer.positions == 1 else None
        if name == "sigmoid" and width == 1 and 0 < cut < 1:
            last, head, cut = before, "sigmoid", _logit(cut)
        elif name in ("softmax", "log_softmax"):
            last, head = before, "softmax"
            contrast, cut = ((-1, 1), _logit(cut)) if contrast == (0, 1) else (contrast, cut)
    logits = bool(head) or decoder.logits or decoder.name == "logit"
    return last, {"head": head, "contrast": contrast if decoder.classes else (), "cut": cut, "logits": logits}


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _needed(values: list[Value], outputs: int) -> tuple[Value, ...]:
    """Those that an output depends on."""
    needed = np.arange(len(values)) >= len(values) - outputs
    for at in reversed(range(len(values))):
        if needed[at] and isinstance(value := values[at], Unit):
            needed[value.sources] = True
    places = needed.cumsum() - 1
    kept = (values[at] for at in np.flatnonzero(needed))
    return tuple(replace(one, sources=places[one.sources]) if isinstance(one, Unit) else one for one in kept)
