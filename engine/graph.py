"""Building a graph of layers from a source that may be wrong or hostile."""

import math
from dataclasses import dataclass, fields, replace
from typing import assert_never

import numpy as np

from .activations import ACTIVATIONS
from .layers import (
    Activate,
    Dense,
    FlatLayer,
    Layer,
    Merge,
    Mirror,
    Normalise,
    Reduce,
    Scale,
    Select,
    output_width,
)
from .maps import Concatenate, Convolution, MapLayer, Rearrange, Shape
from .workload import Work, work_of

MAX_NODES = 2_000
MAX_UNITS = 2**18
"""Summed over all nodes but those on feature maps."""
MAX_WEIGHTS = 20_000_000
"""Counted at every use."""
MAX_MAP = 2**22
"""Values in one feature map."""
MAX_WORK = Work(macs=4_000_000_000, reads=2**28, values=2**26)
"""For one row."""
WORK_IN_WORDS = (
    "multiply-adds for one image",
    "values read by windows and weightless steps for one image",
    "values in all its feature maps, with their channels rounded up to sixteens",
)
SHRINK = "pool or stride earlier, or use fewer channels or smaller windows"


class BadGraph(ValueError):
    """Layers that don't fit together, or a graph past the limits."""


@dataclass(frozen=True)
class Node:
    layer: Layer
    inputs: tuple[int, ...]
    """Which values the layer takes: 0 is the network's input, and n the result of the n-th node."""
    width: int
    name: str = ""
    """What its file calls it."""
    shape: Shape | None = None
    """Of its result, if that is a feature map."""


class Graph:
    """Nodes so far. `add` checks each one, so that a finished graph runs on any rows, in bounded time."""

    def __init__(self, input_width: int) -> None:
        if not 1 <= input_width <= MAX_UNITS:
            raise BadGraph(f"it takes {input_width:,} inputs, and the limit is 1 to {MAX_UNITS:,}")
        self.input_width = input_width
        self.nodes: list[Node] = []
        self._units = self._weights = 0
        self._work = Work()

    def width(self, value: int) -> int:
        return self.nodes[value - 1].width if value else self.input_width

    def shape(self, value: int) -> Shape | None:
        return self.nodes[value - 1].shape if value else None

    def add(self, layer: Layer, *inputs: int, name: str = "") -> int:
        """Append a node, and return the number of its result."""
        widths = [self.width(value) for value in inputs]
        place = f"layer {name!r}" if name else f"its {type(layer).__name__} step"
        shapes = [self.shape(value) for value in inputs]
        width, shape = result_of(layer, widths, shapes)
        if not width:
            given = (" x ".join(map(str, one or [size])) for one, size in zip(shapes, widths, strict=True))
            raise BadGraph(f"{place} doesn't fit the {' and '.join(given)} values that it is given")
        if shape or any(shapes):
            self._check_work(place, work_of(layer, widths, width, shape), width)
        else:
            self._units += max(width, sum(widths))
        self._weights += layer.weights if isinstance(layer, Convolution) else 0
        self._weights += layer.weights * layer.positions if isinstance(layer, Dense) else 0
        for count, most, things in (
            (len(self.nodes) + 1, MAX_NODES, "steps"),
            (self._units, MAX_UNITS, "units in all"),
            (self._weights, MAX_WEIGHTS, "weights"),
        ):
            if count > most:
                raise BadGraph(f"it has more than the limit of {most:,} {things}")
        if not _is_finite(layer):
            raise BadGraph(
                f"{place} holds NaN or infinite weights: training diverged, so lower the learning rate"
            )
        self.nodes.append(Node(layer, inputs, width, name, shape))
        return len(self.nodes)

    def _check_work(self, place: str, work: Work, width: int) -> None:
        if width > MAX_MAP:
            raise BadGraph(
                f"{place} makes a feature map of {width:,} values, and the limit is {MAX_MAP:,}: {SHRINK}"
            )
        self._work = self._work.plus(work)
        for count, most, things in zip(self._work, MAX_WORK, WORK_IN_WORDS, strict=True):
            if count > most:
                raise BadGraph(f"by {place}, it has more than the limit of {most:,} {things}: {SHRINK}")

    def leading_to(self, output: int) -> tuple[Node, ...]:
        """The nodes that `output` depends on, renumbered, with its own last."""
        needed = {output}
        for value in range(output, 0, -1):
            needed.update(self.nodes[value - 1].inputs if value in needed else ())
        numbers = {old: new for new, old in enumerate(sorted(needed | {0}))}
        kept = [self.nodes[value - 1] for value in numbers if value]
        return tuple(replace(node, inputs=tuple(numbers[i] for i in node.inputs)) for node in kept)


