"""Many grades: a class's submissions in, and standings, marks and a site out.

The names that it offers are in __init__.pyi. Each is imported on first use, so that a command starts quickly.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
