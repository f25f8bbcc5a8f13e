"""Training for a task: one recipe, and the search over recipes."""

from .recipe import Recipe
from .searching import NothingTrained, SearchProgress, SearchResult, search
from .training import Diverged, train

__all__ = ["Diverged", "NothingTrained", "Recipe", "SearchProgress", "SearchResult", "search", "train"]
