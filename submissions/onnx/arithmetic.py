"""Operators that work number by number. On constants alone they are worked out at once."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf

import numpy as np

from ...engine.layers import MERGES, Activate, Array, Dense, Merge, Scale
from ...engine.maps import Convolution
from ..errors import UnreadableModel
from ..onnx_messages import TensorProto
from .call import Call, Operator
from .refusals import BadNode, MixesRows, rounds
from .tensors import dtype_of
from .terms import Number, Pending, Term
from .tracer import Tracer
from .values import MAX_AXES, BatchSize, Size, Tensor, constant, quotient, settled

TESTS = ("greater", "equal", "and", "or", "not")
"""The pending steps that give true or false."""


def merging(how: str) -> Operator:
    return lambda call: combine(call.tracer, how, *call.inputs(2))


def merging_all(how: str) -> Operator:
    def operator(call: Call) -> Tensor:
        tracer, tensors = call.tracer, call.inputs()
        if len(tensors) > 1 and all(tensor.term for tensor in tensors):
            return _merged(tracer, how, tracer.broadcast(tensors))
        pairwise = "add" if how == "average" else how
        total = reduce(lambda one, other: combine(tracer, pairwise, one, other), tensors)
        return tracer.apply(Scale(1 / len(tensors)), total) if how == "average" else total

    return operator


def combine(tracer: Tracer, how: str, first: Tensor, second: Tensor) -> Tensor:
    left, right = tracer.broadcast([first, second])
    if left.term and right.term:
        return _merged(tracer, how, [left, right])
    if not left.term and not right.term:
        return settled(constant(_folded(how, left, right), left.batch_axis))
    data, fixed = (left, right) if left.term else (right, left)
    frame = tracer.frame([data, fixed])
    term, number = frame.term(data), frame.numbers(fixed)
    match how:
        case "subtract" if data is right:
            term = tracer.emit(Scale(-1.0, number), term)
        case "add" | "subtract":
            sign, stored = (1 if how == "add" else -1), (second if data is left else first)
            bias = _as_bias(term, sign * number, stored.array.size)
            term = tracer.emit(Scale(1.0, sign * number), term, bias=bias)
        case "multiply":
            term = tracer.emit(Scale(number), term)
        case "divide" if data is right:
            term = tracer.emit(Scale(number), tracer.emit(Activate("reciprocal"), term))
        case "divide":
            if np.any(number == 0):
                raise UnreadableModel(
                    "it divides by a constant 0: give a column that never varies the scale 1"
                )
            term = tracer.emit(Scale(1 / number), term)
        case _:
            term = tracer.emit(Activate("clip", (number, inf) if how == "maximum" else (-inf, number)), term)
    return frame.tensor(term)


def _merged(tracer: Tracer, how: str, tensors: Sequence[Tensor]) -> Tensor:
    frame = tracer.frame(tensors)
    return frame.tensor(tracer.emit(Merge(how), *map(frame.term, tensors)))


def _as_bias(term: Term, shift: Number, stored: int) -> Array | None:
    """The shift as the bias of the layer `term`, if the file keeps a number for each of its units."""
    if isinstance(term.layer, Convolution) and term.layer.bias is None:
        channels = term.layer.kernel.shape[3]
        return np.full(channels, shift) if np.size(shift) <= channels <= stored and np.any(shift) else None
    if not isinstance(term.layer, Dense) or stored < term.layer.kernel.shape[1]:
        return None
    runs = np.full(term.width, shift).reshape(term.layer.positions, -1)
    return runs[0] if len(runs) == 1 or np.all(runs == runs[0]) else None


def _folded(how: str, left: Tensor, right: Tensor) -> Array:
    if how in SIZE_ARITHMETIC and object in (left.array.dtype, right.array.dtype):
        return _of_sizes(SIZE_ARITHMETIC[how], left, right)
    if how == "divide" and left.numbers.dtype.kind in "iu":  # ONNX rounds towards 0
        if not right.numbers.all():
            raise BadNode("it divides a whole number by 0")
        return np.asarray((left.numbers - np.fmod(left.numbers, right.numbers)) // right.numbers)
    return MERGES[how](left.numbers, right.numbers)


def _of_sizes(function: Callable[[Size, Size], object], left: Tensor, right: Tensor) -> Array:
    """`function` gives None where its answer would depend on the batch size."""
    if left.array.size > MAX_AXES or any(one.array.dtype.kind not in "iO" for one in (left, right)):
        raise MixesRows
    results = list(map(function, left.array.ravel().tolist(), right.array.ravel().tolist()))
    if None in results:
        raise MixesRows
    return np.array(results).reshape(left.shape)


def _same_size(one: Size, other: Size) -> bool | None:
    numbers = [size for size in (one, other) if not isinstance(size, BatchSize)]
    return None if len(numbers) == 1 and numbers[0] > 0 else one == other


SIZE_ARITHMETIC: dict[str, Callable[[Size, Size], object]] = {
    "multiply": lambda one, other: one * other,
    "divide": quotient,
}


def activate(tracer: Tracer, name: str, data: Tensor, *settings: Tensor) -> Tensor:
    """An activation whose settings are constant tensors."""
    data, *spread = tracer.broadcast([data, *settings])
    frame = tracer.frame([data, *spread])
    layer = Activate(name, tuple(map(frame.numbers, spread)))
    return frame.tensor(tracer.emit(layer, frame.term(data))) if data.term else tracer.apply(layer, data)


class Activation:
    """An operator that is one of the engine's activations, and so can be written as well as read."""

    def __init__(self, name: str, **attributes: float) -> None:
        """`attributes` are ONNX's names and defaults for the activation's settings, in order."""
        self.name, self.attributes = name, attributes

    def __call__(self, call: Call) -> Tensor:
        settings = tuple(call.number(key, default) for key, default in self.attributes.items())
        return call.tracer.apply(Activate(self.name, settings), call.input())


