"""Moving a scaler into the Dense layer or the scaler next to it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .graph import Node
from .layers import Activate, Dense, Scale, is_affine
from .maps import Rearrange, Shape


def by_channel(numbers: float | np.ndarray, shape: Shape | None) -> np.ndarray:
    """One for each channel if all pixels have the same, and one alone if all channels have too."""
    values = np.ravel(numbers)
    if np.all(values == values[0]):
        return values[:1]
    pixels = values.reshape(-1, shape[2] if shape else values.size)
    return pixels[0].copy() if np.all(pixels == pixels[0]) else values


@np.errstate(all="ignore")
def merge_scalers(nodes: Sequence[Node]) -> list[Node]:
    """Each run of scalers and rearrangements is left with one scaler, where that takes the fewest numbers.

    The others become linear activations, so values keep their numbers. A network with feature maps is both
    counted and run like this. Otherwise a run that comes to nothing could blank chosen pixels by rounding.
    """
    uses = Counter(source for node in nodes for source in node.inputs)
    runs: dict[int, list[int]] = {}
    for value, node in enumerate(nodes, 1):
        if is_affine(node.layer) or isinstance(node.layer, Rearrange):
            runs[value] = [*(runs.pop(node.inputs[0], []) if uses[node.inputs[0]] == 1 else []), value - 1]
    merged = list(nodes)
    for run in runs.values():
        if not (scalers := [at for at in run if isinstance(nodes[at].layer, Scale)]):
            continue
        numbers, places = [np.ones(1), np.zeros(1)], list[tuple[int, int, Scale]]()
        for at in run[run.index(scalers[0]) :]:
            node = nodes[at]
            if isinstance(node.layer, Rearrange):
                numbers = [node.layer(one) for one in _tiled(node.width, *numbers)]
            elif isinstance(node.layer, Scale):
                given = *numbers, node.layer.scale, node.layer.shift
                scale, shift, factor, term = _tiled(max(map(np.size, given)), *given)
                numbers, places = [scale * factor, shift * factor + term], []
                merged[at] = replace(node, layer=Activate("linear"))
            numbers = [by_channel(one, node.shape) for one in numbers]
            places.append((sum(map(np.size, numbers)), at, Scale(*numbers)))
        _, at, scaler = min(places)
        if isinstance(nodes[at].layer, Rearrange):  # the scaler and the steps after it change places
            later = [one for one in run if scalers[-1] <= one <= at]
            for one, after in pairwise(later):
                merged[one] = replace(nodes[after], inputs=nodes[one].inputs)
        merged[at] = replace(nodes[at], layer=scaler)
    return merged


def _tiled(size: int, *numbers: float | np.ndarray) -> list[np.ndarray]:
    return [np.tile(np.ravel(one).astype(np.float64), size // np.size(one)) for one in numbers]


def fold_before(scale: np.ndarray, shift: np.ndarray, dense: Dense) -> Dense:
    """The layer that computes `dense(x * scale + shift)`, in float32."""
    kernel = dense.kernel.astype(np.float64)
    return _rounded(dense, scale[:, None] * kernel, (shift[:, None] * kernel).sum(axis=0) + _bias(dense))


def fold_after(dense: Dense, scale: np.ndarray, shift: np.ndarray) -> Dense:
    """The layer that computes `dense(x) * scale + shift`, in float32."""
    return _rounded(dense, dense.kernel.astype(np.float64) * scale, _bias(dense) * scale + shift)


def _bias(dense: Dense) -> np.ndarray:
    return np.zeros(dense.kernel.shape[1]) if dense.bias is None else dense.bias.astype(np.float64)


@np.errstate(over="ignore")
def _rounded(old: Dense, kernel: np.ndarray, bias: np.ndarray) -> Dense:
    """A layer without a bias gains one only if it must."""
    has_bias = old.bias is not None or bias.any()
    return Dense(kernel.astype(np.float32), bias.astype(np.float32) if has_bias else None)
