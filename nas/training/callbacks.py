"""Which epoch of a training run is kept: the last, or one that early stopping or the monitor picks.

Both only look at checkpoints. Whichever they pick replays from the recipe and the training rows alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...engine.trainer import Array, Examples


@dataclass(frozen=True)
class EarlyStopping:
    """Stop when the watched loss has not fallen for `patience` looks, and keep the epoch with the lowest."""

    patience: int
    every: int = 1
    """Epochs from one look to the next."""
    validation: float = 0.2
    """The share of the training rows that is held out to be watched. With 0, the test rows are."""

    def __post_init__(self) -> None:
        if self.patience < 1 or self.every < 1:
            raise ValueError("the patience, and the epochs between looks, must each be at least 1")


@dataclass(frozen=True)
class Monitor:
    """Keep the epoch with the best training accuracy, if that is above `minimum` and near the test's."""

    minimum: float = 0.8
    gap: float = 0.05

    def __post_init__(self) -> None:
        if not (0 <= self.minimum < 1 and 0 <= self.gap <= 1):
            given = f"{self.minimum:g} and {self.gap:g}"
            raise ValueError(f"the monitor's minimum and gap are shares such as 0.8 and 0.05, not {given}")

    def accepts(self, training_errors: Array, test_errors: Array) -> Array:
        rounding = 1e-9  # 85% is within 5 points of 80%, whatever floats say
        is_near = np.abs(training_errors - test_errors) <= self.gap + rounding
        return np.asarray((1 - training_errors > self.minimum + rounding) & is_near)


MONITORED, LOWEST_LOSS, LAST = range(3)
"""The reasons for keeping an epoch, the best first."""


class Checkpoint(NamedTuple):
    reason: int
    error: float
    """Or the watched loss."""
    restart: int
    epoch: int
    weights: Array


BY_RESTART, BY_EPOCH = itemgetter(0, 1, 2, 3), itemgetter(0, 1, 3, 2)
"""Orders of checkpoints, the best first. They differ in what settles a tie."""


@dataclass
class CheckpointSelector:
    """Holds the best few checkpoints of some restarts, and takes in none that is worse than its best."""

    restarts: range
    order: Callable[[Checkpoint], tuple[float, ...]]
    count: int = 1
    best: list[Checkpoint] = field(default_factory=list)

    def offer(self, epochs: Sequence[int], checkpoints: Array, errors: Array, reason: int = LAST) -> None:
        """Shapes: (epochs,), (epochs, parameters, restarts) and (epochs, restarts)."""
        found = []
        for place in np.argsort(errors, axis=None, kind="stable")[: self.count].tolist():
            (at, lane), error = divmod(place, errors.shape[1]), errors.flat[place]
            if np.isfinite(error) and (not self.best or (reason, error) <= self.best[0][:2]):
                weights = checkpoints[at, :, lane].copy()
                found.append(Checkpoint(reason, error, self.restarts[lane], epochs[at], weights))
        self.best = sorted(self.best + found, key=self.order)[: self.count]


class Callbacks(NamedTuple):
    rows: tuple[Examples, ...] = ()
    """Measured after every epoch: the test rows, and then any validation rows."""
    stopping: EarlyStopping | None = None
    monitor: Monitor | None = None


class RestartTracker:
    """Runs the callbacks on some restarts. One has diverged if its training loss reaches `ceiling`."""

    def __init__(self, restarts: range, ceiling: Array, callbacks: Callbacks) -> None:
        self._ceiling, self._callbacks = ceiling, callbacks
        self.selector = CheckpointSelector(restarts, BY_RESTART)
        self.diverged, self.running = np.zeros(len(restarts), bool), np.ones(len(restarts), bool)
        self.epochs = np.zeros(len(restarts), int)
        """How many each has run, with finite losses."""
        self._lowest_loss, self._lowest_at = np.full(len(restarts), np.inf), np.zeros(len(restarts), int)

    def on_epoch_end(self, epoch: int, weights: Array, errors: Array, losses: Array, is_last: bool) -> None:
        """`errors` and `losses` have a row for the training rows, the test rows and any validation rows."""
        self.diverged[self.running] = (losses[0] >= self._ceiling)[self.running]
        self.running &= np.isfinite(losses[0])
        self.epochs[self.running] = epoch
        sound = self.running & ~self.diverged

        def offer(reason: int, eligible: Array, by: Array) -> None:
            self.selector.offer([epoch], weights[None], np.where(eligible, by, np.inf)[None], reason)

        if is_last:
            offer(LAST, sound, errors[0])
        if monitor := self._callbacks.monitor:
            offer(MONITORED, sound & monitor.accepts(errors[0], errors[1]), errors[0])
        if (stopping := self._callbacks.stopping) and epoch % stopping.every == 0:
            offer(LOWEST_LOSS, lower := sound & (losses[-1] < self._lowest_loss), losses[-1])
            self._lowest_loss[lower], self._lowest_at[lower] = losses[-1][lower], epoch
            self.running &= (epoch - self._lowest_at) // stopping.every < stopping.patience
