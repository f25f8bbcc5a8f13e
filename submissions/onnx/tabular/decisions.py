"""Outputs that are a yes or no: a score held against a cut-off."""

import numpy as np

from ..patterns import Anything, first_match, step
from ..terms import Term

_x, _cutoff = Anything("x"), step("constant", "cutoff")
_yes, _no = step("constant", 1), step("constant", 0)
_above, _below = step("greater", _x, _cutoff), step("greater", _cutoff, _x)
ABOVE = _above | step("where", _above, _yes, _no)
AT_LEAST = step("not", _below) | step("where", _below, _no, _yes)


def decision(term: Term) -> tuple[Term, float] | None:
    """The score, and the cut-off above which the answer is yes."""
    if term.width != 1:
        return None
    if found := first_match(ABOVE | step("cast", ABOVE), term):
        return found["x"], found["cutoff"]
    if found := first_match(AT_LEAST | step("cast", AT_LEAST), term):
        return found["x"], float(np.nextafter(np.float32(found["cutoff"]), -np.inf, dtype=np.float32))
    if found := first_match(step("round", step("sigmoid", _x)), term):
        return term.inputs[0], 0.5
    return None
