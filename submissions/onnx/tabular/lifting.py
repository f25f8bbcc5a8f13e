"""Taking imputers, encoders and `where` fills out of a graph, as a Preparation.

Each value that depends on one column alone is worked out as a function of that column: a straight line, but
for a few cells. What it does is then charged, and not how the file spells it.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from math import isclose, isfinite, isnan, nan, trunc
from typing import Any

import numpy as np

from ....engine.layers import Merge, Scale, Select
from ...errors import UnreadableModel
from ...preparation import Cell, Feature, Preparation
from ..refusals import too_large
from ..terms import Lookup, Pending, Term, compact, uses_of
from .encoders import cell

MAX_ENTRIES = 10_000
"""Features, and the cells that they list."""
ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


@dataclass(frozen=True)
class Piecewise:
    """slope * cell + rest, but for the cells in `table`."""

    source: int | None
    """None for a constant."""
    slope: float
    rest: Any
    table: Mapping[Cell, Any] = field(default_factory=dict)

    def at(self, key: Cell) -> Any:
        if key in self.table or not self.slope:
            return self.table.get(key, self.rest)
        return key if isinstance(key, str) else nan if key is None else self.slope * key + self.rest

    @property
    def is_the_cell(self) -> bool:
        return (self.slope, self.rest) == (1, 0)


def lift(start: Term, output: Term, inputs: Preparation) -> tuple[Term, Term, Preparation | None]:
    """The input and the output of the network that is left, and what comes before it.

    `inputs` says what the file takes, and has no features yet.
    """
    terms = sorted(uses_of(output), key=lambda term: term.number)
    prepares = len(inputs.names) > 1 or bool(inputs.words or inputs.whole)
    prepares = prepares or any(term.is_pending("lookup", "equal") for term in terms)
    if not prepares or any(term.shape for term in terms):
        return start, output, None
    if sum(term.width for term in terms if not term.inputs) > MAX_ENTRIES * 10:
        raise too_large(MAX_ENTRIES, "inputs to impute or encode")
    known: dict[Term, list[Piecewise]] = {start: [Piecewise(place, 1.0, 0.0) for place in range(start.width)]}
    whole = set(inputs.whole)
    for term in terms:
        if term is not start and (units := _units(term, known)):
            known[term] = units
            if term.is_pending("cast") and not _is_to_bool(term):
                whole |= {unit.source for unit in units if unit.slope and unit.source is not None}
    edge = {output}
    for term in reversed(terms):
        edge.update(term.inputs if term in edge and term not in known else ())
    features: dict[Feature, int] = {}
    made = {
        term: [_feature(unit, inputs) for unit in known[term]]
        for term in terms
        if term in edge and any(unit.source is not None for unit in known.get(term, ()))
    }
    for parts in made.values():
        for feature, _, _ in parts:
            features.setdefault(feature, len(features))
    if sum(1 + len(feature.table) for feature in features) > MAX_ENTRIES:
        raise too_large(MAX_ENTRIES, "inputs and categories to encode")
    first, numbers = Term(Pending("input"), (), len(features)), count(1)
    anew: dict[Term, Term] = {}
    for term in terms:
        if term in made:
            picked, scales, shifts = zip(*made[term], strict=True)
            anew[term], places = first, [features[one] for one in picked]
            if places != list(range(first.width)):
                anew[term] = Term(Select(np.array(places)), (first,), term.width, next(numbers))
            if set(scales) != {1} or any(shifts):
                scaler = Scale(compact(np.array(scales)), compact(np.array(shifts)))
                anew[term] = Term(scaler, (anew[term],), term.width, next(numbers), name="scaler")
        else:
            anew[term] = replace(term, inputs=tuple(anew[one] for one in term.inputs), number=next(numbers))
    return first, anew[output], replace(inputs, features=tuple(features), whole=frozenset(whole))


def _units(term: Term, known: Mapping[Term, list[Piecewise]]) -> list[Piecewise] | None:
    """Each of the term's units as a function of one column, if all are such."""
    given, layer = [known[source] for source in term.inputs if source in known], term.layer
    if term.is_pending("and") and (never := [units for units in given if all(map(_is_never, units))]):
        return never[0]
    if len(given) < len(term.inputs):
        return None
    units: list[Piecewise | None]
    match layer:
        case Select(places):
            side_by_side = [unit for units in given for unit in units]
            return [side_by_side[place] for place in places.tolist()]
        case Pending("constant", value):
            return [Piecewise(None, 0, one) for one in np.broadcast_to(value, term.width).tolist()]
        case Pending("names", classes=names):
            return [Piecewise(None, 0, name) for name in names]
        case Lookup(tables=tables, default=default):
            units = [_looked_up(unit, table, default) for unit, table in zip(given[0], tables, strict=True)]
        case Scale(scale, shift):
            numbers = (np.broadcast_to(one, term.width).tolist() for one in (scale, shift))
            units = list(map(_scaled, given[0], *numbers))
        case Pending("cast"):
            units = [
                _looked_up(one, {0.0: 0.0}, 1.0) if _is_to_bool(term) else _whole(one) for one in given[0]
            ]
        case Pending("equal"):
            units = list(map(_equal, *given))
        case Pending("where"):
            units = list(map(_where, *given))
        case Pending("not"):
            units = [_looked_up(unit, {0.0: 1.0}, 0.0) for unit in given[0]]
        case Pending("and" | "or" as how):
            units = [_joined(min if how == "and" else max, 0, *pair) for pair in zip(*given, strict=True)]
        case Merge(how) if how in ARITHMETIC and len(given) == 2:
            units = [_arithmetic(how, *pair) for pair in zip(*given, strict=True)]
        case _:
            return None
    return None if None in units else list(filter(None, units))


