"""Networks over NumPy arrays. Importing this does not import Numba: training lives in `engine.trainer`."""

from .graph import Node
from .layers import Activate, Dense, Layer
from .network import Network
from .training.architecture import LANES, Architecture, Hidden
from .training.settings import Settings
from .training.sparsity import Sparsity
from .training.wiring import Stepwise

__all__ = [
    "LANES",
    "Activate",
    "Architecture",
    "Dense",
    "Hidden",
    "Layer",
    "Network",
    "Node",
    "Settings",
    "Sparsity",
    "Stepwise",
]
