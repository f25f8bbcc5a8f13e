"""The shape of a network to train, and where each of its weights lies in one flat array."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..activations import ACTIVATIONS, LEARNED, TRAINABLE
from ..layers import Activate, Dense, Layer, flat, stack_parameters
from ..network import Network
from .initialisers import INITIALISERS, pieces_to_draw
from .losses import LOSSES
from .settings import Settings
from .sparsity import Sparsity, pruned_network

LANES = 16
"""Restarts that train side by side, one in each SIMD lane."""
MAX_PARAMETERS = 2_000_000
"""Sixteen networks of this size take about 1 GiB to train."""
_OPTION = re.compile(r":(leak|noise|dropout)\s*=\s*(\d*\.?\d+(?:e-?\d+)?)")
_LAYER = re.compile(rf"(\d{{1,9}})(?::([a-z_-]+\d*))?((?:{_OPTION.pattern})*)")


@dataclass(frozen=True)
class Hidden:
    units: int
    activation: str = "relu"
    bias: bool = True
    leak: float | None = None
    """Of `leaky_relu`, if not Keras's 0.2."""
    noise: float = 0.0
    """The deviation of the Gaussian noise that training adds after the activation."""
    dropout: float = 0.0
    """The share of values that training drops after that."""

    def __post_init__(self) -> None:
        if self.units < 1:
            raise ValueError(f"a hidden layer needs at least 1 unit, not {self.units}")
        if self.activation not in TRAINABLE:
            raise ValueError(f"can't train {self.activation!r}: choose from {', '.join(TRAINABLE)}")
        if self.leak is not None and self.activation != "leaky_relu":
            raise ValueError(f"only leaky_relu has a leak, not {self.activation}")
        if not 0 <= (self.leak or 0) < 1e30 or not 0 <= self.noise < 1e30:
            raise ValueError("a leak and noise must each be at least 0")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout}")

    @property
    def params_per_unit(self) -> int:
        """The weights that the activation itself has for each unit."""
        return len(LEARNED[self.activation].start) if self.activation in LEARNED else 0

    @property
    def keeps_input(self) -> bool:
        return self.activation in LEARNED or ACTIVATIONS[self.activation].keeps_input

    @property
    def setting(self) -> float:
        """A fixed activation's first setting. Any others keep their usual values."""
        usual = () if self.params_per_unit else ACTIVATIONS[self.activation].settings.values()
        return next(iter(usual), 0.0) if self.leak is None else self.leak

    def activated(self, params: np.ndarray) -> Activate:
        """The activation's layer, given its weights of shape (params_per_unit, units)."""
        if not self.params_per_unit:
            return Activate(self.activation, () if self.leak is None else (float(np.float32(self.leak)),))
        learned = LEARNED[self.activation]
        return Activate(learned.activation, learned.settings(*params.copy()))

    @classmethod
    def parse(cls, text: str) -> tuple[Self, ...]:
        """Layers written as "8:relu,16:tanh:dropout=0.5". A bare number is relu, and "none" is no layer."""
        if text.strip().lower() in ("", "0", "none"):
            return ()
        layers = []
        for part in text.lower().split(","):
            if not (found := _LAYER.fullmatch(":".join(piece.strip() for piece in part.split(":")))):
                raise ValueError(
                    "write hidden layers as UNITS:ACTIVATION, such as 8:relu,16:tanh, each with any of "
                    f":dropout=0.5, :noise=0.1 and :leak=0.05 after it, not {part.strip()!r}"
                )
            numbers: dict[str, Any] = {key: float(value) for key, value in _OPTION.findall(found[3])}
            layers.append(cls(int(found[1]), (found[2] or "relu").replace("-", "_"), **numbers))
        return tuple(layers)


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
    sparsity: Sparsity | None = None

    def __post_init__(self) -> None:
        if self.skips != tuple(number for number in range(1, len(self.layers)) if number in self.skips):
            raise ValueError(f"the layers that skip must be later ones, in order, not {self.skips}")
        if self.sparsity and self.sparsity.links < self.layers[0].units:
            raise ValueError(f"{self.sparsity.links} links are too few for {self.layers[0].units} units")
        if self.sparsity and any(layer.params_per_unit for layer in self.hidden):
            raise ValueError("a sparse network can't have an activation with weights")

    @property
    def skips(self) -> tuple[int, ...]:
        return self.sparsity.skips if self.sparsity else ()

    @property
    def readers(self) -> int:
        """The units that may read the inputs."""
        return sum(self.layers[number].units for number in (0, *self.skips))

    @cached_property
    def layers(self) -> list[DensePlan]:
        widths = [self.inputs, *(layer.units for layer in self.hidden)]
        hidden = [DensePlan(widths[n], h.units, h.activation, h.bias) for n, h in enumerate(self.hidden)]
        return [*hidden, DensePlan(widths[-1], self.outputs, LOSSES[self.loss].activation, self.output_bias)]

    @cached_property
    def parameters(self) -> int:
        """All that are trained, with those that pruning takes away."""
        dense = stack_parameters(self.inputs, [(layer.units, layer.bias) for layer in self.layers])
        dense += self.inputs * (self.readers - self.layers[0].units)
        return int(dense) + sum(layer.params_per_unit * layer.units for layer in self.hidden)

    @property
    def kept(self) -> int:
        """The most parameters that the finished network has."""
        return self.parameters - (
            max(0, self.inputs * self.readers - self.sparsity.links) if self.sparsity else 0
        )

    @property
    def macs(self) -> int:
        return self.kept - sum(layer.units for layer in self.layers if layer.bias)

    def blocks(self, weights: np.ndarray) -> tuple[list[np.ndarray], ...]:
        """Views on weights of shape (parameters, ...). First, each layer's, as (units, inputs and bias, ...).

        After those come each hidden activation's, as (params_per_unit, units, ...), and then the links of
        each layer that skips, as (units, inputs, ...).
        """
        shapes = [(layer.units, layer.inputs + layer.bias) for layer in self.layers]
        shapes += [(layer.params_per_unit, layer.units) for layer in self.hidden]
        shapes += [(self.layers[number].units, self.inputs) for number in self.skips]
        pieces = np.split(weights, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        views = [one.reshape(*shape, *one.shape[1:]) for one, shape in zip(pieces, shapes, strict=True)]
        count = len(self.layers)
        return views[:count], views[count : 2 * count - 1], views[2 * count - 1 :]

    def initial_weights(
        self, settings: Settings, random: "np.random.RandomState", lane: int | None = None
    ) -> np.ndarray:
        """Of sixteen restarts, as (parameters, 16), or just the column of one `lane`. Biases start at 0."""
        kept, lanes = (slice(None), LANES) if lane is None else (slice(lane, lane + 1), 1)
        kernels, params, skips = self.blocks(weights := np.zeros((self.parameters, lanes), np.float32))
        draw, spread = INITIALISERS[settings.initialiser]
        for plan, block in zip(self.layers, kernels, strict=True):
            width = settings.initial_scale * spread(plan.inputs, plan.units)
            for piece in pieces_to_draw(block[:, : plan.inputs], draw):
                piece[...] = draw(random, width, (len(piece), plan.inputs, LANES))[..., kept]
        for block in skips:
            block[...] = draw(random, spread(self.inputs, len(block)), (*block.shape[:2], LANES))[..., kept]
        draw, spread = INITIALISERS["glorot_uniform"]
        for layer, block in zip(self.hidden, params, strict=True):
            for one, start in zip(block, LEARNED[layer.activation].start if len(block) else (), strict=True):
                width = spread(len(one), len(one))
                one[...] = draw(random, width, (len(one), LANES))[:, kept] if start is None else start
        return weights

    def with_weights(self, weights: np.ndarray) -> list[Layer]:
        """One restart's weights as Dense layers, each followed by its activation. Skips end a kernel."""
        layers: list[Layer] = []
        kernels, params, skips = self.blocks(weights)
        activations = [*map(Hidden.activated, self.hidden, params), Activate(self.layers[-1].activation)]
        for plan, block, activation in zip(self.layers, kernels, activations, strict=True):
            dense = Dense(block[:, : plan.inputs].T.copy(), block[:, -1].copy() if plan.bias else None)
            layers += [dense, activation]
        for number, block in zip(self.skips, skips, strict=True):
            own = layers[2 * number]
            assert isinstance(own, Dense)
            layers[2 * number] = Dense(np.vstack([own.kernel, block.T]), own.bias)
        return layers

    def forward(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The output layer's pre-activations, for one restart's weights."""
        values = rows
        for place, layer in enumerate(self.with_weights(weights)[:-1]):
            values = flat(layer)(np.hstack([values, rows]) if place / 2 in self.skips else values)
        return values

    def network(self, layers: list[Layer]) -> Network:
        """Of layers as `with_weights` gives them."""
        return pruned_network(self.inputs, layers) if self.sparsity else Network.stack(layers)
