"""What a profile must say."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from ...engine import Settings
from ...tasks import Encoder, Scaler, Task
from ...tasks.preprocessing import Scaling
from ..inputs import Input, searched_inputs
from ..recipe import Qualifier
from ..scaling import InputScaler

Rows = np.ndarray | slice
"""Picks among a task's training rows."""
Scaled = tuple[np.ndarray, InputScaler, Scaler]
"""Scaled inputs, what scaled them, and what scales the targets."""
Params = dict[str, Any]
Schedule = tuple[Settings, Qualifier | None]
ROW_WORK = 20
"""Work is multiply-adds for each restart. A row's activations and loss cost about as much as so many."""


class Profile(ABC):
    openings: tuple[tuple[int, float], ...]
    """The first trials' hidden units, and how many of the likeliest columns they take."""
    opening_activation: str
    opening_taper: float
    ceiling_growth: float
    """For each trial, until one passes."""
    work_per_second: float
    """No trial takes more than this for each second that the search has, unless one epoch does."""
    trials_queued: int
    """Beyond those that run. A long wait lets the ceiling fall below a recipe."""
    column_scale: float
    """How unlike two trials seem to the surrogate for each column that only one of them takes."""
    ranking_trust: int
    """The higher, the fewer trials stray far from the ranking of the columns."""
    eliminates_columns: bool
    """Whether there are rows enough to improve that ranking by backward elimination."""
    takes_short_steps: bool
    """Whether an error follows so smoothly from the size that it pays to stay just under the ceiling."""
    is_slow_to_judge: bool
    """Whether bounding a network's rounding on all rows takes longer than training it."""
    error_unit: float | None = None
    """A near miss, if the surrogate is to model distances from the threshold, and not ranks."""

    def __init__(self, task: Task) -> None:
        self.task, self.targets = task, task.targets("train")
        self.design_effect = task.metric.design_effect(self.targets)

    @cached_property
    def inputs(self) -> list[Input]:
        return searched_inputs(self.task)

    @abstractmethod
    def scaled(self, encoder: Encoder, scaling: Scaling, rows: Rows, has_bias: bool) -> Scaled: ...

    @abstractmethod
    def setting_ranges(self) -> dict[str, tuple[float, float]]:
        """The five training settings that the search chooses."""

    @abstractmethod
    def opening_settings(self, low: np.ndarray, high: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def work(self, ceiling: int, effort: float, share: float, asked: int, max_work: float) -> float:
        """For trial number `asked`. `effort` rises from 1 while no record falls, and `share` is by lot."""

    @abstractmethod
    def schedule(self, usual: Settings, params: Params, size: int, work: float, max_work: float) -> Schedule:
        """`usual` with its batches and epochs filled in, for a network of `size` parameters."""

    @abstractmethod
    def restarts(self, settings: Settings) -> range:
        """Those that a trial trains on all rows."""
