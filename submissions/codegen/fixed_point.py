"""A program in integers alone, and the arithmetic that its C does, to the bit.

Weights have 8 or 16 bits, values twice as many, and sums twice as many again. Each value stands for itself
times a power of two, so a shift is all that lies between a sum and the next value.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from .program import Input, Lookup, Number, Program, Unit, Value
from .unrolling import code_scale

MISSING = -(2**31)
OUTPUT_LIMIT = 2**30 - 1
"""Two outputs' difference still fits 32 bits."""
MOST_SEGMENTS = 1000
Curve = tuple[tuple[int, int, int], ...]
"""A piecewise linear function: where each segment starts, its height there, and its slope."""


@dataclass(frozen=True)
class Precision:
    bits: int
    """Of a weight."""
    fraction: int
    """The bits that a value has below its usual size. Those above are room for outliers."""
    tolerance: float
    """How far a curve may stray from its activation, as a share of that size."""
    for_bulk: bool = False
    """Whether that size is a median, since a few rows are far from all the others."""

    def size(self, values: np.ndarray) -> float:
        """Their usual size. It leaves room for the largest."""
        if not (self.for_bulk and values.any()):
            return float(np.sqrt(np.square(values).mean()))
        sizes = abs(values[values != 0])
        return float(max(np.median(sizes), sizes.max() * 2 ** (self.fraction + 1) / self.limit))

    @property
    def limit(self) -> int:
        """At which values saturate."""
        return min(2 ** (2 * self.bits - 1) - 1, OUTPUT_LIMIT)

    @property
    def slope_shift(self) -> int:
        return self.fraction + 2


PRECISIONS = (
    Precision(8, 8, 2**-6),
    Precision(8, 9, 2**-8),
    Precision(16, 16, 2**-8),
    Precision(16, 16, 2**-10),
    Precision(16, 18, 2**-13),
    Precision(16, 16, 2**-10, for_bulk=True),
)
"""In the order that they are tried, from the smallest code."""


@dataclass(frozen=True, eq=False)
class FixedUnit(Unit):
    """Its sum is shifted right, saturated, and put through its curve or a relu."""

    shift: int = 0
    """If it is negative, the sum is saturated and multiplied instead."""
    limit: int | None = None
    """None if no inputs can take the sum so far."""
    curve: Curve = ()


@dataclass(frozen=True, eq=False)
class FixedPoint:
    program: Program
    """Centred, with whole numbers for its weights, tables, fills, codes and cut."""
    precision: Precision
    input_scales: tuple[float, ...]
    output_scale: float

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """For parsed values of shape (rows, inputs)."""
        values = np.zeros((len(self.program.values), len(rows)), np.int64)
        for at, value in enumerate(self.program.values):
            match value:
                case Number(place):
                    one, limit = self.program.inputs[place], self.precision.limit
                    cells = np.rint(rows[:, place] * self.input_scales[place]).clip(MISSING + 1, -MISSING - 1)
                    values[at] = _centred(cells, one).clip(-limit, limit)
                case Lookup(place, table):
                    values[at] = table[self.program.positions(place, rows[:, place])]
                case FixedUnit():
                    values[at] = self._unit(value, value.weights @ values[value.sources] + int(value.bias))
        return values[self.program.first_output :].T

    def _unit(self, unit: FixedUnit, sums: np.ndarray) -> np.ndarray:
        limit = unit.limit or 2**62
        z = sums >> unit.shift if unit.shift >= 0 else sums.clip(-limit, limit) << -unit.shift
        z = z.clip(-limit, limit)
        if not unit.curve:
            return unit.activate(z)
        starts, heights, slopes = np.array(unit.curve).T
        at = np.searchsorted(starts, z, "right") - 1
        return np.asarray(heights[at] + ((z - starts[at]) * slopes[at] >> self.precision.slope_shift))

    @property
    def bytes(self) -> int:
        """Of its weights and their sources, its biases, fills, tables and curves."""
        values, units = self.program.values, [x for x in self.program.values if isinstance(x, FixedUnit)]
        tables = sum(len(x.table) if x.only is None else 1 for x in values if isinstance(x, Lookup))
        tables += 3 * sum(map(len, {unit.curve for unit in units}))
        weights = sum(len(unit.weights) + 4 for unit in units) + 2 * tables
        sources = sum(map(len, {tuple(unit.sources) for unit in units})) * self.program.index_bits // 8
        return weights * self.precision.bits // 8 + sources + 4 * sum(isinstance(x, Number) for x in values)


