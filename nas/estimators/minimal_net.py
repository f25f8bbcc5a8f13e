"""MinimalNetClassifier and MinimalNetRegressor."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ...common.text import listed, plain
from ...submissions import write_model
from ...submissions.grading.output_decoding import OutputDecoder
from ...tasks import Choices, task_from_data
from ...tasks.definition import Limits
from ...tasks.metrics import METRICS
from ..training.threads import thread_count
from ..tuning.driver import budget_of, search
from ..tuning.result import SearchResult
from .sample import Sample
from .selection import (
    Finalist,
    best_within,
    class_chances,
    cross_validated,
    loss_on_all_rows,
    reference_recipes,
    searched_recipes,
    smallest_good,
    threshold_for,
    trained,
    unseen_estimate,
)
from .validation import Given, as_value_errors, checked_frame, network_inputs, with_labels, worded_columns

DEFAULT_TRIALS = 200
TRIALS_A_SECOND = 200
"""It caps a trial's length. Where no network is safe, trials would else grow a hundredfold."""
CLEARLY_WORSE = 1.05
UNREACHED = {name: 1 if metric.higher_is_better else 1e-20 for name, metric in METRICS.items()}
"""A task needs a threshold before the one to search for is known."""


@dataclass(eq=False, repr=False)
class _MinimalNet(BaseEstimator):  # type: ignore[misc]
    threshold: float | str | None = None
    _: KW_ONLY
    metric: str | None = None
    max_parameters: int | None = None
    trials: int | None = None
    seconds: float | None = None
    categories: Sequence[str] = ()
    test: float = 0.2
    private: float = 0.2
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None
    verbose: bool | None = None

    def write_model(self, path: str | Path, *, replace: bool = False) -> None:
        """Write an .h5, .keras or .onnx file, which `netgolf predict` takes."""
        check_is_fitted(self)
        write_model(self.network_, path, replace=replace)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.seconds is not None
        return tags

    def _checked(self, rows: Any, y: Any, dtype: type | None, weights: Any, groups: Any) -> Given:
        if self.__sklearn_is_fitted__():  # a fit that fails must not leave the last one's network to predict
            del self.network_
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        budget_of(self.seconds, self.trials)
        if self.max_parameters is not None:
            check_scalar(self.max_parameters, "max_parameters", Integral, min_val=1)
        return Given.of(checked_frame(self, rows, fitting=True), y, dtype, weights, groups)

    def _metric(self, usual: str) -> str:
        kind = METRICS[usual].is_classification
        names = [name for name, metric in METRICS.items() if metric.is_classification == kind]
        if self.metric not in (None, *names):
            raise ValueError(f"metric must be one of {', '.join(names)}, not {self.metric!r}")
        return self.metric or usual

    def _fit(self, given: Given, targets: np.ndarray, metric: str) -> Sample:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        # scikit-learn counts negative jobs back from the number of cores.
        jobs = (
            max(1, thread_count(None) + 1 + self.n_jobs) if self.n_jobs and self.n_jobs < 0 else self.n_jobs
        )
        with as_value_errors():
            sample = self._sample(given, targets, metric, seed)
            task, references = sample.task, []
            if self.threshold is None or self.max_parameters:
                references = cross_validated(sample, dict.fromkeys(reference_recipes(task, seed)), jobs)
            result = self._search(sample, references, seed, jobs)
        recipes = searched_recipes(result)
        searched = cross_validated(sample, recipes if references else dict([*recipes.items()][:1]), jobs)
        if not references:
            chosen = next(iter(searched), None)
        elif self.max_parameters:
            chosen = best_within(sample, references, searched, self.max_parameters)
        else:
            chosen = smallest_good(sample, references, searched)
        network = trained(sample, chosen.recipe, chosen.start, task, jobs) if chosen else result.network
        # A tiny network may owe its fit to a lucky start, which training again needn't have.
        if chosen and chosen.recipe == result.history[-1][1].recipe:
            again, before = (loss_on_all_rows(sample, one) for one in (network, result.network))
            network = result.network if again > CLEARLY_WORSE * before else network
        assert network.card
        self.result_, self.network_ = result, network
        self.columns_ = tuple(column.name for column in network.card.columns)
        self.front_, self.threshold_ = result.front_points, float(result.task.threshold)
        # The search has seen all but the private rows. It had no part in a reference.
        unseen = len(sample.private) * (chosen not in references)
        estimate = chosen and unseen_estimate(sample, chosen.held_out, unseen or len(chosen.held_out.rows))
        self.unseen_score_, self.unseen_interval_ = estimate and estimate[0], estimate and estimate[1]
        if network.card.only_ranks:
            warnings.warn(
                "The network has no output bias, so it only ranks rows, and its classes and probabilities "
                f"mean nothing: give max_parameters={network.parameters + 1} or more",
                stacklevel=3,
            )
        if self.threshold is not None and result.grade.verdict != "pass":
            warnings.warn(
                f"No network met the threshold of {task.metric.show(task.threshold)}, so this is the nearest "
                "miss: ease the threshold, or search for longer",
                ConvergenceWarning,
                stacklevel=3,
            )
        return sample

    def _sample(self, given: Given, targets: np.ndarray, metric: str, seed: int) -> Sample:
        asked = [self.categories] if isinstance(self.categories, str) else self.categories
        choices = Choices(
            metric,
            UNREACHED[metric] if self.threshold is None else self.threshold,
            categories=(*asked, *worded_columns(given.frame)),
            keep=tuple(given.frame.columns),
            hide_test=False,
            private=0,
            part_repeats=True,
        )
        made = task_from_data(given.frame, pd.Series(targets, name=given.target_name), choices)
        task = with_labels(made.task, self.classes_) if made.task.metric.is_classification else made.task
        self.notes_, offered = made.notes, set(map(plain, task.columns))
        if left_out := [name for name in given.frame.columns if plain(name) not in offered]:
            warnings.warn(f"No network may take {listed(left_out)}: notes_ says why", stacklevel=4)
        return Sample.of(task, given.weights, given.groups, test=self.test, private=self.private, seed=seed)

    def _search(
        self, sample: Sample, references: list[Finalist], seed: int, jobs: int | None
    ) -> SearchResult:
        """By default, for a smaller network than the reference that would otherwise be taken."""
        task = sample.for_search(is_whole=not references)
        if self.threshold is None and references:
            standard = smallest_good(sample, references, [])
            task = task.redefined(threshold=threshold_for(sample, standard, len(task.rows["test"])))
            if not self.max_parameters:
                task = task.redefined(limits=Limits(parameters=standard.size))
        trials = DEFAULT_TRIALS if self.trials is None and self.seconds is None else self.trials
        size = self.max_parameters and int(self.max_parameters)
        result = search(
            task,
            seconds=self.seconds,
            trials=trials,
            seed=seed,
            jobs=jobs,
            size=size,
            planned_seconds=max(trials or 0, DEFAULT_TRIALS) / TRIALS_A_SECOND,
            verbose=self.verbose,
        )
        if result.cut_short:  # or Ctrl-C would end only one fit of a grid search, and spoil its score
            raise KeyboardInterrupt
        return result

    def _outputs(self, rows: Any) -> np.ndarray:
        check_is_fitted(self)
        assert self.network_.card
        inputs = network_inputs(checked_frame(self, rows, fitting=False), self.network_.card)
        outputs = self.network_.predict(inputs).astype(np.float64)
        if len(overflown := np.flatnonzero(~np.isfinite(outputs).all(axis=1))):
            raise ValueError(f"row {overflown[0]} is so far beyond those of fit that the network overflows")
        return outputs

    def _answers(self, rows: Any) -> np.ndarray:
        outputs = self._outputs(rows)
        return OutputDecoder.usual(self.result_.task.target).answers(outputs)


