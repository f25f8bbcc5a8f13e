"""Sixteen restarts of one architecture, trained side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .kernels import loop
from .kernels.batches import Data
from .kernels.buffers import SINGLE_PASS, layout, slots_for
from .kernels.compiler import address_of, collector_paused
from .kernels.cost_model import TeamTuner
from .kernels.pointers import aligned
from .kernels.team import team_of
from .training.architecture import LANES, MAX_PARAMETERS, Architecture
from .training.initialisers import seeded
from .training.losses import LOSSES
from .training.optimisers import OPTIMISERS
from .training.settings import Settings

Array = np.ndarray
WORK_SCORED_TOGETHER = 100_000_000
"""A single network's weights times rows. It doesn't follow the number of threads, or the rounding would."""
_NO_TOTALS, (_ALONE,) = aligned(0, 0), team_of(1)


class Stopped(Exception):
    """The work was cut short by a `Stop`."""


class Stop:
    """A switch that any thread can throw. Compiled loops look at it every few rows."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise Stopped


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows of shape (n, inputs) and their n targets, laid out in memory as the loop needs them."""

    rows: Array
    targets: Array
    weights: Array | None = None
    """How much each row counts, in gradients and in errors. Their mean should be 1."""
    measure: Callable[[Array, Array], float] | None = None
    """(output pre-activations, targets) -> an error that the loop can't sum row by row. It is far slower."""

    def __post_init__(self) -> None:
        if self.rows.ndim != 2 or self.targets.shape != self.rows.shape[:1] or not len(self.rows):
            raise ValueError(f"rows of shape {self.rows.shape} don't go with targets {self.targets.shape}")
        for name in ("rows", "targets"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float32, ["C", "W", "E"]))

    @cached_property
    def labels(self) -> Array:
        weights = np.ones_like(self.targets) if self.weights is None else self.weights
        return np.column_stack([self.targets, weights]).astype(np.float32, order="C")


