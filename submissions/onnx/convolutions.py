"""The operators on feature maps. ONNX has those as (rows, channels, height, width), or without a height."""

from collections.abc import Sequence

import numpy as np

from ...engine.layers import Layer, Scale
from ...engine.maps import AdaptivePool, Convolution, GroupNormalise, Pad, Padding, Pair, Pool, same_padding
from .call import Call, Operator
from .refusals import BadNode, MixesRows
from .terms import Term, compact
from .values import Tensor
from .views import places, steps

PAD_MODES = "constant", "reflect", "edge", "wrap"


def _map(call: Call, data: Tensor) -> Term:
    if data.rank not in (3, 4):
        raise call.unsupported(f"{max(data.rank - 2, 0)} dimensions, and not 1 or 2")
    if not data.term:
        raise call.unsupported("an input that doesn't depend on the data")
    data.within_row(*range(1, data.rank))
    if data.shape[0] != 1:
        raise call.unsupported("several maps for each image")
    array = (data.array[0] if data.rank == 4 else data.array[0, :, None]).transpose(1, 2, 0)
    height, width, channels = array.shape
    return call.tracer.maps.arranged(data.term, array, (height, width, channels))


def _after(call: Call, data: Tensor, *layers: Layer) -> Tensor:
    term = _map(call, data)
    for layer in layers:
        term = call.tracer.emit(layer, term)
    assert term.shape
    array = places(term.width).reshape(term.shape).transpose(2, 0, 1)
    return Tensor(array[None] if data.rank == 4 else array[None, :, 0], term, data.batch_axis)


def _pair(data: Tensor, numbers: Sequence[int], usual: int = 1) -> Pair:
    """One number for each axis of an image. A sequence is an image of height 1."""
    if numbers and len(numbers) != data.rank - 2:
        raise BadNode("it doesn't have one setting for each dimension")
    rows, columns = [usual, usual, *numbers][-2:]
    return rows, columns


def _sliding(call: Call, data: Tensor, window: Pair) -> tuple[Pair, Padding, Pair]:
    """The stride, the padding and the dilation."""
    stride, dilation = (_pair(data, call.integers(name)) for name in ("strides", "dilations"))
    pads, way = call.integers("pads"), call.text("auto_pad", "NOTSET") or "NOTSET"
    if way not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER") or (way != "NOTSET" and any(pads)):
        raise BadNode(f"it has auto_pad={way}, which is unknown or at odds with its pads")
    if way.startswith("SAME"):
        (top, bottom), (left, right) = same_padding(_pair(data, data.shape[2:]), window, stride, dilation)
        if way == "SAME_LOWER":
            top, bottom, left, right = bottom, top, right, left
    else:
        half = len(pads) // 2
        (top, left), (bottom, right) = _pair(data, pads[:half], 0), _pair(data, pads[half:], 0)
    return stride, ((top, bottom), (left, right)), dilation


def convolution(call: Call) -> Tensor:
    (data, weights), bias = call.inputs(2), call.optional(2)
    _map(call, data)
    if weights.term or (bias and bias.term):
        raise call.unsupported("weights that are computed from the data")
    if weights.batch_axis is not None or (bias and bias.batch_axis is not None):
        raise MixesRows
    window = _pair(data, weights.shape[2:])
    if weights.rank != data.rank or _pair(data, call.integers("kernel_shape") or weights.shape[2:]) != window:
        raise BadNode("its weights don't have the shape that it says")
    kernel = weights.numbers if data.rank == 4 else weights.numbers[:, :, None]
    # For bias=False, some versions of PyTorch write zeros. And some leave out a bias that is all zeros.
    shift = bias.numbers if bias and bias.numbers.any() else None
    layer = Convolution(
        call.tracer.kernel(kernel.transpose(2, 3, 1, 0), 1),
        shift,
        *_sliding(call, data, window),
        call.integer("group", 1),
    )
    return _after(call, data, layer)


