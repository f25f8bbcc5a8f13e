"""A scikit-learn estimator or Pipeline, and the transformers that may come before any model."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Perceptron
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..advice import USE_A_NETWORK
from ..errors import UnreadableModel
from .model import LiveModel, as_fitted, failure, is_a, names_of, require

HOLDS_ITS_MODEL = {
    "FrozenEstimator": "estimator",
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
}


def live_model(model: Any, columns: Sequence[str]) -> LiveModel:
    """`columns` names the inputs of a model that was fitted on an array."""
    cutoff = _cutoff(model)
    model = _unwrapped(model)
    last = _last(model)
    _check_is_network(last)

    def run(inputs: Any) -> Any:
        rows = as_fitted(model, inputs)
        if not is_classifier(last):
            return model.predict(rows)
        return (getattr(model, "predict_proba", None) or model.decision_function)(rows)

    return LiveModel(
        (lambda: exported(model, columns),), run, names=names_of(model), declared={"cutoff": cutoff}
    )


def exported(model: Any, columns: Sequence[str], opset: int | None = None) -> bytes:
    """It takes the columns one by one, if it picks them by name or some hold words."""
    require("skl2onnx")
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    model = deepcopy(_unwrapped(model))
    for step in _steps(model):
        if (name := type(step).__name__) in ("KNNImputer", "IterativeImputer"):
            raise UnreadableModel(
                f"its {name} is a model of its own, which can't be counted: use a SimpleImputer"
            )
        if is_a(step, "sklearn.impute", "SimpleImputer") and not isinstance(step.missing_values, str):
            # skl2onnx takes no other way to write these.
            is_number = isinstance(step.missing_values, int | float | np.number)
            step.missing_values = float(step.missing_values) if is_number else np.nan
            step.missing_values = "" if _has_words(step.statistics_) else step.missing_values
    model = _plainly_linear(model)
    words, names = _words(model), names_of(model)
    if words or (names and hasattr(_first(model), "transformers_")):
        if len(names := names or list(columns)) != model.n_features_in_:
            raise UnreadableModel("its inputs have no names: fit it on a DataFrame, or give them as columns")
        kinds = (StringTensorType if at in words else FloatTensorType for at in range(len(names)))
        inputs = [(name, kind([None, 1])) for name, kind in zip(names, kinds, strict=True)]
    else:
        inputs = [("input", FloatTensorType([None, model.n_features_in_]))]
    try:
        return bytes(convert_sklearn(model, "model", inputs, target_opset=opset).SerializeToString())
    except Exception as error:
        remedy = (
            "keep to scikit-learn's own scalers, imputers and encoders, and compute anything else inside a "
            "PyTorch or Keras model"
        )
        raise failure("skl2onnx can't export it", error, remedy) from error


def _plainly_linear(model: Any) -> Any:
    """A classifier that has scores and no probabilities, as a Perceptron, which has the same formula.

    skl2onnx fails on a LinearSVC in a Pipeline, and gives others two scores, which halves a threshold.
    """
    if isinstance(model, Pipeline):
        return Pipeline([*model.steps[:-1], (model.steps[-1][0], _plainly_linear(model[-1]))])
    if not (hasattr(model, "coef_") and is_classifier(model)) or hasattr(model, "predict_proba"):
        return model
    alike = Perceptron()
    alike.coef_, alike.classes_ = np.atleast_2d(model.coef_), model.classes_
    alike.intercept_ = np.zeros(len(alike.coef_)) + model.intercept_
    alike.n_features_in_ = model.n_features_in_
    return alike


def _unwrapped(model: Any) -> Any:
    """With each search replaced by the best that it found, and without steps that only resample."""
    if hasattr(model, "best_params_") and not hasattr(model, "best_estimator_"):
        raise UnreadableModel(
            "the search kept no model: first call `model.set_params(refit=True).fit(X_train, y_train)`"
        )
    inner = HOLDS_ITS_MODEL.get(type(model).__name__, "best_estimator_")
    if hasattr(model, inner):
        return _unwrapped(getattr(model, inner))
    if type(model).__name__ == "FixedThresholdClassifier":
        return _unwrapped(model.estimator)  # it needs no fitting of its own
    if isinstance(model, Pipeline):
        steps = [(name, one) for name, one in model.steps if one not in (None, "passthrough")]
        return Pipeline([(name, _unwrapped(one)) for name, one in steps if not hasattr(one, "fit_resample")])
    return model


def _cutoff(model: Any) -> float | None:
    """The probability above which a classifier with a threshold of its own says yes."""
    if hasattr(model, "best_estimator_") or isinstance(model, Pipeline):
        return _cutoff(model[-1] if isinstance(model, Pipeline) else model.best_estimator_)
    threshold: Any = getattr(model, "best_threshold_", getattr(model, "threshold", "auto"))
    if not hasattr(model, "response_method") or threshold == "auto":
        return None
    classes = list(getattr(_unwrapped(model), "classes_", ()))
    if model.response_method == "decision_function" or not hasattr(_unwrapped(model), "predict_proba"):
        threshold = 1 / (1 + np.exp(-threshold))
    return float(1 - threshold if [getattr(model, "pos_label", None)] == classes[:1] else threshold)


def _first(model: Any) -> Any:
    return _first(model[0]) if isinstance(model, Pipeline) else model


def _last(model: Any) -> Any:
    return _last(model[-1]) if isinstance(model, Pipeline) else model


def _steps(model: Any) -> Iterator[Any]:
    yield model
    for _, step, *_ in getattr(model, "steps", None) or getattr(model, "transformers_", ()):
        yield from _steps(step)


def _words(model: Any) -> set[int]:
    """The places of the inputs that held text when it was fitted."""
    first = _first(model)
    if hasattr(first, "transformers_"):
        places = first._transformer_to_input_indices
        return {places[name][at] for name, step, _ in first.transformers_ for at in _words(step)}
    seen = getattr(first, "categories_", None) or [[one] for one in getattr(first, "statistics_", ())]
    return {at for at, values in enumerate(seen) if _has_words(values)}


def _has_words(values: Any) -> bool:
    return any(isinstance(one, str) for one in values)


def _check_is_network(model: Any) -> None:
    name = type(model).__name__
    if not hasattr(type(model), "predict"):
        raise UnreadableModel(
            f"it is a {name}, which only prepares the inputs: give the network with it, "
            "as in `grade(task, model, scaler=scaler)`"
        )
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise UnreadableModel("it is not fitted yet: first call `model.fit(X_train, y_train)`") from None
    if name == "TransformedTargetRegressor":
        raise UnreadableModel(
            "skl2onnx can't export its scaler of the target: give the network alone, with "
            "`model = model.regressor_`, and the usual scalings of a target are tried"
        )
    if getattr(model, "out_activation_", None) == "logistic" and model.n_outputs_ > 1:
        raise UnreadableModel(
            "it was fitted on one-hot targets, so it may give a row no class or several: fit it on the "
            "classes, with `model.fit(X_train, np.argmax(y_train, axis=1))`"
        )
    parts = model.estimators_ if name == "OneVsRestClassifier" else [model]
    is_linear = all(hasattr(one, "coef_") and not hasattr(one, "support_") for one in parts)
    if not (is_linear or all(hasattr(one, "coefs_") for one in parts)):
        raise UnreadableModel(f"it is a {name}, which is no neural network: {USE_A_NETWORK}")
