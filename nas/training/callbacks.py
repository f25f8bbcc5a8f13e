"""Which epoch of a training run is kept: the last, or one that early stopping or the monitor picks.

Both only look at checkpoints. Whichever they pick replays from the recipe and the training rows alone.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Array = np.ndarray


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
"""The grounds for keeping an epoch, the best first."""


class Checkpoint(NamedTuple):
    """Of two restarts, the one that sorts first is the better."""

    reason: int
    error: float
    """On the training rows, or else the watched loss."""
    restart: int
    epoch: int
    weights: Array


class Keeper:
    """Follows some restarts from epoch to epoch, and holds each one's best checkpoint so far."""

    def __init__(
        self, restarts: range, ceiling: Array, stopping: EarlyStopping | None, monitor: Monitor | None
    ) -> None:
        """A restart has diverged while its training loss is not below its `ceiling`."""
        self._restarts, self._ceiling, self._stopping, self._monitor = restarts, ceiling, stopping, monitor
        self.diverged = np.zeros(len(restarts), bool)
        self.running = np.ones(len(restarts), bool)
        self.epochs = np.zeros(len(restarts), int)
        """How many each has run, with finite losses."""
        self._errors = np.full((3, len(restarts)), np.inf)
        self._kept_at = np.zeros((3, len(restarts)), int)
        self._weights: dict[tuple[int, int], Array] = {}

    def on_epoch_end(
        self, epoch: int, checkpoint: Array, errors: Array, losses: Array, is_last: bool
    ) -> None:
        """`errors` and `losses` have a row for the training rows, the test rows and any validation rows."""
        self.diverged[self.running] = (losses[0] >= self._ceiling)[self.running]
        self.running &= np.isfinite(losses[0])
        self.epochs[self.running] = epoch
        if is_last:
            self._offer(LAST, epoch, checkpoint, errors[0])
        if self._monitor:
            accepted = self._monitor.accepts(errors[0], errors[1])
            self._offer(MONITORED, epoch, checkpoint, np.where(accepted, errors[0], np.inf))
        if self._stopping and epoch % self._stopping.every == 0:
            self._offer(LOWEST_LOSS, epoch, checkpoint, losses[-1])
            looks_in_vain = (epoch - self._kept_at[LOWEST_LOSS]) // self._stopping.every
            self.running &= looks_in_vain < self._stopping.patience

    def _offer(self, reason: int, epoch: int, checkpoint: Array, errors: Array) -> None:
        for lane in np.flatnonzero(self.running & ~self.diverged & (errors < self._errors[reason])).tolist():
            self._errors[reason, lane], self._kept_at[reason, lane] = errors[lane], epoch
            self._weights[reason, lane] = checkpoint[:, lane].copy()

    def best(self) -> Checkpoint | None:
        """None if every restart has diverged."""
        found = (
            Checkpoint(
                place[0], self._errors[place], self._restarts[place[1]], int(self._kept_at[place]), weights
            )
            for place, weights in self._weights.items()
        )
        return min(found, key=lambda kept: kept[:3], default=None)
