"""New points of the search space: random ones or mutations of others, and always under a ceiling on size."""

import numpy as np

from ..inputs import Input
from .search_space import (
    ACTIVATION,
    COLUMNS,
    DEPTH,
    FIRST_BIAS,
    FREELY_CHOSEN_COLUMNS,
    FURTHER_COLUMNS,
    LINKS,
    MAX_SPARSE_UNITS,
    OUTPUT_BIAS,
    SETTINGS,
    SKIP,
    TAPER,
    UNITS,
    SearchSpace,
)

Points = np.ndarray
"""Shape (n, places)."""
Random = np.random.Generator
DOUBT = 1.3
"""How far the choice of columns may stray from their ranking."""
DEPTHS = (0.2, 0.7, 0.08, 0.02)
"""The chances of 0 to 3 hidden layers. At a given size, one wide layer nearly always fits best."""
SPARSE, SKIPPING = 0.5, 0.5
"""The chance that a random point is sparse, and then that it has a skip connection."""


def opening_points(space: SearchSpace) -> Points:
    """Ordinary networks. If one of them passes, the search has a ceiling to work down from."""
    profile, (low, high) = space.profile, space.bounds
    units, columns = np.array(profile.openings).T
    points = np.tile(high, (len(units), 1))
    points[:, SETTINGS] = profile.opening_settings(low[SETTINGS], high[SETTINGS])
    points[:, DEPTH], points[:, UNITS], points[:, TAPER] = np.sign(units), units, profile.opening_taper
    usual = profile.opening_activation
    points[:, ACTIVATION] = space.activations.index(usual) if usual in space.activations else 0
    points[:, COLUMNS] = points[:, [LINKS, SKIP]] = 0
    _take_likeliest(points, np.minimum(columns, space.useful))
    return np.asarray(np.maximum(points, low))


def linear_point(space: SearchSpace, inputs: list[Input]) -> Points:
    """No hidden layer, on these inputs. One that is not freely chosen brings along the likelier ones."""
    points, places = opening_points(space)[:1], [space.ranked.index(one) for one in inputs]
    points[:, DEPTH], points[:, COLUMNS] = 0, np.isin(np.arange(points[:, COLUMNS].size), places)
    points[:, FURTHER_COLUMNS] = max(0, max(places) + 1 - FREELY_CHOSEN_COLUMNS)
    return np.asarray(np.maximum(points, space.bounds[0]))


def _take_likeliest(points: Points, counts: np.ndarray) -> None:
    """Give each point more columns, in their ranked order, until it has its count."""
    columns = points[:, COLUMNS]
    wanted = counts - columns.sum(axis=1)
    columns[np.cumsum(columns == 0, axis=1) <= wanted[:, None]] = 1
    points[:, FURTHER_COLUMNS] = counts - columns.sum(axis=1)


def random_points(space: SearchSpace, count: int, random: Random) -> Points:
    low, high = space.bounds
    points = random.uniform(low, high, (count, len(low)))
    least, most = np.log(space.bounds[:, space.logarithmic])
    points[:, space.logarithmic] = np.exp(random.uniform(least, most, (count, len(least))))
    points[:, DEPTH] = random.choice(len(DEPTHS), count, p=DEPTHS)
    points[:, UNITS] = np.exp(random.uniform(0.5, 4, count))
    points[:, [FIRST_BIAS, OUTPUT_BIAS]] = random.random((count, 2)) < 0.75
    points[:, ACTIVATION] = random.integers(high[ACTIVATION] + 1, size=count)
    taken = np.ceil(len(space.ranked) ** np.sqrt(random.random(count)))
    points[:, COLUMNS] = _places(_appeal(space, points, random)) < taken[:, None]
    points[:, FURTHER_COLUMNS] = taken - points[:, COLUMNS].sum(axis=1)
    is_sparse, points[:, SKIP] = random.random((2, count)) < [[SPARSE], [SKIPPING]]
    points[:, LINKS] = is_sparse * space.first_units(points) * np.exp(random.uniform(0.4, 2.2, count))
    return points


def points_near(space: SearchSpace, parents: Points, random: Random) -> Points:
    """Each parent with some columns added, dropped or swapped, or a few other places changed."""
    count = len(parents)
    chances = np.zeros(parents.shape[1])
    chances[[DEPTH, TAPER, FIRST_BIAS, OUTPUT_BIAS, ACTIVATION, SKIP]], chances[SETTINGS] = 0.1, 0.2
    points = np.where(random.random(parents.shape) < chances, random_points(space, count, random), parents)
    points[:, UNITS] += (
        random.normal(size=count) * (0.7 + 0.2 * points[:, UNITS]) * (random.random(count) < 0.4)
    )
    points[:, FURTHER_COLUMNS] *= np.exp(random.normal(0, 0.3, count))
    switches, links = random.random(count) < 0.3 * SPARSE, parents[:, LINKS]
    links = np.where(
        links > 0, links * ~switches, switches * 0.8 * space.inputs(parents) * space.readers(parents)
    )
    points[:, LINKS] = links * np.exp(random.normal(0, 0.2, count))
    columns, had = points[:, COLUMNS], parents[:, COLUMNS] > 0
    adds, drops = (random.random((2, count, 1)) < 0.5) * np.ceil(
        random.random((2, count, 1)) * had.sum(axis=1, keepdims=True) / 6
    )
    columns[~had & (_places(np.where(had, -np.inf, _appeal(space, points, random))) < adds)] = 1
    columns[had & (_places(np.where(had, -_appeal(space, points, random), -np.inf)) < drops)] = 0
    return points


