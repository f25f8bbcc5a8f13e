"""The steps that a network is made of. Each maps arrays of shape (rows, width) to another."""

from dataclasses import dataclass

import numpy as np

from .activations import ACTIVATIONS


@dataclass(frozen=True, eq=False)
class Dense:
    kernel: np.ndarray
    """Shape (inputs, units)."""
    bias: np.ndarray | None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        result: np.ndarray = values @ self.kernel
        if self.bias is not None:
            result += self.bias
        return result

    @property
    def weights(self) -> int:
        return self.kernel.size + (0 if self.bias is None else self.bias.size)


@dataclass(frozen=True, eq=False)
class Activate:
    name: str

    def __call__(self, values: np.ndarray) -> np.ndarray:
        activation = ACTIVATIONS[self.name]
        if activation.across_units:
            units = values.T.copy()
            activation.value(units, len(units))
            return units.T
        result: np.ndarray = activation.value(values, *activation.settings.values())
        return result


Layer = Dense | Activate
