"""A checked network as an ONNX graph for onnxruntime, which wants its maps channel by channel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, assert_never

import numpy as np

from . import protobuf
from .activations import ACTIVATIONS
from .folding import merge_scalers
from .graph import Node
from .layers import Activate, Dense, Merge, Mirror, Normalise, Reduce, Scale, Select, is_affine
from .maps import (
    NO_PADDING,
    AdaptivePool,
    Concatenate,
    Convolution,
    Crop,
    GroupNormalise,
    Pad,
    Padding,
    Pool,
    Rearrange,
    Resize,
    Shape,
    as_map,
    flatten,
    spans,
)
from .tracing import Tensor, Trace

MOST_MOVES = 3
"""Put off at once, since each reader of the value makes them again."""
REDUCERS = {
    "add": "ReduceSum",
    "average": "ReduceMean",
    "multiply": "ReduceProd",
    "maximum": "ReduceMax",
    "minimum": "ReduceMin",
}
FUSED: dict[str, Callable[..., Tensor]] = {
    "relu": lambda z: z.then("Relu"),
    "relu6": lambda z: z.then("Clip", np.array(0.0), np.array(6.0)),
    "sigmoid": lambda z: z.then("Sigmoid"),
    "silu": lambda z: z * z.then("Sigmoid"),
    "leaky_relu": lambda z, leak: z.then("LeakyRelu", alpha=leak),
    "elu": lambda z, alpha: z.then("Elu", alpha=alpha),
    "clip": lambda z, low, cap: z.then("Clip", np.array(low), np.array(cap)),
    "hard_sigmoid": lambda z, gain, middle: z.then("HardSigmoid", alpha=gain, beta=middle),
    "hard_silu": lambda z: z.then("HardSwish"),
}
"""Activations that onnxruntime runs in one pass, where each setting is one number. Others are traced."""


@dataclass(frozen=True)
class _Value:
    """A tensor, with the moves that would make it the flat row. Moves that cancel are never made."""

    tensor: Tensor
    held: tuple[int, ...]
    """The shape of the tensor's rows."""
    moves: tuple[Rearrange, ...] = ()

    @classmethod
    def of(cls, tensor: Tensor, width: int, shape: Shape | None) -> "_Value":
        if shape is None:
            return cls(tensor, (width,))
        return cls(tensor, (shape[2], *shape[:2]), (as_map(shape, channels_first=True),))

    def order(self, *more: Rearrange) -> np.ndarray:
        """Where in the tensor's row each value is."""
        places = np.arange(math.prod(self.held))
        return reduce(lambda order, move: move(order), (*self.moves, *more), places)

    def laid_out(self, shape: Shape | None) -> Tensor:
        """As (rows, channels, height, width), or with no shape as (rows, width)."""
        wanted = (shape[2], *shape[:2]) if shape else (math.prod(self.held),)
        last, tensor = [flatten(shape, channels_first=True)] if shape else [], self.tensor
        if np.all(np.diff(self.order(*last)) == 1):
            return tensor if wanted == self.held else tensor.reshape(*wanted)
        for move in (*self.moves, *last):
            tensor = tensor.reshape(*move.view).then("Transpose", perm=[0, *(one + 1 for one in move.axes)])
        return tensor.reshape(*wanted)


def lower(input_shape: tuple[int, ...], nodes: Sequence[Node]) -> bytes:
    """The model takes any number of rows of that shape as "input", and gives flat ones as "output"."""
    trace, nodes = Trace(), merge_scalers(nodes)
    values = [_Value(Tensor(trace, "input"), input_shape)]
    shapes = [None, *(node.shape for node in nodes)]
    for node in nodes:
        first = values[node.inputs[0]]
        if isinstance(layer := node.layer, Activate) and is_affine(layer):
            values.append(first)
            continue
        if isinstance(layer, Rearrange):
            if len(first.moves) > MOST_MOVES:
                first = _Value(first.laid_out(None), (node.width,))
            values.append(_Value(first.tensor, first.held, (*first.moves, layer)))
            continue
        if isinstance(layer, Dense) and layer.positions == 1:  # it is quicker to move the weights
            kernel = layer.kernel[np.argsort(first.order())] if first.moves else layer.kernel
            result = _dense(first.tensor.reshape(len(kernel)), kernel, layer.bias)
        else:
            given = [values[source].laid_out(shapes[source]) for source in node.inputs]
            result = _step(node, given, shapes[node.inputs[0]] or (1, 1, math.prod(first.held)))
        values.append(_Value.of(result, node.width, node.shape))
    trace.nodes.append(protobuf.node("Identity", [values[-1].laid_out(None).name], ["output"], {}))
    takes, gives = protobuf.rows_of("input", input_shape), protobuf.rows_of("output", [nodes[-1].width])
    return protobuf.model(trace.nodes, trace.constants, takes, gives)


