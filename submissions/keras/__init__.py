"""Keras's two file formats, read and written without Keras.

A file's JSON becomes a tree of `Spec`s (`config`), its arrays are paired with them (`h5_format`,
`zip_format`), and `assembly` runs each call of a layer through the table in `layers` to build the graph.
"""

from .h5_format import read_h5
from .zip_format import read_keras

__all__ = ["read_h5", "read_keras"]
