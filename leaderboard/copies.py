"""Finding the entries that are one network in disguise."""

from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np

from .likeness import Fingerprint, fingerprint

__all__ = ["Fingerprint", "find_copies", "fingerprint"]

Key = TypeVar("Key", bound=Hashable)

ROUNDING = 1e-5
NOISE = 0.05


def find_copies(fingerprints: Mapping[Key, Fingerprint], owner: Callable[[Key], Hashable]) -> list[list[Key]]:
    """Groups of entries, each from two owners or more, that are the same network."""
    keys = sorted(fingerprints, key=repr)
    positions = np.array([fingerprints[key].position for key in keys])
    left, groups = np.ones(len(keys), bool), []
    for first, key in enumerate(keys):
        if left[first]:
            limit = NOISE if fingerprints[key].units >= 4 else ROUNDING
            near = left & (np.linalg.norm(positions - positions[first], axis=1) <= limit)
            left &= ~near
            groups.append([keys[index] for index in np.flatnonzero(near)])
    return [group for group in groups if len(set(map(owner, group))) > 1]
