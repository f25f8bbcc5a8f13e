"""Sixteen restarts of one architecture, trained side by side."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba.core import event

from . import loop
from .activations import TRAINABLE
from .lanes import aligned
from .layers import Activate, Dense, Layer
from .losses import LOSSES
from .optimisers import OPTIMISERS
from .plan import LANES, Architecture, Settings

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
    """Rows of shape (n, inputs) and their n targets, in the one memory layout that the loop is compiled for."""

    rows: Array
    targets: Array

    def __post_init__(self) -> None:
        if self.rows.ndim != 2 or self.targets.shape != self.rows.shape[:1] or not len(self.rows):
            raise ValueError(f"rows of shape {self.rows.shape} don't go with targets {self.targets.shape}")
        for name in ("rows", "targets"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float32, "CWE"))


class Cohort:
    """Restarts 16 * number to 16 * number + 15 of a seed. They share their batches and nothing else.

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
        self.architecture, self.settings = architecture, settings
        self.epoch = 0
        self._training, self._stop = self._fitting(training), stop or Stop()
        self._loss = list(LOSSES).index(architecture.loss)
        self._layers, scratch_size = _layout(architecture)
        self._scratch = aligned(scratch_size)
        self._state = aligned(4, architecture.parameters)
        # RandomState, because NumPy promises never to change its streams: a recipe must replay for good.
        random = np.random.RandomState([seed % 2**32, seed >> 32, number])
        for layer in _by_layer(architecture, self.weights):
            units, inputs = len(layer), layer.shape[1] - 1
            limit = settings.initial_scale * np.sqrt(6 / (inputs + units))
            layer[:, :inputs] = random.uniform(-limit, limit, (units, inputs, LANES))
        self._keys = random.randint(2**63, size=settings.epochs, dtype=np.int64)
        progress = np.linspace(0, 1, settings.epochs)
        rates = settings.learning_rate * (1 + (settings.final_rate - 1) * progress)
        self._schedule = np.column_stack([rates, settings.give_up * np.minimum(2 * progress, 1)])

    @property
    def weights(self) -> Array:
        """The present checkpoint. It is a view, which training changes."""
        weights: Array = self._state[0]
        return weights

    def advance(self, epochs: int, *, keep_all: bool = False) -> Array:
        """Train on, to at most the last epoch. Returns the checkpoint after each epoch, or just the latest."""
        settings, span = self.settings, slice(self.epoch, self.epoch + epochs)
        epochs, batch_size = len(self._keys[span]), min(settings.batch_size, len(self._training.rows))
        checkpoints = aligned(epochs if keep_all else min(epochs, 1), self.architecture.parameters)
        finished = loop.compiled_train_epochs(
            self._layers,
            self._loss,
            list(OPTIMISERS).index(settings.optimiser),
            batch_size,
            float(settings.momentum),
            float(settings.weight_decay),
            self._schedule[span],
            self._keys[span],
            self.epoch * -(-len(self._training.rows) // batch_size),
            self._training.rows,
            self._training.targets,
            self._state,
            self._scratch,
            checkpoints,
            self._stop.flag,
        )
        if finished < epochs:
            raise Stopped
        self.epoch += epochs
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
        sound = np.isfinite(held).all(axis=1) & np.isfinite(totals)
        return np.where(sound, totals.astype(np.float64) / len(rows), np.inf)

    def _fitting(self, examples: Examples) -> Examples:
        """The compiled loop checks no bounds, so the width is checked here."""
        if examples.rows.shape[1] != self.architecture.inputs:
            raise ValueError(f"rows have {examples.rows.shape[1]} columns, not {self.architecture.inputs}")
        return examples


def layers_of(architecture: Architecture, weights: Array) -> list[Layer]:
    """One restart's weights, which are a column of a checkpoint, as Dense layers and their activations."""
    layers: list[Layer] = []
    for block, activation in zip(_by_layer(architecture, weights), architecture.activations, strict=True):
        layers += [Dense(block[:, :-1].T.copy(), block[:, -1].copy()), Activate(activation)]
    return layers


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


def _by_layer(architecture: Architecture, weights: Array) -> list[Array]:
    """Views of shape (units, inputs + 1, ...) on weights of shape (parameters, ...)."""
    blocks, start = [], 0
    for inputs, units in architecture.kernel_shapes:
        end = start + units * (inputs + 1)
        blocks.append(weights[start:end].reshape(units, inputs + 1, *weights.shape[1:]))
        start = end
    return blocks


def _layout(architecture: Architecture) -> tuple[Array, int]:
    """The loop's table of layers, and the lanes of scratch space that it needs.

    Scratch space starts with one row's outputs, and ends with a pass of input rows.
    """
    table, weights, scratch = [], 0, architecture.outputs
    codes = [*(TRAINABLE.index(layer.activation) for layer in architecture.hidden), -1]
    for (inputs, units), code in zip(architecture.kernel_shapes, codes, strict=True):
        values, deltas = scratch, scratch + (units + 1) * loop.PASS
        table.append([inputs + 1, units, code, weights, values, deltas])
        weights, scratch = weights + (inputs + 1) * units, deltas + units * loop.PASS
    return np.array(table, np.int64), scratch + architecture.inputs + 1
