"""Finding the entries that are one network in disguise.

Entries are copies if they are close for networks of their size, and also much closer to each other than to
anyone else. The second test lets a class show how alike honest networks get, on its task and its recipe.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .likeness import Fingerprint, fingerprint

__all__ = ["Fingerprint", "find_copies", "fingerprint", "same_network"]

Key = TypeVar("Key", bound=Hashable)

ROUNDING = 1e-5
"""Positions this close differ by float32's rounding alone."""
SIZES = (0, 1, 2, 3, 4, 12, 24, 48, 100)
NEAR = (0, 0.015, 0.015, 0.015, 0.015, 0.025, 0.05, 0.08, 0.12)
"""How far apart copies may be, at those sizes. Small networks converge honestly."""
APART = (300, 300, 100, 15, 8, 4, 2.5, 2, 2)
"""How many times as far the nearest other entry must be."""


@dataclass
class _Cluster:
    members: list[int]
    size: float
    """Of its largest network."""
    longest: float = 0
    """Of its links."""
    spread: float = 0
    """The root of its links' summed squares. A crowd of honest networks has short links, but many."""

    def stands_out(self, gap: float) -> bool:
        if self.longest <= ROUNDING:
            return gap > ROUNDING
        near, apart = (np.interp(self.size, SIZES, limits) for limits in (NEAR, APART))
        return bool(self.spread <= near and gap >= apart * self.longest)


def same_network(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether they differ only by format, disguise and rounding, even if the network is anybody's."""
    return math.dist(one.position, other.position) <= ROUNDING


def find_copies(fingerprints: Mapping[Key, Fingerprint], owner: Callable[[Key], Hashable]) -> list[list[Key]]:
    """Groups of entries, each from two owners or more, that are the same network."""
    compared = (key for key, one in fingerprints.items() if not one.anybodys)
    keys = sorted(compared, key=lambda key: (fingerprints[key].position, repr(key)))
    group_of = {}
    # A cluster comes after those inside it, so each entry ends in the largest that stands out.
    for number, members in enumerate(_standing_out([fingerprints[key] for key in keys])):
        group_of.update(dict.fromkeys(members, number))
    groups: dict[int, list[Key]] = {}
    for member in sorted(group_of, key=lambda member: repr(keys[member])):
        groups.setdefault(group_of[member], []).append(keys[member])
    return [group for group in groups.values() if len(set(map(owner, group))) > 1]


def _standing_out(prints: list[Fingerprint]) -> Iterator[list[int]]:
    """Join the entries, nearest first, and judge each cluster by the gap to the next that it joins."""
    if len(prints) < 2:
        return
    clusters = [_Cluster([number], one.size) for number, one in enumerate(prints)]
    for gap, *ends in sorted(_shortest_links(np.array([one.position for one in prints]))):
        small, large = sorted((clusters[end] for end in ends), key=lambda cluster: len(cluster.members))
        yield from (
            list(one.members) for one in (small, large) if len(one.members) > 1 and one.stands_out(gap)
        )
        large.members += small.members
        large.size, large.longest = max(large.size, small.size), gap
        large.spread = math.hypot(large.spread, small.spread, gap)
        for member in small.members:
            clusters[member] = large
    if clusters[0].stands_out(np.inf):
        yield clusters[0].members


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
