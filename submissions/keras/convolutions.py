"""Keras's convolution and pooling layers, in one dimension or two."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...engine.layers import Array
from ...engine.maps import NO_PADDING, AdaptivePool, Convolution, Padding, Pair, Pool, same_padding, spans
from . import activations
from .spec import Options
from .tensors import Call, Tensor


def channel_axis(call: Call, x: Tensor, rank: int) -> int:
    """For a layer that works in `rank` dimensions."""
    if len(x.shape) != rank + 1:
        raise call.refusal(
            f"takes {rank + 1} axes besides the batch, and is given the shape {x.shape}: put a Reshape first"
        )
    return {"channels_last": rank, "channels_first": 0}[call.options.get("data_format") or "channels_last"]


def pair(call: Call, setting: Any, rank: int) -> Pair:
    """A sequence is a map of height 1."""
    lengths = call.checked(setting if isinstance(setting, list) else [setting] * rank)
    if len(lengths) != rank:
        raise call.misfit()
    return (1, *lengths)[-2], lengths[-1]


def _padding(call: Call, x: Tensor, window: Pair, stride: Pair, dilation: Pair = (1, 1)) -> Padding:
    return {
        "valid": NO_PADDING,
        "same": same_padding(call.map_shape(x)[:2], window, stride, dilation),
        "causal": ((0, 0), (spans(window, dilation)[1] - 1, 0)),
    }[call.options.get("padding", "valid").lower()]


def kernels_and_bias(kernels: int, options: Options) -> tuple[int, int]:
    return kernels + bool(options.get("use_bias", True)), 0


def _convolve(call: Call, x: Tensor, kernel: Array, bias: Sequence[Array], groups: int) -> Tensor:
    """`x` is a map, and `kernel` has four axes."""
    if call.on_theano:
        raise call.refusal("was trained on Theano, which flips its kernels: train it in today's Keras")
    size, stride, dilation = (
        pair(call, call.options.get(key, 1), len(x.shape) - 1)
        for key in ("kernel_size", "strides", "dilation_rate")
    )
    if kernel.shape[:2] != size or type(groups) is not int:
        raise call.misfit()
    padding = _padding(call, x, size, stride, dilation)
    return call.on_map(Convolution(kernel, bias[0] if bias else None, stride, padding, dilation, groups), x)


def _kernel(call: Call, kernel: Array, rank: int) -> Array:
    if kernel.ndim != rank + 2:
        raise call.misfit()
    return kernel if rank == 2 else kernel[None]


def _each_channel(call: Call, x: Tensor, kernel: Array, bias: Sequence[Array]) -> Tensor:
    if kernel.shape[2:] != (channels := call.map_shape(x)[2], call.options.get("depth_multiplier", 1)):
        raise call.misfit()
    return _convolve(call, x, kernel.reshape(*kernel.shape[:2], 1, -1), bias, channels)


def convolution(rank: int, call: Call, x: Tensor) -> Tensor:
    kernel, *bias = call.weights
    if kernel.shape[-1:] != (call.options["filters"],):
        raise call.misfit()
    x = call.as_map(x, channel_axis(call, x, rank))
    x = _convolve(call, x, _kernel(call, kernel, rank), bias, call.options.get("groups", 1))
    return activations.apply_option(call, x)


def depthwise(rank: int, call: Call, x: Tensor) -> Tensor:
    kernel, *bias = call.weights
    x = call.as_map(x, channel_axis(call, x, rank))
    return activations.apply_option(call, _each_channel(call, x, _kernel(call, kernel, rank), bias))


def separable(rank: int, call: Call, x: Tensor) -> Tensor:
    first, second = (_kernel(call, kernel, rank) for kernel in call.weights[:2])
    if second.shape[:2] != (1, 1) or second.shape[3] != call.options["filters"]:
        raise call.misfit()
    x = _each_channel(call, call.as_map(x, channel_axis(call, x, rank)), first, [])
    bias = call.weights[2] if call.weights[2:] else None
    return activations.apply_option(call, call.on_map(Convolution(second, bias), x))


def pool(how: str, rank: int, call: Call, x: Tensor) -> Tensor:
    x, size = call.as_map(x, channel_axis(call, x, rank)), call.options["pool_size"]
    size, stride = pair(call, size, rank), pair(call, call.options.get("strides") or size, rank)
    return call.on_map(Pool(how, size, stride, _padding(call, x, size, stride)), x)


def adaptive_pool(how: str, rank: int, call: Call, x: Tensor) -> Tensor:
    x = call.as_map(x, channel_axis(call, x, rank))
    return call.on_map(AdaptivePool(how, pair(call, call.options["output_size"], rank)), x)


def global_pool(how: str, rank: int, call: Call, x: Tensor) -> Tensor:
    x = call.on_map(AdaptivePool(how), call.as_map(x, channel_axis(call, x, rank)))
    return x if call.options.get("keepdims") else call.reshape(x, [-1])


def pool_operation(
    how: str,
    call: Call,
    x: Tensor,
    pool_size: Any,
    strides: Any = None,
    padding: str = "valid",
    data_format: str = "channels_last",
) -> Tensor:
    """TensorFlow names the axes by letters, and may give a window for the batch and the channels too."""
    rank, first = len(x.shape) - 1, data_format in ("channels_first", "NCHW", "NCW")

    def of_pixels(setting: Any) -> Any:
        if not isinstance(setting, list) or len(setting) == rank:
            return setting
        if len(setting) == 1:
            return setting[0]
        if (setting[0], setting[1 if first else -1]) != (1, 1):
            raise call.refusal("pools across rows or channels: pool over the height and the width only")
        return setting[2:] if first else setting[1:-1]

    if rank not in (1, 2) or not isinstance(padding, str):
        raise call.refusal("pools in a way that netgolf doesn't know: use a 1D or 2D pooling layer")
    options = {"pool_size": of_pixels(pool_size), "strides": of_pixels(strides), "padding": padding}
    return pool(how, rank, replace(call, options=options | {"data_format": first and "channels_first"}), x)
