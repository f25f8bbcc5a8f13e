"""The Optuna sampler that drives the search."""

from collections import Counter, deque
from operator import itemgetter
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial
from scipy.special import log_ndtr

from ..inputs import Input
from .mutations import Points, linear_point, opening_points, points_near, random_points, shrunk_to_ceiling
from .search_space import (
    ACTIVATION,
    ACTIVATIONS,
    COLUMNS,
    DEPTH,
    FIRST_BIAS,
    LINKS,
    OUTPUT_BIAS,
    SETTINGS,
    SKIP,
    SearchSpace,
)
from .surrogate import NOISE, Surrogate

RANDOM_TRIALS = 6
NEAR, RANDOM, CARRIED = 96, 24, 16
"""The candidates for a trial: changed copies, random ones, and the runners-up of the last trial."""
MAX_LINEAR = 64
SPARSE_ANYWAY = 0.3
"""The share of trials kept for sparse networks, whose lead shows only once the ceiling is low."""
RECENT, DRAWN, BY_LOT = 24, 6, 0.2
"""The errors by which samplers are compared, how many are drawn, and the share of trials that ignore them."""
MIN_GAIN = 0.1
"""What a new record is worth by itself, in logarithms of size."""
REPEAT_WEIGHT = 0.1
"""What it costs when the same columns and layers have been tried e times as often."""
SIZE_SCALE, SETTING_SCALE, MIN_LUCK = 1.2, 0.35, 0.05


def likeliest(samplers: "list[SizeSampler]", random: np.random.Generator) -> int:
    """The one with the lowest of a few recent errors. A neglected one's date from an easier ceiling."""
    if len(samplers) == 1:
        return 0
    if min(len(one.recent_errors) for one in samplers) < RECENT / 2 or random.random() < BY_LOT:
        return int(random.integers(len(samplers)))
    return int(np.argmin([random.choice(one.recent_errors, DRAWN).min() for one in samplers]))


