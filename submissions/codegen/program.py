"""The one description that every export is written from: a list of numbers, each made from earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ...engine.activations import ACTIVATIONS
from ...tasks import Column


@dataclass(frozen=True)
class Input:
    """A column of the table."""

    name: str
    fill: float = 0
    """What stands in for a missing number. For categories it is a position, which an unknown one takes."""
    missing: tuple[float, ...] = ()
    """The numbers that are taken as missing too."""
    words: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    """The number by which each category is passed."""
    blank: int = 0
    """The position that a missing category takes."""


@dataclass(frozen=True, eq=False)
class Number:
    """An input's number. In a `centred` program, less its fill."""

    input: int


@dataclass(frozen=True, eq=False)
class Lookup:
    """A number for each position among an input's categories: a one-hot column, or a code."""

    input: int
    table: np.ndarray

    @property
    def only(self) -> int | None:
        """The position that it stands for, if it is zero at all others."""
        return int(found[0]) if len(found := np.flatnonzero(self.table)) == 1 else None


@dataclass(frozen=True, eq=False)
class Unit:
    sources: np.ndarray
    """The earlier values that it reads."""
    weights: np.ndarray
    bias: float
    activation: str = "linear"
    settings: tuple[float, ...] = ()

    def activate(self, sums: np.ndarray) -> np.ndarray:
        return np.asarray(ACTIVATIONS[self.activation].value(sums, *self.settings))


Value = Number | Lookup | Unit


@dataclass(frozen=True, eq=False)
class Program:
    inputs: tuple[Input, ...]
    values: tuple[Value, ...]
    outputs: int
    """How many of the last values are the outputs before the `head`. They are linear units."""
    head: Literal["sigmoid", "softmax"] | None = None
    target: Column | None = None
    classes: tuple[int, ...] = ()
    """The class of each output. With a `contrast`, that at or below the `cut` and that above it."""
    contrast: tuple[int, ...] = ()
    """For two classes, what each output is multiplied by before their sum is held against the `cut`."""
    cut: float = 0
    logits: bool = False
    """Whether the outputs before the `head` are logits."""

    @property
    def first_output(self) -> int:
        return len(self.values) - self.outputs

    @property
    def labels(self) -> tuple[str, ...]:
        return self.target.categories if self.target else ()

    @property
    def units(self) -> list[Unit]:
        return [value for value in self.values if isinstance(value, Unit)]

    def categorical(self) -> Iterator[tuple[int, Input]]:
        """The inputs of categories that it reads, each with its number."""
        read = {value.input for value in self.values if isinstance(value, Lookup)}
        return ((at, self.inputs[at]) for at in sorted(read))

    def centred(self) -> Self:
        """The same function, with linear values that are zero on a row of fills.

        A file's biases cancel what years or timestamps add to its sums, which leaves few digits in float32
        and none in 8 bits. Here they have cancelled beforehand.
        """
        values, centres = list[Value](), np.zeros(len(self.values))
        for at, value in enumerate(self.values):
            if isinstance(value, Number):
                centres[at] = self.inputs[value.input].fill
            elif isinstance(value, Lookup) and value.only is None:
                centres[at] = value.table[int(self.inputs[value.input].fill)]
                value = replace(value, table=value.table - centres[at])
            elif isinstance(value, Unit):
                bias = value.bias + float(value.weights @ centres[value.sources])
                centres[at] = bias * (value.activation == "linear" and at < self.first_output)
                value = replace(value, bias=bias - centres[at])
            values.append(value)
        return replace(self, values=tuple(values))

    def positions(self, at: int, cells: np.ndarray) -> np.ndarray:
        """For an input's parsed cells."""
        return np.where(np.isnan(cells), self.inputs[at].fill, cells).astype(np.intp)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """Each row's class, from outputs of shape (rows, outputs) before the `head`."""
        chosen = outputs @ np.array(self.contrast) > self.cut if self.contrast else outputs.argmax(axis=1)
        return np.asarray(np.take(self.classes, chosen.astype(np.intp)))
