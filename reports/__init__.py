"""Plots and pages, their one look, and progress bars.

Pages are imported on first use, so that showing a bar doesn't load Matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .search import SearchStory, search_page
    from .standings import Row, entry_page, leaderboard_page
    from .task import task_page

__all__ = ["Row", "SearchStory", "entry_page", "leaderboard_page", "search_page", "task_page"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home in ("standings", "task", "search") if name in __all__ else ():
            if hasattr(module := import_module(f".{home}", __name__), name):
                return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
