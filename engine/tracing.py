"""Recording arithmetic as ONNX operators, so that a formula written for NumPy needn't be written again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import protobuf

OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "negative": "Neg",
    "maximum": "Max",
    "minimum": "Min",
    "absolute": "Abs",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "where": "Where",
    **{name: name.title() for name in ("exp", "log", "sqrt", "tanh", "reciprocal", "sin", "cos", "sign")},
}
"""By NumPy's names."""
COMPOSED: dict[str, Callable[..., Any]] = {
    "square": lambda x: x * x,
    "expm1": lambda x: np.exp(x) - 1,
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "trunc": lambda x: np.sign(x) * abs(x).then("Floor"),
    "logaddexp": lambda x, y: (x - y).then("Softplus") + y,
}


class Trace:
    """The operators and constants so far."""

    def __init__(self) -> None:
        self.nodes: list[bytes] = []
        self.constants: list[bytes] = []

    def add(
        self, operator: str, *inputs: "Tensor | np.ndarray", spare: int = 0, **attributes: Any
    ) -> "Tensor":
        """`spare` is how many further results the operator must have."""
        result = Tensor(self, f"v{len(self.nodes)}")
        outputs = [result.name + "'" * more for more in range(spare + 1)]
        self.nodes.append(protobuf.node(operator, list(map(self._name, inputs)), outputs, attributes))
        return result

    def _name(self, value: "Tensor | np.ndarray") -> str:
        if isinstance(value, Tensor):
            return value.name
        self.constants.append(protobuf.tensor(name := f"c{len(self.constants)}", value))
        return name


@dataclass(frozen=True, eq=False)
class Tensor(NDArrayOperatorsMixin):
    """Stands for an array of floats. NumPy's functions on it add to its trace."""

    trace: Trace
    name: str

    def then(self, operator: str, *others: "Tensor | np.ndarray", **attributes: Any) -> "Tensor":
        return self.trace.add(operator, self, *others, **attributes)

    def reshape(self, *shape: int) -> "Tensor":
        """Each row's."""
        return self.then("Reshape", np.array([-1, *shape]))

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return self.__array_function__(function, (), inputs, options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function.__name__ in COMPOSED:
            return COMPOSED[function.__name__](*inputs)
        given = (one if isinstance(one, Tensor) else np.asarray(one, float) for one in inputs)
        return self.trace.add(OPERATORS[function.__name__], *given)