class TooRough(ValueError):
    """An activation that no short table follows."""


@np.errstate(all="ignore")
def quantise(program: Program, rows: np.ndarray, precision: Precision) -> FixedPoint:
    """`rows` are parsed values of shape (rows, inputs), from which each value's usual size is taken."""
    program = program.centred()
    sums, exact = run_in_floats(program, rows)
    scales = [float(code_scale(one.codes) or 1) if one.codes else 1.0 for one in program.inputs]
    values = list[Value]()
    exponents, bounds = np.zeros(len(exact), int), np.full(len(exact), precision.limit)

    def fitting(size: float, largest: float = 0, limit: int = OUTPUT_LIMIT) -> int:
        exponent = precision.fraction - round(math.log2(size or 1))
        return min(exponent, math.floor(math.log2(limit / largest))) if largest else exponent

    for at, value in enumerate(program.values[: program.first_output]):
        if isinstance(value, Number):
            largest = abs(program.inputs[value.input].fill) + abs(exact[at]).max()
            exponents[at] = fitting(precision.size(exact[at]), largest)
            scales[value.input] = 2.0 ** int(exponents[at])
        elif isinstance(value, Lookup):
            largest = abs(value.table).max()
            exponents[at] = fitting(precision.size(exact[at]) or largest, largest, precision.limit)
            value = replace(value, table=np.rint(np.ldexp(value.table, exponents[at])).astype(np.int64))
            bounds[at] = abs(value.table).max()
        else:
            # Where the activation levels off, its sum may as well saturate.
            flat_below, flat_above = abs(value.activate(np.array([-1e6, 1e6]))) < 1e3
            size = precision.size(exact[at] if flat_below else sums[at]) or precision.size(sums[at])
            exponents[at] = fitting(1 if flat_below and flat_above else size)
            unit = _rounded(value, exact, exponents, bounds, precision)
            value = _shifted(*unit, int(exponents[at]), precision.limit)
            if value.activation not in ("linear", "relu"):
                curve, bounds[at] = _curve(value.activation, value.settings, int(exponents[at]), precision)
                value = replace(value, curve=curve)
        values.append(value)

    last = [_rounded(unit, exact, exponents, bounds, precision) for unit in program.units[-program.outputs :]]
    outputs = exact[program.first_output :]
    room = abs(outputs.mean(axis=1)).max() + 2**10 * (outputs.std(axis=1).max() or 1) + abs(program.cut)
    exponent = min(math.floor(math.log2(OUTPUT_LIMIT / room)), *(own for _, own, _ in last))
    values += [_shifted(*unit, exponent, OUTPUT_LIMIT) for unit in last]
    inputs = tuple(_whole(one, scale) for one, scale in zip(program.inputs, scales, strict=True))
    cut = math.floor(math.ldexp(program.cut, exponent))
    whole = replace(program, inputs=inputs, values=tuple(values), cut=cut)
    return FixedPoint(whole, precision, tuple(scales), 2.0**exponent)


def _centred(cells: np.ndarray, one: Input) -> np.ndarray:
    return np.where(np.isnan(cells) | np.isin(cells, one.missing), 0, cells - one.fill)