def result_of(layer: Layer, widths: list[int], shapes: list[Shape | None]) -> tuple[int, Shape | None]:
    """Its width, which is 0 if the layer doesn't fit, and its shape if it is a map."""
    if isinstance(layer, Rearrange):
        return (widths[0] if _fits(layer, widths) else 0), layer.shape
    if not any(shapes) and not isinstance(layer, MapLayer):
        return (output_width(layer, widths[0]) if widths and _fits(layer, widths) else 0), None
    maps = [shape for shape in shapes if shape]
    shape = _map_result(layer, maps) if maps and len(maps) == len(shapes) else None
    return (math.prod(shape) if shape else 0), shape


def _map_result(layer: Layer, shapes: list[Shape]) -> Shape | None:
    height, width, channels = given = shapes[0]
    match layer:
        case Concatenate():
            return layer.result(*shapes)
        case Merge():
            height, width, channels = whole = [max(sizes) for sizes in zip(*shapes, strict=True)]
            fits = all(size in (1, most) for one in shapes for size, most in zip(one, whole, strict=True))
            return (height, width, channels) if fits and len(shapes) > 1 else None
        case _ if len(shapes) > 1:
            return None
        case Activate() if ACTIVATIONS[layer.name].across_units:
            return given if layer.positions == height * width else None
        case Activate() | Scale():
            numbers = layer.settings if isinstance(layer, Activate) else (layer.scale, layer.shift)
            allowed = (), (1,), (channels,), (math.prod(given),)
            return given if all(np.shape(one) in allowed for one in numbers) else None
        case Normalise() | Reduce():
            result = height, width, 1 if isinstance(layer, Reduce) else channels
            return result if layer.positions == height * width else None
    return layer.result(given) if isinstance(layer, MapLayer) else None


def _fits(layer: FlatLayer, widths: list[int]) -> bool:
    """Whether the layer can take inputs of these widths."""
    width = widths[0] if len(widths) == 1 else 0
    match layer:
        case Select(units):
            return units.ndim == 1 and bool(np.all((units >= 0) & (units < sum(widths))))
        case Merge():
            return len(widths) > 1 and len(set(widths)) == 1
        case _ if not width or (runs := getattr(layer, "positions", 1)) < 1 or width % runs:
            return False
        case Dense(kernel, bias):
            fits = kernel.ndim == 2 and len(kernel) * layer.positions == width
            return fits and (bias is None or bias.shape == kernel.shape[1:])
        case Activate() | Scale():
            numbers = layer.settings if isinstance(layer, Activate) else (layer.scale, layer.shift)
            return all(np.shape(one) in ((), (1,), (width,)) for one in numbers)
        case Normalise() | Reduce():
            return True
        case Mirror():
            return width == 1
        case Rearrange():
            return layer.fits(width)
    assert_never(layer)


def _is_finite(layer: Layer) -> bool:
    if isinstance(layer, Activate):  # a cap may be infinite
        return not any(np.isnan(setting).any() for setting in layer.settings)
    values = (getattr(layer, field.name) for field in fields(layer))
    return all(
        np.isfinite(value).all() for value in values if isinstance(value, float | np.floating | np.ndarray)
    )
