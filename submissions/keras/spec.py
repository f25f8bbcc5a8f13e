"""A model's description, with the differences between Keras's versions taken out."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...engine.layers import Array

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))

Options = Mapping[str, Any]
Version = tuple[int, ...]
"""Keras's major and minor version. Empty if the file doesn't say."""


def parse_version(text: object) -> Version:
    found = re.match(r"(\d{1,4})\.(\d{1,4})", text) if isinstance(text, str) else None
    if not found:
        return ()
    # Keras 3 was first published as keras-core 0.1. The real Keras 0 could not save a whole model.
    return (int(found[1]), int(found[2])) if int(found[1]) else (3, 0)


@dataclass(frozen=True)
class LayerClass:
    """A class of layer."""

    build: Callable[..., Any]
    """Takes a `Call` and the input, and returns the output."""
    options: str = ""
    """Those that `build` heeds or that can't change a prediction, with spaces between. Others are refused."""
    weights: Callable[[Options], tuple[int, int]] = lambda options: (0, 0)
    """How many arrays it keeps: those that training fits, and those that it doesn't."""
    on_maps: bool = False
    """Whether it takes only feature maps."""
    augments: bool = False
    """Whether it is one of the image layers, whose `training` is True unless they are told otherwise."""


@dataclass(frozen=True)
class KerasHistory:
    """One output of one call of a layer."""

    layer: str
    node_index: int
    tensor_index: int


@dataclass(frozen=True)
class InboundNode:
    """Of one call of a layer: JSON values, with a `KerasHistory` in place of each tensor."""

    args: list[Any]
    kwargs: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Spec:
    """A layer, an operation on tensors, or a model."""

    class_name: str
    name: str
    options: Options
    kind: LayerClass | None = None
    """None for a model or an operation."""
    sublayers: tuple["Spec", ...] = ()
    """A model's layers, or the layer object that a layer was given as its activation."""
    wiring: "Wiring | None" = None
    """For a functional model."""
    is_model: bool = False
    frozen: bool = False
    reused: bool = False
    """Whether the file marks it as appearing in more than one model."""
    input_shape: list[Any] | None = None
    """With the batch axis."""

    @property
    def arrays(self) -> int:
        return sum(self.kind.weights(self.options)) if self.kind else 0

    def walk(self) -> Iterator["Spec"]:
        yield self
        for part in self.sublayers:
            yield from part.walk()

    def weighted(self) -> list["Spec"]:
        """The layers within it that keep weights, itself included."""
        return [spec for spec in self.walk() if spec.arrays]


@dataclass(frozen=True)
class Wiring:
    inputs: list[KerasHistory]
    outputs: list[KerasHistory]
    layers: dict[str, Spec]
    calls: dict[tuple[str, int], InboundNode]
    """By the layer's name and the call's number."""


Weights = dict[Spec, list[Array]]
"""The appearances of a shared layer all have the same list."""


def precision(options: Options) -> Any:
    """The name of a layer's dtype or dtype policy."""
    dtype = options.get("dtype") or options.get("input_dtype") or "float32"
    if isinstance(dtype, dict):
        return dtype["config"].get("name") or f"{dtype['config']['mode']}_from_float"
    return dtype
