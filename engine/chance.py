"""Random numbers inside compiled code: SplitMix64, which needs no state but a key and a counter."""

import numpy as np

from .lanes import inlined, keep_loops_rolled


@inlined
def _bits(key: int, counter: int) -> np.uint64:
    """32 random bits."""
    state = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state >> np.uint64(32)


@inlined
def uniform(key: int, counter: int) -> float:
    """From 0 up to 1."""
    return float(_bits(key, counter)) / 2**32


@inlined
def shuffle(order: np.ndarray, key: int) -> None:
    """Fill `order` with the permutation that belongs to `key`."""
    keep_loops_rolled()
    for i in range(len(order)):
        j = (_bits(key, i) * np.uint64(i + 1)) >> np.uint64(32)
        order[i] = order[j]
        order[j] = i
