"""A graph's shape: its depth, hidden layers and kinds of step, and the inputs that it reads."""

from collections.abc import Sequence
from typing import assert_never

import numpy as np

from .activations import ACTIVATIONS
from .graph import Node
from .layers import Activate, Dense, Layer, Merge, Mirror, Normalise, Reduce, Scale, Select, is_affine
from .maps import AdaptivePool, Concatenate, Convolution, Crop, GroupNormalise, Pad, Pool, Rearrange, Resize

LINEAR_WAYS = ("add", "subtract", "average")
KEEP_ORDER = ("sigmoid", "softmax", "log_softmax")
COLOURS = 4
"""An image has at most so many channels."""
LAST_WINDOW = 7 * 7
"""Courses that forbid Dense layers still end their networks with a convolution over a map this small."""


def depth(nodes: Sequence[Node]) -> int:
    """Weighted layers on the longest path, or its nonlinear steps if they are more, less the output layer.

    Layer normalisations are tallied by themselves, since an ordinary layer has one beside its activation.
    """
    tallies = [[0, 0, 0]]
    for node in nodes:
        own = (
            has_units(node.layer),
            _traits(node.layer)[0],
            isinstance(node.layer, Normalise | GroupNormalise),
        )
        before = zip(*(tallies[value] for value in node.inputs), strict=True)
        tallies.append([max(counts) + more for counts, more in zip(before, own, strict=True)])
    return max(0, max(tallies[-1]) - 1)


def output_layer(nodes: Sequence[Node]) -> list[int]:
    """The value of the last weighted layer, or those of several that give some of the outputs each."""
    feeds, last = set[int](), list[int]()
    for value, node in reversed([*enumerate(nodes, 1)]):
        if has_units(node.layer) and value not in feeds:
            last.insert(0, value)
        if has_units(node.layer) or value in feeds:
            feeds.update(node.inputs)
    return last if last and sum(nodes[value - 1].width for value in last) == nodes[-1].width else last[-1:]


def hidden_calls(nodes: Sequence[Node]) -> list[int]:
    """The values of the weighted layers before the output layer."""
    outputs = set(output_layer(nodes))
    return [value for value, node in enumerate(nodes, 1) if has_units(node.layer) and value not in outputs]


def activation_names(nodes: Sequence[Node]) -> dict[int, str]:
    """By the value that each activation is applied to."""
    return {node.inputs[0]: node.layer.name for node in nodes if isinstance(node.layer, Activate)}


def hidden_widths(nodes: Sequence[Node]) -> list[int]:
    """The units of each hidden Dense call, or the channels of each hidden convolution."""
    hidden = [nodes[value - 1] for value in hidden_calls(nodes)]
    return [node.shape[2] if node.shape else node.width for node in hidden]


def is_no_choice(nodes: Sequence[Node], value: int) -> bool:
    """Whether the step is one that the grader might have taken itself.

    That is an input of integers, which is fed as Keras would feed it, or a cut-off at the output.
    """
    match nodes[value - 1].layer:
        case Activate("trunc"):
            return [at for at, node in enumerate(nodes, 1) if 0 in node.inputs] == [value]
        case Activate("sign"):
            return all(isinstance(node.layer, Activate | Scale | Mirror) for node in nodes[value:])
    return False


def activations_used(nodes: Sequence[Node], classifies: bool) -> set[str]:
    """A classifier's last sigmoid or softmax changes no answer, so it is left out."""
    last = len(nodes)
    while last and (
        isinstance(nodes[last - 1].layer, Scale | Mirror | Rearrange) or is_no_choice(nodes, last)
    ):
        last -= 1
    return {
        node.layer.name
        for value, node in enumerate(nodes, 1)
        if isinstance(node.layer, Activate)
        and not (is_affine(node.layer) or is_no_choice(nodes, value))
        and not (classifies and value == last and node.layer.name in KEEP_ORDER)
    }


