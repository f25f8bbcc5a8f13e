"""Teaches Numba a value that holds sixteen float32 numbers: one for each network, or for each row.

Arithmetic and a few NumPy functions get a compiled twin on it, so formulas written for arrays compile
unchanged. The vectors are LLVM's portable ones, and the compiler may neither reorder nor approximate them.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from ..activations import Values
from ..training.architecture import LANES
from .compiler import OPTIONS, intrinsic

VECTOR = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    pass


class FlagsType(types.Type):  # type: ignore[misc]
    pass


def _primitive(kind: type, layout: Any) -> Any:
    extending.register_model(kind)(lambda manager, of: extending.models.PrimitiveModel(manager, of, layout))
    return kind(kind.__name__)


lanes = _primitive(LanesType, VECTOR)
flags = _primitive(FlagsType, _FLAGS)


def spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Emit `value` as a vector: a plain number is copied to every lane."""
    if kind in (lanes, flags):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INTEGERS(None))


def llvm(name: str) -> Callable[..., Any]:
    """An emitter for one of LLVM's own functions on vectors."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, vectors)

    return emit


def _twin(function: Any, arity: int, emit: Callable[..., Any], result: Any = lanes) -> None:
    """Make `function` compile to `emit(builder, *vectors)` whenever an argument is lanes or flags."""

    def result_of(*kinds: Any) -> Any:
        plain = [isinstance(kind, types.Number | types.Boolean) for kind in kinds]
        vector = [kind in (lanes, flags) for kind in kinds]
        return result if any(vector) and sum(plain) + sum(vector) == arity else None

    typers = [lambda a: result_of(a), lambda a, b: result_of(a, b), lambda a, b, c: result_of(a, b, c)]
    extending.type_callable(function)(lambda context: typers[arity - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(spread(context, builder, value, kind) for value, kind in pairs))

    for kinds in itertools.product((LanesType, FlagsType, types.Number, types.Boolean), repeat=arity):
        if {LanesType, FlagsType} & set(kinds):
            extending.lower_builtin(function, *kinds)(lower)


def multiply_add(a: Values, b: Values, c: Values) -> Values:
    return a * b + c


def _times_power_of_two(value: Values, exponent: Values) -> Values:
    return value * 2.0**exponent


def _emit_times_power_of_two(builder: Any, value: Any, exponent: Any) -> Any:
    biased = builder.add(builder.fptosi(exponent, INTEGERS), INTEGERS([127] * LANES))
    return builder.fmul(value, builder.bitcast(builder.shl(biased, INTEGERS([23] * LANES)), VECTOR))


def _exponent(value: Values) -> Values:
    return np.floor(np.log2(value))


def _emit_exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, INTEGERS), INTEGERS([23] * LANES))
    return builder.sitofp(builder.sub(biased, INTEGERS([127] * LANES)), VECTOR)


_twin(operator.add, 2, ir.IRBuilder.fadd)
_twin(operator.sub, 2, ir.IRBuilder.fsub)
_twin(operator.mul, 2, ir.IRBuilder.fmul)
_twin(operator.truediv, 2, ir.IRBuilder.fdiv)
_twin(operator.neg, 1, ir.IRBuilder.fneg)
_twin(operator.gt, 2, lambda builder, a, b: builder.fcmp_ordered(">", a, b), flags)
_twin(operator.lt, 2, lambda builder, a, b: builder.fcmp_ordered("<", a, b), flags)
_twin(operator.eq, 2, lambda builder, a, b: builder.fcmp_ordered("==", a, b), flags)
_twin(abs, 1, llvm("fabs"))
_twin(np.sqrt, 1, llvm("sqrt"))
_twin(np.rint, 1, llvm("rint"))
_twin(np.where, 3, ir.IRBuilder.select)
_twin(np.maximum, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_twin(np.minimum, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
_twin(multiply_add, 3, llvm("fmuladd"))
_twin(_times_power_of_two, 2, _emit_times_power_of_two)
_twin(_exponent, 1, _emit_exponent)


def _exp(x: Values) -> Values:
    # Past 80 a sigmoid no longer changes, and stopping there keeps slow denormal numbers out.
    x = np.minimum(np.maximum(x, -80), 80)
    doublings = np.rint(x * 1.4426950408889634)
    # ln 2 in two parts, of which the first multiplies exactly.
    rest = multiply_add(doublings, -0.0017409305599453094, multiply_add(doublings, -0.69140625, x))
    series = multiply_add(multiply_add(multiply_add(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    series = multiply_add(multiply_add(multiply_add(series, rest, 1 / 2), rest, 1), rest, 1)
    return _times_power_of_two(series, doublings)


def _log(x: Values) -> Values:
    """For numbers above 0 and below 1e38."""
    doublings = _exponent(x * 1.4142135623730951)
    rest = _times_power_of_two(x, -doublings)
    ratio = (rest - 1) / (rest + 1)
    square = ratio * ratio
    series = multiply_add(multiply_add(multiply_add(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2)
    return multiply_add(doublings, 0.6931471805599453, ratio * series)


def _tanh(x: Values) -> Values:
    # A minimax rational fit on [-9, 9], good to 2e-8 before rounding. Past 9, tanh is 1 in float32.
    x = np.minimum(np.maximum(x, -9), 9)
    square = x * x
    above = multiply_add(multiply_add(square, 1.34198244e-08, 2.06612641e-05), square, 0.00349899616)
    above = multiply_add(multiply_add(above, square, 0.133839803), square, 1)
    below = multiply_add(multiply_add(square, 7.80473031e-07, 0.000329103851), square, 0.0258902067)
    below = multiply_add(multiply_add(below, square, 0.467173018), square, 1)
    return x * above / below


def _formula_twin(function: Any, formula: Callable[[Values], Values]) -> None:
    register = extending.overload(function, jit_options={"forceinline": True, **OPTIONS}, strict=False)
    register(lambda x: formula if x == lanes else None)


_formula_twin(np.exp, _exp)
_formula_twin(np.log, _log)
_formula_twin(np.tanh, _tanh)


@intrinsic
def every_lane(typing: Any, number: Any) -> Any:
    return lanes(number), lambda context, builder, _, values: spread(context, builder, values[0], number)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0 in the first lane, up to 15 in the last."""
    return lanes(), lambda *_: VECTOR([float(lane) for lane in range(LANES)])
