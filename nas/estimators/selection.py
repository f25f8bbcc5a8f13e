"""Model selection: a few recipes are cross-validated on the same folds, and one is trained on all rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import product

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from ...engine import Hidden, Network, Settings
from ...engine.trainer import Stop
from ...engine.training.wiring import MAX_ROWS, MAX_SIZE
from ...submissions import Model
from ...tasks import Part, Task
from ...tasks.metrics import LEAST_PROBABILITY, Metric
from ..errors import Diverged
from ..profiles import profile_for
from ..recipe import Recipe
from ..training.api import train
from ..training.calibration import calibrated
from ..training.dataset import TrainingData, architecture_for, model_of, recipe_size
from ..training.stepwise import StepwiseRun
from ..training.threads import thread_pool
from ..trials.cross_validation import luck_of_choice, picks_anew
from ..trials.intervals import score_interval
from ..tuning.result import SearchResult
from .sample import Sample

REFERENCES = (0, 0.5), (0, 3), (0, 15), (4, 3), (16, 1), (16, 8)
"""The hidden units of each, and its weight decay, where 1 is about as strong as scikit-learn's default."""
ROWS_FOR_A_UNIT = 15
STEPS, MIN_EPOCHS, MAX_EPOCHS, MAX_DECAY = 3000, 12, 400, 3
PENALTIES, MAX_RIDGE_WORK = np.logspace(-2, 4, 13), 1e9
FINALISTS = 6
SURELY = 2
"""So many standard errors of a difference are added to it."""
BEHIND_LINEAR, BEHIND_BEST = 0.5, 2
"""How far the choice may be behind each, in standard errors of that one's cross-validated loss."""


@dataclass(frozen=True, eq=False)
class Scores:
    """How a model does on some of a sample's rows. Of held-out rows, any private ones come first."""

    rows: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray
    """Each row's value, or its chance of each class."""
    losses: np.ndarray
    """Each row's part in the metric's error, or its Brier score, which luck sways less than a count."""

    @property
    def loss(self) -> float:
        return float(np.mean(self.weights * self.losses))


@dataclass(frozen=True, eq=False)
class Finalist:
    recipe: Recipe
    size: int
    held_out: Scores
    start: Network | None
    """What a stepwise recipe has found. Only its weights are trained again."""


