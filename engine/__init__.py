"""Networks over NumPy arrays. Importing this does not import Numba: training lives in `engine.cohort`."""

from .graph import Node
from .layers import Activate, Dense, Layer
from .network import Network
from .plan import LANES, Architecture, Hidden, Settings

__all__ = ["LANES", "Activate", "Architecture", "Dense", "Hidden", "Layer", "Network", "Node", "Settings"]
