"""The [marks] table of a task file."""

from .schema import Strict


class Marks(Strict):
    """How standings become marks."""