def reference_recipes(task: Task, seed: int) -> list[Recipe]:
    """Linear models and ordinary networks, on all columns, with categories one-hot."""
    rows, encoder = len(task.rows["train"]), task.widest_encoder(task.columns)
    batch_size = min(max(32, rows // 1600 * 16), 256)
    epochs = min(max(MIN_EPOCHS, STEPS // math.ceil(rows / batch_size)), MAX_EPOCHS)
    rate = 0.05 * min(1, math.sqrt(12 / len(encoder.names)))
    usual = Settings(epochs, batch_size, learning_rate=rate, final_rate=0.01)
    # Adam divides a gradient by its noise, which falls with the root of the batch size, but not the decay.
    decay = 3 * math.sqrt(batch_size) / rows
    recipes = [
        Recipe(
            task.form(None, encoder.encoding, "standard"),
            (Hidden(units, "tanh"),) if units else (),
            replace(usual, weight_decay=min(strength * decay, MAX_DECAY)),
            seed,
        )
        for units, strength in REFERENCES
        if units * ROWS_FOR_A_UNIT <= rows
    ]
    return [one for one in recipes if one is recipes[0] or not _is_ridge(task, one)]


def searched_recipes(result: SearchResult) -> dict[Recipe, Network | None]:
    """The winner's, and those of a few larger networks that the search expects more of, with any start."""
    winner = result.history[-1][1]
    better = [winner]
    for one in sorted(
        [*result.front, *(best for _, best in result.history)], key=lambda one: (one.size, one.risk)
    ):
        if one.size > better[-1].size and one.risk < better[-1].risk:
            better.append(one)
    spread = np.unique(np.linspace(0, len(better) - 1, FINALISTS).round().astype(int))
    starts = {one.recipe: one.network if one.recipe.stepwise else None for one in (better[n] for n in spread)}
    return {_for_probabilities(result.task, one): start for one, start in starts.items()}


def _for_probabilities(task: Task, recipe: Recipe) -> Recipe:
    """A ranking does without an output bias, but `predict_proba` doesn't."""
    if recipe.output_bias or task.metric.takes != "ranking":
        return recipe
    if plan := recipe.stepwise:
        size = min(plan.size + 1, MAX_SIZE)
        plan = replace(plan, size=size, kept=plan.kept and min(plan.kept + 1, size))
    return replace(recipe, output_bias=True, stepwise=plan)


def cross_validated(
    sample: Sample, recipes: Mapping[Recipe, Network | None], jobs: int | None
) -> list[Finalist]:
    """Without those that diverge on a fold."""
    folds, profile = sample.folds(), profile_for(sample.task)

    def held_out(recipe: Recipe, fold: Task) -> np.ndarray:
        try:
            model = trained(sample, recipe, recipes[recipe], fold, 1, luck_of_choice(profile, recipe))
            return _outputs(model, fold, "test")
        except Diverged:
            return np.full((len(fold.rows["test"]), architecture_for(fold, recipe).outputs), np.nan)

    # Idle BLAS threads spin, and would take cores from the folds.
    with threadpool_limits(1), thread_pool(jobs) as (pool, _):
        outputs = iter([*pool.map(lambda pair: held_out(*pair), product(recipes, folds))])
    rows = np.concatenate([fold.rows["test"] for fold in folds])
    finalists = [
        Finalist(
            recipe,
            recipe_size(sample.task, recipe),
            _scores(sample, rows, np.concatenate([next(outputs) for _ in folds])),
            start,
        )
        for recipe, start in recipes.items()
    ]
    return [one for one in finalists if math.isfinite(one.held_out.loss)]


def trained(
    sample: Sample, recipe: Recipe, start: Network | None, task: Task, jobs: int | None, handicap: float = 0
) -> Model:
    """Anew, on the training rows of one of the sample's tasks, and calibrated."""
    profile, weights = profile_for(task), sample.training_weights(task.rows["train"])
    anew = replace(recipe, restart=None, epoch=None)
    if start and (plan := recipe.stepwise):
        anew = anew if handicap else replace(anew, stepwise=replace(plan, rows=MAX_ROWS))
        network = StepwiseRun(profile, anew, Stop(), weights=weights).finished(start, handicap)
        return calibrated(task, model_of(Model, task, anew, network, "netgolf's estimator"), weights)
    if _is_ridge(sample.task, recipe):
        data = TrainingData.of(profile, anew)
        ridge = RidgeCV(PENALTIES).fit(data.training.rows.astype(float), data.training.targets, weights)
        network = data.folded(np.r_[ridge.coef_, ridge.intercept_].astype(np.float32))
        return model_of(Model, task, anew, network, "netgolf's ridge regression")
    restarts = len(profile.restarts(recipe.settings)) if recipe.restart is not None else 1
    model = train(task, anew, restarts=restarts, jobs=jobs, verbose=False, weights=weights)
    return calibrated(task, model, weights)


def _is_ridge(task: Task, recipe: Recipe) -> bool:
    """Whether it can be solved outright. Gradient descent stops far short where columns are much alike."""
    if recipe.hidden or recipe.sparsity or recipe.stepwise or not task.metric.is_squared:
        return False
    fewer, more = sorted([len(task.table), architecture_for(task, recipe).inputs])
    return len(task.table) >= ROWS_FOR_A_UNIT and more * fewer**2 <= MAX_RIDGE_WORK


def loss_on_all_rows(sample: Sample, model: Model) -> float:
    return _scores(sample, sample.task.rows["train"], _outputs(model, sample.task, "train")).loss


def best_within(
    sample: Sample, references: list[Finalist], searched: list[Finalist], size: int
) -> Finalist | None:
    """If any of that size is as good as a linear model, it is one of those."""
    for finalists in _as_good_as_linear(sample, references, searched), [*references, *searched]:
        if within := [one for one in finalists if one.size <= size]:
            return _best(within)
    return None


def smallest_good(sample: Sample, references: list[Finalist], searched: list[Finalist]) -> Finalist:
    """The smallest that is as good as a linear model, and not far from the best of all."""
    good = _as_good_as_linear(sample, references, searched)
    best = _best(good).held_out
    worst = best.loss + BEHIND_BEST * _standard_error(sample, best, best.losses)
    return min(
        (one for one in good if one.held_out.loss <= worst), key=lambda one: (one.size, one.held_out.loss)
    )


def _as_good_as_linear(
    sample: Sample, references: list[Finalist], searched: list[Finalist]
) -> list[Finalist]:
    """Those that are surely not much worse than the best linear model, which is among them.

    A difference counts as worse than it was measured, since the search has seen most of
    these rows, and has picked what was lucky on them. Columns picked from many can be luckier still, so they
    must also hold on the private rows alone.
    """
    linear = _best([one for one in references if not one.recipe.hidden] or references).held_out
    allowed = BEHIND_LINEAR * _standard_error(sample, linear, linear.losses)

    private, profile = slice(len(sample.private) or None), profile_for(sample.task)

    def is_good(one: Finalist) -> bool:
        behind = one.held_out.losses - linear.losses
        on_private = np.average(behind[private], weights=linear.weights[private])
        if on_private > allowed and one in searched and picks_anew(profile, one.recipe):
            return False
        return one.held_out.loss - linear.loss + SURELY * _standard_error(sample, linear, behind) <= allowed

    return list(filter(is_good, [*references, *searched]))


def _best(finalists: Iterable[Finalist]) -> Finalist:
    return min(finalists, key=lambda one: one.held_out.loss)


def score_of(sample: Sample, scores: Scores, among: np.ndarray | slice = slice(None)) -> float:
    """In the task's metric, with the rows' weights."""
    metric, rows, outputs = sample.task.metric, scores.rows[among], scores.outputs[among]
    truth, weights = sample.task.targets("train")[rows], sample.scored_weights(rows)
    if metric.positive is not None:
        return float(f1_score(truth, outputs.argmax(axis=1), sample_weight=weights, zero_division=0))
    if metric.counts_rows:
        return min(1, float(np.mean(weights * (outputs.argmax(axis=1) == truth))))
    error = float(np.mean(weights * _losses(metric, outputs, truth, weights)))
    return metric.to_score(math.sqrt(error) if metric.is_squared else error)


def unseen_estimate(sample: Sample, scores: Scores, rows: int) -> tuple[float, tuple[float, float] | None]:
    """The score on the first so many held-out rows, and its interval."""
    places, metric = np.arange(rows), sample.task.metric
    return score_of(sample, scores, places), score_interval(
        metric,
        lambda kept: score_of(sample, scores, places[kept]),
        sample.groups[scores.rows[places]],
        sample.design_effect(scores.rows[places]),
    )


def threshold_for(sample: Sample, standard: Finalist, rows: int) -> Decimal:
    """Its score, eased by a standard error of so many test rows, as the search keeps a margin of its own."""
    metric = sample.task.metric
    error = metric.to_error(score_of(sample, standard.held_out))
    score = metric.to_score(max(error, 1 / rows) if metric.is_classification else error)
    error += metric.standard_error(score, rows, design_effect=sample.design_effect(standard.held_out.rows))
    return Decimal(f"{max(metric.to_score(error), 1e-20):.4g}")


def class_chances(outputs: np.ndarray) -> np.ndarray:
    return outputs if outputs.shape[1] > 1 else np.hstack([1 - outputs, outputs])


def _outputs(model: Model, task: Task, part: Part) -> np.ndarray:
    assert model.card
    return np.concatenate([model.predict(inputs) for _, inputs in task.encoded(part, model.card.encoder)])


def _scores(sample: Sample, rows: np.ndarray, outputs: np.ndarray) -> Scores:
    metric, truth, outputs = (
        sample.task.metric,
        sample.task.targets("train")[rows],
        outputs.astype(np.float64),
    )
    outputs = class_chances(outputs) if metric.is_classification else outputs[:, 0]
    weights = sample.training_weights(rows)
    return Scores(rows, weights, outputs, _losses(metric, outputs, truth, weights))


def _losses(metric: Metric, outputs: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not metric.is_classification:
        return np.asarray(np.abs(outputs - truth) ** (1 + metric.is_squared))
    if metric.takes == "ranking":
        return _misranked(outputs[:, 1], truth == 1, weights)
    is_true = truth[:, None] == np.arange(outputs.shape[1])
    if metric.takes == "probabilities":
        return np.asarray(-np.log(outputs[is_true].clip(LEAST_PROBABILITY)))
    return np.asarray(np.square(outputs - is_true).sum(axis=1))


def _misranked(ranking: np.ndarray, is_high: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A loss for each row, whose mean is 1 - AUC, and whose standard error is DeLong's."""
    if is_high.all() or not is_high.any() or np.isnan(ranking).any():
        return np.full(len(ranking), np.nan)
    places, share = np.unique(ranking, return_inverse=True)[1], np.average(is_high, weights=weights)
    low, high = (np.bincount(places, weights * one) / (weights @ one) for one in (~is_high, is_high))
    wrong = np.where(is_high, (1 - low.cumsum() + low / 2)[places], (high.cumsum() - high / 2)[places])
    error = np.average(wrong, weights=weights)
    return np.asarray(error + (wrong - error) / np.where(is_high, share, 1 - share))


def _standard_error(sample: Sample, scores: Scores, values: np.ndarray) -> float:
    """Of the weighted mean of a value for each scored row, if only whole groups are independent."""
    groups = np.unique(sample.groups[scores.rows], return_inverse=True)[1]
    totals = np.bincount(groups, scores.weights * (values - np.mean(scores.weights * values)))
    return float(np.sqrt(np.square(totals).sum()) / len(values))
