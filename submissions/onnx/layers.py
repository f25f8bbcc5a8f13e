"""Operators that work across units: products with weights, reductions, softmax and normalisation."""

from collections.abc import Sequence
from functools import partial
from math import prod, sqrt

import numpy as np

from ...engine.layers import REDUCTIONS, Activate, Dense, Normalise, Reduce, Scale
from ..errors import UnreadableModel
from .arithmetic import activate, combine
from .call import Call, Operator
from .refusals import USE_DENSE, BadNode
from .terms import compact
from .tracer import Tracer
from .values import Tensor, sizes_tensor

NEARLY_ZERO = 1e-100
"""An epsilon that leaves a row of zeros as it is, and changes no other row of float32."""


def matmul(call: Call) -> Tensor:
    return multiplied(call.tracer, *call.inputs(2))


def gemm(call: Call) -> Tensor:
    tracer, (left, right) = call.tracer, call.inputs(2)
    if right.rank != 2 or (left.rank != 2 and call.opset < 29):
        raise BadNode("its inputs are not matrices")
    if call.integer("transA", 0) and left.rank > 1:
        left = left.transposed([*range(left.rank - 2), -1, -2])
    right = right.transposed([1, 0]) if call.integer("transB", 0) else right
    result = multiplied(tracer, left, right, factor=call.number("alpha", 1))
    beta, bias = call.number("beta", 1), call.optional(2)
    if bias is None or beta == 0:
        return result
    return combine(tracer, "add", result, bias if beta == 1 else tracer.apply(Scale(beta), bias))


def multiplied(tracer: Tracer, left: Tensor, right: Tensor, *, factor: float = 1) -> Tensor:
    """The matrix by NumPy's rules."""
    if right.rank == 1:
        return multiplied(tracer, left, right.unsqueezed(1), factor=factor).squeezed(-1)
    if left.rank == 1:
        return multiplied(tracer, left.unsqueezed(0), right, factor=factor).squeezed(-2)
    left.within_row(-1)
    right.within_row(-2)
    if left.shape[-1] != right.shape[-2] or not left.array.size or not right.array.size:
        raise BadNode(f"it multiplies {left.shape[-1]} values by {right.shape[-2]}")
    for data, weights, axis in ((left, right, -1), (right, left, -2)):
        if data.term and not weights.term and weights.batch_axis is None and prod(weights.shape[:-2]) == 1:
            matrix = weights.numbers.reshape(weights.shape[-2:])
            kernel = tracer.kernel(matrix if data is left else matrix.T, factor)
            return tracer.along(data.with_rank(weights.rank), [axis], partial(Dense, kernel, None))
    if left.term and right.term and tracer.maps.are_used:
        raise UnreadableModel(
            f"it multiplies two feature maps as matrices, and attention is not supported: {USE_DENSE}"
        )
    products = combine(tracer, "multiply", left.unsqueezed(-1), right.unsqueezed(-3))
    return tracer.apply(Scale(factor), reduced(tracer, "add", products, [-2]).squeezed(-2))


def reduced(tracer: Tracer, how: str, data: Tensor, axes: Sequence[int]) -> Tensor:
    """The reduced axes stay, with length 1."""
    axes = data.within_row(*axes)
    if data.term:
        if all(data.shape[axis] == 1 for axis in axes):
            return data
        return tracer.along(data, axes, partial(Reduce, how))
    if data.array.dtype == object and how == "multiply" and axes == [0] and data.rank == 1:
        return sizes_tensor([prod(data.array.tolist())])
    result = REDUCTIONS[how](data.numbers, axis=tuple(axes), keepdims=True)
    return data.with_array(np.asarray(result, data.array.dtype))


def reducing(how: str, *, before: str = "", after: str = "", since: int = 18) -> Operator:
    """`before` and `after` name activations. From opset `since` on, the axes are an input."""

    def operator(call: Call) -> Tensor:
        tracer, data, axes = call.tracer, call.input(), call.listed("axes", 1, since)
        if not call.integer("noop_with_empty_axes", 0):
            axes = axes or list(range(data.rank))
        result = reduced(tracer, how, activate(tracer, before, data) if before else data, axes)
        result = activate(tracer, after, result) if after else result
        return result if call.integer("keepdims", 1) else result.squeezed(*axes)

    return operator


