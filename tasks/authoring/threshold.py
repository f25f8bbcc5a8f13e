"""A threshold for a new task, from models cross-validated on its training rows."""

import warnings
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from ...common.text import plain
from ..errors import UnusableTask
from ..metrics import LEAST_PROBABILITY, METRICS, Metric
from ..preprocessing import Scaler
from ..splits import row_hashes
from ..task import Task
from .screening import is_lopsided

MAX_ROWS = 10_000
MAX_CELLS = 2_000_000
UNITS = 16
TAIL, FENCE = 0.005, 0.25
"""An input is clipped where it is further beyond these quantiles than this share of the gap between them."""
WORTH_ACCURACY = 0.9
"""Of the mistakes of guessing. Where the best model makes more, accuracy says little of lopsided classes."""


@dataclass(frozen=True)
class Proposal:
    threshold: Decimal
    metric: str
    words: str
    """How it came about."""


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """What the models said of rows that they were not fitted on."""

    task: Task
    folds: int
    truth: np.ndarray
    outputs: np.ndarray
    """Of the linear model and of the network: for each row a value, or the log of each class's chance."""

    def errors(self, metric: Metric) -> tuple[float, float, float]:
        """Of guessing, and of the two models."""
        training, classes = self.task.targets("train"), len(self.task.target.categories)
        shift = np.zeros(classes)
        if (weights := metric.row_weights(training)) is not None:  # as if they had been fitted with them
            shift[training.astype(np.intp)] = np.log(weights)
        given = [metric.from_logits(one + shift) if classes else one[:, 0] for one in self.outputs]
        guess, linear, network = (
            metric.to_error(metric.score(one, self.truth))
            for one in (metric.guesses(training, classes, len(self.truth)), *given)
        )
        return guess, linear, network

    def tells(self, metric: Metric) -> bool:
        """Whether a model does better than guessing, by more than luck with a rare class explains."""
        guess, *others = self.errors(metric)
        luck = 0.0
        if metric.balanced or metric.two_classes:
            effect = metric.design_effect(self.truth)
            luck = 1.5 * metric.standard_error(metric.to_score(guess), len(self.truth), design_effect=effect)
        return min(others) < guess - max(luck, 0.01 * guess)


def propose_threshold(task: Task, *, part_repeats: bool = False, may_balance: bool = False) -> Proposal:
    """One that the better model would meet on most draws of the test rows.

    With `may_balance`, it is for balanced accuracy if a class is so rare that accuracy can hardly be raised.
    """
    metric, (held, on_test), remark = task.metric, _cross_validated(task, part_repeats), ""
    balanced, (guess, *others) = METRICS["balanced_accuracy"], held.errors(metric)
    if may_balance and is_lopsided(task) and min(others) > WORTH_ACCURACY * guess:
        remark = (
            f" The metric is balanced accuracy, since an accuracy of {metric.show(1 - guess)} is reached "
            f"{metric.guess}, and {metric.show(1 - min(others))} by the better model. "
            "--metric chooses another."
        )
        metric = balanced
        guess, *others = held.errors(metric)
    tested, private = len(task.rows["test"]), len(task.rows["private"])
    effect = metric.design_effect(task.targets("train"))

    def spread(error: float, *sizes: int) -> float:
        score = metric.to_score(max(error, 0.01) if metric.is_classification else error)
        return metric.standard_error(score, *sizes, design_effect=effect)

    def eased(error: float, *sizes: int) -> float:
        """By a standard error for sets of these sizes, but staying well clear of guessing."""
        return error + min(spread(error, *sizes), (guess - error) / 4)

    if not held.tells(metric) and metric is task.metric and is_lopsided(task) and held.tells(balanced):
        error = guess + spread(guess, tested)  # any stricter one may be out of every model's reach
        remark += (
            " The columns do tell of the target, but too little to raise accuracy: the better model's "
            f"balanced accuracy is {balanced.show(1 - min(held.errors(balanced)[1:]))}."
        )
    else:
        error = max(eased(min(others), tested), 0.02 * guess) if held.tells(metric) else 0.95 * guess
        # A search must then beat the threshold by a margin, and without room for that it can't go for size.
        error = eased(error, tested, private) if private else error
        on_test_rows = on_test.errors(metric)[1 + int(np.argmin(others))]
        if not held.tells(metric):
            remark += " The columns tell little or nothing of the target, so a pass may be luck."
        elif (reachable := min(on_test_rows + spread(on_test_rows, tested) / 2, (error + guess) / 2)) > error:
            error = reachable
            remark += (
                " It is eased further, since the better model does worse on the test rows: "
                f"{metric.show(metric.to_score(on_test_rows))}."
            )
            if on_test_rows > error:
                remark += " That still misses it, so a search may find no pass."
    guessing, linear, network = (metric.show(metric.to_score(one)) for one in (guess, *others))
    words = (
        f"Proposed from {held.folds}-fold cross-validation on the training rows: {metric.title} {linear} for "
        f"a linear model, {network} for a network of {UNITS} units, and {guessing} {metric.guess}.{remark}"
    )
    return Proposal(_rounded(metric, error, guess), metric.name, words)


