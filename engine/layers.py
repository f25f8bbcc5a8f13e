"""The steps that a network is made of.

Each maps arrays of shape (rows, width) to another. A row with more axes lies flat, last axis fastest, and a
layer that works along that last axis says in `positions` how many such runs a row holds. `maps.py` has
the layers that take only feature maps.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, assert_never

import numpy as np

from .activations import ACTIVATIONS
from .maps import MapLayer, Rearrange

Array = np.ndarray

MERGES: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "average": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
REDUCTIONS: dict[str, Callable[..., Array]] = {
    "add": np.sum,
    "average": np.mean,
    "multiply": np.prod,
    "maximum": np.max,
    "minimum": np.min,
}


def stack_parameters(fan_in: Any, layers: Iterable[tuple[Any, Any]]) -> Any:
    """Of Dense layers as (units, has a bias), where 0 units is no layer. Given arrays, of many stacks."""
    total = 0
    for units, bias in layers:
        total, fan_in = total + (fan_in + bias) * units, units + (units == 0) * fan_in
    return total


def _runs(values: Array, positions: int) -> Array:
    return values.reshape(len(values) * positions, values.shape[1] // positions)


def _rows(runs: Array, positions: int) -> Array:
    return runs.reshape(len(runs) // positions, runs.shape[1] * positions)


@dataclass(frozen=True, eq=False)
class Dense:
    kernel: Array
    """Shape (inputs, units)."""
    bias: Array | None
    positions: int = 1

    def __call__(self, values: Array) -> Array:
        result = _runs(values, self.positions) @ self.kernel
        if self.bias is not None:
            result += self.bias
        return _rows(result, self.positions)

    @property
    def weights(self) -> int:
        return int(stack_parameters(len(self.kernel), [(self.kernel.shape[1], self.bias is not None)]))


@dataclass(frozen=True, eq=False)
class Activate:
    name: str
    settings: tuple[float | Array, ...] = ()
    """All of the activation's settings in order, each a number or one for each unit. None: its defaults."""
    positions: int = 1

    def __call__(self, values: Array) -> Array:
        activation = ACTIVATIONS[self.name]
        if activation.across_units:
            units = _runs(values, self.positions).T.copy()
            activation.value(units, len(units))
            return _rows(units.T, self.positions)
        result: Array = activation.value(values, *(self.settings or activation.settings.values()))
        return result


@dataclass(frozen=True, eq=False)
class Scale:
    """x * scale + shift, each a number or one for each unit: a scaler, BatchNorm, or any such constant."""

    scale: float | Array = 1.0
    shift: float | Array = 0.0

    def __call__(self, values: Array) -> Array:
        result: Array = values * self.scale + self.shift
        return result


@dataclass(frozen=True, eq=False)
class Normalise:
    """Layer normalisation, without the scale and shift that may follow it."""

    epsilon: float
    centre: bool = True
    positions: int = 1

    def __call__(self, values: Array) -> Array:
        runs = _runs(values, self.positions)
        runs = runs - runs.mean(axis=1, keepdims=True) if self.centre else runs
        return _rows(
            runs / np.sqrt(np.square(runs).mean(axis=1, keepdims=True) + self.epsilon), self.positions
        )


@dataclass(frozen=True, eq=False)
class Merge:
    """Combines two or more values of one width, unit by unit."""

    how: str

    def __call__(self, *values: Array) -> Array:
        result = reduce(MERGES[self.how], values)
        return result / len(values) if self.how == "average" else result


@dataclass(frozen=True, eq=False)
class Reduce:
    """Combines the units of each position into one."""

    how: str
    positions: int = 1

    def __call__(self, values: Array) -> Array:
        return _rows(
            REDUCTIONS[self.how](_runs(values, self.positions), axis=1, keepdims=True), self.positions
        )


@dataclass(frozen=True, eq=False)
class Select:
    """Picks units from its inputs laid side by side: any concatenation, slice, transpose or repeat."""

    units: Array

    def __call__(self, *values: Array) -> Array:
        return (values[0] if len(values) == 1 else np.concatenate(values, axis=1))[:, self.units]


@dataclass(frozen=True, eq=False)
class Mirror:
    """One probability p as the two columns 1 - p and p, as exporters write a binary classifier."""

    def __call__(self, values: Array) -> Array:
        return np.concatenate([1 - values, values], axis=1)


FlatLayer = Dense | Activate | Scale | Normalise | Merge | Reduce | Select | Mirror | Rearrange
Layer = FlatLayer | MapLayer


def flat(layer: Layer) -> FlatLayer:
    """For code that runs a network without feature maps a layer at a time."""
    if isinstance(layer, MapLayer):
        raise TypeError(f"{type(layer).__name__} takes feature maps, and runs only in a whole network")
    return layer


def output_width(layer: FlatLayer, input_width: int) -> int:
    """For a layer that fits its inputs, of which the first has this width."""
    match layer:
        case Dense():
            return int(layer.kernel.shape[1]) * layer.positions
        case Activate() | Scale() | Normalise() | Merge() | Rearrange():
            return input_width
        case Reduce():
            return layer.positions
        case Select():
            return len(layer.units)
        case Mirror():
            return 2
    assert_never(layer)


def is_affine(layer: Layer | None) -> bool:
    """Whether it only scales and shifts each unit."""
    return isinstance(layer, Scale) or (isinstance(layer, Activate) and layer.name == "linear")
