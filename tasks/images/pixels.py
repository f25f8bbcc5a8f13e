"""Pixels as a table's columns, and what follows from them all."""

import hashlib
from itertools import product

import numpy as np

from ..tables.limits import chunks


def pixel_names(height: int, width: int, channels: int) -> tuple[str, ...]:
    """With the channels last: r3c5 is in row 3 and column 5, and r3c5_0 is its first channel."""
    ends = [f"_{channel}" for channel in range(channels)] if channels > 1 else [""]
    return tuple(f"r{row}c{column}{end}" for row, column, end in product(range(height), range(width), ends))


def digest(pixels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The bytes of a hash of those images."""
    hashed = hashlib.sha256(repr(pixels.shape[1:]).encode())
    for rows in chunks(len(numbers), pixels[0].size):
        hashed.update(pixels[numbers[rows]].tobytes())
    return np.frombuffer(hashed.digest(), np.uint8)


def channel_statistics(pixels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Of those images, on a scale from 0 to 1: each channel's mean, and in a second row its deviation."""
    counts, levels = np.zeros((pixels.shape[-1], 256)), np.arange(256) / 255
    for rows in chunks(len(numbers), pixels[0].size):
        planes = pixels[numbers[rows]].reshape(-1, len(counts)).T
        counts += [np.bincount(plane, minlength=256) for plane in planes]
    shares = counts / counts.sum(axis=1, keepdims=True)
    mean = shares @ levels
    return np.array([mean, np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(axis=1))])
