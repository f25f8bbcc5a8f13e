"""Training a stepwise recipe, which gives a network of each size."""

from dataclasses import replace

import numpy as np

from ...engine import Network
from ...engine.stepwise import StepwiseTrainer
from ...engine.trainer import Stop
from ...engine.training.wiring import wired_links, wired_network
from ..errors import Diverged
from ..profiles.base import Profile, Rows
from ..recipe import Recipe
from .dataset import TrainingData, spread_rows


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
        training, line = data.training, data.architecture
        if weights is not None:
            training = replace(training, weights=weights[drawn] / weights[drawn].mean())
        inputs, targets = data.scaler.scaler, data.target_scaler
        self._scales = np.r_[1, inputs.scale, targets.scale.repeat(line.outputs), np.ones(self._plan.units)]
        offsets = np.r_[0, inputs.offset, targets.offset.repeat(line.outputs), np.zeros(self._plan.units)]
        self._offsets = offsets / self._scales
        self.trainer = StepwiseTrainer(
            line, self._plan, recipe.settings, training, self._offsets, recipe.seed, stop
        )

    def folded(self, links: np.ndarray) -> Network:
        """As `TrainingData.folded` gives a network."""
        return wired_network(links, self._scales, self._offsets, self.data.architecture.layers[-1].activation)

    def kept(self) -> np.ndarray | None:
        """The links of the best network so far within the size to keep, or else of the smallest."""
        front, size = self.trainer.front, self._plan.kept or self._plan.size
        return front[max((one for one in front if one <= size), default=min(front))][0] if front else None

    def finished(self, start: Network | None = None) -> Network:
        """Given what the recipe has found on other rows, it only fits the weights of that."""
        if start:
            return self.folded(self.trainer.refit(wired_links(start, self._scales, self._offsets)))
        list(self.trainer.rounds())
        if (links := self.kept()) is None:
            raise Diverged("stepwise selection found no network")
        return self.folded(links)
