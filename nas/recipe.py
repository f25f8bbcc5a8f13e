"""A recipe: all that it takes, with the training rows, to get the same weights again."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import TypeAdapter

from ..engine import Hidden, Settings, Sparsity, Stepwise
from ..tasks import InputForm

TRAINER_VERSION = 1
"""Raise it with any change, here or in the engine, after which some recipe gives other bits."""


@dataclass(frozen=True)
class Qualifier:
    """A first round of training, on so many of the training rows, which the recipe's seed draws.

    It trains sixteen restarts if its settings breed them, and else one. Restart 0 of the recipe starts from
    the one that then fits those rows best, restart 1 from the next, and so on.
    """

    rows: int
    settings: Settings

    def __post_init__(self) -> None:
        if self.rows < 1:
            raise ValueError(f"a qualifier needs at least 1 row, not {self.rows}")


@dataclass(frozen=True)
class Recipe:
    inputs: InputForm
    """The scaling is the one to train with. It is folded into the network afterwards."""
    hidden: tuple[Hidden, ...]
    settings: Settings = field(default_factory=Settings)
    seed: int = 0
    output_bias: bool = True
    restart: int | None = None
    """The restart kept, counted from 0, once one has been chosen."""
    epoch: int | None = None
    """The epoch kept, counted from 1. The schedules run over `settings.epochs` whichever it is."""
    softmax: bool = False
    """Whether two classes get an output each, as more do, and not one sigmoid."""
    validation: float = 0.0
    """The share of the training rows that is held out, at random, for early stopping to watch."""
    temperature: float = field(default=1.0, kw_only=True)
    """What the trained output layer is divided by, to calibrate its probabilities."""
    qualifier: Qualifier | None = None
    loss: str | None = None
    """A name in `LOSSES`, if not the usual one for the task."""
    categories: tuple[tuple[int, ...], ...] = ()
    """For each column of a one-hot form, the positions of the categories that are inputs, if not all."""
    sparsity: Sparsity | None = None
    stepwise: Stepwise | None = None
    """If given, it finds the hidden units and the weights, on any of the inputs, in place of an optimiser."""
    trainer: int = TRAINER_VERSION

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**64 or not 0 <= (self.restart or 0) < 2**32:
            raise ValueError(f"seed {self.seed} or restart {self.restart} is out of range")
        if not 1e-3 <= self.temperature <= 1e3:
            raise ValueError(f"the temperature must be from 0.001 to 1,000, not {self.temperature}")
        if not 0 <= self.validation < 1:
            raise ValueError(f"the validation share must be at least 0 and below 1, not {self.validation}")
        if self.epoch is not None and not 1 <= self.epoch <= self.settings.epochs:
            raise ValueError(f"epoch {self.epoch} is not among the {self.settings.epochs} trained")
        unused = self.hidden, self.sparsity, self.qualifier, self.validation, self.epoch
        if self.stepwise and any(unused):  # an epoch would be taken for the number trained
            raise ValueError(
                "a stepwise recipe has no hidden layers, sparsity, qualifier, validation or epoch"
            )
        first = (self.qualifier or self).settings
        if self.sparsity and not (
            first.pruning and first.is_pruned(first.epochs if self.qualifier else self.last_epoch)
        ):
            raise ValueError("a sparse network needs settings.pruning, and must end on an epoch after that")

    @property
    def last_epoch(self) -> int:
        return self.epoch or self.settings.epochs

    @property
    def epochs_trained(self) -> int:
        """What a task's limit applies to. A qualifier's epochs count in full."""
        return self.last_epoch + (self.qualifier.settings.epochs if self.qualifier else 0)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(keys: dict[str, Any]) -> "Recipe":
        return TypeAdapter(Recipe).validate_python({"trainer": 1} | keys)  # release 0.1.0 noted none
