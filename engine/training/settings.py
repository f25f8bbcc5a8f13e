"""How a network is trained."""

import math
from dataclasses import dataclass

from .initialisers import INITIALISERS
from .optimisers import OPTIMISERS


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
    """Multiplies the initial weights of the Dense layers."""
    give_up: float = 0.0
    """See `losses.py`."""
    generation: int | None = None
    """If given, the restarts are bred after each stretch of so many epochs: see `kernels/evolution.py`."""
    initialiser: str = "glorot_uniform"
    rate_decay: float = 0.0
    """The rate is divided by 1 + this * the steps taken so far, as Keras 2's `decay` does it."""
    input_noise: float = 0.0
    """The deviation of the Gaussian noise that training adds to the scaled inputs."""
    pruning: int = 0
    """The epochs of each generation in which a sparse network loses links: see `kernels/pruning.py`."""
    fitness: str = "errors"
    """What breeding ranks restarts by: their errors, or the smoother Brier score."""

    @property
    def is_bred(self) -> bool:
        return (self.generation or self.epochs) < self.epochs

    @property
    def period(self) -> int:
        """The epochs of one generation, or all."""
        return min(self.generation or self.epochs, self.epochs)

    def is_pruned(self, epoch: int) -> bool:
        """Whether a sparse network is down to its links after this epoch, counted from 1."""
        return (epoch - 1) % self.period >= self.pruning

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
            "initialiser": (self.initialiser in INITIALISERS, f"one of {', '.join(INITIALISERS)}"),
            "rate_decay": (0 <= self.rate_decay < math.inf, "at least 0"),
            "input_noise": (0 <= self.input_noise < 1e30, "at least 0"),
            "give_up": (0 <= self.give_up <= 1, "from 0 to 1"),
            "generation": (self.generation is None or self.generation >= 1, "at least 1"),
            "pruning": (not self.pruning or 0 < self.pruning < self.period, "below a generation's epochs"),
            "fitness": (self.fitness in ("errors", "brier"), "errors or brier"),
        }
        for name, (holds, expected) in wanted.items():
            if not holds:
                raise ValueError(f"{name.replace('_', ' ')} must be {expected}, not {getattr(self, name)!r}")