class SizeSampler(BaseSampler):
    """Thompson sampling, among points within the `ceiling` on size that a trial is enqueued with.

    One trial's result is largely luck, and each new record puts all earlier trials over the ceiling. TPE and
    plain evolution both chase those lucky, oversized trials. A regression averages the luck out, and carries
    what it has learnt about columns over to smaller sizes.
    """

    def __init__(self, space: SearchSpace, linear: list[Input], random: np.random.Generator) -> None:
        """`linear` has the inputs in the order in which a sparse linear model takes them."""
        self._space, self._random = space, random
        self.recent_errors: deque[float] = deque(maxlen=RECENT)
        allowed, unit = space.task.metric.to_error(space.task.threshold), space.profile.error_unit
        self._near_misses: deque[np.ndarray] = deque(maxlen=12)
        self._surrogate = Surrogate(self._features(space.least[None], 1).shape[1], random, allowed, unit)
        self._tried: deque[np.ndarray] = deque(maxlen=64)
        self._carried, self._lines_tried = space.least[None], set[int]()
        self._attempts: Counter[float] = Counter()
        self._signature = random.random(len(space.ranked) + 2)
        self._opening = list(opening_points(space))
        counts = range(1, min(len(linear), MAX_LINEAR) + 1)
        self._lines = {count: linear_point(space, linear[:count]) for count in counts}
        self._line_sizes = {
            count: space.sizes(line)[0] for count, line in self._lines.items() if space.headroom(line)[0] >= 1
        }

    def admit(self, params: dict[str, Any], work: float, error: float) -> None:
        """Learn from a finished trial."""
        points = self._space.point(params)[None]
        self._surrogate.add(self._features(points, work)[0], error)
        self._attempts.update(self._shapes(points))
        self._tried.append(points[0])
        self.recent_errors.append(error)
        if self._space.task.contest.rank_by == "score":  # the error to beat is the record's
            self._surrogate.allowed = min(self._surrogate.allowed, error)
        if (unit := self._space.profile.error_unit) and error < self._surrogate.allowed + unit:
            self._near_misses.append(points[0])

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._space.distributions

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        space, random = self._space, self._random
        ceiling, work, has_winner = itemgetter("ceiling", "work", "has_winner")(trial.user_attrs)
        if not (self._opening and self._surrogate.count < RANDOM_TRIALS) and (
            count := self._next_line(ceiling, has_winner)
        ):
            return space.params(self._lines[count][0])
        candidates = random_points(space, RANDOM, random)
        if self._surrogate.count < RANDOM_TRIALS:
            candidates = self._opening.pop(0)[None] if self._opening else candidates
            return space.params(shrunk_to_ceiling(space, candidates, ceiling, random)[0])
        parents = np.vstack([self._carried, *self._tried, *list(self._near_misses) * 6])
        near = points_near(space, parents[random.integers(len(parents), size=NEAR)], random)
        candidates = shrunk_to_ceiling(space, np.vstack([self._carried, near, candidates]), ceiling, random)
        shortfall = self._surrogate.guess_shortfall(self._features(candidates, work))
        repeats = np.log1p([self._attempts[shape] for shape in self._shapes(candidates)])
        # The worth of a trial is its chance of passing, times how much smaller than the ceiling it is.
        gain = MIN_GAIN + has_winner * np.log(ceiling / space.sizes(candidates))
        # Many rows may leave luck little say, so some trials count on none, and take a short, sure step.
        luck = NOISE * (MIN_LUCK ** random.random() if space.profile.error_unit else 1)
        cost = -log_ndtr(-shortfall / luck) - np.log(gain) + REPEAT_WEIGHT * repeats
        if random.random() < SPARSE_ANYWAY:
            cost = np.where(candidates[:, LINKS] > 0, cost, np.inf if candidates[:, LINKS].any() else cost)
        self._carried = candidates[np.argsort(cost, kind="stable")[:CARRIED]]
        return space.params(self._carried[0])

    def _next_line(self, ceiling: int, has_winner: bool) -> int | None:
        """The inputs of an untried sparse linear model: 1, 2, 4 ... then the most that would win."""
        fitting = [count for count, size in self._line_sizes.items() if size <= ceiling]
        for count in [count for count in fitting if count.bit_count() == 1] + fitting[-1:] * has_winner:
            if count not in self._lines_tried:
                self._lines_tried.add(count)
                return count
        return None

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        raise ValueError(f"{param_name} is not part of the space")

    def _shapes(self, points: Points) -> list[float]:
        """A number that is the same for points with the same columns and size."""
        columns = points[:, COLUMNS]
        wiring = (points[:, [LINKS, SKIP]] * self._signature[-2:]).sum(axis=1)
        return list(
            (columns * self._signature[: columns.shape[1]]).sum(axis=1) + wiring + self._space.sizes(points)
        )

    def _features(self, points: Points, work: float) -> np.ndarray:
        """Scaled so that points about 1 apart have results that are little alike."""
        space, hidden = self._space, points[:, DEPTH] > 0
        columns = points[:, COLUMNS]
        ranks = np.arange(columns.shape[1])
        low, high = np.log(space.bounds[:, SETTINGS] + 1e-9)
        return np.column_stack(
            [
                space.profile.column_scale * columns * np.minimum(1, 12 / (ranks + 1)) ** 0.75,
                2 * (columns / (ranks + 3)).sum(axis=1) / (1 / (ranks + 3)).sum(),
                SIZE_SCALE * np.log(space.sizes(points) / 20),
                0.7 * np.log(space.inputs(points)),
                0.7 * np.log1p(space.widths(points)[:, 0]),
                0.7 * hidden,
                0.7 * np.maximum(points[:, DEPTH] - 1, 0),
                0.7 * np.where(hidden, points[:, FIRST_BIAS], points[:, OUTPUT_BIAS]),
                0.3 * points[:, OUTPUT_BIAS],
                0.7 * (points[:, LINKS] > 0),
                0.5 * points[:, SKIP],
                0.3 * hidden[:, None] * (points[:, ACTIVATION, None] == np.arange(len(ACTIVATIONS))),
                SETTING_SCALE * (np.log(points[:, SETTINGS] + 1e-9) - low) / np.maximum(high - low, 1e-9),
                np.full(len(points), 0.3 * np.log(work / 1e7)),
            ]
        )
