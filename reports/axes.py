"""Axes for the plots that templates draw themselves.

Those place everything by percentages, so they fit any screen with their text at full size, can hold links,
and are drawn quickly enough for a live page.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..common.number_display import tick_labels

CHARACTERS_ON_A_PHONE = 32


@dataclass(frozen=True)
class Axis:
    place: Callable[[float], float]
    """From a value to a percentage of the way along."""
    ticks: list[float]


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 ... and their tenths that is no less than `least`."""
    steps = (float(f"{digit}e{math.floor(math.log10(least))}") for digit in (1, 2, 5, 10, 20))
    return next(step for step in steps if step >= least)


def have_room(ticks: Sequence[float], place: Callable[[float], float], characters: int) -> bool:
    """Whether the ticks' labels stand clear of each other, along an axis that is so many characters long."""
    labelled = zip(map(place, ticks), map(len, tick_labels(ticks)), strict=True)
    return all(
        abs(right - left) / 100 * characters >= (one + other) / 2 + 1
        for (left, one), (right, other) in pairwise(labelled)
    )


def log_ticks(low: float, high: float, characters: int) -> list[float]:
    """As many round counts as have room on a logarithmic axis."""

    def place(count: float) -> float:
        return 100 * math.log(count / low) / math.log(high / low)

    for digits, stride in ((1, 2, 5), 1), ((1, 3), 1), ((1,), 1), ((1,), 2), ((1,), 3):
        ticks = [digit * 10.0**power for power in range(0, 12, stride) for digit in digits]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if have_room(ticks, place, characters):
            break
    return ticks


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
    return Axis(
        lambda count: round(100 * math.log(max(count, 1) / low) / math.log(high / low), 2),
        log_ticks(low, high, CHARACTERS_ON_A_PHONE),
    )
