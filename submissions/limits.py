"""Limits on a model file, all far above real ones. `engine/graph.py` has those on the network in it."""

MAX_FILE_BYTES = 256 * 2**20
"""Also the limit on what an archive unpacks to, and on all the arrays that a file declares."""
MAX_CONFIG_BYTES = 8 * 2**20
"""Of the JSON that describes a Keras model."""
MAX_NESTING = 16
"""Models within models."""
MAX_SECONDS = 10
"""Of processor time, to read one file."""
SECONDS_PER_ROW = 0.001
"""A whole grade may take MAX_SECONDS, and this much more for each training and test row."""
SLOWNESS = 10
"""On top of that, feature maps may take so many times as long as their work leads us to expect."""
FROZEN_SECONDS = 5
"""A reading process that gets no processor time for so long is replaced."""
LARGE_BYTES = 4 * 2**20
"""Models that take more than this, in their files or unpacked, are graded one at a time."""
MAX_MEMORY_BYTES = 3 * 2**30
"""Of the reading process's address space, where the system can cap it."""
