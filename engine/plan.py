"""What to train and how: the plain values that the trainer takes."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from .activations import TRAINABLE
from .losses import LOSSES
from .optimisers import OPTIMISERS

LANES = 16
"""Restarts that train side by side, one in each SIMD lane."""
MAX_PARAMETERS = 2_000_000
"""Sixteen networks of this size take about 1 GiB to train."""


@dataclass(frozen=True)
class Hidden:
    units: int
    activation: str = "relu"

    def __post_init__(self) -> None:
        if self.units < 1:
            raise ValueError(f"a hidden layer needs at least 1 unit, not {self.units}")
        if self.activation not in TRAINABLE:
            raise ValueError(f"can't train {self.activation!r}: choose from {', '.join(TRAINABLE)}")

    @classmethod
    def parse(cls, text: str) -> tuple[Self, ...]:
        """Layers written as "8:relu,16:tanh". A bare number is relu, and "none" is no layer at all."""
        if text.strip().lower() in ("", "0", "none"):
            return ()
        layers = [re.fullmatch(r"\s*(\d{1,9})\s*(?::\s*(\w+)\s*)?", part) for part in text.lower().split(",")]
        if not all(layers):
            raise ValueError(f"write hidden layers as UNITS:ACTIVATION, such as 8:relu,16:tanh, not {text!r}")
        return tuple(cls(int(layer[1]), layer[2] or "relu") for layer in layers if layer)


@dataclass(frozen=True)
class Architecture:
    inputs: int
    hidden: tuple[Hidden, ...]
    outputs: int
    loss: str

    def __post_init__(self) -> None:
        if self.parameters > MAX_PARAMETERS:
            raise ValueError(
                f"the engine trains at most {MAX_PARAMETERS:,} parameters, not {self.parameters:,}"
            )

    @property
    def kernel_shapes(self) -> list[tuple[int, int]]:
        """(inputs, units) of each Dense layer."""
        widths = [self.inputs, *(layer.units for layer in self.hidden), self.outputs]
        return list(pairwise(widths))

    @property
    def activations(self) -> list[str]:
        return [*(layer.activation for layer in self.hidden), LOSSES[self.loss].activation]

    @property
    def parameters(self) -> int:
        return sum((inputs + 1) * units for inputs, units in self.kernel_shapes)


@dataclass(frozen=True)
class Settings:
    epochs: int = 200
    batch_size: int = 16
    optimiser: str = "adam"
    learning_rate: float = 0.01
    final_rate: float = 1.0
    """The share of the learning rate left in the last epoch. It falls in a straight line."""
    momentum: float = 0.9
    """SGD's momentum, or Adam's beta 1."""
    weight_decay: float = 0.0
    initial_scale: float = 1.0
    """Multiplies Glorot's uniform range."""
    give_up: float = 0.0
    """See `losses.py`. It rises from 0 to this over the first half of the epochs."""

    def __post_init__(self) -> None:
        wanted = {
            "epochs": (self.epochs >= 1, "at least 1"),
            "batch_size": (self.batch_size >= 1, "at least 1"),
            "optimiser": (self.optimiser in OPTIMISERS, " or ".join(OPTIMISERS)),
            "learning_rate": (self.learning_rate > 0, "above 0"),
            "final_rate": (self.final_rate >= 0, "at least 0"),
            "momentum": (0 <= self.momentum < 1, "at least 0 and below 1"),
            "weight_decay": (self.weight_decay >= 0, "at least 0"),
            "initial_scale": (self.initial_scale > 0, "above 0"),
            "give_up": (0 <= self.give_up <= 1, "from 0 to 1"),
        }
        for name, (holds, expected) in wanted.items():
            if not holds:
                raise ValueError(f"{name.replace('_', ' ')} must be {expected}, not {getattr(self, name)!r}")
