"""Numbers as they are shown to a reader, on pages and in the terminal."""

import math
import re
from collections.abc import Sequence
from decimal import Context, Decimal
from itertools import pairwise

DIGITS = 5
ALL_DIGITS = 17
"""These tell any two floats apart."""


def show_number(value: float, digits: int = DIGITS) -> str:
    """137,320, 2.8 or 0.00012346: `digits` significant digits, but all of those before the point.

    Only what is below a billionth, or has over fifteen digits before the point, gets an exponent.
    """
    if not math.isfinite(value) or (value and not 1e-9 <= abs(value) < 1e15):
        return f"{value:.{min(digits, 15)}g}"
    exact = Decimal(repr(float(value) + 0.0))  # adding 0 drops the sign of -0.0
    return f"{exact.normalize(Context(max(digits, exact.adjusted() + 1))):,f}"


def ungrouped(shown: Sequence[str]) -> list[str]:
    """One column's numbers, without their commas if all that have one may be years."""
    may_be_years = all(re.fullmatch(r"[12],\d{3}(\.\d+)?", text) for text in shown if "," in text)
    return [text.replace(",", "") if may_be_years else text for text in shown]


def show_percent(share: float, decimals: int = 2) -> str:
    return f"{Decimal(repr(float(share))):z,.{decimals}%}"


def tick_labels(ticks: Sequence[float]) -> list[str]:
    """Labels that tell the ticks apart and are short: -122.35, 250,000 or, in round millions, 2.5M."""
    gaps = [high - low for low, high in pairwise(sorted(set(ticks)))]
    if not gaps:
        return [show_number(tick) for tick in ticks]
    decimals = 2 - math.floor(math.log10(min(gaps)))
    rounded = [round(float(tick), decimals) for tick in ticks]
    for unit, suffix in (1e12, "T"), (1e9, "B"), (1e6, "M"):
        if unit <= max(map(abs, rounded)) < 1e15 and min(gaps) >= unit / 100:
            return [show_number(tick / unit, 15) + suffix if tick else "0" for tick in rounded]
    return [show_number(tick, 15) for tick in rounded]
