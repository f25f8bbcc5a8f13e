"""What the trials on one machine share: the task, its profile, and an allowance of memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...engine import LANES
from ...engine.trainer import Stop
from ...tasks import Task
from ..profiles import profile_for
from ..recipe import Recipe
from ..training.dataset import architecture_for
from ..training.threads import thread_count
from .pareto import Preference

ROOM_FOR_COLUMNS, ROOM_FOR_TRIALS = 384 * 2**20, 448 * 2**20
NUMBERS_BESIDE_A_ROW = 28
"""Its target, weight and place in the shuffle, and its share of the columns that are being copied."""
THREADS_FOR_A_PLACE = 4
"""For each trial on all rows and columns that there is room for. Most trials need far less."""
COPIES_OF_WEIGHTS = 16
"""The optimiser's state, and checkpoints."""


class TrialResources:
    def __init__(self, task: Task) -> None:
        self.task, self.profile = task, profile_for(task, ROOM_FOR_COLUMNS)
        self.preference = Preference.of(task)
        self._free, self._freed = ROOM_FOR_TRIALS, threading.Condition()

    def threads(self, jobs: int | None) -> int:
        """No more than can be busy: each keeps some of the memory that it has used."""
        largest = 4 * len(self.profile.targets) * (len(self.task.columns) + NUMBERS_BESIDE_A_ROW)
        fed = max(2, THREADS_FOR_A_PLACE * ROOM_FOR_TRIALS // largest)
        return min(thread_count(jobs), thread_count(None), fed)

    @contextmanager
    def room_for(self, recipe: Recipe, rows: int, stop: Stop) -> Iterator[None]:
        """Wait until there is memory to train the recipe on so many rows. One that needs more runs alone."""
        plan = architecture_for(self.task, recipe)
        numbers = rows * (plan.inputs + NUMBERS_BESIDE_A_ROW) + plan.parameters * LANES * COPIES_OF_WEIGHTS
        needed = min(4 * numbers, ROOM_FOR_TRIALS)
        with self._freed:
            self._freed.wait_for(lambda: self._free >= needed)
            self._free -= needed
        try:
            stop.check()  # the time may have run out in the wait
            yield
        finally:
            with self._freed:
                self._free += needed
                self._freed.notify_all()