@dataclass(eq=False, repr=False, kw_only=True)
class MinimalNetClassifier(ClassifierMixin, _MinimalNet):  # type: ignore[misc]
    """The smallest network that does as well as ordinary models. X may hold words and missing cells.

    threshold: a score to reach instead, such as 0.9 or "90%".
    metric: "accuracy", "balanced_accuracy", "log_loss", or for two classes "auc" or "f1" (of the second).
    max_parameters: a size within which to look for the best score instead.
    balanced: short for balanced accuracy, which weighs all classes alike.
    trials, seconds: the search's budget, as either. With trials, `random_state` repeats a fit exactly.
    categories: columns that hold categories although they look like numbers.
    test, private: the shares of rows that judge the search's networks, and that it never sees.
    n_jobs: threads; all cores by default.
    verbose: whether to show a bar, which by default only a notebook does.

    Fitting sets `network_`, `columns_`, `front_`, `threshold_`, `unseen_score_`,
    `unseen_interval_`, `notes_` and `result_`.
    """

    balanced: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # noqa: N803
        """Rows with the same value in `groups` are never on both sides of a split."""
        given = self._checked(X, y, None, sample_weight, groups)
        check_classification_targets(given.targets)
        self.classes_, numbers = np.unique(given.targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        metric = self._metric("balanced_accuracy" if self.balanced else "accuracy")
        if self.balanced and not METRICS[metric].balanced:
            raise ValueError(f"balanced=True asks for balanced accuracy, and metric for {metric}: give one")
        sample = self._fit(given, numbers, metric)
        classes, rows = sample.task.targets("train").astype(np.intp), sample.task.rows["train"]
        self._priors = np.bincount(classes, sample.weights) / np.bincount(
            classes, sample.training_weights(rows)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        numbers = self._answers(X)
        return np.asarray(self.classes_[numbers])

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        """For classes as common as they were in `fit`. For balanced accuracy and F1, `predict` differs."""
        chances = class_chances(self._outputs(X)) * self._priors
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))


class MinimalNetRegressor(RegressorMixin, _MinimalNet):  # type: ignore[misc]
    """As `MinimalNetClassifier`, for amounts. Its `metric` is "rmse" or "mae"."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # noqa: N803
        given = self._checked(X, y, np.float64, sample_weight, groups)
        self._fit(given, given.targets, self._metric("rmse"))
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        return self._answers(X)
