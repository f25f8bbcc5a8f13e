"""A scikit-learn estimator or Pipeline."""

from typing import Any

from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..advice import USE_A_NETWORK
from ..errors import UnreadableModel
from .model import LiveModel, require


def live_model(model: Any) -> LiveModel:
    model = _unwrapped(model)
    last = model[-1] if isinstance(model, Pipeline) else model
    _check_is_network(last)
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]

    def export() -> bytes:
        require("skl2onnx")
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import FloatTensorType

        inputs = [("input", FloatTensorType([None, model.n_features_in_]))]
        return bytes(convert_sklearn(model, "model", inputs).SerializeToString())

    def run(inputs: Any) -> Any:
        if names:
            import pandas as pd

            inputs = pd.DataFrame(inputs, columns=names)
        if not is_classifier(last):
            return model.predict(inputs)
        return (getattr(model, "predict_proba", None) or model.decision_function)(inputs)

    return LiveModel((export,), run, declared={"columns": names} if names else {})


def _unwrapped(model: Any) -> Any:
    """With each search replaced by the best that it found, and without steps that only resample."""
    if hasattr(model, "best_params_") and not hasattr(model, "best_estimator_"):
        raise UnreadableModel(
            "the search kept no model: first call `model.set_params(refit=True).fit(X_train, y_train)`"
        )
    if hasattr(model, "best_estimator_"):
        return _unwrapped(model.best_estimator_)
    if isinstance(model, Pipeline):
        steps = [(name, one) for name, one in model.steps if one not in (None, "passthrough")]
        return Pipeline([(name, _unwrapped(one)) for name, one in steps if not hasattr(one, "fit_resample")])
    return model


def _check_is_network(model: Any) -> None:
    name = type(model).__name__
    if not hasattr(model, "predict"):
        raise UnreadableModel(
            f"it is a {name}, which only prepares the inputs: give the network, "
            "as in `grade(task, model, scaler=scaler)`"
        )
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise UnreadableModel("it is not fitted yet: first call `model.fit(X_train, y_train)`") from None
    if not (hasattr(model, "coefs_") or hasattr(model, "coef_")):
        raise UnreadableModel(f"it is a {name}, which is no neural network: {USE_A_NETWORK}")
