"""The best freely wired network of each size, by stepwise selection."""

from collections.abc import Iterator

import numpy as np

from .activations import FIXED
from .kernels.compiler import collector_paused
from .kernels.newton import CHUNK, Problem
from .kernels.pointers import aligned
from .kernels.stepwise import CANDIDATES, MOST_GROWTH, MOST_PASSES, Front, Rules, stepwise_round
from .trainer import Examples, Stop
from .training.architecture import LANES, Architecture, Hidden
from .training.initialisers import seeded
from .training.losses import LOSSES
from .training.settings import Settings
from .training.wiring import LINK, MAX_OUTPUTS, Stepwise

REFITS = 4
IDLE_ROUNDS = 50
"""So many in a row that can't run show that the passes, or every network's epochs, are used up."""


class StepwiseTrainer:
    """`line` is the linear model on all inputs. `offsets` are as `wired_network` takes them.

    Of the settings it takes the epochs, the weight decay and `give_up`. If `line` has no output bias, one is
    fitted all the same, but adds nothing to the size.
    """

    def __init__(
        self,
        line: Architecture,
        plan: Stepwise,
        settings: Settings,
        training: Examples,
        offsets: np.ndarray,
        seed: int,
        stop: Stop,
    ) -> None:
        inputs, outputs, count = line.inputs, line.outputs, len(training.rows)
        if outputs > MAX_OUTPUTS:
            raise ValueError(f"stepwise selection takes at most {MAX_OUTPUTS} classes, not {outputs:,}")
        blocks, units = -(-count // LANES), outputs + plan.units
        values, labels = aligned(1 + inputs + units + CANDIDATES, blocks), aligned(2, blocks)
        values[0] = 1
        values.reshape(len(values), -1)[1 : 1 + inputs, :count] = training.rows.T
        labels.reshape(2, -1)[:, :count] = training.labels.T
        # The last step of growing may copy the largest unit.
        most = 2 * (max(plan.size, 2 * outputs) + MOST_GROWTH + units) + CANDIDATES + 4
        self._problem = Problem(
            values,
            aligned(units, outputs + 1, blocks),
            labels,
            aligned(most, max(CHUNK, outputs) + 1),  # one more, so that its rows differ in their cache sets
            aligned(most, most + LANES),
            aligned(outputs),
            np.r_[offsets, np.zeros(CANDIDATES)],
            np.array([Hidden(1, name).setting for name in FIXED], float),
            np.zeros(1, np.int64),
            inputs,
            outputs,
            list(LOSSES).index(line.loss),
            float(settings.weight_decay * count),
            float(settings.give_up),
        )
        self._rules = Rules(
            np.array([FIXED.index(name) for name in plan.activations], np.int64),
            int(plan.units),
            int(plan.layers),
            int(1 + inputs + outputs * (not line.output_bias) if plan.counts_biases else len(values)),
            int(settings.epochs),
            int(plan.passes),
            np.array([seeded(seed).randint(2**63, dtype=np.int64), 0]),
            stop.flag,
        )
        sizes, self._stop, self._starts_linear = plan.size + 1, stop, plan.starts_linear
        counts, epochs = np.zeros((2, sizes), np.int64)
        self._front = Front(np.zeros((sizes, sizes + units), LINK), counts, np.full(sizes, np.inf), epochs)
        self._start = np.zeros(2 * outputs, LINK)
        self._start["unit"], self._start["source"][1::2] = 1 + inputs + np.arange(2 * outputs) // 2, 1

    def rounds(self) -> Iterator[int]:
        """Train to the end. After each round, it gives the passes made so far."""
        idle, rules = 0, self._rules._replace(layers=0) if self._starts_linear else self._rules
        while idle < IDLE_ROUNDS:
            has_run, rules = stepwise_round(self._problem, rules, self._front, self._start), self._rules
            self._stop.check()
            idle = 0 if has_run else idle + 1
            if has_run:
                yield int(self._problem.passes[0])

    def refit(self, links: np.ndarray) -> None:
        """Leave just this network on the front, with its weights fitted to these rows from where they are."""
        for _ in range(REFITS):
            rules = self._rules._replace(passes=int(self._problem.passes[0]) + MOST_PASSES)  # for one fit
            self._front.counts[:], self._front.losses[:] = 0, np.inf
            stepwise_round(self._problem, rules, self._front, links)
            self._stop.check()
            links = next((found for found, _ in self.front.values()), links)

    @property
    def front(self) -> dict[int, tuple[np.ndarray, float]]:
        """By size, the links and the summed loss of each network that fits better than all smaller ones."""
        links, counts, losses, _ = self._front
        least = np.minimum.accumulate(losses)
        sizes = np.flatnonzero(least[1:] < least[:-1]) + 1
        return {size: (links[size, : counts[size]].copy(), float(losses[size])) for size in sizes.tolist()}


def prepare_stepwise() -> None:
    """Load its compiled code, or compile that, which takes some seconds."""
    if not stepwise_round.signatures:
        line, examples = Architecture(1, (), 1, "mean_squared_error"), Examples(np.zeros((1, 1)), np.zeros(1))
        plan = Stepwise(1, 1, (), 0, 0, 1)
        with collector_paused():
            list(StepwiseTrainer(line, plan, Settings(), examples, np.zeros(3), 0, Stop()).rounds())
