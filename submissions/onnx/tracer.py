"""Turning operations on tensors into terms, within limits on size and work."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from ...engine.activations import ACTIVATIONS
from ...engine.graph import MAX_MAP, MAX_NODES, MAX_UNITS, MAX_WEIGHTS, result_of
from ...engine.layers import Activate, Array, Layer, Scale, Select, flat, output_width
from ...engine.maps import Rearrange, Shape
from .. import memory
from .fusions import recognise
from .maps.adaptive import Probes
from .maps.tracing import MapFrame, Maps
from .refusals import BadNode, MixesRows, too_large
from .terms import Number, Pending, Term, compact
from .values import Size, Tensor, checked_size

SPELLING = 5
"""How many times more steps and units than the network a file may have, since exporters spell things out."""
MAX_WORK = 4 * MAX_WEIGHTS
"""Numbers read or made, summed over all nodes."""
SLOW = 16
"""How many times a number counts as work when it passes through a whole layer."""


class Tracer:
    def __init__(self, batch: Size) -> None:
        self.batch = batch
        self.notes: list[str] = []
        self.operator = self.name = ""
        """Of the node that is being followed."""
        self.maps = Maps(self.emit, self.reserve)
        self.probes = Probes(self.maps)
        self._terms = self._units = self._work = 0
        self._selections: dict[tuple[Term, bytes], Term] = {}
        self._kernels: dict[object, tuple[Array, Array]] = {}

    def reserve(self, shape: Sequence[int], effort: int = 1) -> None:
        """To be called before an array of this shape is made or read."""
        if (size := checked_size(shape)) > MAX_WEIGHTS:
            raise too_large(MAX_WEIGHTS, "numbers in one tensor")
        self._work += size * effort
        if self._work > MAX_WORK:
            raise too_large(MAX_WORK, "numbers to work through")
        memory.reserve(4 * self._work)

    def emit(
        self,
        layer: Layer | Pending,
        *inputs: Term,
        width: int = 0,
        bias: Array | None = None,
        shape: Shape | None = None,
    ) -> Term:
        """A new term, or a plainer one that computes the same. `width` and `shape` are for pending steps."""
        term = self._term(layer, inputs, width, bias, shape)
        waiting: list[Layer] = []
        while True:
            if plainer := recognise(term):
                term, waiting = plainer[0], [*plainer[1], *waiting]
            if not waiting:
                return term
            term = self._term(waiting.pop(0), (term,))

    def _term(
        self,
        layer: Layer | Pending,
        inputs: tuple[Term, ...],
        width: int = 0,
        bias: Array | None = None,
        shape: Shape | None = None,
    ) -> Term:
        if isinstance(layer, Scale) and bias is None and np.all(layer.scale == 1) and not np.any(layer.shift):
            return inputs[0]
        if isinstance(layer, Pending):
            width = prod(shape) if shape else width or inputs[0].width
        elif isinstance(layer, Rearrange) or inputs[0].shape:
            width, shape = result_of(layer, [one.width for one in inputs], [one.shape for one in inputs])
            if not width:
                given = " and ".join(" x ".join(map(str, one.shape or [one.width])) for one in inputs[:2])
                raise BadNode(f"its weights or settings don't fit the {given} values that it is given")
        else:
            width = width or output_width(flat(layer), inputs[0].width)
        self._terms += 1
        self._units += (units := 0 if shape or isinstance(layer, Rearrange) else width)
        if shape and width > MAX_MAP:
            raise too_large(MAX_MAP, "values in one feature map")
        if self._terms > SPELLING * MAX_NODES:
            raise too_large(MAX_NODES, "steps")
        if units > MAX_UNITS or self._units > SPELLING * MAX_UNITS:
            raise too_large(MAX_UNITS, "units in all")
        return Term(layer, inputs, width, self._terms, self.operator, self.name, bias, shape)

    def flat(self, tensor: Tensor) -> Term:
        """The term whose units are the tensor's, in order. Only here does rearranging become a step."""
        if tensor.term is None or not tensor.array.size:
            raise BadNode("one of its inputs is empty, or doesn't depend on the data")
        if tensor.array.size > MAX_UNITS:
            raise too_large(MAX_UNITS, "units in all")
        if tensor.on_map:
            return self.maps.arranged(tensor.term, tensor.array, None)
        units = tensor.array.ravel()
        if len(units) == tensor.term.width and np.array_equal(units, np.arange(len(units))):
            return tensor.term
        # One term for all uses, or a formula that mentions it twice would not be recognised.
        key = (tensor.term, units.tobytes())
        if key not in self._selections:
            self._selections[key] = self.emit(Select(units), tensor.term)
        return self._selections[key]

    def frame(self, tensors: Sequence[Tensor]) -> "FlatFrame | MapFrame":
        """For tensors of one shape that meet place by place."""
        on_map = any(tensor.on_map for tensor in tensors)
        return MapFrame(self.maps, tensors) if on_map else FlatFrame(self, tensors[0])

    def kernel(self, matrix: Array, factor: float) -> Array:
        """matrix * factor, as the same object whenever it is the same view of the same tensor."""
        key = (matrix.ctypes.data, matrix.shape, matrix.strides, matrix.dtype, factor)
        if key not in self._kernels:  # holding on to `matrix` keeps its address from being used again
            self._kernels[key] = matrix, np.ascontiguousarray(matrix if factor == 1 else matrix * factor)
        return self._kernels[key][1]

    def sizes(self, tensor: Tensor) -> list[Size]:
        """The shape of the whole tensor, as ONNX sees it."""
        return [self.batch * n if axis == tensor.batch_axis else n for axis, n in enumerate(tensor.shape)]

    def apply(self, layer: Layer, tensor: Tensor) -> Tensor:
        """The layer's result, in the tensor's own shape if it has as many units, and otherwise flat."""
        if tensor.term and tensor.term.shape and _is_uniform(layer):
            return Tensor(tensor.array, self.emit(layer, tensor.term), tensor.batch_axis)
        if tensor.term:
            term = self.emit(layer, self.flat(tensor))
            result = Tensor.of(term, [-1], tensor.batch_axis)
        else:
            self.reserve(tensor.shape, SLOW)
            values = flat(layer)(tensor.numbers.astype(np.float64).reshape(1, -1))
            result = tensor.with_array(values.ravel().astype(tensor.array.dtype))
        same = result.array.size == tensor.array.size
        return result.with_array(result.array.reshape(tensor.shape)) if same else result

    def along(self, tensor: Tensor, axes: Sequence[int], layer: Callable[[int], Layer]) -> Tensor:
        """Apply `layer(positions)` to runs along these axes. A new length goes to the last of them."""
        axes = sorted(tensor.within_row(*axes))
        if tensor.on_map and (on_map := self.maps.along(tensor, axes, layer)):
            return on_map
        others = [axis for axis in range(tensor.rank) if axis not in axes]
        moved, outer = tensor.transposed(others + axes), [tensor.shape[axis] for axis in others]
        result = self.apply(layer(prod(outer)), moved)
        if result.array.size != moved.array.size:
            result = result.with_array(result.array.reshape(*outer, *[1] * (len(axes) - 1), -1))
        return result.transposed(np.argsort(others + axes).tolist())

    def align(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The tensors with one rank and one batch axis, each as a row's share."""
        rank = max(tensor.rank for tensor in tensors)
        tensors = [tensor.with_rank(rank) for tensor in tensors]
        batches = {(t.batch_axis, t.shape[t.batch_axis]) for t in tensors if t.batch_axis is not None}
        if len(batches) > 1:
            raise MixesRows
        for axis, share in batches:
            tensors = [t if t.batch_axis is not None else self._shared(t, axis, share) for t in tensors]
        return list(tensors)

    def broadcast(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        tensors = self.align(tensors)
        effort = 0 if any(tensor.on_map for tensor in tensors) else len(tensors)
        shape = self.common_shape([tensor.shape for tensor in tensors], effort)
        return [tensor.with_array(np.broadcast_to(tensor.array, shape)) for tensor in tensors]

    def common_shape(self, shapes: Sequence[Sequence[int]], effort: int = 1) -> list[int]:
        """What shapes of one rank broadcast to. The room for it is reserved."""
        stretched = [set(sizes) - {1} or {1} for sizes in zip(*shapes, strict=True)]
        if any(len(sizes) > 1 for sizes in stretched):
            raise BadNode("the shapes of its inputs don't fit together")
        shape = [sizes.pop() for sizes in stretched]
        self.reserve(shape, effort)
        return shape

    def _shared(self, tensor: Tensor, axis: int, share: int) -> Tensor:
        """A constant that meets a batch must be the same for each of its rows."""
        array = tensor.array
        if array.shape[axis] != 1:
            if array.shape[axis] != self.batch * share:
                raise MixesRows
            rows = array.reshape(*array.shape[:axis], -1, share, *array.shape[axis + 1 :])
            array = rows.take(0, axis)
            if np.any(rows != np.expand_dims(array, axis)):
                raise MixesRows
        return Tensor(array, tensor.term, axis)


class FlatFrame:
    """Tensors of one shape, as terms and numbers that are in the same order. `MapFrame` is that for maps."""

    shape = None

    def __init__(self, tracer: Tracer, first: Tensor) -> None:
        self.term, self._first = tracer.flat, first

    def numbers(self, tensor: Tensor) -> Number:
        return compact(tensor.numbers)

    def tensor(self, term: Term) -> Tensor:
        return Tensor.of(term, self._first.shape, self._first.batch_axis)


def _is_uniform(layer: Layer) -> bool:
    """Whether it does the same to each value."""
    if isinstance(layer, Activate) and not ACTIVATIONS[layer.name].across_units:
        return not any(map(np.ndim, layer.settings))
    return isinstance(layer, Scale) and not np.ndim(layer.scale) and not np.ndim(layer.shift)