def _rounded(metric: Metric, error: float, guess: float) -> Decimal:
    if not metric.higher_is_better:
        return Decimal(f"{Context(3, ROUND_CEILING).create_decimal(error or 1):f}")
    step = Decimal("0.01" if guess - error > 0.1 else "0.001" if guess > 0.05 else "0.0001")
    return max(Decimal(1 - error + 1e-12).quantize(step, ROUND_FLOOR), step)


def _cross_validated(task: Task, part_repeats: bool) -> tuple[_HeldOut, _HeldOut]:
    """On the training rows, and on the test rows, which the folds' models share out among them."""
    columns = sorted(task.columns, key=plain)  # their order in the table must not move the threshold
    encoder = task.widest_encoder(columns)
    most = min(MAX_ROWS, MAX_CELLS // len(encoder.names))
    rows, tested = task.sample("train", most), task.sample("test", most)
    inputs, targets = encoder(task.values("train", columns, rows)), task.targets("train")[rows]
    folds = task.folds(rows, row_hashes([*inputs.T, targets], 5, part_repeats=part_repeats))
    # One wild cell, once it is held out, would give an error that outweighs all the others.
    low, high = np.quantile(inputs, [TAIL, 1 - TAIL], axis=0)
    fence = np.where(high > low, FENCE * (high - low), np.inf)
    inputs, others = (
        one.clip(low - fence, high + fence) for one in (inputs, encoder(task.values("test", columns, tested)))
    )
    on_held, on_test = [], []
    for (fitted, held), share in zip(folds, np.array_split(others, len(folds)), strict=True):
        fitted = fitted if len(fitted) else held
        scaler = Scaler.fit(inputs[fitted], "standard", encoder.scalable)
        both = _outputs(task, scaler(inputs[fitted]), targets[fitted], scaler(np.r_[inputs[held], share]))
        on_held.append(both[:, : len(held)])
        on_test.append(both[:, len(held) :])
    truth = np.concatenate([targets[fold.held] for fold in folds])
    if task.metric.two_classes and not np.ptp(truth):
        raise UnusableTask(
            f"the rarer class of {task.target.name} has too few rows to propose a threshold: give one"
        )
    return (
        _HeldOut(task, len(folds), truth, np.concatenate(on_held, axis=1)),
        _HeldOut(task, len(folds), task.targets("test")[tested], np.concatenate(on_test, axis=1)),
    )


def _outputs(task: Task, inputs: np.ndarray, targets: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Of shape (models, held rows, classes or 1)."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from threadpoolctl import threadpool_limits

    settings = {
        "hidden_layer_sizes": (UNITS,),
        "solver": "lbfgs",
        "alpha": 1,
        "max_iter": 100,
        "random_state": 0,
    }
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        if not task.metric.is_classification:
            mean, std = targets.mean(), targets.std()
            if not np.ptp(targets):
                return np.full((2, len(held), 1), targets[0])
            models = RidgeCV(np.logspace(-2, 4, 7)), MLPRegressor(**settings)
            values = [one.fit(inputs, (targets - mean) / std).predict(held) for one in models]
            return np.asarray(np.array(values)[..., None] * std + mean)
        classes, numbers = np.unique(targets.astype(np.intp), return_inverse=True)
        chances = np.zeros((2, len(held), len(task.target.categories)))
        chances[..., classes] = 1
        if len(classes) > 1:
            models = LogisticRegression(), MLPClassifier(**settings)
            chances[..., classes] = [one.fit(inputs, numbers).predict_proba(held) for one in models]
        return np.asarray(np.log(chances.clip(LEAST_PROBABILITY**2)))