def negative(call: Call) -> Tensor:
    data = call.input()
    return call.tracer.apply(Scale(-1.0), data) if data.term else data.with_array(np.asarray(-data.numbers))


def prelu(call: Call) -> Tensor:
    return activate(call.tracer, "leaky_relu", *call.inputs(2))


def gelu(call: Call) -> Tensor:
    names = {"none": "gelu", "tanh": "gelu_tanh"}
    if (form := call.text("approximate", "none")) not in names:
        raise call.unsupported(f"approximate={form}")
    return activate(call.tracer, names[form], call.input())


def complementary_erf(call: Call) -> Tensor:
    """No operator of ONNX's, but tf2onnx writes it for Keras's GELU."""
    return call.tracer.apply(Scale(-1.0, 1.0), activate(call.tracer, "erf", call.input()))


def swish(call: Call) -> Tensor:
    tracer, data = call.tracer, call.input()
    gate = activate(tracer, "sigmoid", tracer.apply(Scale(call.number("alpha", 1)), data))
    return combine(tracer, "multiply", data, gate)


def thresholded_relu(call: Call) -> Tensor:
    return call.tracer.apply(Activate("rectifier", (0, inf, call.number("alpha", 1))), call.input())


def shrink(call: Call) -> Tensor:
    bias, gap = call.number("bias", 0), call.number("lambd", 0.5)
    if gap < 0 or bias not in (0, gap):
        raise call.unsupported("a bias other than 0 or its lambd")
    return call.tracer.apply(Activate("soft_shrink" if bias else "hard_shrink", (gap,)), call.input())


def clip(call: Call) -> Tensor:
    if call.opset < 11:
        limits = [constant(call.number("min", -inf)), constant(call.number("max", inf))]
    else:
        limits = [call.optional(1) or constant(-inf), call.optional(2) or constant(inf)]
    # Exporters write the largest float32 for "no limit".
    numbers = [limit.numbers.astype(np.float64) for limit in limits]
    low, cap = (np.where(abs(one) >= np.finfo(np.float32).max, one * inf, one) for one in numbers)
    if low.size != 1 or cap.size != 1:
        raise BadNode("its limits are not single numbers")
    if low.item() == -inf and cap.item() == inf:
        return call.input()
    return call.tracer.apply(Activate("clip", (low.item(), cap.item())), call.input())


def power(call: Call) -> Tensor:
    tracer, (base, exponent) = call.tracer, call.inputs(2)
    if not exponent.term:
        if exponent.rank == 0 and exponent.numbers == 1:
            return base
        return activate(tracer, "power", base, exponent)
    if base.term or not np.all(base.numbers > 0):
        raise call.unsupported("an exponent that is computed from the data")
    logarithm = base.with_array(np.log(base.numbers.astype(np.float64)))
    return activate(tracer, "exponential", combine(tracer, "multiply", exponent, logarithm))


