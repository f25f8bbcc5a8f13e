"""Turning operations on feature maps into terms.

A tensor "on a map" has a term with a shape, and shows the whole of it: see `views.is_whole`. Transposing
such a tensor changes only the view, and a step is made when an operator needs the values to lie otherwise.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Protocol

import numpy as np

from ....engine.folding import by_channel
from ....engine.layers import Activate, Array, Dense, Layer, Normalise, Reduce, Scale, Select
from ....engine.maps import AdaptivePool, Concatenate, Convolution, GroupNormalise, Pad, Rearrange, Shape
from ....engine.topology import COLOURS
from ..terms import Number, Pending, Term, compact
from ..values import Tensor
from ..views import (
    as_view,
    boundaries,
    collapsed,
    is_whole,
    outermost_first,
    places,
    reshapes_in_place,
    steps,
)
from .layouts import CHANNELS, Layout, crop_of, layout_of, side_of

MOST_AXES = 8
"""That a `Rearrange` takes."""
POOLED = "add", "average", "maximum"


class Emit(Protocol):
    def __call__(self, layer: Layer | Pending, *inputs: Term, shape: Shape | None = None) -> Term: ...


class Maps:
    def __init__(self, emit: Emit, reserve: Callable[[Sequence[int]], None]) -> None:
        self.emit, self.reserve = emit, reserve
        self.are_used = False
        """Whether the file has an operator that needs them. If not, it is read as for a table."""
        self.before_reshaping: dict[Tensor, Tensor] = {}
        self._made: dict[object, Term] = {}

    def once(self, key: object, layer: Layer | Pending, source: Term, shape: Shape | None = None) -> Term:
        """One term for all uses, or a formula that mentions it twice would not be recognised."""
        if (source, key) not in self._made:
            self._made[source, key] = self.emit(layer, source, shape=shape)
        return self._made[source, key]

    def arranged(self, term: Term, array: Array, shape: Shape | None) -> Term:
        """The term's units in the order of `array`, as a map of this shape, or flat."""
        if shape and array.shape == shape and 1 < shape[2] <= COLOURS and not steps(array)[2]:
            grey = self.arranged(term, array[..., :1], (shape[0], shape[1], 1))
            return self.emit(Concatenate(), *[grey] * shape[2])
        array = as_view(array, term.width).squeeze()
        if array.size != term.width or array.ndim > MOST_AXES or not is_whole(array, term.width):
            self.reserve(array.shape)
            units = array.ravel()
            term = self.once(units.tobytes(), Select(units), self.arranged(term, places(term.width), None))
            array = places(term.width)
        order = outermost_first(array)
        view, axes = tuple(array.shape[axis] for axis in order), tuple(np.argsort(order).tolist())
        if order == sorted(order):
            if term.shape == shape:
                return term
            view, axes = (term.width,), (0,)
        return self._rearranged(term, Rearrange(view, axes, shape))

    def _rearranged(self, term: Term, layer: Rearrange) -> Term:
        """Scalers of the input go after it, where they have one number for each channel, not each pixel."""
        scalers, source = list[Scale](), term
        while layer.shape and not source.shape and isinstance(scaler := source.layer, Scale):
            self.reserve([source.width])
            scale, shift = (
                compact(by_channel(layer(one[None]), layer.shape)) if isinstance(one, np.ndarray) else one
                for one in (scaler.scale, scaler.shift)
            )
            scalers, source = [Scale(scale, shift), *scalers], source.inputs[0]
        if isinstance(source.layer, Dense):
            scalers, source = [], term
        result = self.once((layer.view, layer.axes, layer.shape), layer, source)
        for index, scaler in enumerate(scalers):
            result = self.once((term, index), scaler, result)
        return result

    def flattened(self, tensor: Tensor) -> Tensor:
        """The same tensor, on a flat term."""
        if not (tensor.term and tensor.term.shape):
            return tensor
        return replace(tensor, term=self.arranged(tensor.term, places(tensor.term.width), None))

    def settled(self, tensor: Tensor) -> Tensor:
        """An operator's result, which shows the whole of its map, or else is flat."""
        term, array = tensor.term, tensor.array
        if not (term and term.shape):
            return self._as_image(term, tensor) if term and self.are_used and tensor.rank == 4 else tensor
        if (view := as_view(array, term.width)) is not array:
            tensor, array = tensor.with_array(view), view
        if not is_whole(array, term.width):
            if not (found := crop_of(array, term.shape)):
                return self.flattened(tensor)
            crop, layout = found
            term = self.once((crop.rows, crop.columns, crop.channels), crop, term)
            tensor = Tensor(layout.places(), term, tensor.batch_axis)
        if tensor.rank == 2 and tensor.shape[0] == 1:
            return Tensor.of(self.arranged(term, tensor.array, None), tensor.shape, tensor.batch_axis)
        return tensor

    def _as_image(self, term: Term, tensor: Tensor) -> Tensor:
        """The input is a map from when it has an image's shape, so that it is cropped and so on as one."""
        source, (rows, first, middle, last) = term, tensor.shape
        while isinstance(source.layer, Scale | Activate):
            source = source.inputs[0]
        is_all = rows == 1 and not source.inputs and tensor.array.size == term.width
        if not is_all or middle <= COLOURS or (first <= COLOURS) == (last <= COLOURS):
            return tensor
        if first <= COLOURS:
            layout = Layout(tensor.shape, (0, 2, 3, 1), (middle, last, first))
        else:
            layout = Layout(tensor.shape, (0, 1, 2, 3), (first, middle, last))
        term = self.arranged(term, tensor.array.transpose(layout.order), layout.shape)
        return Tensor(layout.places(), term, tensor.batch_axis)

    def reshaped(self, data: Tensor, sizes: Sequence[int], batch_axis: int | None) -> Tensor:
        """`sizes` are of one row's share."""
        source = self.before_reshaping.get(data, data)
        term, array = source.term, source.array
        if not (term and term.shape) or prod(sizes) != array.size or reshapes_in_place(array, sizes):
            result = Tensor(array.reshape(sizes), term, batch_axis)
        elif len(sizes) < 3:
            result = Tensor.of(self.arranged(term, array, None), sizes, batch_axis)
        else:
            layout = _likely_layout(array, term.shape, sizes)
            if not set(ends := boundaries(sizes)) <= {1, *boundaries(array.shape)}:
                term, array = self.arranged(term, array, None), places(array.size).reshape(sizes)
            # Each of the array's axes lies within one of the new ones, and goes where that goes.
            within = np.searchsorted(ends, boundaries(array.shape)).tolist()
            order = sorted(range(array.ndim), key=lambda axis: layout.order.index(within[axis]))
            result = Tensor(
                layout.places(), self.arranged(term, array.transpose(order), layout.shape), batch_axis
            )
        self.before_reshaping[result] = source
        return result

    def along(self, tensor: Tensor, axes: Sequence[int], layer: Callable[[int], Layer]) -> Tensor | None:
        """As `Tracer.along`. None where a flat layer does as well."""
        if result := self._as_it_lies(tensor, axes, layer):
            return result
        others = [axis for axis in range(tensor.rank) if axis not in axes]
        run, runs = (prod(tensor.shape[axis] for axis in some) for some in (axes, others))
        if not tensor.term or runs == 1:
            return None
        if isinstance(made := layer(runs), Reduce) and made.how in POOLED:
            layout = Layout(tensor.shape, (*axes, *others), (1, run, runs))
        else:
            layout = Layout(tensor.shape, (*others, *axes), (1, runs, run))
        term = self.arranged(tensor.term, tensor.array.transpose(layout.order), layout.shape)
        return self._as_it_lies(Tensor(layout.places(), term, tensor.batch_axis), axes, layer)

    def _as_it_lies(
        self, tensor: Tensor, axes: Sequence[int], layer: Callable[[int], Layer]
    ) -> Tensor | None:
        layout, term = layout_of([tensor]), tensor.term
        if not term or tensor.array.size != term.width or not (left := layout.without(axes)):
            return None
        height, width, channels = layout.shape
        pixels, over_channels = height * width, left == (height, width, 1)
        match made := layer(pixels):
            case Dense(kernel) if over_channels and pixels > 1:
                order = (*(axis for axis in layout.order if axis != axes[0]), axes[0])
                sizes = tuple(
                    kernel.shape[1] if axis == axes[0] else n for axis, n in enumerate(tensor.shape)
                )
                result = self.emit(Convolution(kernel[None, None], None), term)
                return Tensor(Layout(sizes, order, layout.shape).places(), result, tensor.batch_axis)
            case Activate() if over_channels and pixels > 1:
                return replace(tensor, term=self.emit(made, term))
            case Normalise() if over_channels:
                return replace(tensor, term=self.emit(made, term))
            case Normalise(epsilon, centre=True) if left[:2] == (1, 1):
                return replace(tensor, term=self.emit(GroupNormalise(epsilon, left[2]), term))
            case Reduce(how) if how in POOLED or over_channels:
                if left[2] not in (1, channels) and how == "maximum":
                    return None
                return Tensor(
                    layout.places(axes), self._reduced(how, term, layout.shape, left), tensor.batch_axis
                )
        return None

    def _reduced(self, how: str, term: Term, shape: Shape, left: Shape) -> Term:
        if left[:2] == shape[:2] and left[2] == 1:
            return self.emit(Reduce(how, left[0] * left[1]), term)
        if how == "add":
            return self.emit(
                Scale(float(term.width // prod(left))), self._reduced("average", term, shape, left)
            )
        if left[2] not in (1, shape[2]):
            return self.emit(Pending("group_means"), term, shape=left)
        term = self.emit(AdaptivePool(how, left[:2]), term)
        return term if left[2] == shape[2] else self.emit(Reduce(how, left[0] * left[1]), term)

    def joined(self, parts: Sequence[Tensor], axis: int) -> Tensor | None:
        """Concatenated as channels. A constant must be padding: one number, at either end."""
        plainer = [_zeros_if_cancelled(part) for part in parts]
        parts = plainer if any(part.on_map for part in plainer) else parts
        inner = [index for index, part in enumerate(parts) if part.term]
        before, after = parts[: inner[0]], parts[inner[-1] + 1 :]
        if len(before) + len(inner) + len(after) < len(parts):
            return None
        for part in (*before, *after):
            self.reserve(part.shape)
        if (
            len(
                padding := {one for part in (*before, *after) for one in np.unique(part.numbers)[:2].tolist()}
            )
            > 1
        ):
            return None
        if len({(*part.shape[:axis], *part.shape[axis + 1 :]) for part in parts}) > 1:
            raise ValueError
        first = layout_of([next(part for part in parts if part.on_map)])
        order, left = (*(one for one in first.order if one != axis), axis), first.without([axis])
        height, width, _ = left if left and left[2] == 1 else (1, prod(first.sizes) // first.sizes[axis], 1)
        terms = [
            self.arranged(part.term, part.array.transpose(order), (height, width, part.shape[axis]))
            for part in parts
            if part.term and part.array.size
        ]
        term = self.emit(Concatenate(), *terms) if len(terms) > 1 else terms[0]
        if padding:
            ahead, behind = (sum(part.shape[axis] for part in end) for end in (before, after))
            term = self.emit(Pad(((0, 0), (0, 0)), "constant", float(padding.pop()), (ahead, behind)), term)
        channels = sum(part.shape[axis] for part in parts)
        sizes = (*first.sizes[:axis], channels, *first.sizes[axis + 1 :])
        return Tensor(Layout(sizes, order, (height, width, channels)).places(), term, parts[0].batch_axis)


class MapFrame:
    """Tensors of one shape that meet place by place, of which some are on maps."""

    def __init__(self, maps: Maps, tensors: Sequence[Tensor]) -> None:
        self._maps, self._first = maps, tensors[0]
        varying = np.any([steps(tensor.array) for tensor in tensors], axis=0)
        self._repeated = np.flatnonzero(~varying).tolist()
        self._layout = layout_of([one.with_array(collapsed(one.array, self._repeated)) for one in tensors])
        self.shape: Shape | None = self._layout.shape

    def _lying(self, tensor: Tensor) -> tuple[Array, Shape]:
        """In the map's order, and as the smallest map that it is a broadcast of."""
        layout = self._layout
        still = [axis for axis, step in enumerate(steps(tensor.array)) if not step]
        shape = layout.without(still)
        array = collapsed(tensor.array, still if shape else self._repeated)
        return array.transpose(layout.order), shape or layout.shape

    def term(self, tensor: Tensor) -> Term:
        assert tensor.term
        array, shape = self._lying(tensor)
        term = self._maps.arranged(tensor.term, array, shape)
        return (
            term
            if shape == self.shape
            else self._maps.once(self.shape, Pending("broadcast"), term, self.shape)
        )

    def numbers(self, tensor: Tensor) -> Number:
        (array, shape), whole = self._lying(tensor.with_array(tensor.numbers)), self._layout.shape
        if shape[:2] == (1, 1):
            return compact(np.repeat(array, whole[2] // shape[2]))
        self._maps.reserve(whole)
        return compact(by_channel(np.broadcast_to(array.reshape(shape), whole), whole))

    def tensor(self, term: Term) -> Tensor:
        return Tensor(np.broadcast_to(self._layout.places(), self._first.shape), term, self._first.batch_axis)


def _zeros_if_cancelled(tensor: Tensor) -> Tensor:
    """Some ResNets pad a shortcut by joining `x * 0` to it."""
    layer = tensor.term and tensor.term.layer
    if isinstance(layer, Scale) and not np.any(layer.scale) and not np.any(layer.shift):
        return Tensor(np.broadcast_to(0.0, tensor.shape), None, tensor.batch_axis)
    return tensor


def _likely_layout(array: Array, shape: Shape, sizes: Sequence[int]) -> Layout:
    """For a reshaped map: channels first, unless they were last and still are."""
    is_last = sizes[-1] == shape[2] and side_of(steps(array.squeeze())[-1], shape) == CHANNELS
    channels = len(sizes) - 1 if is_last else 1
    order = (*(axis for axis in range(len(sizes)) if axis != channels), channels)
    height = prod(sizes[axis] for axis in order[:-2])
    return Layout(tuple(sizes), order, (height, sizes[order[-2]], sizes[channels]))
