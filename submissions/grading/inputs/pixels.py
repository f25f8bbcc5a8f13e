"""Feeding images to a network: their layout from its input's shape, and their scaling by trial."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product, takewhile

import numpy as np

from ....engine import Network
from ....engine.layers import Scale
from ....engine.maps import Crop, Pad, Rearrange, Resize
from ....engine.network import Precision
from ....tasks import Encoder, InputForm, Part, Scaler, Task
from ....tasks.tables.limits import chunks
from ...deadline import timed
from ...errors import UnreadableModel
from ...model import Model, truncates
from ..declaration import Declaration, Layout
from ..input_pipeline import InputPipeline
from ..output_decoding import OutputDecoder, possible_decoders
from . import candidates, selection

ROUNDS = ((32, None), (80, 5), (200, 3), (500, 3), (1200, 3))
"""After how many training images the ways of feeding are compared, and how many at most get that far."""
STANDARD_ERRORS = 3
"""By which a way's loss must exceed the best's, for it to be dropped."""
TIED, NEAR = 1.03, 1.25
"""Times the best loss. Training can stop so far short of the best scaling: as a rule, and if it is brief."""
SHRINKING = 1 / 16
"""A scaler at the start that multiplies by less was made for bytes."""
WORST_LOSS = 5
"""For one image, so that a few wild outputs don't decide."""
SHARPENINGS = 2 ** np.arange(0, 3.1, 0.25)
"""Factors on its logits. None is below 1, since a network is not overconfident on its own training images."""
SHARE_OF_PLAIN_LOSS = 0.1
ROUNDING = 0.006
"""A mean or deviation that is this near to a usual one is taken for a rounding of it."""


@dataclass(frozen=True)
class PixelScaling:
    """(pixel / 255 - mean) / std, for each channel, as torchvision's ToTensor and Normalize."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    name: str = ""

    def __str__(self) -> str:
        mean, std = (" ".join(f"{one:g}" for one in numbers) for numbers in (self.mean, self.std))
        return f"pixels {self.name or f'standardised with mean {mean} and std {std}'}"


BYTES = PixelScaling((0,), (1 / 255,), "from 0 to 255")
UNIT = PixelScaling((0,), (1,), "from 0 to 1")
RANGES = (UNIT, BYTES, PixelScaling((0.5,), (0.5,), "from -1 to 1"))
WELL_KNOWN = (
    PixelScaling((0.1307,), (0.3081,)),  # MNIST's
    PixelScaling((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)),  # CIFAR-10's, as most tutorials have it
    PixelScaling((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),  # ImageNet's
)
"""They are copied from one set of images to another."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PixelPipeline(InputPipeline):
    """For a network that takes whole images. The form's columns are the pixels in the network's order."""

    layout: Layout
    scaling: PixelScaling

    def outputs(self, network: Network, values: np.ndarray, precision: Precision | None = None) -> np.ndarray:
        offset, scale = (numbers.astype(np.float32) for numbers in (self.scaler.offset, self.scaler.scale))
        outputs = []
        for rows in chunks(*values.shape):
            inputs = values[rows].astype(np.float32)
            inputs -= offset
            inputs /= scale
            outputs.append(_predicted(network, inputs, precision))
        return np.concatenate(outputs)

    def outputs_for(self, task: Task, network: Network, part: Part) -> np.ndarray:
        some = task.chunks(part, network.input_width)
        return np.concatenate([self.outputs(network, self.flat(task.images(part, rows))) for rows in some])

    def flat(self, images: np.ndarray) -> np.ndarray:
        return _flat(images, self.layout)

    def __str__(self) -> str:
        layout = f", {self.layout.replace('_', ' ')}" if self.form.columns[0].endswith("_0") else ""
        return f"{self.scaling}{layout}, output read as a {self.decoder.name}"


def _predicted(network: Network, inputs: np.ndarray, precision: Precision | None) -> np.ndarray:
    outputs, units = [], 0 if network.has_maps else sum(node.width for node in network.nodes)
    for few in chunks(len(inputs), network.input_width + units):  # maps are batched, and timed, as they run
        with timed():
            outputs.append(network.predict(inputs[few], precision))
    return np.concatenate(outputs)


def possibilities(
    task: Task, network: Network, declared: Declaration
) -> tuple[list[InputPipeline], list[OutputDecoder]]:
    """The ways to feed the network and to read it that fit what is known, the likeliest first.

    One that names its pixels or scales each in its own way, as those of `search` do, is fed as for a table.
    """
    is_by_column = any(
        (declared.columns, declared.offset, declared.scale, declared.missing, declared.fill is not None)
    )
    if is_by_column and network.has_maps:
        raise UnreadableModel("it takes whole images, and no columns: declare only mean and std, or scaling")
    is_for_a_table = isinstance(network, Model) and (
        network.preparation or (network.card and not network.has_maps)
    )
    if is_by_column or is_for_a_table:
        return candidates.possibilities(task, network, declared)
    layouts, scalings = _layouts(task, network, declared), _scalings(task, network, declared)
    decoders = [one for one in possible_decoders(task, network, declared) if not one.swapped]
    is_own = declared.std is not None or declared.mean is not None
    is_own = is_own and not any(_rounds_to(scalings[0], usual) for usual in _usual(task))
    return [
        PixelPipeline(
            *_steps(task, layout, scaling), decoders[0], own_scaler=is_own, layout=layout, scaling=scaling
        )
        for scaling, layout in product(scalings, layouts)
    ], decoders


