"""Training for a task: one recipe, its replay, and the search over recipes."""

from typing import TYPE_CHECKING, Any

from .errors import Diverged, NothingTrained, OtherTrainer, UnusableCluster, UnusableStudy
from .recipe import Recipe
from .training.api import Trained, train
from .training.callbacks import EarlyStopping, Monitor
from .training.history import History
from .tuning.driver import SearchProgress, search
from .tuning.result import SearchResult
from .verification import Replay, replay

if TYPE_CHECKING:
    from .estimators.minimal_net import MinimalNetClassifier, MinimalNetRegressor

__all__ = [
    "Diverged",
    "EarlyStopping",
    "History",
    "MinimalNetClassifier",
    "MinimalNetRegressor",
    "Monitor",
    "NothingTrained",
    "OtherTrainer",
    "Recipe",
    "Replay",
    "SearchProgress",
    "SearchResult",
    "Trained",
    "UnusableCluster",
    "UnusableStudy",
    "replay",
    "search",
    "train",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The estimators are imported on first use, since scikit-learn is slow to load."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .estimators import minimal_net

        return getattr(minimal_net, name)
