"""A task's images: reading them as people keep them, and storing them as bytes.

A task on a table imports none of the modules here.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
