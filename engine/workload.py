"""The work of running a network on one row: what is limited, and what its time is estimated from."""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from .layers import Activate, Dense, Layer
from .maps import Concatenate, Convolution, Pool, Shape, spans

LANES = 16
"""onnxruntime may store a map's channels in whole blocks of so many."""
QUICK_ACTIVATIONS = "linear", "relu", "relu6", "leaky_relu", "clip"
SECONDS_PER_MAC, SECONDS_PER_READ, SECONDS_PER_VALUE = 3e-11, 1e-10, 2e-10
"""Of one core of a recent server."""

on_batch: ContextVar[Callable[[int, float, float], None] | None] = ContextVar("on_batch", default=None)
"""Hears of each batch of feature maps: its rows, and its seconds as spent and as expected. It may raise."""


class Work(NamedTuple):
    macs: int = 0
    reads: int = 0
    """Of values, by windows and by steps without weights."""
    values: int = 0
    """That the results take in memory."""

    def plus(self, other: "Work") -> "Work":
        return Work(self.macs + other.macs, self.reads + other.reads, self.values + other.values)

    @property
    def seconds(self) -> float:
        return self.macs * SECONDS_PER_MAC + self.reads * SECONDS_PER_READ + self.values * SECONDS_PER_VALUE


def work_of(layer: Layer, widths: Sequence[int], width: int, shape: Shape | None) -> Work:
    """For a layer that makes a result of this width and shape from inputs of these `widths`."""
    pixels = shape[0] * shape[1] if shape else 1
    values = pixels * -(-width // pixels // LANES) * LANES
    match layer:
        case Convolution(kernel):
            window, spare = kernel[..., 0].size, -kernel.shape[3] % LANES  # its filters are rounded up too
            return Work(kernel.size * pixels, window * layer.groups * pixels, values + window * spare)
        case Dense(kernel):
            return Work(kernel.size * layer.positions, widths[0], values)
        case Pool(_, size, stride, _, dilation) if shape:
            if dilation != (1, 1) or layer.counts_padding:  # it is given a padded copy of its map
                reach = zip(shape[:2], stride, spans(size, dilation), layer.padding, strict=True)
                padded = (count * step + span + sum(pads) for count, step, span, pads in reach)
                values += math.prod(padded) * values // pixels
            return Work(0, widths[0] + math.prod(size) * width, values)
        case Concatenate():
            return Work(0, width, values)
        case Activate(name) if name not in QUICK_ACTIVATIONS:
            return Work(0, 8 * width, values)
    return Work(0, max(width, *widths) * len(widths), values)
