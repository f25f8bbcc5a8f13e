"""Plots and pages, and their one look."""

from .search import SearchStory, search_page

__all__ = ["SearchStory", "search_page"]
