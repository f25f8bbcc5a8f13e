"""Adaptive average pooling to a size that doesn't divide the map's.

ONNX has no operator for it, so PyTorch gathers each window's pixels, and masks, adds and divides them, in
steps that depend on the sizes. Those steps are run on random numbers, until they have pooled them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....engine.layers import Array
from ....engine.maps import AdaptivePool
from ...errors import UnreadableModel
from ..refusals import USE_DENSE
from ..terms import Term
from ..values import Tensor
from ..views import places
from .tracing import Maps

STEPS = "Transpose", "Identity", "Where", "Gather", "Add", "Div", "ReduceMean", "Reshape", "Cast", "CastLike"
NOT_POOLING = (
    f"it uses the operator GatherND for other than adaptive pooling, which is not supported: {USE_DENSE}"
)


@dataclass(frozen=True, eq=False)
class Probe:
    source: Term
    values: Array
    """What stands for the source, as (height, width, channels)."""


class Probes:
    def __init__(self, maps: Maps) -> None:
        self._maps = maps
        self._made_from: dict[Tensor, Probe] = {}

    def gathered(self, data: Tensor, pixels: Array) -> Tensor:
        """`data` is (height, width, rows, channels), and the last axis of `pixels` is (row, column)."""
        if not data.term or data.rank != 4 or data.shape[2] != 1 or pixels.shape[-1:] != (2,):
            raise UnreadableModel(NOT_POOLING)
        data.within_row(0, 1, 3)
        height, width, _, channels = data.shape
        self._maps.reserve([*pixels.shape, channels])
        self._maps.reserve(data.shape)
        source = self._maps.arranged(data.term, data.array, (height, width, channels))
        probe = Probe(source, np.random.default_rng(0).random((height, width, channels)))
        batch_axis = None if data.batch_axis is None else pixels.ndim - 1
        result = Tensor(probe.values[pixels[..., 0], pixels[..., 1], None], None, batch_axis)
        self._made_from[result] = probe
        return result

    def followed(self, operator: str, inputs: Sequence[Tensor | None], result: Tensor) -> Tensor:
        """Any node's result, or the pooled map if that is what it has turned out to be."""
        if not self._made_from or operator == "Shape":
            return result
        probes = {self._made_from[one] for one in inputs if one in self._made_from}
        if not probes:
            return result
        if len(probes) > 1 or operator not in STEPS or result.term:
            raise UnreadableModel(NOT_POOLING)
        probe = probes.pop()
        if result.rank == 4 and result.shape[:2] == (1, probe.values.shape[2]) and not result.batch_axis:
            height, width = result.shape[2:]
            self._maps.reserve([height + width, *probe.values.shape])
            pooled = _pooled(_pooled(probe.values, height).swapaxes(0, 1), width)
            if np.allclose(result.numbers[0], pooled.T, rtol=1e-6):
                term = self._maps.emit(AdaptivePool("average", (height, width)), probe.source)
                array = places(term.width).reshape(1, height, width, -1).transpose(0, 3, 1, 2)
                return Tensor(array, term, result.batch_axis)
        self._made_from[result] = probe
        return result


def _pooled(values: Array, size: int) -> Array:
    """Along the first axis."""
    length = len(values)
    return np.array([values[n * length // size : -(-(n + 1) * length // size)].mean(0) for n in range(size)])
