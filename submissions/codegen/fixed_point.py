"""A program in integers alone, and the arithmetic that its C does, to the bit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .curves import Curve, fitted, follow, sum_point
from .layout import is_one_loop
from .precision import Precision
from .program import Input, Lookup, Number, Program, Unit, Value
from .routines import BOUNDED, RAMPS, TWINS
from .unrolling import code_scale

MISSING = -(2**31)
BIAS_ROWS = 500
"""Enough to tell what rounding does to the usual row."""


@dataclass(frozen=True, eq=False)
class FixedUnit(Unit):
    """Its sum is shifted right, gets its bias, and goes through its curve or its activation's routine.

    Its `settings` are the arguments of that routine.
    """

    shift: int = 0
    curve: Curve = ()
    saturates: bool = False
    """Whether any inputs can take it too far for the sums that read it."""

    def run(self, values: np.ndarray, precision: Precision) -> np.ndarray:
        z = (self.weights @ values[self.sources] >> self.shift) + int(self.bias)
        z = (
            follow(self.curve, z, precision)
            if self.curve
            else TWINS[self.activation](z, precision, *self.settings)
        )
        return precision.saturated(z) if self.saturates else z


@dataclass(frozen=True, eq=False)
class FixedPoint:
    program: Program
    """Centred, with whole numbers for its weights, tables, fills, codes and cut."""
    precision: Precision
    input_scales: tuple[float, ...]
    output_scale: float
    largest: int
    """A bound on the size of every value but the outputs."""

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """For parsed values of shape (rows, inputs)."""
        program = self.program
        values = np.zeros((len(program.values), len(rows)), np.int64)
        for at, value in enumerate(program.values):
            match value:
                case Number(place):
                    one, scale = program.inputs[place], self.input_scales[place]
                    values[at] = _halved(rows[:, place] * scale, one, self.precision)
                case Lookup(place, table):
                    values[at] = table[program.positions(place, rows[:, place])]
                case FixedUnit():
                    values[at] = value.run(values, self.precision)
        return values[program.first_output :].T


@np.errstate(all="ignore")
def quantise(program: Program, rows: np.ndarray, precision: Precision) -> FixedPoint:
    """`rows` are parsed values of shape (rows, inputs), from which each value's usual size is taken."""
    quantiser = _Quantiser(program.centred(), rows, precision)
    fixed = quantiser.fixed_point(precision.sum_bits - 2)
    if precision.uniform and precision.bits > 8 and quantiser.is_one_loop:
        return quantiser.fixed_point(min(x.shift for x in fixed.program.units if isinstance(x, FixedUnit)))
    return fixed


