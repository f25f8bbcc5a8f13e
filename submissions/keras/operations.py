"""Operations written straight on tensors, such as `a + b`, `x / 4.0` and `x[:, :3]`.

Keras 3 saves each under a class name, Keras 2 under the name of a TensorFlow function, and TensorFlow up to
2.3 as a node of its graph. A function's signature here says which arguments are understood.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ...engine.graph import MAX_NODES
from ..errors import UnreadableModel, quoted, shown
from . import activations, convolutions, images
from .refusals import USE_BUILT_INS
from .spec import Options, Spec
from .tensors import Call, Tensor, constant

WRAPPERS = ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer")
ARGUMENT_NAMES = {
    "x1": "x",
    "x2": "y",
    "newshape": "shape",
    "slice_spec": "key",
    "alpha": "negative_slope",
    "ksize": "pool_size",
    "method": "interpolation",
    "perm": "axes",
    "paddings": "pad_width",
    "num_or_size_splits": "sizes",
    "x_min": "low",
    "x_max": "high",
    "clip_value_min": "low",
    "clip_value_max": "high",
}
ACROSS_ROWS = "works across rows, so a prediction would depend on the others: leave the first axis as it is"


def _arithmetic(how: str, call: Call, x: Any, y: Any) -> Tensor:
    if isinstance(x, Tensor) and isinstance(y, Tensor):
        if len(x.shape) != len(y.shape):
            raise call.refusal(ACROSS_ROWS)
        return call.merge(how, [x, y])
    tensor_first = isinstance(x, Tensor)
    tensor, numbers = (x, constant(y)) if tensor_first else (y, constant(x))
    if numbers.ndim > len(tensor.shape):
        if numbers.ndim > len(tensor.shape) + 1 or len(numbers) != 1:
            raise call.refusal(ACROSS_ROWS)
        numbers = numbers[0]
    tensor = call.broadcast(tensor, call.common_shape([tensor.shape, numbers.shape]))
    match how:
        case "add":
            return call.scale(tensor, shift=numbers)
        case "subtract":
            return call.scale(tensor, 1.0, -numbers) if tensor_first else call.scale(tensor, -1.0, numbers)
        case "multiply":
            return activations.times(call, tensor, numbers)
        case "divide" if tensor_first:
            return activations.times(call, tensor, 1 / numbers)
        case "divide":
            return call.scale(call.activate(tensor, "reciprocal"), numbers)
        case "maximum":
            return _clip(call, tensor, numbers, math.inf)
    return _clip(call, tensor, -math.inf, numbers)


def _clip(call: Call, x: Tensor, low: Any, high: Any) -> Tensor:
    low, high = constant(low), constant(high)
    if not low.any() and high.size == 1 and high.item() > 0:
        return activations.rectify(call, x, 0, high.item(), 0)
    return call.activate(x, "clip", low, high)


def _power(call: Call, x: Any, y: Any) -> Tensor:
    if isinstance(y, Tensor):
        raise call.refusal(f"has a tensor as its exponent: {USE_BUILT_INS}")
    return call.activate(x, "power", constant(y))


def _plain(name: str, call: Call, x: Tensor) -> Tensor:
    return activations.named(call, x, name)


def _along_axis(name: str, call: Call, x: Tensor, axis: Any = -1) -> Tensor:
    # None means the last axis to TensorFlow, but all of them to Keras 3.
    return activations.named(call, x, name, -1 if axis is None and call.version < (3, 0) else axis)


def _relu(
    call: Call, x: Tensor, negative_slope: float = 0, max_value: float | None = None, threshold: float = 0
) -> Tensor:
    leak, cap, knee = constant([negative_slope, math.inf if max_value is None else max_value, threshold])
    return activations.rectify(call, x, leak, cap, knee)


def _leaky_relu(call: Call, x: Tensor, negative_slope: float = 0.2) -> Tensor:
    return _relu(call, x, negative_slope)


def _with_alpha(name: str, call: Call, x: Tensor, negative_slope: float = 1) -> Tensor:
    return call.activate(x, name, constant(negative_slope))


def _shrink(name: str, call: Call, x: Tensor, threshold: float = 0.5) -> Tensor:
    return call.activate(x, name, constant(threshold))


def _gelu(call: Call, x: Tensor, approximate: bool | None = None) -> Tensor:
    if approximate is None:
        approximate = call.version >= (3, 0)
    return call.activate(x, "gelu_tanh" if approximate else "gelu")


def _silu(call: Call, x: Tensor, beta: float = 1) -> Tensor:
    if beta != 1:
        raise call.refusal("is a swish with a beta of its own: use the plain one")
    return call.activate(x, "silu")


def _reduce(how: str, call: Call, x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    return call.reduce(how, x, axis, keepdims=keepdims)


def _index(call: Call, x: Tensor, key: Any) -> Tensor:
    first, *rest = key if isinstance(key, list) else [key]
    if first is ... and sum(item is not None for item in rest) <= len(x.shape):
        rest = [..., *rest]
    elif first != slice(None):
        raise call.refusal(ACROSS_ROWS)
    if call.is_map(x) and len(x.shape) <= 3 and all(item is ... or isinstance(item, slice) for item in rest):
        at = rest.index(...) if ... in rest else len(rest)
        whole = [slice(None)] * (len(x.shape) - len(rest) + (... in rest))
        if len(slices := [*rest[:at], *whole, *rest[at + 1 :]]) != len(x.shape):
            raise call.misfit()
        return images.crop(call, call.as_map(x, x.axes[-1]), slices)
    lists = [item for item in rest if isinstance(item, list)]
    # NumPy moves the axes of a list and a number that stand apart to the front, ahead of the batch.
    mixed = lists and sum(isinstance(item, list | int) for item in rest) > 1
    if mixed or not all(item is None or item is ... or isinstance(item, int | slice | list) for item in rest):
        raise call.refusal("indexes in a way that netgolf doesn't know: use slices, or one list of columns")
    for picked in lists:
        call.sized([np.size(picked), x.size // max(x.shape)])
    return call.rearrange(x, lambda row: row[tuple(rest)])


def _take(call: Call, x: Tensor, indices: Any, axis: Any = None, batch_dims: int = 0) -> Tensor:
    if batch_dims or isinstance(indices, Tensor):
        raise call.refusal("picks different columns for each row: pick the same ones for all")
    (along,) = call.axes(axis, len(x.shape))
    call.sized([np.size(indices), x.size // x.shape[along]])
    return call.rearrange(x, lambda row: np.take(row, indices, along))


def _reshape(call: Call, x: Tensor, shape: list[int]) -> Tensor:
    if shape[0] == -1:
        keeps_rows = math.prod(call.checked(shape[1:])) == x.size
    else:
        keeps_rows = shape[0] == (call.batch_size or -1)
    if not keeps_rows:
        raise call.refusal(ACROSS_ROWS)
    return call.reshape(x, shape[1:])


def _transpose(call: Call, x: Tensor, axes: list[int] | None = None, conjugate: bool = False) -> Tensor:
    if not axes or axes[0]:
        raise call.refusal(ACROSS_ROWS)
    return call.transpose(x, [call.axes(axis, len(x.shape))[0] for axis in axes[1:]])


def _pad(call: Call, x: Tensor, pad_width: Any, mode: str = "constant", constant_values: float = 0) -> Tensor:
    if len(pad_width) != len(x.shape) + 1 or any(pad_width[0]):
        raise call.refusal(ACROSS_ROWS)
    shaped = x if len(x.shape) > 1 else call.reshape(x, [1, -1])
    if len(shaped.shape) > 3:
        raise call.refusal("pads more than three axes: pad a 1D or 2D feature map")
    amounts = pad_width[-len(shaped.shape) :]
    padded = images.pad(call, call.as_map(shaped, shaped.axes[-1]), amounts, mode.lower(), constant_values)
    return padded if shaped is x else call.reshape(padded, [-1])


def _split(
    call: Call, x: Tensor, indices_or_sections: Any = None, axis: int = 0, sizes: Any = None
) -> list[Tensor]:
    """Keras gives the places of the cuts, and TensorFlow the sizes of the parts. Both may give a count."""
    (along,) = call.axes(axis, len(x.shape))
    length, cuts = x.shape[along], indices_or_sections or sizes
    if type(cuts) is int:
        if not 0 < cuts <= MAX_NODES or length % cuts:
            raise call.misfit()
        cuts = range(length // cuts, length, length // cuts)
    elif call.version < (3, 0):
        cuts = list(accumulate(length - sum(cuts) - 1 if size == -1 else size for size in cuts[:-1]))
    before = [slice(None)] * (along + 1)
    return [_index(call, x, [*before, slice(*ends)]) for ends in pairwise([0, *cuts, length])]


def _expand(call: Call, x: Tensor, axis: int) -> Tensor:
    (along,) = call.axes(axis, len(x.shape) + 1)
    return call.reshape(x, [*x.shape[:along], 1, *x.shape[along:]])


def _squeeze(call: Call, x: Tensor, axis: Any = None) -> Tensor:
    ones = [index for index, length in enumerate(x.shape) if length == 1]
    axes = ones if axis is None else call.axes(axis, len(x.shape))
    return call.reshape(x, [length for index, length in enumerate(x.shape) if index not in axes])


def _concatenate(call: Call, x: Any, axis: int = 0) -> Tensor:
    inputs = x if isinstance(x, list) else [x]
    if not all(isinstance(one, Tensor) for one in inputs):
        raise call.refusal(f"joins a constant to its rows: {USE_BUILT_INS}")
    return call.concatenate(inputs, axis)


def _stack(call: Call, x: Any, axis: int = 0) -> Tensor:
    return call.concatenate([_expand(call, one, axis) for one in (x if isinstance(x, list) else [x])], axis)


def _adaptive_pool(how: str, call: Call, x: Tensor, output_size: Any, data_format: str = "") -> Tensor:
    options = {"output_size": output_size, "data_format": data_format}
    return convolutions.adaptive_pool(how, min(len(x.shape) - 1, 2), replace(call, options=options), x)


def _resize(call: Call, x: Tensor, size: list[int], **options: Any) -> Tensor:
    known = (
        "interpolation antialias crop_to_aspect_ratio pad_to_aspect_ratio fill_mode fill_value data_format"
    )
    if any(value for key, value in options.items() if key not in known.split()):
        raise call.refusal("resizes in a way that netgolf doesn't know: use a Resizing layer")
    height, width = size
    return images.resizing(replace(call, options=options | {"height": height, "width": width}), x)


def _repeat(call: Call, x: Tensor, repeats: Any, axis: Any = None) -> Tensor:
    (along,) = call.axes(axis, len(x.shape))
    if type(repeats) is not int or not 0 < repeats <= MAX_NODES:
        raise call.refusal(f"repeats unevenly, or over {MAX_NODES:,} times: give one small number of repeats")
    copies = call.concatenate([_expand(call, x, along + 2)] * repeats, along + 2)
    return call.reshape(copies, [*x.shape[:along], -1, *x.shape[along + 1 :]])


def _cast(call: Call, x: Tensor, dtype: str) -> Tensor:
    if dtype not in ("float32", "float64"):
        raise call.refusal(f"turns its values into {shown(dtype)}: build the model in float32")
    return x


_ON_MAPS: dict[str, Callable[..., Tensor]] = {
    "Pad pad compat.v1.pad": _pad,
    "MaxPool nn.max_pool nn.max_pool1d nn.max_pool2d compat.v1.nn.max_pool": partial(
        convolutions.pool_operation, "maximum"
    ),
    "AveragePool nn.avg_pool nn.avg_pool1d nn.avg_pool2d compat.v1.nn.avg_pool": partial(
        convolutions.pool_operation, "average"
    ),
    "Resize image.resize": _resize,
    "AdaptiveMaxPool": partial(_adaptive_pool, "maximum"),
    "AdaptiveAveragePool": partial(_adaptive_pool, "average"),
}
_BY_NAMES: dict[str, Callable[..., Tensor | list[Tensor]]] = {
    **_ON_MAPS,
    "Transpose transpose compat.v1.transpose": _transpose,
    "Split split": _split,
    "Repeat repeat": _repeat,
    "Add AddV2 __operators__.add math.add": partial(_arithmetic, "add"),
    "Subtract Sub math.subtract": partial(_arithmetic, "subtract"),
    "Multiply Mul math.multiply": partial(_arithmetic, "multiply"),
    "Divide TrueDivide RealDiv math.divide math.truediv": partial(_arithmetic, "divide"),
    "Maximum math.maximum": partial(_arithmetic, "maximum"),
    "Minimum math.minimum": partial(_arithmetic, "minimum"),
    "Negative Neg math.negative": lambda call, x: call.scale(x, -1.0),
    "Power Pow math.pow": _power,
    "Clip clip_by_value": _clip,
    "Sum math.reduce_sum": partial(_reduce, "add"),
    "Mean math.reduce_mean": partial(_reduce, "average"),
    "Prod math.reduce_prod": partial(_reduce, "multiply"),
    "Max Amax math.reduce_max": partial(_reduce, "maximum"),
    "Min Amin math.reduce_min": partial(_reduce, "minimum"),
    "GetItem __operators__.getitem": _index,
    "Take gather compat.v1.gather": _take,
    "Reshape reshape": _reshape,
    "ExpandDims expand_dims": _expand,
    "Squeeze squeeze compat.v1.squeeze": _squeeze,
    "Concatenate concat": _concatenate,
    "Stack stack": _stack,
    "Cast cast": _cast,
    "ReLU Relu nn.relu": _relu,
    "LeakyRelu nn.leaky_relu": _leaky_relu,
    "Elu nn.elu": partial(_with_alpha, "elu"),
    "Celu": partial(_with_alpha, "celu"),
    "Gelu nn.gelu": _gelu,
    "Silu nn.silu nn.swish": _silu,
    "HardShrink": partial(_shrink, "hard_shrink"),
    "SoftShrink": partial(_shrink, "soft_shrink"),
    "Softmax nn.softmax": partial(_along_axis, "softmax"),
    "LogSoftmax nn.log_softmax": partial(_along_axis, "log_softmax"),
    "Sparsemax": partial(_along_axis, "sparsemax"),
    "Glu": partial(_along_axis, "glu"),
    **{
        names: partial(_plain, activation)
        for activation, names in {
            "linear": "identity stop_gradient StopGradient",
            "relu6": "Relu6 nn.relu6",
            "selu": "Selu nn.selu",
            "tanh": "Tanh math.tanh",
            "sigmoid": "Sigmoid math.sigmoid",
            "softplus": "Softplus math.softplus",
            "softsign": "Softsign nn.softsign",
            "log_sigmoid": "LogSigmoid math.log_sigmoid",
            "hard_sigmoid": "HardSigmoid",
            "hard_silu": "HardSilu",
            "hard_tanh": "HardTanh",
            "mish": "Mish",
            "sparse_plus": "SparsePlus",
            "sparse_sigmoid": "SparseSigmoid",
            "tanh_shrink": "TanhShrink",
            "exponential": "Exp math.exp",
            "power": "Square math.square",
            "absolute": "Abs Absolute math.abs",
            "sqrt": "Sqrt math.sqrt",
            "log": "Log math.log",
            "reciprocal": "Reciprocal math.reciprocal",
            "erf": "Erf math.erf",
            "sign": "Sign math.sign",
            "sin": "Sin math.sin",
            "cos": "Cos math.cos",
        }.items()
    },
}
OPERATIONS = {name: function for names, function in _BY_NAMES.items() for name in names.split()}


def operation_name(class_name: str, layer: str, options: Options) -> str:
    """Its key in OPERATIONS. Refuses one that has none."""
    name, known = class_name, True
    if class_name == "TensorFlowOpLayer":
        node = options["node_def"]
        name, known = node["op"], node.get("attr", {}).keys() <= {"T", "Tpaddings", "Tperm"}
    elif class_name in WRAPPERS:
        name = options["function"]
    if not known or name not in OPERATIONS:
        raise UnreadableModel(
            f"layer {quoted(layer)} is an unsupported operation ({shown(name)}): {USE_BUILT_INS}"
        )
    return name


def is_on_maps(spec: Spec) -> bool:
    """Whether it is a layer or an operation that takes only feature maps."""
    if spec.kind or spec.is_model:
        return bool(spec.kind and spec.kind.on_maps)
    return OPERATIONS[operation_name(spec.class_name, spec.name, spec.options)] in _ON_MAPS.values()


def operate(call: Call, spec: Spec, positional: list[Any], named: dict[str, Any]) -> Tensor | list[Tensor]:
    name = operation_name(spec.class_name, spec.name, spec.options)
    if spec.class_name == "TensorFlowOpLayer":
        positional = list(positional[0]) if isinstance(positional[0], list) else list(positional)
        for place in sorted(spec.options["constants"], key=int):
            positional.insert(int(place), spec.options["constants"][place])
    elif spec.class_name not in WRAPPERS:
        named = {**spec.options, **named}
    named = {
        ARGUMENT_NAMES.get(key, key): value
        for key, value in named.items()
        if key != "name" and (value is not None or key == "axis")
    }
    try:
        inspect.signature(OPERATIONS[name]).bind(call, *positional, **named)
    except TypeError:
        raise call.refusal(f"gives {name} arguments that netgolf doesn't know: {USE_BUILT_INS}") from None
    return OPERATIONS[name](call, *positional, **named)