@np.errstate(all="ignore")
def run_in_floats(program: Program, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centred program's sums and values, each of shape (values, rows)."""
    sums, values = np.zeros((2, len(program.values), len(rows)))
    for at, value in enumerate(program.values):
        match value:
            case Number(place):
                values[at] = _centred(rows[:, place], program.inputs[place])
            case Lookup(place, table):
                values[at] = table[program.positions(place, rows[:, place])]
            case Unit():
                sums[at] = value.weights @ values[value.sources] + value.bias
                values[at] = value.activate(sums[at])
    return sums, values


def _whole(one: Input, scale: float) -> Input:
    def scaled(numbers: tuple[float, ...]) -> tuple[int, ...]:
        return tuple(round(x * scale) for x in numbers if abs(x * scale) < -MISSING - 1)

    fill = one.fill if one.words else round(one.fill * scale)
    return replace(one, fill=fill, missing=scaled(one.missing), codes=scaled(one.codes))


def _rounded(
    unit: Unit, exact: np.ndarray, exponents: np.ndarray, bounds: np.ndarray, precision: Precision
) -> tuple[FixedUnit, int, int]:
    """With the finest weights whose sum no input can overflow. Also gives the sum's exponent and bound.

    The bias makes up for what rounding the weights adds on average.
    """
    steps, means = np.ldexp(1.0, -exponents[unit.sources]), exact[unit.sources].mean(axis=1)
    largest = abs(unit.weights * steps).max(initial=0) or abs(unit.bias) / 2**precision.bits or 1
    exponent = math.floor(math.log2((2 ** (precision.bits - 1) - 1) / largest))
    while True:
        weights = np.rint(np.ldexp(unit.weights * steps, exponent)).astype(np.int64)
        lost = np.ldexp(unit.weights, exponent) - weights / steps
        bias = round(math.ldexp(unit.bias, exponent) + float(lost @ means))
        if (bound := abs(bias) + int(abs(weights) @ bounds[unit.sources])) < 2 ** (4 * precision.bits - 2):
            return FixedUnit(unit.sources, weights, bias, unit.activation, unit.settings), exponent, bound
        exponent -= 1


def _shifted(unit: FixedUnit, own: int, bound: int, exponent: int, limit: int) -> FixedUnit:
    """From the sum's `own` exponent to another. Half a step in the bias makes the shift round."""
    if (shift := own - exponent) < 0:
        return replace(unit, shift=max(shift, -limit.bit_length()), limit=limit)
    if shift > bound.bit_length():
        return replace(unit, weights=0 * unit.weights, bias=0)
    half = 2**shift // 2
    return replace(
        unit, bias=unit.bias + half, shift=shift, limit=limit if bound + half >= limit << shift else None
    )


@lru_cache(256)
def _curve(name: str, settings: tuple[float, ...], exponent: int, precision: Precision) -> tuple[Curve, int]:
    """Each segment is as long as the tolerance lets it be. Also gives a bound on its values."""
    unit, limit = Unit(np.empty(0), np.empty(0), 0, name, settings), precision.limit
    tolerance = precision.tolerance * 2**precision.fraction
    most = limit - 2 * math.ceil(tolerance) - 2

    def heights(z: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = np.nan_to_num(np.ldexp(unit.activate(np.ldexp(z, -exponent)), exponent))
        return scaled.clip(-most, most)

    near_zero = np.geomspace(1, limit, 200).round()
    probes = np.r_[-near_zero, 0, near_zero]
    segments, start, bound = list[tuple[int, int, int]](), -limit, 0
    while start <= limit:
        if len(segments) == MOST_SEGMENTS:
            raise TooRough(f"its activation {name} is too irregular for a table of integers")
        fits, (low, high) = {}, (start - 1, limit + 1)
        while high - low > 1:
            end = (low + high) // 2
            fits[end] = _line(heights, start, end, probes, precision)
            low, high = (end, high) if fits[end][2] <= tolerance or end == start else (low, end)
        height, slope, _ = fits[low]
        segments.append((start, height, slope))
        bound = max(bound, abs(height), abs(height + ((low - start) * slope >> precision.slope_shift)))
        start = low + 1
    return tuple(segments), bound


def _line(
    heights: Callable[[np.ndarray], np.ndarray],
    start: int,
    end: int,
    probes: np.ndarray,
    precision: Precision,
) -> tuple[int, int, float]:
    """A segment's height and slope, and how far it strays."""
    z = np.r_[start, probes[(probes > start) & (probes < end)], np.linspace(start, end, 33).round()]
    wanted, one = heights(z), 2**precision.slope_shift
    slope = round((wanted[-1] - wanted[0]) * one / max(end - start, 1))
    slope = max(-precision.limit, min(slope, precision.limit))
    rest = wanted - np.floor((z - start) * slope / one)
    height = round((rest.max() + rest.min()) / 2)
    return height, slope, float(abs(rest - height).max())