class Cohort:
    """Restarts 16 * number to 16 * number + 15 of a seed. They share their batches, and may be bred.

    A checkpoint is the weights of all sixteen, of shape (parameters, 16). With `lane`, only the restart in
    that lane is trained, to exactly the same weights, and a checkpoint has just its column. If it is
    large enough, up to `threads` threads share its work, which never changes a weight or an error.
    """

    def __init__(
        self,
        architecture: Architecture,
        settings: Settings,
        training: Examples,
        seed: int,
        number: int = 0,
        stop: Stop | None = None,
        lane: int | None = None,
        threads: int = 1,
    ) -> None:
        if (size := architecture.parameters) > MAX_PARAMETERS:
            raise ValueError(f"the engine trains at most {MAX_PARAMETERS:,} parameters, not {size:,}")
        if lane is not None and settings.is_bred:
            raise ValueError("a restart that is bred can't be trained by itself")
        self.architecture, self.settings = architecture, settings
        self.epoch, self._training = 0, self._data(training)
        self.is_single, self._stop = lane is not None, stop or Stop()
        self._batch_size = int(min(settings.batch_size, len(training.rows)))
        self._tuner = TeamTuner(size, self._batch_size, threads if self.is_single else 1)
        self._pool = ThreadPoolExecutor(self._tuner.most - 1) if self._tuner.most > 1 else None
        self._layout = layout(architecture, settings.input_noise, self.is_single, 1)
        self._state, self._errors_met = (
            aligned(5 if architecture.sparsity else 4, self._layout.size),
            aligned(),
        )
        random = seeded(seed, number)
        self.weights = architecture.initial_weights(settings, random, lane)
        self._keys = random.randint(2**63, size=settings.epochs, dtype=np.int64)
        self._rates = settings.learning_rate * np.linspace(1, settings.final_rate, settings.period)
        self._contexts = {1: self._context(1)}

    @property
    def weights(self) -> Array:
        """A copy of the present checkpoint."""
        return np.array(self._unpacked(self._state[:1])[0])

    @weights.setter
    def weights(self, checkpoint: Array) -> None:
        """In a sparse network, the links that are zero count as pruned."""
        self._state[0] = self._packed(checkpoint[None])[0]
        if self.architecture.sparsity:
            kernels, _, skips = self.architecture.blocks(mask := np.ones(checkpoint.shape, np.float32))
            for links in kernels[0][:, : self.architecture.inputs], *skips:
                links[...] = 0
            self._state[4] = self._packed(np.maximum(mask, checkpoint != 0)[None])[0]

    def advance(self, epochs: int, *, keep_all: bool = False) -> Array:
        """Train on, but not past the last epoch. Returns each epoch's checkpoint, or just the latest."""
        last, batches = (
            min(self.epoch + epochs, len(self._keys)),
            -(-len(self._training[0]) // self._batch_size),
        )
        first_kept = int(self.epoch if keep_all else max(self.epoch, last - 1))
        out = aligned(last - first_kept, self._layout.size)

        def take_steps(threads: int, first: int, end: int) -> None:
            if threads not in self._contexts:
                self._contexts[threads] = self._context(threads)
            context, steps = self._contexts[threads], loop.Steps(int(first), int(end), first_kept)
            work = self._training, steps, out, _NO_TOTALS
            self._map(lambda member: loop.train_or_score(context, member, *work), team_of(threads))
            self._stop.check()

        self._tuner.run(take_steps, self.epoch * batches, last * batches)
        self.epoch = last
        return self._unpacked(out)

    def errors(self, checkpoints: Array, examples: Examples) -> Array:
        """The share of wrong classes, the mean squared error, or the examples' own measure.

        Its shape is (checkpoints, restarts), and it is infinite for a network that has diverged.
        """
        return np.asarray(self.errors_and_losses(checkpoints, examples, measures=1)[0])

    def errors_and_losses(self, checkpoints: Array, examples: Examples, measures: int = 2) -> Array:
        """The same, and then the mean loss: shape (2, checkpoints, restarts)."""
        means = self._means(checkpoints, examples, measures)
        if examples.measure:
            for at, lane in np.argwhere(np.isfinite(means[0])):
                self._stop.check()
                with np.errstate(all="ignore"):
                    outputs = self.architecture.forward(checkpoints[at, :, lane], examples.rows)
                    error = examples.measure(outputs, examples.targets)
                means[0, at, lane] = error if np.isfinite(error) else np.inf
        return means

    def losses(self, checkpoints: Array, examples: Examples) -> Array:
        return np.asarray(self._means(checkpoints, examples, 2)[1])

    def _means(self, checkpoints: Array, examples: Examples, measures: int) -> Array:
        (rows, labels, order), packed = self._data(examples), self._packed(checkpoints)
        count, passes = len(rows), 1 + WORK_SCORED_TOGETHER // (SINGLE_PASS * self.architecture.parameters)
        most = passes * SINGLE_PASS if self.is_single else count

        def summed(first: int) -> Array:
            some, totals, context = (
                order[first : first + most],
                aligned(measures, len(packed)),
                self._contexts[1],
            )
            if self._pool:
                context = context._replace(scratch=aligned(1, self._layout.scratch))
            loop.train_or_score(context, _ALONE, (rows, labels, some), loop.Steps(0, 0, 0), packed, totals)
            self._stop.check()
            return totals.sum(axis=2, keepdims=True, dtype=np.float64) if self.is_single else totals

        sums = reduce(np.add, self._map(summed, range(0, count, most)))
        finite = np.isfinite(checkpoints)
        sound = np.isfinite(sums).all(axis=0) & (finite.all() or finite.all(axis=1))
        return np.where(sound, sums.astype(np.float64) / count, np.inf)

    def _context(self, threads: int) -> loop.Context:
        settings, rows = self.settings, LANES * -(-slots_for(self._batch_size) // threads)
        buffers = layout(self.architecture, settings.input_noise, self.is_single, threads)
        context = loop.Context(
            buffers.layers,
            buffers.blocks,
            buffers.shares,
            aligned(threads, buffers.scratch),
            min(buffers.max_rows, rows),
            self._stop.flag,
            self.is_single,
            list(LOSSES).index(self.architecture.loss),
            list(OPTIMISERS).index(settings.optimiser),
            self._batch_size,
            float(settings.momentum),
            float(settings.weight_decay),
            float(settings.rate_decay),
            float(settings.give_up),
            settings.fitness == "brier",
            buffers.links,
            int(settings.pruning),
            self._rates,
            self._keys,
            self._state,
            self._errors_met,
        )
        if settings.is_bred or settings.pruning:
            return context._replace(start_epoch=address_of(loop.breed_and_prune, context, 0, 0, 0))
        return context

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """The caller works too. If it only woke others and slept, two of them would often share a core."""
        if not self._pool:
            return list(map(function, items))
        handed = [(item, self._pool.submit(function, item)) for item in items[1:]]
        first = function(items[0])
        others = [function(item) if call.cancel() else call.result() for item, call in reversed(handed)]
        return [first, *reversed(others)]

    def _packed(self, checkpoints: Array) -> Array:
        """As the loop keeps them."""
        held = aligned(len(checkpoints), self._layout.size)
        if self.is_single:
            held.reshape(len(held), -1)[:, self._layout.places] = checkpoints[..., 0]
        else:
            held[...] = checkpoints
        return held

    def _unpacked(self, held: Array) -> Array:
        numbers = held.reshape(len(held), self._layout.size * LANES, 1)
        return numbers[:, self._layout.places] if self.is_single else held

    def _data(self, examples: Examples) -> Data:
        """The compiled loop checks no bounds, so the width is checked here."""
        if examples.rows.shape[1] != self.architecture.inputs:
            raise ValueError(f"rows have {examples.rows.shape[1]} columns, not {self.architecture.inputs}")
        return examples.rows, examples.labels, np.arange(len(examples.rows), dtype=np.uint32)


def prepare(*, breeding: bool = True) -> None:
    """Load the compiled loop, or compile it, which takes some seconds. `breeding` includes pruning."""
    if loop.train_or_score.signatures and (loop.breed_and_prune.signatures or not breeding):
        return
    examples, settings = Examples(np.zeros((1, 1)), np.zeros(1)), Settings(1 + breeding, generation=1)
    with collector_paused():
        Cohort(Architecture(1, (), 1, "mean_squared_error"), settings, examples, seed=0).advance(1)