def layers_used(input_width: int, nodes: Sequence[Node]) -> set[str]:
    """By the names of a task's `limits.layers`. A scaler on the inputs or the outputs is no layer."""
    widths, kinds = [input_width, *(node.width for node in nodes)], set()
    dense = [value for value, node in enumerate(nodes, 1) if has_units(node.layer)]
    for value, node in enumerate(nodes, 1):
        match node.layer:
            case Dense():
                kinds.add("dense")
            case Convolution():
                kinds.add("convolution")
            case Normalise() | GroupNormalise():
                kinds.add("normalisation")
            case Scale() if isinstance(nodes[node.inputs[0] - 1].layer, Convolution):
                pass  # exporters fold it in
            case Scale() if dense and dense[0] < value < dense[-1]:
                kinds.add("normalisation")
            case Reduce() | Pool() | AdaptivePool() | Resize():
                kinds.add("pooling")
            case Merge() | Concatenate():
                kinds.add("merge")
            case Crop():
                kinds.add("slice")
            case Select(units):
                if len(node.inputs) > 1:
                    kinds.add("merge")
                if not np.array_equal(units, np.arange(sum(widths[source] for source in node.inputs))):
                    kinds.add("slice")
    return kinds | {"dense"} if "convolution" in kinds and _has_dense_window(input_width, nodes) else kinds


def _has_dense_window(input_width: int, nodes: Sequence[Node]) -> bool:
    """Whether a convolution is a Dense layer in all but name: its window is large, and takes much of its map.

    Pixels that were reshaped into channels count towards the window.
    """
    pixels = [1, *(node.shape[0] * node.shape[1] if node.shape else 1 for node in nodes)]
    stacked = [float(input_width)]  # for each value, how many pixels lie in one pixel's channels
    for value, node in enumerate(nodes, 1):
        deep, source = max(stacked[one] for one in node.inputs), node.inputs[0]
        if isinstance(layer := node.layer, Convolution):
            window = layer.size[0] * layer.size[1] * deep
            if window > LAST_WINDOW and 4 * window >= min(pixels[source] * deep, input_width):
                return True
        elif isinstance(layer, Rearrange):
            deep *= pixels[source] / pixels[value]
            deep = 1 if node.shape and node.shape[2] <= COLOURS else max(deep, 1)
        stacked.append(1 if has_units(layer) else deep)
    return False


def inputs_read(input_width: int, nodes: Sequence[Node]) -> np.ndarray:
    """For each input, whether it is connected to the output. A slice can leave some out."""
    if any(node.shape for node in nodes) or not any(isinstance(node.layer, Select) for node in nodes):
        return np.ones(input_width, bool)
    read = [np.zeros(width, bool) for width in (input_width, *(node.width for node in nodes))]
    read[-1][:] = True
    for node, wanted in zip(reversed(nodes), reversed(read), strict=False):
        taken = np.full(sum(len(read[value]) for value in node.inputs), wanted.any())
        if isinstance(node.layer, Select):
            taken = np.isin(np.arange(len(taken)), node.layer.units[wanted])
        elif len(taken) == node.width and not _traits(node.layer)[1]:
            taken = wanted
        for value in node.inputs:
            read[value] |= taken[: len(read[value])]
            taken = taken[len(read[value]) :]
    return read[0]


def has_units(layer: Layer) -> bool:
    """Whether it is a weighted layer, which the limits on units and on hidden layers apply to."""
    match layer:
        case Dense() | Convolution():
            return True
        case (
            Pool()
            | AdaptivePool()
            | GroupNormalise()
            | Pad()
            | Crop()
            | Resize()
            | Concatenate()
            | Rearrange()
        ):
            return False
        case Activate() | Merge() | Reduce() | Normalise() | Scale() | Select() | Mirror():
            return False
    assert_never(layer)


def _traits(layer: Layer) -> tuple[bool, bool]:
    """Whether it is a nonlinear step, and whether a unit of its result depends on other units."""
    match layer:
        case Activate(name):
            return name != "linear", ACTIVATIONS[name].across_units
        case Merge(how) | Reduce(how):
            return how not in LINEAR_WAYS, False
        case Dense() | Normalise() | Convolution() | GroupNormalise() | Pool() | AdaptivePool():
            return False, True
        case Pad() | Crop() | Resize() | Concatenate() | Rearrange():
            return False, True
        case Scale() | Select() | Mirror():
            return False, False
    assert_never(layer)
