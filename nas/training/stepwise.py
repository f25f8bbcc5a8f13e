"""Training a stepwise recipe, which gives a network of each size."""

import math
from dataclasses import replace
from operator import itemgetter

import numpy as np

from ...engine import Dense, Network
from ...engine.stepwise import StepwiseTrainer
from ...engine.trainer import Stop
from ...engine.training.losses import LOSSES
from ...engine.training.wiring import MAX_OUTPUTS, wired_links, wired_network
from ...tasks import Task
from ..allowed import allows_slices
from ..errors import Diverged
from ..profiles.base import Profile, Rows
from ..recipe import Recipe
from .dataset import TrainingData, output_units, spread_rows, without_bias

FEWEST_EPOCHS = 500


def suits_stepwise(task: Task) -> bool:
    return allows_slices(task) and task.limits.epochs >= FEWEST_EPOCHS and output_units(task) <= MAX_OUTPUTS


class StepwiseRun:
    """On some training rows, of which it draws as many as the recipe says. `weights` go with `rows`."""

    def __init__(
        self,
        profile: Profile,
        recipe: Recipe,
        stop: Stop,
        rows: Rows = slice(None),
        weights: np.ndarray | None = None,
    ) -> None:
        assert recipe.stepwise
        numbers, self._plan = np.arange(len(profile.targets))[rows], recipe.stepwise
        drawn = spread_rows(len(numbers), self._plan.rows, recipe.seed)
        self.data = data = TrainingData.of(profile, recipe, numbers[drawn])
        training, line = data.training, replace(data.architecture, output_bias=not data.drops_bias)
        if weights is not None:
            training = replace(training, weights=weights[drawn] / weights[drawn].mean())
        self._dispersion = profile.design_effect * (1 - recipe.settings.give_up / 2)  # roughly
        inputs, targets = data.scaler.scaler, data.target_scaler
        self._scales = np.r_[1, inputs.scale, targets.scale.repeat(line.outputs), np.ones(self._plan.units)]
        offsets = np.r_[0, inputs.offset, targets.offset.repeat(line.outputs), np.zeros(self._plan.units)]
        self._offsets = offsets / self._scales
        self.trainer = StepwiseTrainer(
            line, self._plan, recipe.settings, training, self._offsets, recipe.seed, stop
        )

    def folded(self, links: np.ndarray) -> Network:
        """As `TrainingData.folded` gives a network."""
        activation = self.data.architecture.layers[-1].activation
        network = wired_network(links, self._scales, self._offsets, activation)
        if not self.data.drops_bias:
            return network
        *before, output, last = network.nodes
        assert isinstance(output.layer, Dense)
        nodes = *before, replace(output, layer=without_bias(output.layer)), last
        return replace(network, nodes=nodes, stored_parameters=network.stored_parameters - 1)

    @property
    def front(self) -> dict[int, tuple[np.ndarray, float]]:
        """By size, each network's links, and its loss as a negative log-likelihood."""
        degree, rows = LOSSES[self.data.architecture.loss].degree, len(self.data.training.rows)
        return {
            size: (links, rows / degree * math.log(loss + 1e-30) if degree else loss / self._dispersion)
            for size, (links, loss) in self.trainer.front.items()
        }

    def kept(self) -> tuple[np.ndarray, float] | None:
        """The best so far within the size to keep, or else the smallest."""
        front, size = self.front, self._plan.kept or self._plan.size
        return front[max((one for one in front if one <= size), default=min(front))] if front else None

    def finished(self, start: Network | None = None, handicap: float = 0) -> Network:
        """`start` is what the recipe has found on other rows. Its weights are fitted to these.

        With a `handicap` on its loss, it is taken only if selecting anew does worse still.
        """
        found = []
        if handicap or not start:
            list(self.trainer.rounds())
            found += [kept] if (kept := self.kept()) else []
        if start:
            assert start.input_width == self.data.architecture.inputs  # the compiled code checks no bounds
            links = wired_links(start, self._scales, self._offsets)
            if self.data.drops_bias or start.stored_parameters < (self._plan.kept or 0):  # it had lost one
                links["is_tied"][links["unit"] == 1 + start.input_width] = 0
            self.trainer.refit(links)
            found += [(links, loss + handicap) for links, loss in self.front.values()]
        if not found:
            raise Diverged("stepwise selection found no network")
        return self.folded(min(found, key=itemgetter(1))[0])
