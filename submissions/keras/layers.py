"""The table of Keras's layers, and those that are neither activations nor normalisations."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...engine.layers import Dense
from ...engine.maps import Convolution
from ..model import truncates
from . import activations, convolutions, images, normalisation
from .refusals import USE_BUILT_INS
from .spec import INTEGERS, LayerClass, Options, precision
from .tensors import Call, Tensor

KERAS_1_MERGES = {"sum": "add", "mul": "multiply", "ave": "average", "max": "maximum"}


def _unchanged(call: Call, x: Tensor) -> Tensor:
    return x


def _input(call: Call, x: Tensor) -> Tensor:
    """A nested model adds or drops a last axis of length 1 to get the rank that it was built for."""
    if precision(call.options) in INTEGERS:
        x = _truncated(call, x)
    declared = call.options.get("batch_shape") or call.options.get("batch_input_shape") or []
    if len(declared) == len(x.shape) + 2 and declared[-1] == 1:
        return call.reshape(x, [*x.shape, 1])
    if len(declared) == len(x.shape) > 1 and x.shape[-1] == 1:
        return call.reshape(x, x.shape[:-1])
    return x


def _truncated(call: Call, x: Tensor) -> Tensor:
    """Keras drops the fraction of what an input of integers is given."""
    if not x.value:
        return call.activate(x, "trunc")
    if not truncates(call.graph.nodes[x.value - 1]):
        raise call.refusal("turns another layer's values into integers: build the model in float32")
    return x


def _dense_arrays(options: Options) -> tuple[int, int]:
    return 1 + bool(options.get("use_bias", options.get("bias", True))), 0


def _dense(call: Call, x: Tensor) -> Tensor:
    kernel, *bias = call.weights
    units = call.options.get("units", call.options.get("output_dim"))
    if not x.shape or kernel.shape != (x.shape[-1], units):
        raise call.misfit()
    shape, positions = (*x.shape[:-1], kernel.shape[1]), x.size // len(kernel)
    if call.is_map(x) and positions > 1:
        pointwise = Convolution(kernel[None, None], bias[0] if bias else None)
        return activations.apply_option(call, call.add(pointwise, shape, call.as_map(x, len(shape) - 1)))
    layer = Dense(kernel, bias[0] if bias else None, positions)
    return activations.apply_option(call, call.add(layer, shape, call.flat(x)))


def _flatten(call: Call, x: Tensor) -> Tensor:
    if call.options.get("data_format") == "channels_first" and x.shape:
        x = call.transpose(x, [*range(1, len(x.shape)), 0])
    return call.reshape(x, [-1])


def _reshape(call: Call, x: Tensor) -> Tensor:
    return call.reshape(x, call.options["target_shape"])


def _permute(call: Call, x: Tensor) -> Tensor:
    return call.transpose(x, [axis - 1 for axis in call.options["dims"]])


def _repeat(call: Call, x: Tensor) -> Tensor:
    return call.broadcast(x, call.sized([call.options["n"], *x.shape]))


def _listed(inputs: Tensor | list[Tensor]) -> list[Tensor]:
    return inputs if isinstance(inputs, list) else [inputs]


def _merging(how: str) -> Callable[[Call, Any], Tensor]:
    return lambda call, inputs: call.merge(how, _listed(inputs))


def _subtract(call: Call, inputs: list[Tensor]) -> Tensor:
    first, second = inputs
    return call.merge("subtract", [first, second])


def _concatenate(call: Call, inputs: Tensor | list[Tensor]) -> Tensor:
    return call.concatenate(_listed(inputs), call.options.get("axis", -1))


def _dot(call: Call, inputs: list[Tensor]) -> Tensor:
    return _dot_product(call, inputs, call.options["axes"], cosine=call.options.get("normalize", False))


def _dot_product(call: Call, inputs: list[Tensor], axes: Any, *, cosine: bool) -> Tensor:
    """Each run of the first input along its axis, with each run of the second."""
    first, second = (
        call.moved_last(
            normalisation.to_unit_length(call, x, axis) if cosine else x, call.axes(axis, len(x.shape))
        )[0]
        for x, axis in zip(inputs, axes if isinstance(axes, list) else [axes, axes], strict=True)
    )
    if first.shape[-1] != second.shape[-1]:
        raise call.misfit()
    spaced = call.reshape(first, [*first.shape[:-1], *[1] * (len(second.shape) - 1), first.shape[-1]])
    sums = call.reduce("add", call.merge("multiply", [spaced, second]), -1)
    return call.reshape(sums, sums.shape or [1])


def _keras_1_merge(call: Call, inputs: list[Tensor]) -> Tensor:
    if not isinstance(inputs, list):
        raise call.refusal("merges models that each have an input: give the model one input for all columns")
    mode = call.options["mode"]
    if call.options.get("mode_type", "raw") != "raw":
        raise call.refusal(f"merges with Python code, which is never run here: {USE_BUILT_INS}")
    if mode == "concat":
        return call.concatenate(inputs, call.options["concat_axis"])
    if mode in ("dot", "cos"):
        return _dot_product(call, inputs, call.options["dot_axes"], cosine=mode == "cos")
    return call.merge(KERAS_1_MERGES[mode], inputs)


def _map_layers(rank: int) -> dict[str, LayerClass]:
    """Those that come in a 1D and a 2D form."""

    def kind(build: Callable[..., Tensor], options: str, kernels: int = 0) -> LayerClass:
        arrays = partial(convolutions.kernels_and_bias, kernels) if kernels else LayerClass.weights
        return LayerClass(partial(build, rank), f"data_format {options}", arrays, on_maps=True)

    window = "filters kernel_size strides padding dilation_rate groups activation use_bias"
    kinds = {
        "Conv": kind(convolutions.convolution, window, 1),
        "DepthwiseConv": kind(convolutions.depthwise, f"{window} depth_multiplier", 1),
        "SeparableConv": kind(convolutions.separable, f"{window} depth_multiplier", 2),
        "ZeroPadding": kind(images.zero_padding, "padding"),
        "Cropping": LayerClass(partial(images.cropping, rank), "cropping data_format"),
        "UpSampling": kind(images.up_sampling, "size interpolation"),
    }
    for name, how in (("MaxPooling", "maximum"), ("AveragePooling", "average")):
        kinds[name] = kind(partial(convolutions.pool, how), "pool_size strides padding")
        kinds[f"Global{name}"] = kind(partial(convolutions.global_pool, how), "keepdims")
        kinds[f"Adaptive{name}"] = kind(partial(convolutions.adaptive_pool, how), "output_size")
    return {f"{name}{rank}D": one for name, one in kinds.items()}


def _image_layer(build: Callable[..., Tensor], options: str = "") -> LayerClass:
    options += " data_format bounding_box_format seed rng_type"
    return LayerClass(build, options, on_maps=build is not _unchanged, augments=True)


_DROPOUT = LayerClass(_unchanged, "rate p noise_shape seed data_format")
_AUGMENTATION = _image_layer(
    _unchanged,
    "factor height_factor width_factor x_factor y_factor addition_factor threshold_factor brightness_factor "
    "contrast_factor saturation_factor hue_factor mode fill_mode fill_value interpolation value_range scale "
    "alpha offset bins sigma kernel_size num_ops num_chains chain_depth all_ops",
)
AUGMENTATIONS = (
    "AugMix CutMix Equalization MixUp Mosaic RandAugment RandomBrightness RandomColorDegeneration "
    "RandomColorJitter RandomContrast RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur "
    "RandomGrayscale RandomHeight RandomHue RandomInvert RandomPerspective RandomPosterization "
    "RandomRotation RandomSaturation RandomSharpness RandomShear RandomTranslation RandomWidth RandomZoom "
    "Solarization"
)

LAYERS: dict[str, LayerClass] = {
    "InputLayer": LayerClass(_input, "batch_shape sparse ragged optional"),
    "Dense": LayerClass(_dense, "units output_dim input_dim use_bias bias activation", _dense_arrays),
    # Feature maps
    **_map_layers(1),
    **_map_layers(2),
    "CenterCrop": _image_layer(images.centre_crop, "height width"),
    "RandomCrop": _image_layer(images.random_crop, "height width"),
    "Resizing": _image_layer(
        images.resizing,
        "height width interpolation antialias crop_to_aspect_ratio pad_to_aspect_ratio fill_mode fill_value",
    ),
    # Activations
    "Activation": LayerClass(activations.apply_option, "activation"),
    "ReLU": LayerClass(activations.relu, "negative_slope max_value threshold"),
    "LeakyReLU": LayerClass(activations.leaky_relu, "negative_slope alpha"),
    "ThresholdedReLU": LayerClass(activations.thresholded_relu, "theta"),
    "ELU": LayerClass(activations.elu, "alpha"),
    "Softmax": LayerClass(activations.softmax, "axis"),
    "PReLU": LayerClass(activations.prelu, "shared_axes", lambda options: (1, 0)),
    "SReLU": LayerClass(activations.srelu, "shared_axes", lambda options: (4, 0)),
    "ParametricSoftplus": LayerClass(activations.parametric_softplus, "shared_axes", lambda options: (2, 0)),
    # Scalers and normalisations
    "BatchNormalization": LayerClass(
        normalisation.batch,
        "axis epsilon center scale mode momentum synchronized fused virtual_batch_size "
        "renorm renorm_clipping renorm_momentum",
        normalisation.batch_arrays,
    ),
    "LayerNormalization": LayerClass(
        normalisation.layer, "axis epsilon center scale rms_scaling", normalisation.layer_arrays
    ),
    "GroupNormalization": LayerClass(
        normalisation.group, "groups axis epsilon center scale", normalisation.scale_and_centre
    ),
    "RMSNormalization": LayerClass(normalisation.rms, "axis epsilon input_dim", lambda options: (1, 0)),
    "UnitNormalization": LayerClass(normalisation.unit, "axis"),
    "Normalization": LayerClass(
        normalisation.standardise, "axis mean variance invert", normalisation.standardise_arrays
    ),
    "Rescaling": LayerClass(normalisation.rescale, "scale offset"),
    "LayerScale": LayerClass(  # of keras.applications' ConvNeXt
        lambda call, x: call.scale(x, *call.weights), "init_values projection_dim", lambda options: (1, 0)
    ),
    # Merges
    "Add": LayerClass(_merging("add")),
    "Average": LayerClass(_merging("average")),
    "Multiply": LayerClass(_merging("multiply")),
    "Maximum": LayerClass(_merging("maximum")),
    "Minimum": LayerClass(_merging("minimum")),
    "Subtract": LayerClass(_subtract),
    "Concatenate": LayerClass(_concatenate, "axis"),
    "Dot": LayerClass(_dot, "axes normalize"),
    "Merge": LayerClass(
        _keras_1_merge,
        "mode mode_type concat_axis dot_axes layers arguments "
        "output_shape output_shape_type output_mask output_mask_type",
    ),
    # Rearrangements
    "Flatten": LayerClass(_flatten, "data_format"),
    "Reshape": LayerClass(_reshape, "target_shape"),
    "Permute": LayerClass(_permute, "dims"),
    "RepeatVector": LayerClass(_repeat, "n"),
    # Those that do nothing at prediction
    "Identity": LayerClass(_unchanged),
    "Dropout": _DROPOUT,
    "AlphaDropout": _DROPOUT,
    "GaussianDropout": _DROPOUT,
    "SpatialDropout1D": _DROPOUT,
    "SpatialDropout2D": _DROPOUT,
    "StochasticDepth": LayerClass(_unchanged, "drop_path_rate"),  # of keras.applications' ConvNeXt
    **dict.fromkeys(AUGMENTATIONS.split(), _AUGMENTATION),
    "GaussianNoise": LayerClass(_unchanged, "stddev sigma seed"),
    "ActivityRegularization": LayerClass(_unchanged, "l1 l2"),
    "AddLoss": LayerClass(_unchanged, "unconditional"),
}