def best_pipeline(
    task: Task, network: Network, pipelines: list[InputPipeline], decoders: list[OutputDecoder], rows: int
) -> tuple[InputPipeline, np.ndarray]:
    """The one with the least loss on training images, and its outputs for the first `rows` of `task.sample`.

    Accuracy would need far more images to tell two scalings apart. Only close rivals are tried on many.
    """
    if not isinstance(pipelines[0], PixelPipeline):
        best, _ = selection.best_pipeline(task, network, pipelines, decoders)
        some, columns = task.sample("train", rows), best.form.columns
        blocks = (task.values("train", columns, some[few]) for few in chunks(rows, len(columns)))
        return best, np.concatenate([best.outputs(network, values) for values in blocks])
    order = _order(task)
    ways = [replace(one, decoder=decoder) for one, decoder in product(pipelines, decoders)]
    left = [one for one in ways if isinstance(one, PixelPipeline)]
    known = dict.fromkeys(left, np.empty((0, network.output_width), np.float32))

    def outputs(way: PixelPipeline, count: int) -> np.ndarray:
        more = order[len(known[way]) : count]
        blocks = (way.flat(task.images("train", more[few])) for few in chunks(len(more), network.input_width))
        known[way] = np.concatenate([known[way], *(way.outputs(network, block) for block in blocks)])
        return known[way][:count]

    is_for_bytes = _first_factor(network) < SHRINKING
    behind: dict[PixelPipeline, float] = {}
    for count, most in ROUNDS:
        if len(left := left[:most]) > 1:
            truth = task.targets("train")[order[:count]]
            losses = np.array([_losses(outputs(way, count), way.decoder, truth) for way in left])
            behind |= zip(left, losses.mean(axis=1) / max(losses.mean(axis=1).min(), 1e-12), strict=True)
            # The loss may still overrule the scaler, since some authors divide by 255 twice.
            if is_for_bytes and any(way.scaling == BYTES and behind[way] < NEAR for way in left):
                losses = losses[[way.scaling == BYTES for way in left]]
                left = [way for way in left if way.scaling == BYTES]
            left = [left[place] for place in _contenders(losses)]
    winner, *rivals = sorted(left, key=lambda way: way.scaling not in RANGES)  # in a tie, the commoner choice
    if winner.scaling not in RANGES:  # it amplifies, which flatters a network that is not fully trained
        rivals += sorted((way for way in behind if behind[way] < NEAR), key=behind.__getitem__)
    others = (str(one.scaling) for one in rivals if one.scaling != winner.scaling)
    return replace(winner, guessed=len(ways) > 1, rival=next(others, None)), outputs(winner, rows)


def _first_factor(network: Network) -> float:
    """The most by which scalers multiply a pixel before anything else computes with it."""
    start = takewhile(
        lambda node: isinstance(node.layer, Scale | Rearrange | Resize | Pad | Crop), network.nodes
    )
    return math.prod(float(np.abs(one.layer.scale).max()) for one in start if isinstance(one.layer, Scale))


def _contenders(losses: np.ndarray) -> list[int]:
    """Best first, those whose losses, of shape (ways, images), are not clearly above the best's."""
    ranked = np.argsort(losses.mean(axis=1), kind="stable")
    gaps = losses - losses[ranked[0]]
    is_close = gaps.mean(axis=1) < STANDARD_ERRORS * gaps.std(axis=1) / np.sqrt(gaps.shape[1])
    is_close |= losses.mean(axis=1) < TIED * losses[ranked[0]].mean()
    return [int(ranked[0]), *(int(place) for place in ranked[1:] if is_close[place])]


