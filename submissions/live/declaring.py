"""A declaration from Python values: keywords, a fitted scaler, or what a model knows of itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from ...common.text import names_in
from ...common.validation import explain
from ...tasks import Task
from ..grading.declaration import Declaration


def declaration_of(task: Task | None, keys: Mapping[str, Any]) -> Declaration:
    """MODEL.toml's keys, with arrays, tensors or Series for its lists, and `scaler`. Raises ValueError."""
    if (scaler := (keys := dict(keys)).pop("scaler", None)) is not None:
        from .scalers import declared_by

        given = declaration_of(task, keys)
        return given.over(declaration_of(task, declared_by(scaler, task, given)))
    plain = {key: _plain(value) for key, value in keys.items() if value is not None}
    if isinstance(columns := plain.get("columns"), str):
        plain["columns"] = names_in(columns)
    try:
        return Declaration.model_validate(plain)
    except ValidationError as error:
        raise ValueError(explain(error, Declaration.model_fields)) from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(one) for key, one in value.items()}
    if hasattr(value, "to_dict") and all(isinstance(key, str) for key in value.index):  # a Series, by name
        return _plain(value.to_dict())
    if hasattr(value, "tolist"):
        return np.ravel(listed).tolist() if isinstance(listed := value.tolist(), list) else listed
    return [_plain(one) for one in value] if isinstance(value, list | tuple) else value
