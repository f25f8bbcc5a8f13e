"""The rows of a fit, with their weights and groups, and the tasks that are cut from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...tasks import Task
from ...tasks.definition import Split
from ...tasks.row_ranges import entries
from ...tasks.splits import row_hashes, split_rows, stratified_places
from ..training.dataset import spread_rows

FOLDS, ENOUGH_HELD_OUT = 5, 20_000
BY_CHANCE = 0.01
"""Copies of a row are separate cases if independent columns would give at least so many."""
MAX_GROWTH, MAX_COPIES = 10, 10_000
"""Whole weights are spelt out as rows if that gives at most so many times the rows, or so many in all."""
SEARCHED_GROWTH, ENOUGH_SEARCHED = 3, 50_000


@dataclass(frozen=True, eq=False)
class Sample:
    task: Task
    """All its rows are training rows."""
    weights: np.ndarray
    """Their mean is 1."""
    groups: np.ndarray
    """A hash for each row. Equal ones stay on one side of every split."""
    test: np.ndarray
    private: np.ndarray

    @classmethod
    def of(
        cls,
        task: Task,
        weights: np.ndarray,
        groups: np.ndarray | None,
        *,
        test: float,
        private: float,
        seed: int,
    ) -> Self:
        """It is the same for any order of the rows, and for a row of weight 2 as for that row twice.

        Copies become one heavier row, which can't be on both sides of a split, unless chance explains them.
        """
        columns = [*task.table.T, *([] if groups is None else [groups])]
        _, firsts, cases = np.unique(
            row_hashes(columns, seed, part_repeats=False), return_index=True, return_inverse=True
        )
        weights = np.bincount(cases, weights)
        if (weights % 1 == 0).all() and weights.sum() <= max(MAX_GROWTH * len(cases), MAX_COPIES):
            copies = np.where(_expected_copies(task.table[firsts], weights) >= BY_CHANCE, weights, 1).astype(
                int
            )
            firsts, weights = firsts.repeat(copies), (weights / copies).repeat(copies)
        task = _with_split(task.with_table(np.asfortranarray(task.table[firsts])))
        keys = np.arange(len(firsts)) if groups is None else groups[firsts]
        hashes, are_classes = row_hashes([keys], seed, part_repeats=False), task.metric.is_classification
        parts = split_rows(hashes, task.targets("train"), are_classes=are_classes, test=test, private=private)
        if "test" not in parts:
            raise ValueError("no row is left to test on: give a larger share as test, or more groups")
        if task.metric.two_classes and not all(
            np.ptp(task.targets("train")[rows]) for rows in parts.values()
        ):
            raise ValueError(f"the rarer class has too few rows or groups to split for {task.metric.name}")
        return cls(task, weights / weights.mean(), hashes, parts["test"], parts.get("private", firsts[:0]))

    def scored_weights(self, rows: np.ndarray) -> np.ndarray:
        """What each of these rows weighs among them, with mean 1, once any classes are balanced."""
        weights = self.weights[rows]
        if self.task.metric.balanced:
            classes = self.task.targets("train")[rows].astype(np.intp)
            weights = weights / np.bincount(classes, weights)[classes]
        return np.asarray(weights / weights.mean())

    def training_weights(self, rows: np.ndarray) -> np.ndarray:
        """The same, but for F1 a rare positive class weighs more, as in `Metric.row_weights`."""
        weights = self.scored_weights(rows)
        if self.task.metric.positive is not None and (found := self.task.targets("train")[rows] == 1).any():
            weights = weights * np.where(found, np.average(found, weights=weights) ** -0.5, 1)
        return np.asarray(weights / weights.mean())

    def design_effect(self, rows: np.ndarray) -> float:
        metric, of_weights = self.task.metric, float(np.square(self.scored_weights(rows)).mean())
        return of_weights * (1 if metric.balanced else metric.design_effect(self.task.targets("train")[rows]))

    def for_search(self, *, is_whole: bool) -> Task:
        """The search knows no weights, so heavy rows are repeated for it, each within its own part.

        Unless it `is_whole`, it has only enough rows to tell good recipes from bad ones.
        """
        unit, every = max(self.weights.min(), 1 / SEARCHED_GROWTH), np.arange(len(self.weights))
        rows = np.repeat(every, np.rint(self.weights / unit).clip(1).astype(np.intp))
        enough = round(ENOUGH_SEARCHED * self.design_effect(every))
        if not is_whole and len(rows) > enough:
            parts = np.isin(rows, self.test) + 2 * np.isin(rows, self.private)
            order = np.lexsort((self.task.targets("train")[rows], parts))
            firsts = np.unique(parts[order], return_index=True)[1]  # so that no part is left empty
            rows = rows[np.sort(order[np.union1d(spread_rows(len(rows), enough, 0), firsts)])]
        task = self.task.with_table(np.asfortranarray(self.task.table[rows]))
        test, private = (np.flatnonzero(np.isin(rows, part)) for part in (self.test, self.private))
        return _with_split(task, test=test, private=private)

    def folds(self) -> list[Task]:
        """Tasks whose test rows are held out in turn: first any private rows, and then enough of the rest."""
        rest = np.delete(np.arange(len(self.groups)), self.private)
        _, firsts, group_of = np.unique(self.groups[rest], return_index=True, return_inverse=True)
        places = stratified_places(self.task.targets("train")[rest[firsts]], np.random.RandomState(0))
        fold_of = places[group_of] % (FOLDS - bool(len(self.private)))
        folds, held = [], 0
        for rows in self.private, *(rest[fold_of == fold] for fold in np.unique(fold_of)):
            if len(rows) and held < ENOUGH_HELD_OUT:
                folds.append(_with_split(self.task, test=rows))
                held += len(rows)
        return folds


def _with_split(task: Task, **parts: np.ndarray) -> Task:
    listed = {part: entries(rows) for part, rows in parts.items() if len(rows)}
    return task.redefined(split=Split.model_validate(listed))


def _expected_copies(table: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of each row, among so many rows whose columns are drawn independently."""
    expected = np.full(len(table), counts.sum())
    for column in table.T:
        values = np.unique(column, return_inverse=True)[1]
        expected *= np.bincount(values, counts)[values] / counts.sum()
    return expected