def shrunk_to_ceiling(space: SearchSpace, points: Points, ceiling: int, random: Random) -> Points:
    """The points made valid. Those that are too large lose units, links or columns until they fit."""
    whole = [DEPTH, UNITS, FURTHER_COLUMNS, LINKS, SKIP]
    points = np.clip(points, *space.bounds)
    points[:, whole] = np.rint(points[:, whole])
    sparse = _made_sparse(space, points, random)
    points[points[:, COLUMNS].sum(axis=1) == 0, COLUMNS.start] = 1
    # With one output, a single unit can do no more than no layer at all.
    fewest_units = min(2 if len(space.task.target.categories) == 2 else 1, space.task.limits.units)
    room = np.minimum(ceiling, space.sizes(points) * space.headroom(points))
    targets = room * np.minimum(1, random.uniform(0.3, 2.5, len(points)))  # some leap well below it
    narrows = random.random(len(points)) < 0.5
    if space.profile.takes_short_steps:
        targets = np.minimum(targets, room * np.minimum(1, random.uniform(0.85, 1.15, len(points))))
        fills = ~narrows & (random.random(len(points)) < 0.6)
        _take_likeliest(points, np.maximum(fills * space.useful, space.inputs(points)))
    narrows |= sparse & (space.sizes(points) - points[:, LINKS] + 1.5 * space.first_units(points) > targets)
    for _ in range(2):
        share = np.where(
            narrows | space.task.limits.all_columns, np.minimum(1, targets / space.sizes(points)), 1
        )
        points[:, UNITS] = np.maximum(fewest_units, np.floor(points[:, UNITS] * share + 0.15))
        points[:, LINKS] = np.ceil(points[:, LINKS] * np.sqrt(share))
    if not space.task.limits.all_columns:
        excess, each = np.maximum(0, space.sizes(points) - targets), space.first_units(points)
        points[:, LINKS] = sparse * np.maximum(points[:, LINKS] - np.ceil(excess), each)
        choice = np.minimum(2 * points[:, LINKS] + 2, FREELY_CHOSEN_COLUMNS)
        kept = np.maximum(1, space.inputs(points) - ~sparse * np.ceil(excess / each))
        kept = np.where(sparse, np.minimum(kept, choice), kept)
        appeal = np.where(points[:, COLUMNS] > 0, _appeal(space, points, random), -np.inf)
        points[:, COLUMNS] *= _places(appeal) < kept[:, None]
        points[:, FURTHER_COLUMNS] = kept - points[:, COLUMNS].sum(axis=1)
        links = np.minimum(points[:, LINKS], every := kept * space.readers(points))
        points[:, LINKS] = links * ((links < every) | (points[:, SKIP] > 0))
    fits = points[(space.sizes(points) <= ceiling) & (space.headroom(points) >= 1)]
    return fits if len(fits) else space.least[None]


def _made_sparse(space: SearchSpace, points: Points, random: Random) -> np.ndarray:
    """Which points have links. They get the biases that a scaler folds into, and more inputs."""
    # Pruning always gives a line the same inputs. Where any pass wins, trying many subsets does better.
    points[:, LINKS] *= (points[:, DEPTH] > 0) | space.task.has_private_rows
    sparse = points[:, LINKS] > 0
    points[sparse, FIRST_BIAS], points[sparse, DEPTH] = 1, np.minimum(points[sparse, DEPTH], 2)
    points[sparse, UNITS] = np.minimum(points[sparse, UNITS], MAX_SPARSE_UNITS)
    points[:, SKIP] *= sparse & (points[:, DEPTH] > 0)
    points[(points[:, SKIP] > 0) | (sparse & (points[:, DEPTH] == 0)), OUTPUT_BIAS] = 1
    more = np.floor(points[:, LINKS] * random.uniform(-1, 1, len(points)))
    _take_likeliest(points, np.maximum(space.inputs(points), np.minimum(more, space.useful)))
    return np.asarray(sparse)


def _appeal(space: SearchSpace, points: Points, random: Random) -> np.ndarray:
    """Noisy scores for each point's columns. Some points follow the ranking closely, and others hardly."""
    shape = points[:, COLUMNS].shape
    noise, doubts = random.gumbel(size=shape), random.uniform(0, DOUBT, (shape[0], 1))
    doubts *= (doubts / DOUBT) ** space.profile.ranking_trust
    return np.asarray(noise * doubts - np.log(np.arange(shape[1]) + 2))


def _places(appeal: np.ndarray) -> np.ndarray:
    """0 for the highest of each row, 1 for the next, and so on."""
    return np.argsort(np.argsort(-appeal, axis=1), axis=1)