def pending(tracer: Tracer, kind: str, function: Callable[..., Array], *tensors: Tensor) -> Tensor:
    """An operation that constants may undergo freely, but data only as part of a fusion or of the label."""
    tensors = tuple(tracer.broadcast(tensors))
    if not any(tensor.term for tensor in tensors):
        return constant(function(*(tensor.numbers for tensor in tensors)), tensors[0].batch_axis)
    frame = tracer.frame(tensors)
    terms = [
        frame.term(one)
        if one.term
        else tracer.emit(Pending("constant", frame.numbers(one)), width=one.array.size, shape=frame.shape)
        for one in tensors
    ]
    if kind == "where" and terms[0].is_pending("not"):
        terms = [terms[0].inputs[0], terms[2], terms[1]]
    return frame.tensor(tracer.emit(Pending(kind), *terms, shape=frame.shape))


def folding(function: np.ufunc, kind: str = "") -> Operator:
    return lambda call: pending(call.tracer, kind or function.__name__, function, *call.inputs(function.nin))


def comparing(*, swapped: bool, negated: bool) -> Operator:
    """All four orderings in terms of "greater", so that a fusion needs only one spelling."""

    def operator(call: Call) -> Tensor:
        result = pending(call.tracer, "greater", np.greater, *call.inputs(2)[:: -1 if swapped else 1])
        return pending(call.tracer, "not", np.logical_not, result) if negated else result

    return operator


def equal(call: Call) -> Tensor:
    left, right = call.tracer.broadcast(call.inputs(2))
    if not (left.term or right.term) and object in (left.array.dtype, right.array.dtype):
        return constant(_of_sizes(_same_size, left, right), left.batch_axis)
    return pending(call.tracer, "equal", np.equal, left, right)


def where(call: Call) -> Tensor:
    test, yes, no = call.tracer.broadcast(call.inputs(3))
    if (yes.on_map or no.on_map) and not test.term:  # as TensorFlow guards a division by a count
        call.tracer.reserve(test.shape)
        if test.numbers.all() or not test.numbers.any():
            return yes if test.numbers.all() else no
    if test.term or yes.term or no.term:
        return pending(call.tracer, "where", np.where, test, yes, no)
    return settled(test.with_array(np.where(test.numbers, yes.array, no.array)))


def modulo(call: Call) -> Tensor:
    return pending(call.tracer, "mod", np.fmod if call.integer("fmod", 0) else np.mod, *call.inputs(2))


def cast(call: Call) -> Tensor:
    call.ignore("saturate", "round_mode")  # of 8-bit floats, which are refused
    code, data = call.integer("to"), call.input()
    if code == TensorProto.STRING and data.term and data.term.is_pending("label", "names"):
        return data
    return _cast(call.tracer, data, dtype_of(code))


def cast_like(call: Call) -> Tensor:
    call.ignore("saturate", "round_mode")
    data, like = call.inputs(2)
    if like.term and like.term.is_pending(*TESTS, "label", "names"):
        raise call.unsupported("the type of a comparison or a label")
    if like.term:  # the data is float32 or float64, and the wider loses nothing
        return _cast(call.tracer, data, np.dtype(np.float64))
    return _cast(call.tracer, data, np.dtype(np.int64) if like.array.dtype == object else like.array.dtype)


def _cast(tracer: Tracer, data: Tensor, dtype: np.dtype) -> Tensor:
    is_wide = dtype.itemsize >= 4
    if data.term is None:
        if data.array.dtype == object and dtype.kind == "i" and is_wide:
            return data
        return data.with_array(data.numbers.astype(dtype, copy=False))
    if isinstance(layer := data.term.layer, Pending) and layer.kind == "label":
        classes = np.array(layer.classes or range(data.term.inputs[0].width), np.float64)
        if not np.array_equal(classes.astype(dtype), classes):
            raise BadNode(f"its labels don't fit the type {dtype}")
    elif not (dtype.kind == "f" and is_wide) and not data.term.is_pending(*TESTS, "round"):
        if dtype.kind != "b" and not is_wide:
            raise rounds(dtype)
        cast = tracer.emit(Pending("cast", classes=(dtype.name,)), tracer.flat(data))
        return Tensor.of(cast, data.shape, data.batch_axis)
    return data
