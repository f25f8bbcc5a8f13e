import math
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Activate, Network, Node
from ..engine.network import Precision
from .errors import UnreadableModel
from .preparation import Preparation

if TYPE_CHECKING:
    from .card import Card

CARD_KEY = "netgolf"
"""What a card is kept under, in every format."""
DECLARATION_KEY = "netgolf.declaration"
"""What a declaration is kept under inside a file, in every format."""

image_shape = ContextVar[tuple[int, int, int] | None]("image_shape", default=None)
"""(height, width, channels) of the images that a file is being read for. It may leave their size open."""


@dataclass(frozen=True, eq=False, repr=False)
class Model(Network):
    """A network, with what its file says about it."""

    card: "Card | None" = None
    declaration: str | None = None
    """The JSON of what its author declared in writing it."""
    writer: str = ""
    """The framework that wrote it, such as "Keras 3.16.0"."""
    labels: tuple[str, ...] = ()
    """The class of each output column, if the file names them."""
    from_logits: bool = False
    """Whether the file says that its outputs are logits."""
    steps: int | None = None
    """The optimiser's step count. It restarts on recompiling, so the true count may be higher."""
    notes: tuple[str, ...] = ()
    """Sentences for the grade, on anything that was read in a way its author might not expect."""
    preparation: Preparation | None = None
    """Its own imputers and encoders. The nodes, and `input_width`, come after them."""
    cutoff: float | None = None
    """The output above which it answers yes, if that is not the usual one."""

    def predict(self, rows: ArrayLike, precision: Precision | None = None) -> np.ndarray:
        """For rows as the file takes them, before any `preparation`."""
        if not self.preparation:
            return super().predict(rows, precision)
        if self.preparation.words:
            raise UnreadableModel(
                "it takes columns of text, which only a task describes: name it with --task"
            )
        table = np.asarray(rows, np.float64)
        if table.shape[1:] != (self.preparation.width,):
            raise ValueError(
                f"the model takes rows of shape (n, {self.preparation.width}), not {table.shape}"
            )
        return super().predict(self.preparation(table), precision)


def parse_card(text: str) -> "Card":
    """Few files have one, and a reading process starts in half the time without pydantic."""
    from .card import Card

    return Card.parse(text)


def truncates(node: Node) -> bool:
    """Whether it stands for an input of integers."""
    return isinstance(node.layer, Activate) and node.layer.name == "trunc"


def filled_shape(shape: list[Any]) -> tuple[tuple[int, ...], list[str]]:
    """Lengths that a file leaves open are those of the task's images. Also gives notes for the grade."""
    if None not in shape:
        return tuple(shape), []
    usual = (32, 32, 3) if 3 in shape else (28, 28, 1)
    height, width, channels = image = image_shape.get() or usual
    match shape:
        case [int(), None, None]:
            lengths = [channels, height, width]
        case [_, _, _]:
            lengths = [height, width, channels]
        case [None, None]:
            lengths = [height, width * channels]
        case _:
            lengths = [math.prod(image) // math.prod(filter(None, shape))] * len(shape)
    filled = tuple(length if given is None else given for given, length in zip(shape, lengths, strict=True))
    return filled, [f"Its file leaves the size of its input open, so it was read as {filled}."]
