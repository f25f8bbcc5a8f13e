"""A task's images: reading them as people keep them, and storing them as bytes.

A task on a table imports none of the modules here.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