@np.errstate(all="ignore")
def run_in_floats(program: Program, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centred program's sums and values, each of shape (values, rows)."""
    sums, values = np.zeros((2, len(program.values), len(rows)))
    for at, value in enumerate(program.values):
        match value:
            case Number(place):
                cells, one = rows[:, place], program.inputs[place]
                values[at] = np.where(_is_missing(cells, one), 0, cells - one.fill)
            case Lookup(place, table):
                values[at] = table[program.positions(place, rows[:, place])]
            case Unit():
                sums[at] = value.weights @ values[value.sources] + value.bias
                values[at] = value.activate(sums[at])
    return sums, values


def _is_missing(cells: np.ndarray, one: Input) -> np.ndarray:
    return np.asarray(np.isnan(cells) | np.isin(cells, one.missing))


def _halved(scaled: np.ndarray, one: Input, precision: Precision) -> np.ndarray:
    cells = np.rint(scaled).clip(MISSING + 1, -MISSING - 1)
    return precision.saturated(np.where(_is_missing(cells, one), 0, cells // 2 - one.fill))


def _whole(one: Input, scale: float) -> Input:
    def scaled(numbers: tuple[float, ...]) -> tuple[int, ...]:
        return tuple(round(x * scale) for x in numbers if abs(x * scale) < -MISSING - 1)

    fill = one.fill if one.words else round(one.fill * scale / 2)
    return replace(one, fill=fill, missing=scaled(one.missing), codes=scaled(one.codes))


class _Quantiser:
    """Holds each value's point, a bound on it for any inputs, and what it is in integers on `some` rows."""

    def __init__(self, program: Program, rows: np.ndarray, precision: Precision) -> None:
        self.some = slice(None, None, max(1, len(rows) // BIAS_ROWS))
        self.program, self.rows, self.precision = program, rows[self.some], precision
        self.sums, self.exact = run_in_floats(program, rows)
        self.points, self.bounds = np.zeros((2, len(program.values)), np.int64)
        self.whole = np.zeros((len(program.values), len(self.rows)), np.int64)
        self.sizes = [self._size(at, value) for at, value in enumerate(program.values)]
        ramps = [at for at, x in enumerate(program.values) if isinstance(x, Unit) and x.activation in RAMPS]
        shared = [precision.point(self.sizes[at]) for at in ramps if precision.uniform]
        self.ramp_point = min([precision.fraction + 1, *shared])
        self.is_one_loop = is_one_loop(program, in_integers=True)
        # 8 bits leave a sum room for larger values, unless one loop saturates all that it reads.
        spare = 2 ** (30 - precision.bits) // max(1, *(len(unit.weights) for unit in program.units))
        self.unsaturated = max(precision.limit - 1, 0 if self.is_one_loop else spare)

    def _size(self, at: int, value: Value) -> float:
        """A leaky relu saturates its sum, so that must fit too."""
        size = self.precision.size
        if isinstance(value, Unit) and value.activation == "leaky_relu":
            return size(self.sums[at])
        return size(self.exact[at]) or size(self.sums[at])

    def fixed_point(self, most_shift: int) -> FixedPoint:
        program, precision, first = self.program, self.precision, self.program.first_output
        scales = [float(code_scale(one.codes) or 1) if one.codes else 1.0 for one in program.inputs]
        values = list[Value]()
        for at, value in enumerate(program.values[:first]):
            if isinstance(value, Number):
                place, one = value.input, program.inputs[value.input]
                self.points[at] = precision.point(self.sizes[at], abs(one.fill) + abs(self.exact[at]).max())
                scale = scales[place] = 2.0 ** int(self.points[at] + 1)
                self.whole[at] = _halved(self.rows[:, place] * scale, _whole(one, scale), precision)
                self.bounds[at] = precision.limit
            elif isinstance(value, Lookup):
                largest = abs(value.table).max()
                least = largest * 2 ** (precision.fraction + 1) / precision.limit
                size = largest / 4 if value.only is not None else max(self.sizes[at], least)
                self.points[at] = precision.point(size)
                table = np.rint(np.ldexp(value.table, self.points[at])).astype(np.int64)
                self.whole[at] = table[program.positions(value.input, self.rows[:, value.input])]
                value, self.bounds[at] = replace(value, table=table), abs(table).max()
            else:
                value = self._hidden(at, value, most_shift)
                self.whole[at] = value.run(self.whole, precision)
            values.append(value)

        outputs, last = self.exact[first:], list(enumerate(program.units[-program.outputs :], first))
        spread = float(outputs.std(axis=1).max()) or float(abs(outputs).max())
        room = abs(outputs.mean(axis=1)).max() + 2**10 * spread + abs(program.cut)
        point = precision.point(spread / (2**12 if precision.is_wide else 2), room)
        point = min(self._summed(at, unit, point, most_shift)[1] for at, unit in last)
        for at, unit in last:
            unit, _, bound = self._summed(at, unit, point, most_shift)
            values.append(replace(unit, saturates=bound >= 2**30))
        inputs = tuple(_whole(one, scale) for one, scale in zip(program.inputs, scales, strict=True))
        cut = math.floor(math.ldexp(program.cut, point))
        whole = replace(program, inputs=inputs, values=tuple(values), cut=cut)
        bound = int(self.bounds[:first].max(initial=0))
        return FixedPoint(whole, precision, tuple(scales), 2.0**point, bound)

    def _hidden(self, at: int, unit: Unit, most_shift: int) -> FixedUnit:
        """With its activation's routine if there is one for its settings and its size, or else a curve."""
        precision, name = self.precision, unit.activation
        usual, finest = precision.point(self.sizes[at]), precision.fraction + 1
        wanted = finest if name in (*BOUNDED, "exponential") else usual
        wanted = min(usual, self.ramp_point) if name in RAMPS else wanted
        fixed, point, bound = self._summed(at, unit, wanted, most_shift)
        if name in BOUNDED and point >= max(finest - 4, usual - 4):
            fixed, bound = replace(fixed, settings=(point,)), 2**point
        elif name in RAMPS and unit.settings in ((), (1,)) and point >= max(0, usual - 6):
            fixed, bound = replace(fixed, settings=(point,)), bound + 2**point
        elif name == "exponential" and point >= finest - 4:
            log_2 = math.log(2) * 2**point
            bias = fixed.bias + round((usual - precision.limit_bits) * log_2)
            fixed = replace(fixed, bias=bias, settings=(point, round(log_2)))
            point, bound = usual, precision.limit + 1
        elif name == "leaky_relu" and abs(unit.settings[0]) <= 1:
            fixed = replace(fixed, settings=(round(unit.settings[0] * 2**precision.slope_shift),))
        elif name not in ("linear", "relu"):
            before = sum_point(unit, self.sums[at], self.sizes[at] or 1, precision)
            fixed, before, _ = self._summed(at, unit, before, most_shift)
            curve, bound = fitted(name, unit.settings, (before, point := usual), precision)
            fixed = replace(fixed, curve=curve)
        saturates = bound > self.unsaturated
        self.points[at], self.bounds[at] = point, precision.limit if saturates else bound
        return replace(fixed, saturates=saturates)

    def _summed(self, at: int, unit: Unit, point: int, most_shift: int) -> tuple[FixedUnit, int, int]:
        """With the finest weights whose sum no input can overflow, at that point or the nearest below.

        Also gives that point, and a bound on the sum. The bias makes up for what all the rounding so far
        does to the usual row.
        """
        precision, steps = self.precision, np.ldexp(unit.weights, -self.points[unit.sources])
        own = point + most_shift
        if largest := abs(steps).max(initial=0):
            own = min(own, math.floor(math.log2((2 ** (precision.bits - 1) - 1) / largest)))
        while True:
            weights, point = np.rint(np.ldexp(steps, own)).astype(np.int64), min(point, own)
            most = sum(map(int, abs(weights) * self.bounds[unit.sources]))
            if most >= 2 ** (precision.sum_bits - 1):
                own -= 1
                continue
            shifted = weights @ self.whole[unit.sources] >> own - point
            bias = round(float(np.median(np.ldexp(self.sums[at, self.some], point) - shifted)))
            # Its routine may double it, and two outputs may be subtracted.
            if (bound := (most >> own - point) + 1 + abs(bias)) < 2 ** (precision.sum_bits - 3):
                fixed = FixedUnit(unit.sources, weights, bias, unit.activation, shift=own - point)
                return fixed, point, bound
            point -= 1
            own = min(own, point + most_shift)
