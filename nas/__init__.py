"""Training for a task: one recipe, its replay, and the search over recipes."""

from .recipe import Recipe
from .replaying import Replay, replay
from .result import SearchResult
from .searching import NothingTrained, SearchProgress, search
from .training import Diverged, train

__all__ = [
    "Diverged",
    "NothingTrained",
    "Recipe",
    "Replay",
    "SearchProgress",
    "SearchResult",
    "replay",
    "search",
    "train",
]
