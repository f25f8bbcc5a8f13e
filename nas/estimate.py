"""How a search's winner is likely to do on rows that played no part in choosing it."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ..engine import LANES, Network
from ..engine.cohort import Stop, Stopped
from ..submissions import UnreadableModel
from ..submissions.outputs import Reading
from ..tasks import Part, Task
from ..tasks.metrics import Score
from .finds import Find
from .fitting import fit
from .problem import Problem, unscaled
from .relevance import rank_columns
from .training import Diverged

FOLDS = 5
ROWS_FOR_A_FREE_CHOICE = 50
"""With fewer for each factor of e in the ways to choose the columns, that choice is cross-validated too."""


@dataclass(frozen=True)
class Estimate:
    score: float
    baseline: float
    """On the same rows."""
    meets: bool
    """Whether it meets the threshold."""
    method: str


def estimate_unseen(task: Task, find: Find, pool: ThreadPoolExecutor, stop: Stop) -> Estimate | None:
    """None if it was stopped before it was done, or if the recipe diverges on part of the rows."""
    try:
        return (
            _on_private_rows(task, find) if len(task.rows["private"]) else _by_folds(task, find, pool, stop)
        )
    except (Stopped, Diverged, UnreadableModel):
        return None


def _on_private_rows(task: Task, find: Find) -> Estimate:
    (inputs,) = task.inputs(unscaled(find.recipe.inputs), "private")
    given = Reading.usual(task.target).answers(Network.stack(find.layers).predict(inputs))
    score = task.metric.score(given, task.targets("private"))
    return _estimate(task, score, "private", "on the private rows")


def _by_folds(task: Task, find: Find, pool: ThreadPoolExecutor, stop: Stop) -> Estimate | None:
    """Train the recipe on part of the training rows, choose its restart there, and score the rest."""
    recipe, truth = find.recipe, task.targets("train")
    if len(truth) < FOLDS:
        return None
    # Columns picked from many by few rows fit those rows by luck, the held-out ones included.
    taken = len(recipe.inputs.columns)
    picks_anew = math.log(math.comb(len(task.columns), taken)) > len(truth) / ROWS_FOR_A_FREE_CHOICE
    # Dealing the rows out in the order of their targets gives every fold the same mix.
    order = np.lexsort((np.random.RandomState(0).permutation(len(truth)), truth))
    folds, given = np.argsort(order) % FOLDS, np.empty(len(truth))

    def hold_out(fold: int) -> None:
        own, held = recipe, folds == fold
        if picks_anew:
            columns = rank_columns(task, np.flatnonzero(~held))[:taken]
            own = replace(recipe, inputs=replace(recipe.inputs, columns=tuple(columns)))
        problem = Problem.of(task, own, ~held)
        if not (kept := fit(problem, own, range(LANES), stop).kept):
            raise Diverged
        network = Network.stack(problem.folded(kept.weights))
        inputs = task.encoder(own.inputs)(task.values("train", own.inputs.columns, held))
        given[held] = Reading.usual(task.target).answers(network.predict(inputs))

    list(pool.map(hold_out, range(FOLDS)))
    method = (
        f"by {FOLDS}-fold cross-validation of its recipe"
        + ", with columns picked anew in each fold" * picks_anew
    )
    return _estimate(task, task.metric.score(given, truth), "train", method)


def _estimate(task: Task, score: Score, part: Part, method: str) -> Estimate:
    return Estimate(
        float(score), float(task.baseline(part)), task.metric.meets(score, task.threshold), method
    )