@np.errstate(all="ignore")
def _losses(outputs: np.ndarray, decoder: OutputDecoder, truth: np.ndarray) -> np.ndarray:
    """The cross-entropy for each image, whether the outputs are probabilities, their logarithms or logits.

    Dropout and label smoothing leave a network underconfident, and then a wrong scaling that merely
    amplifies its logits has the lower loss. So most of the loss is taken after temperature scaling.
    """
    scores = outputs.astype(np.float64)
    if scores.shape[1] == 1:
        is_share = decoder.name != "logit"
        scores = np.c_[1 - scores, scores].clip(0, 1) if is_share else np.c_[np.zeros(len(scores)), scores]
    else:
        is_share = bool(scores.min() >= 0 and scores.max() <= 1)
    logits = np.log(scores) if is_share else scores
    logits -= logits.max(axis=1, keepdims=True)
    right = logits[np.equal.outer(truth, decoder.classes)]

    def at(factor: float) -> np.ndarray:
        return np.asarray(np.fmin(np.log(np.exp(factor * logits).sum(axis=1)) - factor * right, WORST_LOSS))

    return np.asarray(min(map(at, SHARPENINGS), key=np.mean) + SHARE_OF_PLAIN_LOSS * at(1))


def _layouts(task: Task, network: Network, declared: Declaration) -> list[Layout]:
    assert task.image_shape
    height, width, channels = task.image_shape
    shapes: dict[Layout, tuple[int, ...]] = {
        "channels_last": (height, width, channels),
        "channels_first": (channels, height, width),
    }
    own = network.input_shape or (network.input_width,)
    fitting = [layout for layout, shape in shapes.items() if _squeezed(shape) == _squeezed(own)]
    if (
        not fitting
        and network.input_width == len(task.columns)
        and len(_squeezed(own)) < len(_squeezed(task.image_shape))
    ):
        fitting = list(shapes)
    if not fitting:
        raise UnreadableModel(
            f"it takes inputs of shape {own}, and {task.name}'s images are "
            f"{' or '.join(map(str, shapes.values()))}, "
            f"or {len(task.columns):,} values in a row: train it on the images as they are"
        )
    if channels == 1:
        return fitting[:1]
    if declared.layout and declared.layout not in fitting:
        raise UnreadableModel(
            f"its layout is declared {declared.layout}, but its input is {own}: leave that out"
        )
    return [declared.layout] if declared.layout else fitting


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _scalings(task: Task, network: Network, declared: Declaration) -> list[PixelScaling]:
    if declared.mean is not None or declared.std is not None:
        if declared.scaling not in (None, "minmax", "standard"):
            raise UnreadableModel("it declares no scaling, and a mean or std as well: keep one")
        scaling, channels = PixelScaling(declared.mean or (0,), declared.std or (1,)), _channels(task)
        if not {len(scaling.mean), len(scaling.std)} <= {1, channels}:
            raise UnreadableModel(
                f"mean and std take one number for each channel, and the images have {channels}"
            )
        if min(scaling.std) < 1e-6 or max(map(abs, scaling.mean)) > 1 or max(scaling.std) > 2:
            raise UnreadableModel(
                "mean and std are for pixels from 0 to 1, and std is above 0: the model takes "
                "(pixel / 255 - mean) / std"
            )
        return [scaling]
    if declared.scaling:
        return [
            _standard(task)
            if declared.scaling == "standard"
            else {"none": BYTES, "minmax": UNIT}[declared.scaling]
        ]
    return [BYTES] if any(map(truncates, network.nodes)) else list(_usual(task))


@lru_cache(16)
def _usual(task: Task) -> tuple[PixelScaling, ...]:
    known = [one for one in WELL_KNOWN if len(one.mean) == _channels(task)]
    return tuple(dict.fromkeys([*RANGES, _standard(task), *known]))


def _standard(task: Task) -> PixelScaling:
    """To four places, as such numbers are quoted."""
    mean, std = task.channel_statistics.round(4).tolist()
    return PixelScaling(tuple(mean), tuple(one or 1 for one in std))


def _rounds_to(own: PixelScaling, usual: PixelScaling) -> bool:
    pairs = (own.mean, usual.mean), (own.std, usual.std)
    return all(np.allclose(one, other, rtol=0, atol=ROUNDING) for one, other in pairs)


def _channels(task: Task) -> int:
    assert task.image_shape
    return task.image_shape[-1]


def _flat(images: np.ndarray, layout: Layout) -> np.ndarray:
    return (images.transpose(0, 3, 1, 2) if layout == "channels_first" else images).reshape(len(images), -1)


@lru_cache(64)
def _steps(task: Task, layout: Layout, scaling: PixelScaling) -> tuple[InputForm, Encoder, Scaler]:
    assert task.image_shape
    shape = (1, *task.image_shape)
    offset, scale = (
        _flat(np.broadcast_to(np.multiply(numbers, 255.0), shape), layout)[0]
        for numbers in (scaling.mean, scaling.std)
    )
    return _form(task, layout), Encoder((), (), "ordinal"), Scaler(offset, scale)


@lru_cache(16)
def _form(task: Task, layout: Layout) -> InputForm:
    assert task.image_shape
    return InputForm(tuple(_flat(np.array(task.columns, object).reshape(1, *task.image_shape), layout)[0]))


@lru_cache(16)
def _order(task: Task) -> np.ndarray:
    return task.sample("train", len(task.rows["train"]))
