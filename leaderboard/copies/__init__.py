"""Finding the entries that share their weights."""

from .clustering import find_copies, same_network
from .fingerprints import Fingerprint, fingerprint

__all__ = ["Fingerprint", "find_copies", "fingerprint", "same_network"]
