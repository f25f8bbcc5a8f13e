"""Sixteen restarts of one architecture, trained side by side."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba.core import event

from . import loop
from .lanes import aligned
from .layout import layout
from .losses import LOSSES
from .optimisers import OPTIMISERS
from .plan import LANES, MAX_PARAMETERS, Architecture, Settings

Array = np.ndarray


class Stopped(Exception):
    """The work was cut short by a `Stop`."""


class Stop:
    """A switch that any thread can throw. Compiled loops look at it every few rows."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.flag[0] = 1


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows of shape (n, inputs) and their n targets, laid out in memory as the loop needs them."""

    rows: Array
    targets: Array

    def __post_init__(self) -> None:
        if self.rows.ndim != 2 or self.targets.shape != self.rows.shape[:1] or not len(self.rows):
            raise ValueError(f"rows of shape {self.rows.shape} don't go with targets {self.targets.shape}")
        for name in ("rows", "targets"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float32, ["C", "W", "E"]))


class Cohort:
    """Restarts 16 * number to 16 * number + 15 of a seed. They share their batches, and may be bred.

    A checkpoint is the weights of all sixteen, of shape (parameters, 16).
    """

    def __init__(
        self,
        architecture: Architecture,
        settings: Settings,
        training: Examples,
        seed: int,
        number: int = 0,
        stop: Stop | None = None,
    ) -> None:
        if (size := architecture.parameters) > MAX_PARAMETERS:
            raise ValueError(f"the engine trains at most {MAX_PARAMETERS:,} parameters, not {size:,}")
        self.architecture, self.settings = architecture, settings
        self.epoch = 0
        self._training, self._stop = self._fitting(training), stop or Stop()
        self._loss = list(LOSSES).index(architecture.loss)
        self._layers, scratch_size = layout(architecture)
        self._scratch = aligned(scratch_size)
        self._state, self._errors_met = aligned(4, architecture.parameters), aligned()
        # RandomState, because NumPy promises never to change its streams: a recipe must replay for good.
        random = np.random.RandomState([seed % 2**32, seed >> 32, number])
        for plan, block in zip(architecture.layers, architecture.by_layer(self.weights), strict=True):
            limit = settings.initial_scale * np.sqrt(6 / (plan.inputs + plan.units))
            block[:, : plan.inputs] = random.uniform(-limit, limit, (plan.units, plan.inputs, LANES))
        self._keys = random.randint(2**63, size=settings.epochs, dtype=np.int64)
        falling = np.linspace(
            1, settings.final_rate, min(settings.generation or settings.epochs, settings.epochs)
        )
        self._rates = settings.learning_rate * falling

    @property
    def weights(self) -> Array:
        """The present checkpoint. It is a view, which training changes."""
        weights: Array = self._state[0]
        return weights

    def advance(self, epochs: int, *, keep_all: bool = False) -> Array:
        """Train on, but not past the last epoch. Returns each epoch's checkpoint, or just the latest."""
        settings, keys = self.settings, self._keys[self.epoch : self.epoch + epochs]
        checkpoints = aligned(len(keys) if keep_all else min(len(keys), 1), self.architecture.parameters)
        finished = loop.compiled_train_epochs(
            self._layers,
            self._loss,
            list(OPTIMISERS).index(settings.optimiser),
            min(settings.batch_size, len(self._training.rows)),
            float(settings.momentum),
            float(settings.weight_decay),
            float(settings.give_up),
            self._rates,
            keys,
            self.epoch,
            self._training.rows,
            self._training.targets,
            self._state,
            self._errors_met,
            self._scratch,
            checkpoints,
            self._stop.flag,
        )
        if finished < len(keys):
            raise Stopped
        self.epoch += finished
        return checkpoints

    def errors(self, checkpoints: Array, examples: Examples) -> Array:
        """The share of wrong classes, or the mean squared error, of shape (checkpoints, 16).

        It is infinite for a network that has diverged.
        """
        held, totals = aligned(len(checkpoints), self.architecture.parameters), aligned(len(checkpoints))
        held[...] = checkpoints
        rows, targets = self._fitting(examples).rows, examples.targets
        seen = loop.compiled_sum_errors(
            self._layers, self._loss, held, rows, targets, self._scratch, totals, self._stop.flag
        )
        if seen < len(rows):
            raise Stopped
        sound = np.isfinite(totals) & (np.isfinite(held).all() or np.isfinite(held).all(axis=1))
        return np.where(sound, totals.astype(np.float64) / len(rows), np.inf)

    def _fitting(self, examples: Examples) -> Examples:
        """The compiled loop checks no bounds, so the width is checked here."""
        if examples.rows.shape[1] != self.architecture.inputs:
            raise ValueError(f"rows have {examples.rows.shape[1]} columns, not {self.architecture.inputs}")
        return examples


def prepare(on_compile: Callable[[], None] = lambda: None) -> None:
    """Load the compiled loop. If it must be compiled first, which takes some seconds, call `on_compile`."""
    unannounced = [on_compile]

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while unannounced:
                unannounced.pop()()

        def on_end(self, _: object) -> None:
            pass

    examples = Examples(np.zeros((1, 1)), np.zeros(1))
    cohort = Cohort(Architecture(1, (), 1, "mean_squared_error"), Settings(epochs=1), examples, seed=0)
    with event.install_listener("numba:compile", Announcer()):
        cohort.errors(cohort.advance(1), examples)
