"""What to train and how: the plain values that the trainer takes."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .activations import TRAINABLE
from .layers import Activate, Dense, Layer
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
    bias: bool = True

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


class DensePlan(NamedTuple):
    inputs: int
    units: int
    activation: str
    bias: bool


@dataclass(frozen=True)
class Architecture:
    inputs: int
    hidden: tuple[Hidden, ...]
    outputs: int
    loss: str
    output_bias: bool = True

    @cached_property
    def layers(self) -> list[DensePlan]:
        widths = [self.inputs, *(layer.units for layer in self.hidden)]
        hidden = [
            DensePlan(n, h.units, h.activation, h.bias) for n, h in zip(widths, self.hidden, strict=False)
        ]
        return [*hidden, DensePlan(widths[-1], self.outputs, LOSSES[self.loss].activation, self.output_bias)]

    @cached_property
    def parameters(self) -> int:
        return sum((layer.inputs + layer.bias) * layer.units for layer in self.layers)

    def by_layer(self, weights: np.ndarray) -> list[np.ndarray]:
        """Views of shape (units, inputs and then any bias, ...) on weights of shape (parameters, ...)."""
        blocks, start = [], 0
        for layer in self.layers:
            end = start + layer.units * (layer.inputs + layer.bias)
            blocks.append(weights[start:end].reshape(layer.units, -1, *weights.shape[1:]))
            start = end
        return blocks

    def with_weights(self, weights: np.ndarray) -> list[Layer]:
        """One restart's weights as Dense layers, each followed by its activation."""
        layers: list[Layer] = []
        for plan, block in zip(self.layers, self.by_layer(weights), strict=True):
            dense = Dense(block[:, : plan.inputs].T.copy(), block[:, -1].copy() if plan.bias else None)
            layers += [dense, Activate(plan.activation)]
        return layers


@dataclass(frozen=True)
class Settings:
    epochs: int = 200
    batch_size: int = 16
    optimiser: str = "adam"
    learning_rate: float = 0.01
    final_rate: float = 1.0
    """The share of the learning rate left in the last epoch of a generation. It falls in a straight line."""
    momentum: float = 0.9
    """SGD's momentum, or Adam's beta 1."""
    weight_decay: float = 0.0
    initial_scale: float = 1.0
    """Multiplies Glorot's uniform range."""
    give_up: float = 0.0
    """See `losses.py`."""
    generation: int | None = None
    """If given, the restarts are bred after each stretch of so many epochs: see `breeding.py`."""

    def __post_init__(self) -> None:
        wanted = {
            "epochs": (1 <= self.epochs <= 10**7, "from 1 to ten million"),
            "batch_size": (self.batch_size >= 1, "at least 1"),
            "optimiser": (self.optimiser in OPTIMISERS, " or ".join(OPTIMISERS)),
            "learning_rate": (0 < self.learning_rate < math.inf, "above 0"),
            "final_rate": (self.final_rate >= 0, "at least 0"),
            "momentum": (0 <= self.momentum < 1, "at least 0 and below 1"),
            "weight_decay": (0 <= self.weight_decay < math.inf, "at least 0"),
            "initial_scale": (0 < self.initial_scale < 1e30, "above 0"),
            "give_up": (0 <= self.give_up <= 1, "from 0 to 1"),
            "generation": (self.generation is None or self.generation >= 1, "at least 1"),
        }
        for name, (holds, expected) in wanted.items():
            if not holds:
                raise ValueError(f"{name.replace('_', ' ')} must be {expected}, not {getattr(self, name)!r}")
