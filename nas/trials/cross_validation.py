"""How a search's winner is likely to do on rows that played no part in choosing it."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from ...engine import Network
from ...engine.graph import BadGraph
from ...engine.trainer import Stop, Stopped
from ...submissions import UnreadableModel
from ...tasks import Task
from ...tasks.splits import FOLDS, Fold
from ..errors import Diverged
from ..feature_selection.forward import forward_selection
from ..inputs import by_encoding, form_of
from ..profiles.base import Profile
from ..recipe import Recipe
from ..training.dataset import (
    TrainingData,
    answers_of,
    architecture_for,
    encoder_for,
    input_blocks,
    recipe_size,
)
from ..training.restarts import fit
from ..training.stepwise import StepwiseRun
from .intervals import BLOCKS, score_interval
from .pareto import Candidate
from .resources import TrialResources

ENOUGH_HELD_OUT = 100_000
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
    interval: tuple[float, float] | None
    """The lowest and the highest likely score: see `intervals.py`."""


def estimate_unseen(
    resources: TrialResources, best: Candidate, pool: Executor, stop: Stop
) -> Estimate | None:
    """None if it was stopped before it was done, or if the recipe diverges on part of the rows."""
    try:
        if not (task := resources.task).has_private_rows:
            return _by_folds(resources, best, pool, stop)
        given = answers_of(task, best.network, input_blocks(task, encoder_for(task, best.recipe), "private"))
        return _estimate(task, given, task.targets("private"), "on the private rows")
    except (Stopped, Diverged, BadGraph, UnreadableModel):
        return None


def _by_folds(resources: TrialResources, best: Candidate, pool: Executor, stop: Stop) -> Estimate | None:
    """Train its recipe on part of the training rows, choose the restart there, and score the rest."""
    recipe = best.recipe
    task, profile, truth = resources.task, resources.profile, resources.profile.targets
    if len(truth) < FOLDS:
        return None
    taken, anew, every = architecture_for(task, recipe).inputs, picks_anew(profile, recipe), task.folds()
    folds = every[: fold_count(profile)]
    offered = by_encoding(task, profile.inputs)[-1 if recipe.categories else 0]

    def trained(rows: np.ndarray) -> tuple[Recipe, Network]:
        if plan := recipe.stepwise:
            with resources.room_for(recipe, 3 * plan.rows, stop):
                run = StepwiseRun(profile, recipe, stop, rows)
                return recipe, run.finished(best.network, luck_of_choice(profile, recipe))
        own = recipe
        if anew:
            form, categories = form_of(task, forward_selection(task, offered, rows).ranked[:taken])
            own = replace(recipe, inputs=form, categories=categories)
        with resources.room_for(own, len(truth), stop):
            data = TrainingData.of(profile, own, rows)
            if not (kept := fit(data, own, profile.restarts(own.settings), stop).kept):
                raise Diverged
        return own, data.folded(kept.weights)

    def hold_out(fold: Fold) -> np.ndarray:
        own, network = trained(fold.fitted)
        return answers_of(task, network, input_blocks(task, encoder_for(task, own), "train", fold.held))

    given, held = np.concatenate([*pool.map(hold_out, folds)]), np.concatenate([one.held for one in folds])
    what, picked = (
        ("its recipe" if anew else "its weights", "links") if recipe.stepwise else ("its recipe", "columns")
    )
    method = (
        f"by {f'{len(folds)} of the folds of a ' * (len(folds) < len(every))}{len(every)}-fold "
        f"cross-validation of {what}" + f", with {picked} picked anew in each fold" * anew
    )
    return _estimate(task, given, truth[held], method)


def fold_count(profile: Profile) -> int:
    """How many of the folds are held out in turn."""
    rows = len(profile.targets) / profile.design_effect
    return 0 if profile.task.has_private_rows else min(FOLDS, math.ceil(ENOUGH_HELD_OUT * FOLDS / rows))


def luck_of_choice(profile: Profile, recipe: Recipe) -> float:
    """The log-likelihood that luck adds when a recipe's inputs or links are picked, or 0 if that is little.

    Those picked from many by few rows fit those rows by luck, the held-out ones included.
    """
    offered, taken = len(profile.inputs), architecture_for(profile.task, recipe).inputs
    if recipe.stepwise:  # a unit has about four links
        taken = recipe_size(profile.task, recipe)
        offered = (offered + taken // 4) * (1 + taken // 4)
    luck = math.log(max(math.comb(offered, taken), 1))
    return luck * (luck > len(profile.targets) / ROWS_FOR_A_FREE_CHOICE)


def picks_anew(profile: Profile, recipe: Recipe) -> bool:
    return luck_of_choice(profile, recipe) > 0


def _estimate(task: Task, given: np.ndarray, truth: np.ndarray, method: str) -> Estimate:
    score, baseline = task.metric.score(given, truth), task.baseline_on(truth)
    rows = np.arange(len(truth))  # of one group or time, they mostly stand together
    interval = score_interval(
        task.metric,
        lambda kept: float(task.metric.score(given[kept], truth[kept])),
        rows * BLOCKS // len(rows) if task.definition.split.blocks else rows,
        task.metric.design_effect(truth),
    )
    return Estimate(float(score), float(baseline), task.metric.meets(score, task.threshold), method, interval)
