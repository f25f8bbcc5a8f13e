"""Training for a task: one recipe, its replay, and the search over recipes."""

from typing import TYPE_CHECKING, Any

from .history import History
from .keeping import EarlyStopping, Monitor
from .recipe import Recipe
from .replaying import Replay, replay
from .result import SearchResult
from .searching import NothingTrained, SearchProgress, search
from .training import Diverged, Trained, train

if TYPE_CHECKING:
    from .estimators import MinimalNetClassifier, MinimalNetRegressor

__all__ = [
    "Diverged",
    "EarlyStopping",
    "History",
    "MinimalNetClassifier",
    "MinimalNetRegressor",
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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The estimators are imported on first use, since scikit-learn is slow to load."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import estimators

        return getattr(estimators, name)
