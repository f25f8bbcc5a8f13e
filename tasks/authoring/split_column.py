"""Splitting by a column that is no input: whole groups on one side, or the later times held out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...common.text import plain, unquoted
from ..errors import UnreadableTable, UnusableTask
from ..splits import check_shares, row_hashes
from ..tables.cells import place
from ..tables.source import MISSING, Block

BLOCKS = 10
MIN_TRAINING = 2
"""Groups or times, so that the training rows can be cross-validated."""
GROUPS_FOR_A_STRATUM = 10


@dataclass(frozen=True, eq=False)
class SplitColumn:
    name: str
    is_time: bool
    keys: np.ndarray
    """Each row's group, or its place in time, counted from 0."""
    labels: list[str]
    """Of each key."""

    @classmethod
    def read(
        cls, name: str, at: int, blocks: Iterable[Block], unit: str, missing: Iterable[str], *, is_time: bool
    ) -> Self:
        numbers: dict[str, int] = {}
        rows, places, gaps = [], [], MISSING - {"none"} | set(map(plain, missing))
        for block in blocks:
            words, which = block.columns[at].distinct()
            for word, first in zip(words, np.unique(which, return_index=True)[1].tolist(), strict=True):
                if plain(unquoted(word)) in gaps:
                    raise UnreadableTable(
                        f"{unit} {block.lines[first]} has no {name}, by which the rows are split: "
                        "fill it in, or remove the row"
                    )
                if word not in numbers:
                    numbers[word] = len(numbers)
                    places.append(place(word, unit, block.lines[first], name))
            rows.append(np.array([numbers[word] for word in words])[which])
        cells = [plain(unquoted(word)) for word in numbers]
        if is_time:
            from .times import time_ranks

            ranks = time_ranks(cells, places)
        else:  # 7, 007 and 7.0 are one group
            bare = [re.sub(r"^0*(\d+?)(?:[.,]0+)?$", r"\1", cell) for cell in cells]
            ranks = np.unique(np.array(bare, object), return_inverse=True)[1]
        spelt = list(numbers)
        labels = [spelt[first].strip() for first in np.unique(ranks, return_index=True)[1]]
        return cls(name, is_time, ranks[np.concatenate(rows)], labels)

    def split(
        self, targets: np.ndarray, *, are_classes: bool, test: float, private: float, seed: int
    ) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """The test and the private rows, and the training rows in blocks from which folds are made."""
        check_shares(test, private)
        sizes, least = np.bincount(self.keys), MIN_TRAINING + 1 + (private > 0)
        if len(sizes) < least:
            raise UnusableTask(
                f"{self.name} has only {len(sizes)} different {'times' if self.is_time else 'groups'}, and "
                f"a split by it takes at least {least}: choose another column"
                + ", or give --private 0"
                * (len(sizes) == least - 1 and private > 0)
            )
        order = np.arange(len(sizes)) if self.is_time else self._mixed(targets, are_classes, seed)
        train_end, test_end = np.searchsorted(_middles(sizes[order]), [1 - test - private, 1 - private])
        train_end = min(max(train_end, MIN_TRAINING), len(sizes) - 1 - (private > 0))
        test_end = min(max(test_end, train_end + 1), len(sizes) - (private > 0))
        train, *held = np.split(order, [train_end, test_end])
        ends = np.flatnonzero(np.diff((_middles(sizes[train]) * BLOCKS).astype(int))) + 1
        parts = zip(("test", "private"), held, strict=True)
        return {part: self._rows(keys) for part, keys in parts if len(keys)}, [
            self._rows(keys) for keys in np.split(train, ends)
        ]

    def in_words(self, parts: dict[str, np.ndarray]) -> str:
        """`parts` are the rows of each."""
        keys = {part: np.unique(self.keys[rows]) for part, rows in parts.items()}
        if self.is_time:
            spans = (f"{part} {self.labels[at[0]]} to {self.labels[at[-1]]}" for part, at in keys.items())
            return f"Split by the time in {self.name}, which is no input: {', '.join(spans)}."
        counts = (f"{len(at):,} {part}" for part, at in keys.items())
        return f"Split by the groups in {self.name}, which is no input: {', '.join(counts)}."

    def _rows(self, keys: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.keys, keys))

    def _mixed(self, targets: np.ndarray, are_classes: bool, seed: int) -> np.ndarray:
        """The groups in an order by lot, each stretch of which has about the same mix of targets.

        A group counts as of its rarest class, or goes by its mean.
        """
        count = len(self.labels)
        if are_classes:
            classes = targets.astype(np.intp)
            rarity, strata = np.bincount(classes).argsort(kind="stable").argsort(), np.full(count, np.inf)
            np.minimum.at(strata, self.keys, rarity[classes])
        else:
            means = np.bincount(self.keys, targets) / np.bincount(self.keys)
            bands = min(BLOCKS, count // GROUPS_FOR_A_STRATUM + 1)
            strata = np.searchsorted(np.quantile(means, np.arange(1, bands) / bands), means)
        lots, places = row_hashes([np.arange(count)], seed, part_repeats=False), np.empty(count)
        for stratum in np.unique(strata):
            groups = np.flatnonzero(strata == stratum)
            groups = groups[np.argsort(lots[groups])]
            places[groups] = _middles(np.bincount(self.keys)[groups])
        return np.lexsort((lots, places))


def _middles(sizes: np.ndarray) -> np.ndarray:
    """Where the middle of each falls, from 0 to 1, when they lie end to end."""
    return np.asarray((np.cumsum(sizes) - sizes / 2) / sizes.sum())
