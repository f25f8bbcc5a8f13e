"""Parting rows: a task's own split, folds for cross-validation, and rows held out for validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .errors import UnusableTask

MAX_BANDS = 10
"""A target of numbers is stratified by this many bands of equal size."""
FOLDS = 5


class Fold(NamedTuple):
    """Places among a task's training rows. In time order, rows later than the held ones are in neither."""

    fitted: np.ndarray
    held: np.ndarray


def row_hashes(columns: Sequence[np.ndarray], seed: int, *, part_repeats: bool) -> np.ndarray:
    """As good as random, but equal for rows that a network can't tell apart, unless those may be parted."""
    hashes = (np.arange(len(columns[0]), dtype=np.uint64) << np.uint64(32)) * part_repeats + np.uint64(
        seed + 1
    )
    for column in columns:
        hashes += np.where(np.isnan(column), np.inf, column + 0.0).astype(np.float32).view(np.uint32)
        for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:  # SplitMix64's
            hashes *= np.uint64(multiplier)
            hashes ^= hashes >> np.uint64(29)
    return hashes


def check_shares(test: float, private: float) -> None:
    if not (test > 0 and private >= 0 and test + private < 1):
        raise UnusableTask(
            f"the test and private shares are {test:g} and {private:g}: give shares such as 0.2, "
            "with some test rows and some left to train on"
        )


def split_rows(
    hashes: np.ndarray, targets: np.ndarray, *, are_classes: bool, test: float, private: float
) -> dict[str, np.ndarray]:
    """The test and the private rows: a stratified train-test split that keeps rows of one hash together."""
    check_shares(test, private)
    _, firsts, group_of, sizes = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    strata = targets[firsts]
    if not are_classes:
        bands = np.linspace(0, 1, min(MAX_BANDS, len(strata) // 10 + 1), endpoint=False)[1:]
        strata = np.searchsorted(np.quantile(targets, bands), strata)
    # A stratum's groups lie end to end, in the order of their hashes, and each goes where its middle falls.
    parts = np.zeros(len(sizes), np.int8)
    for stratum in np.unique(strata):
        groups = np.flatnonzero(strata == stratum)
        middles = (np.cumsum(sizes[groups]) - sizes[groups] / 2) / sizes[groups].sum()
        parts[groups] = np.searchsorted([1 - test - private, 1 - private], middles)
        if len(groups) > 1 and not (parts[groups] == 1).any():
            parts[groups[-1]] = 1
        parts[groups[0]] = 0
    if not parts.any():
        raise UnusableTask(
            f"there are only {len(sizes)} different rows, which leaves none to test on: add more rows"
        )
    rows = {"test": np.flatnonzero(parts[group_of] == 1), "private": np.flatnonzero(parts[group_of] == 2)}
    return {part: numbers for part, numbers in rows.items() if len(numbers)}


def stratified_places(targets: np.ndarray, random: "np.random.RandomState") -> np.ndarray:
    """Each row's place in the order of the targets, with ties settled by lot.

    Rows that are taken at even steps along it have the same mix of targets as the whole.
    """
    return np.argsort(np.lexsort((random.permutation(len(targets)), targets)))


def dealt_folds(keys: np.ndarray) -> list[Fold]:
    """Rows are dealt out in the order of their places, hashes or blocks, and equal ones together."""
    fold_of = np.unique(keys, return_inverse=True)[1] % FOLDS
    return [
        Fold(np.flatnonzero(fold_of != one), np.flatnonzero(fold_of == one)) for one in np.unique(fold_of)
    ]


def forward_folds(blocks: np.ndarray) -> list[Fold]:
    """Each of the later half of the blocks is held, the latest first, and all before it are fitted."""
    numbers = np.unique(blocks)
    later = numbers[::-1][: min(FOLDS, len(numbers) // 2)]
    return [Fold(np.flatnonzero(blocks < one), np.flatnonzero(blocks == one)) for one in later]


def last_blocks(blocks: np.ndarray, share: float) -> np.ndarray:
    """Whether each row is in the last blocks, as many as come nearest to a share of the rows, but not all."""
    numbers, sizes = np.unique(blocks, return_counts=True)
    after = 1 - np.cumsum(sizes)[:-1] / len(blocks)
    return np.asarray(blocks > numbers[np.abs(after - share).argmin()])


def held_out(places: np.ndarray, share: float) -> np.ndarray:
    """Whether each row is among a share of them, taken at even steps. Stored recipes replay by this."""
    count = max(1, round(share * len(places)))
    if count >= len(places):
        raise ValueError(f"holding out {share:g} of {len(places):,} training rows leaves none to train on")
    return np.isin(places, (2 * np.arange(count) + 1) * len(places) // (2 * count))
