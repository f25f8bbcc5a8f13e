"""scikit-learn's linear classifiers whose label and scores skl2onnx writes in a roundabout way."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ....engine.layers import Activate, Array, Dense, Scale, Select
from ..patterns import Anything, Pattern, Scaled, first_match, step
from ..terms import Term

_x, _share = Anything("x"), Anything("share")
_sigmoid, _total = step("sigmoid", _x), step("reduce_add", _share, 1)
_none = step("not", step("cast", _total))


def _spread(inner: Pattern) -> Pattern:
    return step("spread", inner, 1)


GUARDED = (_share + _spread(_none)) / _spread(_total + Scaled(_none, "classes"))
"""SGDClassifier's shares of a total that may be 0."""
SQUASHED = _sigmoid | step("hard_sigmoid", _x * 3, 1 / 6, 0.5)
IN_DOUBLE = _sigmoid / _spread(step("reduce_add", step("absolute", _sigmoid), 1))
"""LogisticRegression's probabilities in float64."""


@dataclass(frozen=True)
class _Unit:
    source: Term
    weights: Array
    bias: float | None = None
    squashed: bool = False


def linear_scores(decided: Term, scores: Term) -> Term | None:
    """The plain scores whose largest is the label, given what it is taken from and the other output."""
    if (found := first_match(GUARDED, decided)) and (found := first_match(SQUASHED, found["share"])):
        return cast(Term, found["x"]) if scores is decided else None
    if (first_match(IN_DOUBLE, scores) or {}).get("x") == decided:
        return decided
    units = _units(decided)
    if not units or len({(unit.source, unit.squashed, unit.bias is None) for unit in units}) > 1:
        return None
    # One against the rest: a classifier for each class, side by side.
    kernel, biases = np.column_stack([unit.weights for unit in units]), [unit.bias for unit in units]
    dense = Dense(kernel, None if None in biases else np.array(biases))
    return Term(dense, (units[0].source,), len(units), decided.number, name=decided.name)


def _units(term: Term, depth: int = 7, *, in_double: bool = False) -> list[_Unit] | None:
    """Each unit as a column of a linear classifier."""
    if found := first_match(IN_DOUBLE, term):
        return _units(found["x"], depth - 1, in_double=True) if term.width == 2 else None
    if isinstance(layer := term.layer, Dense):
        is_linear = in_double or term.operator == "LinearClassifier"
        return [_Unit(term.inputs[0], column) for column in layer.kernel.T] if is_linear else None
    given: list[_Unit] = []
    for source in term.inputs:
        if depth <= 0 or not (units := _units(source, depth - 1, in_double=in_double)):
            return None
        given += units
    squashed = {unit.squashed for unit in given}
    match layer:
        case Select(places):
            return [given[place] for place in places.tolist()]
        case Scale() if term.bias is not None:
            return [replace(unit, bias=bias) for unit, bias in zip(given, term.bias.tolist(), strict=True)]
        case Activate("sigmoid") if squashed == {False}:
            return [replace(unit, squashed=True) for unit in given]
        case Scale(scale, shift) if np.all((scale == -1) & (shift == 1)):
            # skl2onnx writes the other class as 1 - p even for a raw score, where scikit-learn cuts at 0.
            return [replace(unit, weights=-unit.weights, bias=unit.bias and -unit.bias) for unit in given]
    return None