def _is_to_bool(term: Term) -> bool:
    return isinstance(term.layer, Pending) and term.layer.classes == ("bool",)


def _is_never(unit: Piecewise) -> bool:
    return not (unit.slope or unit.rest or any(unit.table.values()))


def _joined(function: Callable[..., Any], slope: float, *units: Piecewise) -> Piecewise | None:
    """`function` of units that depend on one and the same column. Only the caller can tell its slope."""
    if len(sources := {unit.source for unit in units} - {None}) > 1:
        return None
    keys = dict.fromkeys(key for unit in units for key in unit.table)
    table = {key: function(*(unit.at(key) for unit in units)) for key in keys}
    return Piecewise(next(iter(sources), None), slope, function(*(unit.rest for unit in units)), table)


def _scaled(unit: Piecewise, scale: float, shift: float) -> Piecewise | None:
    return _joined(lambda value: value * scale + shift, unit.slope * scale, unit)


def _arithmetic(how: str, one: Piecewise, other: Piecewise) -> Piecewise | None:
    if how != "multiply":
        return _joined(ARITHMETIC[how], ARITHMETIC[how](one.slope, other.slope), one, other)
    slope = one.slope * other.rest + other.slope * one.rest
    return None if one.slope and other.slope else _joined(operator.mul, slope, one, other)


def _where(test: Piecewise, yes: Piecewise, no: Piecewise) -> Piecewise | None:
    slope = (yes if test.rest else no).slope
    return None if test.slope else _joined(lambda holds, a, b: a if holds else b, slope, test, yes, no)


def _equal(one: Piecewise, other: Piecewise) -> Piecewise | None:
    if one == other:  # only NaN differs from itself
        return _looked_up(one, {None: 0.0}, 1.0)
    data, fixed = (one, other) if other.source is None else (other, one)
    if fixed.source is not None:
        return None
    return _looked_up(data, {} if (key := cell(fixed.rest)) is None else {key: 1.0}, 0.0)


def _whole(unit: Piecewise) -> Piecewise | None:
    """A column that is cast as it stands must hold whole numbers. Scaled first, it would be cut into bins."""
    if unit.slope and not unit.is_the_cell:
        return None
    return _joined(lambda value: float(trunc(value)) if isfinite(value) else value, unit.slope, unit)


def _looked_up(unit: Piecewise, table: Mapping[Cell, Any], default: Any) -> Piecewise | None:
    def result(value: Any) -> Any:
        return table.get(cell(value), value if default is None else default)

    if not unit.slope:
        return _joined(result, 0, unit)
    if not unit.is_the_cell and table.keys() - {None}:
        return None
    listed = {key: result(unit.at(key)) for key in (*unit.table, *table)}
    return replace(unit, table=listed) if default is None else Piecewise(unit.source, 0, default, listed)


def _feature(unit: Piecewise, inputs: Preparation) -> tuple[Feature, float, float]:
    """With the scale and shift that follow it, which are charged as any scaler is."""
    if (unit.slope and unit.source in inputs.words) or str in map(type, (unit.rest, *unit.table.values())):
        raise UnreadableModel(
            "it computes with a column of text: put a OneHotEncoder or OrdinalEncoder first"
        )
    plain = replace(unit, table={})
    table = {
        key: value
        for key, value in unit.table.items()
        if not (isinstance(key, float) and not isfinite(key))
        and not (isnan(value) if key is None else unit.slope and isclose(value, plain.at(key), rel_tol=1e-12))
    }
    if not all(map(isfinite, (unit.slope, unit.rest, *table.values()))):
        raise UnreadableModel("it turns some cells into NaN or infinity: fill them in with a number")
    scale, shift = unit.slope, unit.rest
    if not unit.slope:
        table = {key: value for key, value in table.items() if value != unit.rest}
        steps = sorted(set(table.values()))
        shift, next_step, *_ = steps if len(steps) > 1 else (unit.rest, *steps, unit.rest + 1)
        scale = next_step - shift
    entries = tuple((key, (value - shift) / scale) for key, value in table.items())
    return (
        Feature(unit.source or 0, entries, None if unit.slope else (unit.rest - shift) / scale),
        scale,
        shift,
    )
