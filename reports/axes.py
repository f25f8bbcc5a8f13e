"""Axes for the plots that templates draw themselves.

Those place everything by percentages, so they fit any screen with their text at full size, can hold links,
and are drawn quickly enough for a live page.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    place: Callable[[float], float]
    """From a value to a percentage of the way along."""
    ticks: list[float]


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 ... and their tenths that is no less than `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 5, 10, 20) if power * digit >= least)


def linear_axis(values: Collection[float]) -> Axis:
    low, high = min(values), max(values)
    margin = 0.08 * ((high - low) or abs(high) or 1)
    low, high = low - margin, high + margin
    step = round_step((high - low) / 7)
    ticks = [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(lambda value: round(100 * (value - low) / (high - low), 2), ticks)


def count_axis(counts: Collection[int]) -> Axis:
    """Logarithmic, since counts differ by ratios. A count of 0 stands at 1."""
    low, high = max(min(counts), 1) / 1.6, max(*counts, 1) * 1.6
    digits = (1,) if high > 1000 * low else (1, 3) if high > 100 * low else (1, 2, 5)
    ticks = [digit * 10.0**power for power in range(12) for digit in digits]
    return Axis(
        lambda count: round(100 * math.log(max(count, 1) / low) / math.log(high / low), 2),
        [tick for tick in ticks if low <= tick <= high],
    )
