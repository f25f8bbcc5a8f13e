"""Numbers as people write them, with a decimal point or a decimal comma."""

import re

from .text import plain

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


def is_date(cell: str) -> bool:
    """Whether a cell is a date as spreadsheets show them: 2014-10-01, 10/14/2024, Oct-14 or 5. Sep."""
    return bool(_DATE.fullmatch(plain(cell)))
