"""Training for a task: one recipe, its replay, and the search over recipes."""

from .history import History
from .keeping import EarlyStopping, Monitor
from .recipe import Recipe
from .replaying import Replay, replay
from .result import SearchResult
from .searching import NothingTrained, SearchProgress, search
from .training import Diverged, Trained, train

__all__ = [
    "Diverged",
    "EarlyStopping",
    "History",
    "Monitor",
    "NothingTrained",
    "Recipe",
    "Replay",
    "SearchProgress",
    "SearchResult",
    "Trained",
    "replay",
    "search",
    "train",
]