def pooling(how: str) -> Operator:
    def operator(call: Call) -> Tensor:
        _map(call, data := call.input())
        if not (sizes := call.integers("kernel_shape")):
            raise BadNode("it has no kernel_shape")
        call.ignore("storage_order")  # of the indices, which are not read
        window, ceil = _pair(data, sizes), bool(call.integer("ceil_mode", 0))
        counts_padding = how == "average" and bool(call.integer("count_include_pad", 0))
        return _after(call, data, Pool(how, window, *_sliding(call, data, window), ceil, counts_padding))

    return operator


def global_pooling(how: str) -> Operator:
    return lambda call: _after(call, call.input(), AdaptivePool(how))


def _normalised(call: Call, data: Tensor, groups: int) -> Tensor:
    """The scale and the shift have a number for each group, or for each channel."""
    _map(call, data)
    given, channels = call.inputs(3)[1:], data.shape[1]
    if any(one.shape not in ((groups,), (channels,)) or one.batch_axis is not None for one in given):
        raise BadNode("it doesn't have one scale and one shift for each channel")
    scale, shift = (compact(np.repeat(one.numbers, channels // one.array.size)) for one in given)
    return _after(call, data, GroupNormalise(call.number("epsilon", 1e-5), groups), Scale(scale, shift))


def group_normalisation(call: Call) -> Tensor:
    if call.integer("stash_type", 1) not in (1, 11):
        raise call.unsupported("less precision than float32")
    return _normalised(call, call.input(), call.integer("num_groups"))


def instance_normalisation(call: Call) -> Tensor:
    """PyTorch writes GroupNorm as this, between a reshape that makes each group a channel and one back."""
    data, maps = call.input(), call.tracer.maps
    source, groups = maps.before_reshaping.get(data, data), data.shape[1]
    alike = (source.batch_axis, source.shape[:1]) == (data.batch_axis, data.shape[:1])
    if source is data or not alike or source.rank not in (3, 4) or source.shape[1] % groups:
        return _normalised(call, data, groups)
    return maps.reshaped(_normalised(call, source, groups), data.shape, data.batch_axis)


def pad(call: Call) -> Tensor:
    data, pads, mode = call.input(), call.listed("pads", 1, since=11), call.text("mode", "constant")
    if call.opset < 11:
        value, axes = call.number("value", 0), list(range(data.rank))
    else:
        value = float(given.numbers.item()) if (given := call.optional(2)) else 0.0
        axes = [data.axis(axis) for axis in call.listed("axes", 3, since=11) or range(data.rank)]
    if mode not in PAD_MODES:
        raise call.unsupported(f"mode={mode}")
    if len(pads) != 2 * len(set(axes)):
        raise BadNode("it doesn't say once how much to add at each end of each axis")
    ends = {axis: pair for axis, *pair in zip(axes, pads, pads[len(axes) :], strict=False) if any(pair)}
    data.within_row(*ends)
    kept = [slice(None)] * data.rank
    for axis, (before, after) in ends.items():  # a negative amount crops
        kept[axis] = slice(max(-before, 0), min(after, 0) or None)
    data = call.tracer.maps.settled(data.with_array(np.asarray(data.array[tuple(kept)])))
    added = {
        axis: (max(before, 0), max(after, 0))
        for axis, (before, after) in ends.items()
        if max(before, after) > 0
    }
    return _padded(call, data, added, mode, value) if added else data


def _padded(call: Call, data: Tensor, added: dict[int, Pair], mode: str, value: float) -> Tensor:
    if not data.term or data.rank not in (3, 4) or data.shape[0] != 1 or 0 in added:
        raise call.unsupported("an input that is not an image or a sequence")
    data.within_row(*range(1, data.rank))
    # The channels come first or last. Unless the map says which, they are at the end that isn't padded.
    if data.term.shape and data.term.shape[2] > 1:
        is_last = steps(data.array)[-1] == 1
    else:
        is_last = 1 in added and data.rank - 1 not in added
    first = [0, data.rank - 1, *range(1, data.rank - 1)] if is_last else list(range(data.rank))
    channels, *pixels = (added.get(axis, (0, 0)) for axis in first[1:])
    rows, columns = [(0, 0), *pixels][-2:]
    result = _after(call, data.transposed(first), Pad((rows, columns), mode, value, channels))
    return result.transposed(np.argsort(first).tolist())
