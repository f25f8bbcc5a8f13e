"""Any activation in integers, as a table of straight segments."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .precision import Precision
from .program import Unit

MOST_SEGMENTS = 1000
Curve = tuple[tuple[int, int, int], ...]
"""Where each segment starts, its height there, and its slope."""


class TooRough(ValueError):
    """An activation that no short table follows."""


def follow(curve: Curve, z: np.ndarray, precision: Precision) -> np.ndarray:
    z, (starts, heights, slopes) = precision.saturated(z), np.array(curve).T
    at = np.searchsorted(starts, z, "right") - 1
    return np.asarray(heights[at] + ((z - starts[at]) * slopes[at] >> precision.slope_shift))


def sum_point(unit: Unit, sums: np.ndarray, size: float, precision: Precision) -> int:
    """For the sums of a unit whose values have that usual size. An exponential's are nothing like them."""

    def values(z: np.ndarray) -> np.ndarray:
        most = size * precision.limit / 2**precision.fraction
        return np.asarray(np.nan_to_num(unit.activate(z)).clip(-most, most))

    spread = precision.size(sums) or 1
    nudge = 1e-6 * (abs(sums) + min(spread, 1))
    slope = precision.size((values(sums + nudge) - values(sums)) / nudge)
    point = precision.point(min(spread, size / slope) if slope else spread)
    while True:
        reach = math.ldexp(precision.limit / 2, -point)
        if abs(values(sums.clip(-reach, reach)) - values(sums)).max() <= precision.tolerance * size:
            return point
        point -= 1


@lru_cache(256)
def fitted(
    name: str, settings: tuple[float, ...], points: tuple[int, int], precision: Precision
) -> tuple[Curve, int]:
    """From sums to values with these `points`. Also gives a bound on its values.

    Each segment is as long as the tolerance lets it be, which grows with values far above the usual size.
    """
    unit, limit = Unit(np.empty(0), np.empty(0), 0, name, settings), precision.limit
    most = limit * (1 - precision.tolerance) - 2

    def heights(z: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = np.nan_to_num(np.ldexp(unit.activate(np.ldexp(z, -points[0])), points[1]))
        return scaled.clip(-most, most)

    near_zero = np.geomspace(1, limit, 200).round()
    probes = np.r_[-near_zero, 0, near_zero]
    segments, start, bound = list[tuple[int, int, int]](), -limit, 0
    while start < limit:
        if len(segments) == MOST_SEGMENTS:
            raise TooRough(f"its activation {name} is too irregular for a table of integers")
        fits, (low, high) = {}, (start - 1, limit)
        while high - low > 1:
            end = (low + high) // 2
            fits[end] = _line(heights, start, end, probes, precision)
            low, high = (end, high) if fits[end][2] or end == start else (low, end)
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
) -> tuple[int, int, bool]:
    """A segment's height and slope, and whether it keeps the tolerance."""
    z = np.r_[start, probes[(probes > start) & (probes < end)], np.linspace(start, end, 33).round()]
    wanted, one = heights(z), 2**precision.slope_shift
    slope = round((wanted[-1] - wanted[0]) * one / max(end - start, 1))
    slope = max(-precision.limit, min(slope, precision.limit - 1))
    rest = wanted - np.floor((z - start) * slope / one)
    allowed = precision.tolerance * np.maximum(2**precision.fraction, abs(wanted) / 4)
    height = round(((rest - allowed).max() + (rest + allowed).min()) / 2)
    return height, slope, bool((abs(rest - height) <= allowed).all())
