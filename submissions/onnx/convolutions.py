"""The operators on feature maps. ONNX has those as (rows, channels, height, width), or without a height."""

from collections.abc import Callable, Sequence

import numpy as np

from ...engine.layers import Array, Layer, Scale
from ...engine.maps import (
    AdaptivePool,
    Convolution,
    GroupNormalise,
    Pad,
    Padding,
    Pair,
    Pool,
    Resize,
    same_padding,
)
from ..errors import UnreadableModel
from .call import Call, Operator
from .refusals import BadNode, MixesRows
from .terms import Term, compact
from .tracer import SLOW
from .values import Tensor, known
from .views import places, steps

PAD_MODES = "constant", "reflect", "edge", "wrap"
CENTRES = {
    "half_pixel": (0.5, 0.5),
    "pytorch_half_pixel": (0.5, 0.5),
    "tf_half_pixel_for_nn": (0.5, 0),
    "asymmetric": (0, 0),
}
"""Resize finds a pixel's source by adding the first, scaling, and taking away the second."""
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
}


def _checked(call: Call, data: Tensor) -> Term:
    """The term of a tensor that can be seen as a map."""
    if data.rank > 4:
        raise call.unsupported(f"{data.rank - 2} dimensions, as Conv3d and LocalResponseNorm do")
    if not data.term or data.rank < 3:
        raise call.unsupported("an input that is not an image or a sequence")
    data.within_row(*range(1, data.rank))
    if data.shape[0] != 1:
        raise call.unsupported("several maps for each image")
    return data.term


def _map(call: Call, data: Tensor) -> Term:
    term = _checked(call, data)
    array = (data.array[0] if data.rank == 4 else data.array[0, :, None]).transpose(1, 2, 0)
    height, width, channels = array.shape
    return call.tracer.maps.arranged(term, array, (height, width, channels))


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
    _checked(call, data)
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
        _checked(call, data := call.input())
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
    _checked(call, data)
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
    shape = _checked(call, data).shape
    if 0 in added:
        raise MixesRows
    # The channels come first or last. Unless the map says which, they are at the end that isn't padded.
    if shape and shape[2] > 1:
        is_last = steps(data.array)[-1] == 1
    else:
        is_last = 1 in added and data.rank - 1 not in added
    first = [0, data.rank - 1, *range(1, data.rank - 1)] if is_last else list(range(data.rank))
    channels, *pixels = (added.get(axis, (0, 0)) for axis in first[1:])
    rows, columns = [(0, 0), *pixels][-2:]
    result = _after(call, data.transposed(first), Pad((rows, columns), mode, value, channels))
    return result.transposed(np.argsort(first).tolist())


def gather_pixels(call: Call) -> Tensor:
    data, pixels = call.inputs(2)
    if call.integer("batch_dims", 0) or pixels.batch_axis is not None:
        raise MixesRows
    return call.tracer.probes.gathered(data, pixels.numbers)


def resize(call: Call) -> Tensor:
    """Each of ONNX's ways is read where it takes the same pixels as the engine's one way."""
    _checked(call, data := call.input())
    call.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value")  # of ways that are refused
    sizes, is_old = call.tracer.sizes(data), call.opset < 11
    axes = [data.axis(axis) for axis in call.integers("axes") or range(data.rank)]
    call.optional(1)
    if (given := call.optional(1 if is_old else 2)) and given.array.size:
        scales = dict(zip(axes, given.numbers.tolist(), strict=True))
        wanted = {axis: int(data.shape[axis] * scale) for axis, scale in scales.items() if scale != 1}
    else:
        asked = {axis: size for axis, size in zip(axes, call.sizes(3), strict=True) if size != sizes[axis]}
        scales, wanted = {}, dict(zip(asked, known(list(asked.values())), strict=True))
    mode = call.text("mode", "nearest")
    centres = call.text("coordinate_transformation_mode", "asymmetric" if is_old else "half_pixel")
    rounding = call.text("nearest_mode", "floor" if is_old else "round_prefer_floor")
    fits = min(wanted, default=2) > 1 and mode in ("nearest", "linear") and centres in CENTRES
    fits &= not call.integer("antialias", 0) and call.text("keep_aspect_ratio_policy", "stretch") == "stretch"
    for axis, size in wanted.items() if fits else ():
        call.tracer.reserve([size], SLOW)
        length, (before, after) = data.shape[axis], CENTRES[centres]
        theirs = (np.arange(size) + before) / scales.get(axis, size / length) - after
        ours = (np.arange(size) + 0.5) * length / size - 0.5
        if mode == "nearest":
            theirs, ours = ROUNDINGS[rounding](theirs).clip(0, length - 1), np.floor(ours + 0.5)
        fits &= np.allclose(theirs, ours, atol=1e-4) and (size > 1 or centres != "pytorch_half_pixel")
    if not fits:
        raise UnreadableModel(
            f"it uses Resize in a way that is not supported ({mode}, {centres}): resize by a whole factor to "
            "the nearest pixel, or to a size with bilinear interpolation and align_corners=False"
        )
    lengths = _pair(data, [wanted.get(axis, data.shape[axis]) for axis in range(2, data.rank)])
    return (
        _after(call, data, Resize("nearest" if mode == "nearest" else "bilinear", lengths))
        if wanted
        else data
    )


def depth_to_space(call: Call) -> Tensor:
    data, block, mode = call.input(), call.integer("blocksize"), call.text("mode", "DCR")
    _, channels, height, width = data.shape
    left = channels // block**2
    split, order = {
        "DCR": ([block, block, left], [0, 3, 4, 1, 5, 2]),
        "CRD": ([left, block, block], [0, 1, 4, 2, 5, 3]),
    }[mode]
    return _regrouped(call, [*split, height, width], order, [left, height * block, width * block])


def space_to_depth(call: Call) -> Tensor:
    (_, channels, height, width), block = call.input().shape, call.integer("blocksize")
    height, width = height // block, width // block
    split = [channels, height, block, width, block]
    return _regrouped(call, split, [0, 3, 5, 1, 2, 4], [channels * block**2, height, width])


def _regrouped(call: Call, split: list[int], order: list[int], joined: list[int]) -> Tensor:
    data, maps = _after(call, call.input()), call.tracer.maps
    if min(split) < 1:
        raise BadNode("its blocks don't fit its input")
    blocks = maps.reshaped(data, [1, *split], data.batch_axis).transposed(order)
    return maps.reshaped(blocks, [1, *joined], data.batch_axis)
