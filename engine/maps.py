"""The layers that work on feature maps.

A map has the shape (height, width, channels), and lies flat in that order. A sequence is a map of height 1.
Each layer's `result` is the shape that it makes of the shapes that it is given, or None if they don't fit.
`runtime.py` runs them.
"""

import math
from dataclasses import dataclass

import numpy as np

Shape = tuple[int, int, int]
Pair = tuple[int, int]
"""For the height, and for the width."""
Padding = tuple[Pair, Pair]
"""((top, bottom), (left, right))."""
NO_PADDING: Padding = (0, 0), (0, 0)
POOLINGS = "maximum", "average"
PAD_MODES = "constant", "reflect", "symmetric", "edge", "wrap"
LARGEST_SETTING = 2**16
"""Of a window, a stride, a dilation or a padding."""


def spans(window: Pair, dilation: Pair) -> Pair:
    return (window[0] - 1) * dilation[0] + 1, (window[1] - 1) * dilation[1] + 1


def same_padding(size: Pair, window: Pair, stride: Pair = (1, 1), dilation: Pair = (1, 1)) -> Padding:
    """TensorFlow's "same": an odd pixel goes at the end."""
    rows, columns = (
        max(0, span - 1 - (length - 1) % max(step, 1))
        for length, span, step in zip(size, spans(window, dilation), stride, strict=True)
    )
    return (rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)


def _within(least: int, *settings: int) -> bool:
    return all(least <= one <= LARGEST_SETTING for one in settings)


def _slid(
    given: Shape, window: Pair, stride: Pair, padding: Padding, dilation: Pair, ceil: bool = False
) -> Pair | None:
    """How many places a window takes. With `ceil` the last may overhang, unless it starts in the padding."""
    if not (_within(1, *window, *stride, *dilation) and _within(0, *padding[0], *padding[1])):
        return None
    places = []
    for length, span, step, (before, after) in zip(
        given[:2], spans(window, dilation), stride, padding, strict=True
    ):
        count = (length + before + after - span + ceil * (step - 1)) // step + 1
        places.append(count - (ceil and (count - 1) * step >= length + before))
    return (places[0], places[1]) if min(places) > 0 else None


@dataclass(frozen=True, eq=False)
class Convolution:
    kernel: np.ndarray
    """Shape (height, width, input channels of one group, output channels)."""
    bias: np.ndarray | None
    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    dilation: Pair = (1, 1)
    groups: int = 1

    @property
    def size(self) -> Pair:
        return self.kernel.shape[0], self.kernel.shape[1]

    @property
    def weights(self) -> int:
        return self.kernel.size + (0 if self.bias is None else self.bias.size)

    def result(self, given: Shape) -> Shape | None:
        if self.kernel.ndim != 4 or self.kernel.shape[2] * self.groups != given[2]:
            return None
        channels = self.kernel.shape[3]
        if (
            not channels
            or channels % self.groups
            or (self.bias is not None and self.bias.shape != (channels,))
        ):
            return None
        places = _slid(given, self.size, self.stride, self.padding, self.dilation)
        return places and (*places, channels)


@dataclass(frozen=True, eq=False)
class Pool:
    how: str
    size: Pair
    stride: Pair
    padding: Padding = NO_PADDING
    dilation: Pair = (1, 1)
    """Only for a maximum."""
    ceil: bool = False
    counts_padding: bool = False
    """Whether an average takes the padding as zeros, or leaves it out."""

    def result(self, given: Shape) -> Shape | None:
        if self.how == "average" and self.dilation != (1, 1):
            return None
        if self.how not in POOLINGS or any(
            max(pads) >= size for pads, size in zip(self.padding, self.size, strict=True)
        ):
            return None
        places = _slid(given, self.size, self.stride, self.padding, self.dilation, self.ceil)
        return places and (*places, given[2])


@dataclass(frozen=True, eq=False)
class AdaptivePool:
    """Pools to a given size, with PyTorch's windows. To (1, 1), it is global pooling."""

    how: str
    size: Pair = (1, 1)

    def result(self, given: Shape) -> Shape | None:
        return (*self.size, given[2]) if self.how in POOLINGS and _within(1, *self.size) else None


@dataclass(frozen=True, eq=False)
class Resize:
    """To the "nearest" pixel or "bilinear", between pixels' centres and without antialiasing."""

    how: str
    size: Pair

    def result(self, given: Shape) -> Shape | None:
        return (
            (*self.size, given[2]) if self.how in ("nearest", "bilinear") and _within(1, *self.size) else None
        )


@dataclass(frozen=True, eq=False)
class GroupNormalise:
    """Normalises each group of channels over all its pixels, without the scale and shift that may follow."""

    epsilon: float
    groups: int

    def result(self, given: Shape) -> Shape | None:
        return given if self.groups > 0 and given[2] % self.groups == 0 else None


@dataclass(frozen=True, eq=False)
class Pad:
    padding: Padding
    mode: str = "constant"
    """As `numpy.pad` names it."""
    value: float = 0.0
    channels: Pair = (0, 0)
    """How many to add before and after."""

    def result(self, given: Shape) -> Shape | None:
        (rows, columns), channels = self.padding, self.channels
        if self.mode not in PAD_MODES or not _within(0, *rows, *columns, *channels):
            return None
        return given[0] + sum(rows), given[1] + sum(columns), given[2] + sum(channels)


@dataclass(frozen=True, eq=False)
class Crop:
    rows: range
    columns: range
    channels: range

    def result(self, given: Shape) -> Shape | None:
        kept = self.rows, self.columns, self.channels
        fits = all(one and 0 <= one[0] < n and 0 <= one[-1] < n for one, n in zip(kept, given, strict=True))
        return (len(self.rows), len(self.columns), len(self.channels)) if fits else None


@dataclass(frozen=True, eq=False)
class Concatenate:
    """Along the channels."""

    def result(self, *given: Shape) -> Shape | None:
        fits = len({shape[:2] for shape in given}) == 1
        return (*given[0][:2], sum(shape[2] for shape in given)) if fits else None


@dataclass(frozen=True, eq=False)
class Rearrange:
    """Sees a row as having the shape `view`, and transposes that. The only way into a map, or out of one."""

    view: tuple[int, ...]
    axes: tuple[int, ...]
    shape: Shape | None = None
    """Of the result. None is flat."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        moved = values.reshape(-1, *self.view).transpose(0, *(axis + 1 for axis in self.axes))
        return moved.reshape(values.shape)

    def fits(self, width: int) -> bool:
        sizes = self.view, self.shape or self.view
        is_order = len(self.view) <= 8 and sorted(self.axes) == list(range(len(self.view)))
        return is_order and all(math.prod(one) == width and min(one, default=0) > 0 for one in sizes)


def as_map(shape: Shape, channels_first: bool = False) -> Rearrange:
    """Makes a map of a flat row, which may lie channel by channel."""
    height, width, channels = shape
    if channels_first:
        return Rearrange((channels, height, width), (1, 2, 0), shape)
    return Rearrange(shape, (0, 1, 2), shape)


def flatten(shape: Shape, channels_first: bool = False) -> Rearrange:
    return Rearrange(shape, (2, 0, 1) if channels_first else (0, 1, 2))


MapLayer = Convolution | Pool | AdaptivePool | Resize | GroupNormalise | Pad | Crop | Concatenate
