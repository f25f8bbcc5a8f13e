"""A column's rows, counted into bars. A `guarded` histogram has no bar of few rows."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from ..common.number_display import tick_labels, ungrouped
from ..tasks import Column
from .axes import round_step
from .disclosure import MIN_NAMED, MIN_ROWS, without_extremes

MAX_BARS = 16
REST = "any other"


@dataclass(frozen=True)
class Groups:
    names: list[str]
    of_rows: np.ndarray
    """Each row's place in `names`."""


@dataclass(frozen=True)
class Bar:
    label: str
    start: int
    width: int
    """In steps of the axis. It is the bar's area that stands for its rows."""
    counts: list[int]
    """The rows of each group."""

    @property
    def height(self) -> float:
        return sum(self.counts) / self.width


@dataclass(frozen=True)
class Histogram:
    column: Column
    bars: list[Bar]
    captions: list[str]
    """Of each category's bar, or of the first and the last bar of numbers."""


def histogram(column: Column, cells: np.ndarray, colours: Groups, guarded: bool) -> Histogram | None:
    """None if there is nothing to show."""
    present = ~np.isnan(cells)
    cells, colours = cells[present], Groups(colours.names, colours.of_rows[present])
    if column.categories:
        kinds = commonest_categories(column, cells, MAX_BARS, guarded)
        if not kinds.names:
            return None
        counts = _count(kinds.of_rows, len(kinds.names), colours).tolist()
        bars = [Bar(name, place, 1, counts[place]) for place, name in enumerate(kinds.names)]
        return Histogram(column, bars, kinds.names)
    cells = without_extremes(cells) if guarded else cells
    if not len(cells) or (guarded and not np.ptp(cells)):
        return None
    edges = _edges(cells)
    counts = _count(np.searchsorted(edges[1:], cells, side="right"), len(edges), colours)
    spans = _pooled(counts.sum(axis=1), MIN_ROWS if guarded else 1)
    numbers = ungrouped(tick_labels(edges.tolist()))
    if not guarded and np.isin(cells, edges).all():
        labels = [numbers[span.start] for span in spans]
        captions = list(dict.fromkeys([labels[0], labels[-1]]))
    elif len(spans) > 1:
        labels = [f"below {numbers[spans[0].stop]}", *(f"from {numbers[span.start]}" for span in spans[1:])]
        captions = [f"< {numbers[spans[0].stop]}", f"≥ {numbers[spans[-1].start]}"]
    else:
        return None
    bars = [
        Bar(label, span.start, len(span), counts[span].sum(axis=0).tolist())
        for label, span in zip(labels, spans, strict=True)
    ]
    return Histogram(column, bars, captions)


def commonest_categories(column: Column, cells: np.ndarray, most: int, guarded: bool) -> Groups:
    """At most `most` groups: the commonest categories in the column's order, and one for any other.

    A category that these cells lack is never named. If none can be named, there are no groups.
    """
    positions = cells.astype(np.intp)
    sizes = np.bincount(positions, minlength=len(column.categories))
    named = [n for n in np.argsort(-sizes, kind="stable") if sizes[n] >= (MIN_NAMED if guarded else 1)]
    if len(named) >= most and np.count_nonzero(sizes) > most:
        del named[most - 1 :]
    if guarded and named and 0 < len(cells) - sizes[named].sum() < MIN_ROWS:
        named.pop()
    named.sort()
    places = np.full(len(sizes), len(named))
    places[named] = range(len(named))
    rest = [REST] if named and sizes[named].sum() < len(cells) else []
    return Groups([column.categories[n] for n in named] + rest, places[positions])


def _edges(cells: np.ndarray) -> np.ndarray:
    """Where each bar starts. The outer bars take in the tails, so that no outlier squeezes the rest."""
    low, high = np.quantile(cells, [0.01, 0.99], method="nearest")
    if low == high:
        low, high = cells.min(), cells.max()
    if low == high:
        return np.array([low])
    # Bars narrower than the gaps between the values, as between whole numbers, would be mostly empty.
    gap = np.diff(np.unique(cells.clip(low, high))).min()
    finest = gap if math.isclose(round_step(0.999 * gap), gap, rel_tol=0.001) else gap / 2.5
    step = Decimal(repr(round_step(max((high - low) / MAX_BARS, 0.999 * finest))))
    first, last = (math.floor(Decimal(repr(float(end))) / step) for end in (low, high))
    # In decimals, since 14 * 0.2 is above 2.8 in floats.
    return np.unique([float(step * number) for number in range(first, last + 1)])


def _count(bars: np.ndarray, bar_count: int, colours: Groups) -> np.ndarray:
    counts = np.zeros((bar_count, len(colours.names)), int)
    np.add.at(counts, (bars, colours.of_rows), 1)
    return counts


def _pooled(sizes: np.ndarray, fewest: int) -> list[range]:
    """Runs of neighbouring bars with `fewest` rows or more. The last bar must have that many of its own."""
    spans: list[range] = []
    start = 0
    for place, size in enumerate(sizes.tolist()):
        if (rows := sizes[start : place + 1].sum()) >= fewest:
            # A joined bar covers the empty ones before it too, or its edge would point at its first row.
            spans.append(range(place if rows == size else start, place + 1))
            start = place + 1
    return spans
