"""A threshold for a new task, from models cross-validated on its training rows."""

import warnings
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from ...common.text import plain
from ..preprocessing import Scaler
from ..splits import FOLDS, row_hashes
from ..task import Task

MAX_ROWS = 10_000
MAX_CELLS = 2_000_000
UNITS = 16


def propose_threshold(task: Task, *, part_repeats: bool = False) -> tuple[Decimal, str]:
    """A threshold that the better model would meet on most draws of the test rows, and how it came about."""
    metric, scores, tested = task.metric, _cross_validated(task, part_repeats), len(task.rows["test"])
    guessing, *others = map(metric.to_error, scores)
    best = min(others)

    def eased(error: float, *sizes: int) -> float:
        """By a standard error for sets of these sizes, but staying well clear of guessing."""
        spread = metric.standard_error(max(error, 0.01) if metric.is_classification else error, *sizes)
        return error + min(spread, (guessing - error) / 4)

    tells = best < 0.99 * guessing
    error = max(eased(best, tested), 0.02 * guessing) if tells else 0.95 * guessing
    # A search must then beat the threshold by a margin, and without room for that it can't go for size.
    if private := len(task.rows["private"]):
        error = eased(error, tested, private)
    if metric.is_classification:
        step = Decimal("0.01" if guessing - error > 0.1 else "0.001" if guessing > 0.05 else "0.0001")
        threshold = max(Decimal(1 - error + 1e-12).quantize(step, ROUND_FLOOR), step)
    else:
        threshold = Decimal(f"{Context(3, ROUND_CEILING).create_decimal(error or 1):f}")
    guess, linear, network = map(metric.show, scores)
    return threshold, (
        f"Proposed from {FOLDS}-fold cross-validation on the training rows: {metric.title} {linear} for "
        f"a linear model, {network} for a network of {UNITS} units, and {guess} {metric.guess}."
        + ("" if tells else " The columns tell little or nothing of the target, so a pass may be luck.")
    )


def _cross_validated(task: Task, part_repeats: bool) -> list[float]:
    """The scores of guessing, of a linear model and of a small network."""
    columns = sorted(task.columns, key=plain)  # their order in the table must not move the threshold
    encoder = task.widest_encoder(columns)
    rows = task.sample("train", min(MAX_ROWS, MAX_CELLS // len(encoder.names)))
    inputs, targets = encoder(task.values("train", columns, rows)), task.targets("train")[rows]
    hashes = row_hashes([*inputs.T, targets], FOLDS, part_repeats=part_repeats)
    folds = task.folds(rows, hashes)
    answers, scored = np.empty((2, len(rows))), np.concatenate([fold.held for fold in folds])
    for fitted, held in folds:
        fitted = fitted if len(fitted) else held
        scaler = Scaler.fit(inputs[fitted], "standard", encoder.scalable)
        answers[:, held] = _answers(task, scaler(inputs[fitted]), targets[fitted], scaler(inputs[held]))
    return [
        float(task.baseline("train")),
        *(float(task.metric.score(one[scored], targets[scored])) for one in answers),
    ]


def _answers(task: Task, inputs: np.ndarray, targets: np.ndarray, held: np.ndarray) -> list[np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from threadpoolctl import threadpool_limits

    if np.ptp(targets) == 0:
        return [np.full(len(held), targets[0])] * 2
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
            models = RidgeCV(np.logspace(-2, 4, 7)), MLPRegressor(**settings)
            return [one.fit(inputs, (targets - mean) / std).predict(held) * std + mean for one in models]
        classes, numbers, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        models = LogisticRegression(), MLPClassifier(**settings)
        chances = (one.fit(inputs, numbers).predict_proba(held) for one in models)
        return [
            classes[(chance / (sizes if task.metric.balanced else 1)).argmax(axis=1)] for chance in chances
        ]
