"""MinimalNetClassifier and MinimalNetRegressor."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ...common.text import listed, plain
from ...submissions import write_model
from ...submissions.grading.output_decoding import OutputDecoder
from ...tasks import Choices, task_from_data
from ..training.threads import thread_count
from ..tuning.driver import search
from .validation import as_value_errors, checked_frame, network_inputs, with_labels

DEFAULT_TRIALS = 200


@dataclass(eq=False, repr=False)
class _MinimalNet(BaseEstimator):  # type: ignore[misc]
    threshold: float | str | None = None
    _: KW_ONLY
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

    def _checked(self, rows: Any, y: Any, dtype: type | None) -> tuple[pd.DataFrame, np.ndarray]:
        if self.__sklearn_is_fitted__():  # a fit that fails must not leave the last one's network to predict
            del self.network_
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        frame = checked_frame(self, rows, fitting=True)
        return frame, column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)

    def _search(self, frame: pd.DataFrame, targets: "pd.Series[Any]", metric: str) -> Self:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        choices = Choices(
            metric,
            self.threshold,
            categories=(self.categories,) if isinstance(self.categories, str) else tuple(self.categories),
            keep=tuple(frame.columns),
            test=self.test,
            hide_test=False,
            private=self.private,
            seed=seed,
            part_repeats=True,
        )
        # scikit-learn counts negative jobs back from the number of cores.
        jobs = (
            max(1, thread_count(None) + 1 + self.n_jobs) if self.n_jobs and self.n_jobs < 0 else self.n_jobs
        )
        trials = DEFAULT_TRIALS if self.trials is None and self.seconds is None else self.trials
        with as_value_errors():
            made = task_from_data(frame, targets, choices)
            task = with_labels(made.task, self.classes_) if made.task.metric.is_classification else made.task
            result = search(
                task, seconds=self.seconds, trials=trials, seed=seed, jobs=jobs, verbose=self.verbose
            )
        if result.cut_short:  # or Ctrl-C would end only one fit of a grid search, and spoil its score
            raise KeyboardInterrupt
        self.result_, self.network_ = result, result.network
        self.columns_ = result.recipe.inputs.columns
        self.front_ = result.front_points
        self.threshold_ = float(task.threshold)
        self.unseen_score_ = result.unseen_estimate and result.unseen_estimate.score
        self.notes_ = (*filter(None, [made.proposal]), *made.notes)
        offered = set(map(plain, task.columns))
        if left_out := [name for name in frame.columns if plain(name) not in offered]:
            warnings.warn(f"No network may take {listed(left_out)}: notes_ says why", stacklevel=3)
        if result.grade.verdict != "pass":
            warnings.warn(
                f"No network met the threshold of {task.metric.show(task.threshold)}, so this is the nearest "
                "miss: ease the threshold, or search for longer",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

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
    """The smallest network that reaches an accuracy. X may hold word categories and missing cells.

    threshold: such as 0.9 or "90%". By default, a little below what ordinary models reach on new rows.
    balanced: whether the threshold is a balanced accuracy, which weighs all classes alike.
    trials, seconds: the budget, as one or the other. With trials, `random_state` repeats a fit exactly.
    categories: columns that hold categories although they look like numbers.
    test, private: the shares of rows that only judge networks, and that only score the winner.
    n_jobs: threads; all cores by default.
    verbose: whether to show a bar, which by default only a notebook does.

    Fitting sets `network_`, `columns_`, `front_`, `threshold_`, `unseen_score_`, `notes_` and `result_`.
    """

    balanced: bool = False

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        frame, labels = self._checked(X, y, None)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        metric = "balanced_accuracy" if self.balanced else "accuracy"
        return self._search(frame, pd.Series(numbers, name=getattr(y, "name", None)), metric)

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        numbers = self._answers(X)
        return np.asarray(self.classes_[numbers])

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        outputs = self._outputs(X)
        chances = outputs if outputs.shape[1] > 1 else np.hstack([1 - outputs, outputs])
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))


class MinimalNetRegressor(RegressorMixin, _MinimalNet):  # type: ignore[misc]
    """The smallest network whose RMSE is at most `threshold`. All else is as in `MinimalNetClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        frame, amounts = self._checked(X, y, np.float64)
        return self._search(frame, pd.Series(amounts, name=getattr(y, "name", None)), "rmse")

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        return self._answers(X)
