"""Plots and pages, and their one look."""

from .search import SearchStory, search_page
from .standings import Row, entry_page, leaderboard_page
from .task import task_page

__all__ = ["Row", "SearchStory", "entry_page", "leaderboard_page", "search_page", "task_page"]
