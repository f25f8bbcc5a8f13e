"""Training for a task: one recipe, its replay, and the search over recipes.

The names that it offers are in __init__.pyi. Each is imported on first use, so that a command starts quickly.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