def _step(node: Node, given: list[Tensor], shape: Shape) -> Any:
    """`shape` is that of the first input. A flat one is given as (1, 1, width)."""
    x = given[0]
    match layer := node.layer:
        case Convolution():
            weights = [layer.kernel.transpose(3, 2, 0, 1), *([] if layer.bias is None else [layer.bias])]
            return x.then("Conv", *map(_floats, weights), group=layer.groups, **_window(layer))
        case Pool():
            return _pool(x, layer, shape)
        case AdaptivePool() | Resize():
            return _resample(x, layer, shape)
        case GroupNormalise(epsilon, groups):
            grouped, same = x.reshape(groups, node.width // groups), (np.ones(groups), np.zeros(groups))
            normalised = grouped.then("InstanceNormalization", *same, epsilon=float(np.float32(epsilon)))
            return normalised.reshape(shape[2], *shape[:2])
        case Pad():
            return _pad(x, layer, shape)
        case Crop(rows, columns, channels):
            kept = channels, rows, columns
            ends = [one[-1] + 1 if one.step > 0 else one[-1] - 1 if one[-1] else -(2**31) for one in kept]
            steps = [one.step if len(one) > 1 else 1 if one.step > 0 else -1 for one in kept]
            return x.then("Slice", *map(np.array, ([one[0] for one in kept], ends, [1, 2, 3], steps)))
        case Concatenate():
            return x.then("Concat", *given[1:], axis=1)
        case Scale(scale, shift) if node.shape and max(np.size(scale), np.size(shift)) <= shape[2]:
            # As BatchNorm, it is folded into a convolution before it, and else takes one pass.
            numbers = (np.broadcast_to(_floats(one), shape[2]) for one in (scale, shift, 0, 1))
            return x.then("BatchNormalization", *numbers, epsilon=0.0)
        case Scale(scale, shift):
            return x * _spread(scale, node.shape) + _spread(shift, node.shape)
        case Activate() if not ACTIVATIONS[layer.name].across_units:
            return _activate(x, layer, node.shape)
        case Activate() | Normalise() | Reduce() | Dense():
            if node.shape:
                return _across_units(x, layer, shape[2])
            units = shape[2] // layer.positions
            return _across_units(x.reshape(units), layer, units).reshape(node.width)
        case Merge():
            return layer(*given)  # type: ignore[arg-type]
        case Select(units):
            return x.then("Concat", *given[1:], axis=1).then("Gather", units, axis=1)
        case Mirror():
            return x.trace.add("Concat", 1 - x, x, axis=1)
        case Rearrange():
            raise AssertionError("it is only noted, in a _Value")
    assert_never(layer)


def _floats(numbers: float | np.ndarray) -> np.ndarray:
    """Weight decay leaves subnormal numbers, which are a hundred times as slow on some processors."""
    with np.errstate(over="ignore"):
        floats = np.asarray(numbers, np.float32)
    return np.where(abs(floats) < np.finfo(np.float32).tiny, np.float32(0), floats)


def _spread(numbers: float | np.ndarray, shape: Shape | None) -> np.ndarray:
    """One number, or one for each channel or value, shaped to broadcast."""
    if shape is None or np.size(numbers) == 1:
        return _floats(numbers)
    by_channel = np.size(numbers) == shape[2]
    return _floats(numbers).reshape((1, 1, -1) if by_channel else shape).transpose(2, 0, 1)


def _dense(x: Tensor, kernel: np.ndarray, bias: np.ndarray | None) -> Tensor:
    return x.then("Gemm", _floats(kernel), *([] if bias is None else [_floats(bias)]))


def _activate(x: Tensor, layer: Activate, shape: Shape | None) -> Any:
    name, activation = layer.name, ACTIVATIONS[layer.name]
    settings = [_spread(one, shape) for one in layer.settings or activation.settings.values()]
    if name == "rectifier" and not settings[0].any() and not settings[2].any():
        name, settings = ("relu", []) if np.isposinf(settings[1]).all() else ("clip", settings[:2])
    if name in FUSED and all(one.size == 1 for one in settings):
        return FUSED[name](x, *(one.item() for one in settings))
    if name == "leaky_relu":
        return x.then("PRelu", *settings)
    return ACTIVATIONS[name].value(x, *settings)


def _across_units(x: Tensor, layer: Activate | Normalise | Reduce | Dense, units: int) -> Any:
    """The units are axis 1."""
    axis = np.array([1])
    match layer:
        case Dense():
            return _dense(x, layer.kernel, layer.bias)
        case Reduce(how):
            return x.then(REDUCERS[how], axis)
        case Normalise(epsilon, centre):
            x = x - x.then("ReduceMean", axis) if centre else x
            return x / np.sqrt((x * x).then("ReduceMean", axis) + epsilon)
        case Activate("sparsemax"):
            sums = x.then("TopK", np.array([units]), axis=1, spare=1).then("CumSum", np.array(1))
            excess = (sums - 1) / (x * 0 + 1).then("CumSum", np.array(1))
            return (x - excess.then("ReduceMax", axis)).then("Relu")
    return x.then({"softmax": "Softmax", "log_softmax": "LogSoftmax"}[layer.name], axis=1)


def _pads(padding: Padding) -> list[int]:
    (top, bottom), (left, right) = padding
    return [top, left, bottom, right]


def _window(layer: Convolution | Pool) -> dict[str, Any]:
    return {
        "kernel_shape": layer.size,
        "strides": layer.stride,
        "pads": _pads(layer.padding),
        "dilations": layer.dilation,
    }


def _pool(x: Tensor, layer: Pool, shape: Shape) -> Tensor:
    """Rounding up is written as more padding, since runtimes disagree on the last window."""
    window, places = _window(layer), layer.result(shape) or shape
    reach = zip(places[:2], layer.stride, spans(layer.size, layer.dilation), shape[:2], strict=True)
    beyond = [(count - 1) * step + span - length for count, step, span, length in reach]
    top, left, bottom, right = window["pads"]
    window["pads"] = [top, left, max(bottom, beyond[0] - top), max(right, beyond[1] - left)]
    if layer.how == "maximum":
        if layer.dilation == (1, 1):
            return x.then("MaxPool", **window)
        padding = (top, window["pads"][2]), (left, window["pads"][3])
        return _pad(x, Pad(padding, value=-math.inf), shape).then("MaxPool", **window | {"pads": [0] * 4})
    if layer.counts_padding and layer.padding != NO_PADDING:
        x = _pad(x, Pad(layer.padding), shape)
        window["pads"] = [0, 0, window["pads"][2] - bottom, window["pads"][3] - right]
    return x.then("AveragePool", **window)


def _resample(x: Tensor, layer: AdaptivePool | Resize, shape: Shape) -> Tensor:
    """Along each axis in turn, the one that shrinks most first."""
    if isinstance(layer, AdaptivePool) and layer.size == (1, 1):
        return x.then("GlobalMaxPool" if layer.how == "maximum" else "GlobalAveragePool")
    for axis in sorted((0, 1), key=lambda axis: layer.size[axis] / shape[axis]):
        places, shares = _samples(layer.how, shape[axis], layer.size[axis])
        x, sampled = x.then("Gather", places, axis=axis + 2), np.array([axis + 3])
        if layer.how == "maximum":
            x = x.then("ReduceMax", sampled, keepdims=0)
        else:
            x = (x * (shares if axis else shares[..., None])).then("ReduceSum", sampled, keepdims=0)
    return x


def _samples(how: str, length: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `count` new pixels, the old ones that it takes, and their shares."""
    new = np.arange(count)[:, None]
    if how == "nearest":
        return (2 * new + 1) * length // (2 * count), np.ones((count, 1))
    if how == "bilinear":
        centres = (new + 0.5) * length / count - 0.5
        places = np.floor(centres).astype(int) + np.arange(2)
        return places.clip(0, length - 1), 1 - abs(places - centres)
    starts, ends = new * length // count, -(-(new + 1) * length // count)
    places = starts + np.arange((ends - starts).max())
    return np.minimum(places, ends - 1), (places < ends) / (ends - starts)


def _pad(x: Tensor, layer: Pad, shape: Shape) -> Tensor:
    amounts = layer.channels, *layer.padding
    if layer.mode == "constant":
        return x.then("Pad", np.array([(0, 0), *amounts]).T.ravel(), _floats(layer.value))
    mode: Any = layer.mode
    for axis, (length, amount) in enumerate(zip((shape[2], *shape[:2]), amounts, strict=True), 1):
        x = x.then("Gather", np.pad(np.arange(length), amount, mode), axis=axis) if any(amount) else x
    return x
