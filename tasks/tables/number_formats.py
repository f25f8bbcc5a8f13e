"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from math import ceil, floor, inf, nextafter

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
    r"|d[eéi][cz])"
    # Only as the name of a month goes on, so that "2. Married" is no date.
    r"([a-z]|uar[iy]?|vier|eiro|ro|naio|ruar[iy]?|rero|rier|ereiro|braio|ch|zo|ço|il|ile|gio|io|ho|let|gno"
    r"|lio|ust[iu]?s?|sto|t?i?[et]?(em|o|u)b(er|re|ro))?\.?"
)
_DATE = re.compile(
    rf"(\d{{1,4}}([-/.]) ?\d\d?\2 ?\d{{1,4}}|\d\d?[-/. ]+{_MONTH}([-/, ]+\d{{2,4}})?"
    rf"|{_MONTH}[-/ ]\d{{1,4}}(, \d{{4}})?)"
    r"([ t]\d\d?:\d\d.*)?"
)
_END = r"(-?\d+(?:\.\d+)?)"
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_RANGE = re.compile(rf"{_END} ?(?:[-\N{{EN DASH}}]|to) ?{_END}")
_INTERVAL = re.compile(r"([(\[])(-?\d+(?:\.\d+)?|-inf), (-?\d+(?:\.\d+)?|inf)([)\]])")  # as pandas.cut writes
_LIKE_A_DATE = re.compile(r"\d\d? ?[-\N{EN DASH}] ?\d\d?")
_WAS_A_RANGE = re.compile(r"[2-5]\d{4}|\d\d?/\d\d?")  # a date as its serial number, or without its year
_OPEN_RANGES: dict[str, Callable[[float], tuple[float, float]]] = {
    rf"(?:>=|≥|at least) ?{_END}": lambda end: (end, inf),
    rf"{_END} ?(?:\+|plus|(?:or |and )?(?:more|over|above|up))": lambda end: (end, inf),
    rf"(?:>|over|above|more than) ?{_END}": lambda end: (nextafter(end, inf), inf),
    rf"(?:<=|≤|at most|up to) ?{_END}": lambda end: (-inf, end),
    rf"{_END} ?(?:or|and) (?:less|fewer|under|below)": lambda end: (-inf, end),
    rf"(?:<|under|below|less than|fewer than) ?{_END}": lambda end: (-inf, nextafter(end, -inf)),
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
    """The least and the greatest float in a number, or in a range such as 10-14, 3+, <5 or (0, 5]."""
    if (value := number(cell)) is not None:
        return value, value
    if found := _RANGE.fullmatch(text := _THOUSANDS.sub("", plain(cell))):
        return float(found[1]), float(found[2])
    if found := _INTERVAL.fullmatch(text):
        low, high = float(found[2]), float(found[3])
        return (
            nextafter(low, inf) if found[1] == "(" and low > -inf else low,
            nextafter(high, -inf) if found[4] == ")" and high < inf else high,
        )
    for pattern, ends in _OPEN_RANGES.items():
        if found := re.fullmatch(pattern, text):
            return ends(float(found[1]))
    return None


def is_range(cell: str) -> bool:
    return number(cell) is None and bounds(cell) is not None


def size(cell: str) -> float:
    """What a category is sorted by: its lower end, its only one, or the number that it starts with.

    An end that a range leaves out moves in by one in its last digit: <5 gives 4, and <0.5 gives 0.4.
    """
    if (value := number(cell)) is not None:
        return value
    if not (ends := bounds(cell)) or ends == (-inf, inf):
        found = re.match(_END, cell)
        return float(found[0]) if found else inf
    end, inwards = (ends[0], ceil) if ends[0] > -inf else (ends[1], floor)
    decimals = max(map(len, re.findall(r"\.(\d+)", cell)), default=0)
    return float(inwards(Decimal(repr(end)).scaleb(decimals)) / 10**decimals)


def is_date(cell: str) -> bool:
    """Whether a cell is a date as spreadsheets show them: 2014-10-01, 10/14/2024, Oct-14 or 5. Sep."""
    return bool(_DATE.fullmatch(plain(cell)))


def was_a_range(cell: str, others: Iterable[str]) -> bool:
    """Whether a cell is what a spreadsheet makes of a range like the others: 45944 or 10/14 of 10-14."""
    return bool(_WAS_A_RANGE.fullmatch(cell.strip())) and any(map(_LIKE_A_DATE.fullmatch, others))
