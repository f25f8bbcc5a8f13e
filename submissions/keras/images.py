"""Keras's layers that pad, crop and resize an image."""

from collections.abc import Sequence
from typing import Any

from ...engine.maps import Crop, Pad, Pair, Resize
from .convolutions import channel_axis, pair
from .tensors import Call, Tensor, constant


def pad(call: Call, x: Tensor, amounts: Sequence[Any], mode: str = "constant", value: float = 0) -> Tensor:
    """`x` is a map of two or three axes, and `amounts` has what goes before and after on each."""
    if not all(type(amount) is int for both in amounts for amount in both):
        raise call.misfit()
    *_, rows, columns, channels = [(0, 0), *((amounts[axis][0], amounts[axis][1]) for axis in x.axes)]
    return call.on_map(Pad((rows, columns), mode, float(constant(value)), channels), x)


def crop(call: Call, x: Tensor, slices: Sequence[slice]) -> Tensor:
    """`x` is a map of two or three axes, and `slices` has one for each."""
    kept = [range(1), *(range(x.shape[axis])[slices[axis]] for axis in x.axes)][-3:]
    return x if kept == list(map(range, call.map_shape(x))) else call.on_map(Crop(*kept), x)


def _margins(call: Call, x: Tensor, rank: int, key: str) -> tuple[Tensor, list[Any]]:
    """`x` as a map, if the model has any, and the option as (before, after) for each of its axes."""
    margins = [call.options[key]] if rank == 1 else list(call.options[key])
    margins.insert(channels := channel_axis(call, x, rank), [0, 0])
    if len(margins) != rank + 1 or any(len(both) != 2 or min(both) < 0 for both in margins):
        raise call.misfit()
    return call.as_map(x, channels) if call.convolutional else x, margins


def zero_padding(rank: int, call: Call, x: Tensor) -> Tensor:
    return pad(call, *_margins(call, x, rank, "padding"))


def cropping(rank: int, call: Call, x: Tensor) -> Tensor:
    x, margins = _margins(call, x, rank, "cropping")
    slices = tuple(slice(before, -after or None) for before, after in margins)
    return crop(call, x, slices) if call.convolutional else call.rearrange(x, lambda row: row[slices])


def _resize(call: Call, x: Tensor, size: Pair, how: str) -> Tensor:
    if size == call.map_shape(x)[:2]:
        return x
    if how not in ("nearest", "bilinear") or call.options.get("antialias"):
        raise call.refusal('resizes in a way that netgolf doesn\'t know: use plain "bilinear" or "nearest"')
    return call.on_map(Resize(how, size), x)


def up_sampling(rank: int, call: Call, x: Tensor) -> Tensor:
    how = call.options.get("interpolation", "nearest")
    if how != "nearest" and call.version < (2, 4):
        raise call.refusal('interpolates as TensorFlow 1 may have, half a pixel off: use "nearest"')
    x = call.as_map(x, channel_axis(call, x, rank))
    (height, width, _), (down, across) = call.map_shape(x), pair(call, call.options["size"], rank)
    return _resize(call, x, (height * down, width * across), how)


def _image_and_size(call: Call, x: Tensor) -> tuple[Tensor, Pair]:
    size = pair(call, [call.options["height"], call.options["width"]], 2)
    return call.as_map(x, channel_axis(call, x, 2)), size


def _middle(call: Call, x: Tensor, size: Pair) -> Tensor:
    height, width, channels = call.map_shape(x)
    top, left = (height - size[0]) // 2, (width - size[1]) // 2
    if size == (height, width):
        return x
    return call.on_map(Crop(range(top, top + size[0]), range(left, left + size[1]), range(channels)), x)


def _fill(call: Call, x: Tensor, size: Pair, how: str = "bilinear") -> Tensor:
    """Keras's `smart_resize`: the largest middle part that has the proportions of `size`, resized."""
    height, width, _ = call.map_shape(x)
    part = min(height, width * size[0] // size[1] or 1), min(width, height * size[1] // size[0] or 1)
    return _resize(call, _middle(call, x, part), size, how)


def _keeps_proportions(call: Call, x: Tensor, size: Pair) -> bool:
    height, width, _ = call.map_shape(x)
    return height * size[1] == width * size[0]


def resizing(call: Call, x: Tensor) -> Tensor:
    x, size = _image_and_size(call, x)
    if call.options.get("pad_to_aspect_ratio") and not _keeps_proportions(call, x, size):
        raise call.refusal("uses pad_to_aspect_ratio: pad with ZeroPadding2D, and then resize")
    resize = _fill if call.options.get("crop_to_aspect_ratio") else _resize
    return resize(call, x, size, call.options.get("interpolation", "bilinear"))


def centre_crop(call: Call, x: Tensor) -> Tensor:
    x, size = _image_and_size(call, x)
    height, width, _ = call.map_shape(x)
    return (_middle if size[0] <= height and size[1] <= width else _fill)(call, x, size)


def random_crop(call: Call, x: Tensor) -> Tensor:
    """Each of these is what some versions of Keras do at prediction."""
    if call.version >= (3, 8):
        return x
    x, size = _image_and_size(call, x)
    if size == call.map_shape(x)[:2]:
        return x
    if () < call.version < (3, 6) and (call.version >= (2, 8) or _keeps_proportions(call, x, size)):
        return _fill(call, x, size)
    raise call.refusal("is a RandomCrop from a Keras whose predictions with it aren't known: upgrade Keras")
