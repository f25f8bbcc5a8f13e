"""Finding the entries that are one network in disguise.

Training pulls honest networks together, and in the end only their random start keeps them apart. So a small
network is a copy only if it matches to float32's last digits. One with more units may also be a noisy copy,
if it is closer than such networks get honestly, and much closer than anyone else in the class is.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from .fingerprints import ONE, Fingerprint

Key = TypeVar("Key", bound=Hashable)

SAME_SLOPES = 5e-7
"""Slopes this close differ by float32's rounding alone."""
UNITS = (ONE, 2, 3, 4, 6, 8, 12)
NEAR = (0, 0.003, 0.008, 0.018, 0.035, 0.06, 0.1)
"""How far apart noisy copies may be, with so many different units."""
APART = (15, 15, 8, 4, 2.5, 2, 2)
"""How many times as far the nearest other entry must be."""


@dataclass
class _Cluster:
    members: list[int]
    units: float
    """The fewest that any of its networks has."""
    longest: float = 0
    """Of its links."""
    spread: float = 0
    """The root of its links' summed squares. A crowd of honest networks has short links, but many."""

    def stands_out(self, gap: float) -> bool:
        near, apart = (np.interp(self.units, UNITS, limits) for limits in (NEAR, APART))
        return bool(self.spread < near and gap >= apart * self.longest)


def same_network(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether they differ only by format, disguise and rounding, even if the network is anybody's."""
    return (
        one.version == other.version
        and math.dist(one.slopes, other.slopes) <= SAME_SLOPES
        and math.dist(one.position, other.position) <= max(one.rounding, other.rounding)
    )


def find_copies(fingerprints: Mapping[Key, Fingerprint], owner: Callable[[Key], Hashable]) -> list[list[Key]]:
    """Groups of entries, each from two owners or more, that share their weights."""
    keys = sorted(fingerprints, key=lambda key: (fingerprints[key].position, repr(key)))
    prints = dict(enumerate(fingerprints[key] for key in keys))
    exact = _exact_copies({number: one for number, one in prints.items() if not one.anybodys})
    noisy = _noisy_copies({number: one for number, one in prints.items() if one.is_current})
    group_of = {number: frozenset([number]) for number in prints}
    for members in chain(exact, noisy):
        joined = frozenset(chain(*{group_of[member] for member in members}))
        group_of.update(dict.fromkeys(joined, joined))
    groups = (sorted((keys[member] for member in group), key=repr) for group in set(group_of.values()))
    return sorted((group for group in groups if len(set(map(owner, group))) > 1), key=repr)


def _exact_copies(prints: dict[int, Fingerprint]) -> list[list[int]]:
    """In the order of one slope, an entry need only be compared with the last few groups."""
    groups: list[list[int]] = []
    for number, one in sorted(prints.items(), key=lambda item: item[1].slopes):
        start = bisect_left(groups, one.slopes[0] - SAME_SLOPES, key=lambda group: prints[group[0]].slopes[0])
        for group in groups[start:]:
            if same_network(prints[group[0]], one):
                group.append(number)
                break
        else:
            groups.append([number])
    return groups


def _noisy_copies(prints: dict[int, Fingerprint]) -> Iterator[list[int]]:
    """Join the entries, nearest first, and judge each cluster by the gap to the next that it joins."""
    if len(prints) < 2:
        return
    numbers = list(prints)
    clusters = {number: _Cluster([number], one.units) for number, one in prints.items()}
    for gap, *ends in sorted(_shortest_links(np.array([one.position for one in prints.values()]))):
        small, large = sorted((clusters[numbers[end]] for end in ends), key=lambda one: len(one.members))
        yield from (
            list(one.members) for one in (small, large) if len(one.members) > 1 and one.stands_out(gap)
        )
        large.members += small.members
        large.units, large.longest = min(large.units, small.units), gap
        large.spread = math.hypot(large.spread, small.spread, gap)
        for member in small.members:
            clusters[member] = large
    if large.stands_out(np.inf):
        yield large.members


def _shortest_links(positions: np.ndarray) -> Iterator[tuple[float, int, int]]:
    """Each link of the minimum spanning tree, by Prim's algorithm: its length and its ends.

    The entries not yet in the tree are kept at the front of the arrays, which `positions` is one of.
    """
    count = len(positions)
    numbers, norms = np.arange(count), np.square(positions).sum(axis=1)
    squares, nearest = np.full(count, np.inf), np.zeros(count, int)
    for left in range(count - 1, 0, -1):
        to_newest = norms[:left] + norms[left] - positions[:left] @ (2 * positions[left])
        closer = np.flatnonzero(to_newest < squares[:left])
        squares[closer], nearest[closer] = to_newest[closer], numbers[left]
        best = int(squares[:left].argmin())
        yield max(float(squares[best]), 0) ** 0.5, int(numbers[best]), int(nearest[best])
        for array in positions, numbers, norms, squares, nearest:
            array[best], array[left - 1] = array[left - 1], array[best].copy()
