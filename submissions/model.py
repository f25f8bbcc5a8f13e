from dataclasses import dataclass

from ..engine import Network
from .card import Card


@dataclass(frozen=True, eq=False)
class Model(Network):
    """A network, with what its file says about it."""

    card: Card | None = None
