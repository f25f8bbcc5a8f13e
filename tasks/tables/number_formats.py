"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable
from math import inf

from ...common.text import plain

_GRAMMARS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("", "", ", "), ",": str.maketrans(",", ".", ". ")}
_MONTH = (
    r"(jan|ene|gen|f[eé][bv]|m[aä]r|mrz|mrt|a[pbv]r|ma[yig]|mei|jui?[nl]|giu|lug|aug|ago|aoû|se[pt]|o[ckut]t|nov"
    r"|d[eéi][cz])[^\W\d]{0,6}\.?"
)
_DATE = re.compile(
    rf"(\d{{1,4}}([-/.]) ?\d\d?\2 ?\d{{1,4}}|\d\d?[-/. ]+{_MONTH}([-/, ]+\d{{2,4}})?"
    rf"|{_MONTH}[-/ ]\d{{1,4}}(, \d{{4}})?)"
    r"([ t]\d\d?:\d\d.*)?"
)
_END = r"(-?\d+(?:\.\d+)?)"
_RANGE = re.compile(rf"{_END} ?(?:[-\N{{EN DASH}}]|to) ?{_END}")
_OPEN_RANGES: dict[str, Callable[[float], tuple[float, float]]] = {
    rf"(?:>=|≥|at least) ?{_END}": lambda end: (end, inf),
    rf"{_END} ?(?:\+|plus|(?:or |and )?(?:more|over|above|up))": lambda end: (end, inf),
    rf"(?:>|over|above|more than) ?{_END}": lambda end: (end + 1, inf),
    rf"(?:<=|≤|at most|up to) ?{_END}": lambda end: (-inf, end),
    rf"{_END} ?(?:or|and) (?:less|fewer|under|below)": lambda end: (-inf, end),
    rf"(?:<|under|below|less than|fewer than) ?{_END}": lambda end: (-inf, end - 1),
}


def readings(cell: str) -> dict[str, float]:
    """The number that a cell is, for each decimal mark under which it is one.

    "7" has two readings that agree, "0.5" and "1,250.5" have one, and "1,250" has two that differ.
    """
    text = plain(cell).replace("\N{MINUS SIGN}", "-")
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, grammar in _GRAMMARS.items()
        if grammar.fullmatch(text)
    }


def number(cell: str) -> float | None:
    """A cell's number, taking a mark that could be either kind for a decimal mark."""
    return min(readings(cell).values(), key=abs, default=None)


def bounds(cell: str) -> tuple[float, float] | None:
    """The ends of a number, or of a range such as 10-14, 3+ or <5. The last is taken to end at 4."""
    if (value := number(cell)) is not None:
        return value, value
    if found := _RANGE.fullmatch(text := plain(cell)):
        return float(found[1]), float(found[2])
    for pattern, ends in _OPEN_RANGES.items():
        if found := re.fullmatch(pattern, text):
            return ends(float(found[1]))
    return None


def size(cell: str) -> float:
    """What a category is sorted by: its lower end, its only one, or the number that it starts with."""
    if ends := bounds(cell):
        return ends[0] if ends[0] > -inf else ends[1]
    found = re.match(_END, cell)
    return float(found[0]) if found else inf


def is_date(cell: str) -> bool:
    """Whether a cell is a date as spreadsheets show them: 2014-10-01, 10/14/2024, Oct-14 or 5. Sep."""
    return bool(_DATE.fullmatch(plain(cell)))