def softmax(name: str) -> Operator:
    def operator(call: Call) -> Tensor:
        data = call.input()
        axis = data.axis(call.integer("axis", 1 if call.opset < 13 else -1))
        axes = range(axis, data.rank) if call.opset < 13 else [axis]
        return call.tracer.along(data, axes, partial(Activate, name, ()))

    return operator


def layer_normalisation(*, centre: bool) -> Operator:
    def operator(call: Call) -> Tensor:
        tracer, data, epsilon = call.tracer, call.input(), call.number("epsilon", 1e-5)
        if call.integer("stash_type", 1) not in (1, 11):
            raise call.unsupported("less precision than float32")
        axes = range(data.axis(call.integer("axis", -1)), data.rank)
        result = tracer.along(data, axes, partial(Normalise, epsilon, centre))
        result = combine(tracer, "multiply", result, call.input(1))
        return combine(tracer, "add", result, shift) if centre and (shift := call.optional(2)) else result

    return operator


def batch_normalisation(call: Call) -> Tensor:
    call.ignore("momentum")
    if call.integer("training_mode", 0) or any(call.outputs[1:]):
        raise UnreadableModel(
            "its BatchNormalization is in training mode, where a row's answer depends on the other rows: "
            "call model.eval() before exporting"
        )
    if not call.integer("spatial", 1):
        raise call.unsupported("spatial=0")
    tracer, epsilon, (data, *statistics) = call.tracer, call.number("epsilon", 1e-5), call.inputs(5)
    if data.rank < 2 or any(one.rank != 1 for one in statistics):
        raise BadNode("it doesn't have one number of each kind for each channel")
    gain, shift, mean, variance = (one.unsqueezed(*range(1, data.rank - 1)) for one in statistics)
    if any(one.term for one in statistics):  # tf2onnx's layer normalisation, with each row as a channel
        deviation = activate(tracer, "sqrt", tracer.apply(Scale(1.0, epsilon), variance))
        result = combine(tracer, "divide", combine(tracer, "subtract", data, mean), deviation)
        return combine(tracer, "add", combine(tracer, "multiply", result, gain), shift)
    data, *spread = tracer.broadcast([data, gain, shift, mean, variance])
    frame = tracer.frame([data, *spread])
    gains, shifts, means, variances = (np.float64(frame.numbers(one)) for one in spread)
    scales = gains / np.sqrt(variances + epsilon)
    layer = Scale(compact(scales), compact(shifts - means * scales))
    return frame.tensor(tracer.emit(layer, frame.term(data))) if data.term else tracer.apply(layer, data)


def lp_normalisation(call: Call) -> Tensor:
    if (order := call.integer("p", 2)) not in (1, 2):
        raise call.unsupported(f"p={order}")
    return unit_length(call.tracer, f"L{order}", call.input(), call.integer("axis", -1))


def unit_length(tracer: Tracer, norm: str, data: Tensor, axis: int) -> Tensor:
    """The data over its "L1", "L2" or "MAX" norm, or as it is where that is 0."""
    if norm == "L2":
        result = tracer.along(data, [axis], partial(Normalise, NEARLY_ZERO, False))
        return tracer.apply(Scale(1 / sqrt(data.shape[axis])), result)
    if norm == "L1":
        length = reduced(tracer, "add", activate(tracer, "absolute", data), [axis])
    else:
        length = reduced(tracer, "maximum", data, [axis])
    # Not by sign, which a task may forbid. Any float32 but 0 comes to 1 or more when multiplied by 2**149.
    steep = tracer.apply(Scale(-(2.0**149), 1.0), activate(tracer, "absolute", length))
    is_zero = activate(tracer, "relu", steep)
    return combine(tracer, "divide", data, combine(tracer, "add", length, is_zero))
