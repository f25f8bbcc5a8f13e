"""A declaration from Python values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from ...common.text import names_in
from ...common.validation import explain
from ..grading.declaration import Declaration


def declaration_of(keys: Mapping[str, Any]) -> Declaration:
    """MODEL.toml's keys, with arrays, tensors or Series for its lists. Raises ValueError."""
    plain = {key: _plain(value) for key, value in keys.items() if value is not None}
    plain |= {key: names_in(plain[key]) for key in ("columns", "missing") if isinstance(plain.get(key), str)}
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
