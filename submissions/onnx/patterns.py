"""Formulas to look for among terms, written with Python's own operators, such as `x * step("sigmoid", x)`.

Where a formula takes a number, a float must be met, and a string names whichever number is there.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.activations import ACTIVATIONS
from ...engine.layers import Activate, Merge, Reduce, Scale, Select
from .terms import Number, Pending, Term

Found = Mapping[str, Any]
"""The terms and numbers that a formula's names stand for."""
Wanted = float | str

TOLERANCE = 1e-6
"""A few float32 roundings. The exact constant replaces the file's, so the slack can hide nothing."""
LONGEST_SCALING = 4
COMMUTATIVE = ("add", "multiply", "maximum", "or")


class Pattern(ABC):
    @abstractmethod
    def matches(self, term: Term, found: Found) -> Iterator[Found]:
        """Each way in which `term` has this form and agrees with what was found before."""

    def __add__(self, other: "Pattern | float") -> "Pattern":
        return step("add", self, other) if isinstance(other, Pattern) else _affine(self, 1, other)

    def __sub__(self, other: "Pattern") -> "Pattern":
        return step("subtract", self, other)

    def __mul__(self, other: "Pattern | float") -> "Pattern":
        return step("multiply", self, other) if isinstance(other, Pattern) else _affine(self, other, 0)

    def __truediv__(self, other: "Pattern") -> "Pattern":
        return step("divide", self, other)

    def __neg__(self) -> "Pattern":
        return self * -1

    def __or__(self, other: "Pattern") -> "Pattern":
        return Either(self, other)


@dataclass(frozen=True)
class Anything(Pattern):
    """Any term, but the same one wherever the name recurs."""

    name: str

    def matches(self, term: Term, found: Found) -> Iterator[Found]:
        if found.get(self.name, term) is term:
            yield {**found, self.name: term}


@dataclass(frozen=True)
class Either(Pattern):
    first: Pattern
    second: Pattern

    def matches(self, term: Term, found: Found) -> Iterator[Found]:
        yield from self.first.matches(term, found)
        yield from self.second.matches(term, found)


@dataclass(frozen=True)
class Scaled(Pattern):
    """inner * scale + shift, in however many steps the file gets there. The fewest are tried first."""

    inner: Pattern
    scale: Wanted
    shift: Wanted = 0

    def matches(self, term: Term, found: Found) -> Iterator[Found]:
        scale: Number = 1.0
        shift: Number = 0.0
        for _ in range(LONGEST_SCALING + 1):
            if (more := _agree((self.scale, self.shift), (scale, shift), found)) is not None:
                yield from self.inner.matches(term, more)
            if not isinstance(term.layer, Scale):
                return
            if (
                term.shape
                and len({np.size(one) for one in (scale, shift, term.layer.scale, term.layer.shift)} - {1})
                > 1
            ):
                return  # some are for each channel of a map, and some for each of its values
            scale, shift = scale * term.layer.scale, shift + scale * term.layer.shift
            term = term.inputs[0]


@dataclass(frozen=True)
class Step(Pattern):
    kind: str
    inputs: tuple[Pattern, ...]
    settings: tuple[Wanted, ...]

    def matches(self, term: Term, found: Found) -> Iterator[Found]:
        if len(term.inputs) != len(self.inputs) or (settings := _settings(term, self.kind)) is None:
            return
        if (more := _agree(self.settings, settings, found)) is not None:
            yield from _each(self.inputs, term.inputs, more)
            if self.kind in COMMUTATIVE:
                yield from _each(self.inputs, term.inputs[::-1], more)


def step(kind: str, *parts: Pattern | Wanted) -> Pattern:
    """An activation, a merge, a pending step or another kind in `_settings`: its inputs, then its numbers."""
    inputs = tuple(part for part in parts if isinstance(part, Pattern))
    return Step(kind, inputs, tuple(part for part in parts if not isinstance(part, Pattern)))


def square(inner: Pattern) -> Pattern:
    return step("power", inner, 2) | inner * inner


def root(inner: Pattern) -> Pattern:
    return step("sqrt", inner) | step("power", inner, 0.5)


def first_match(pattern: Pattern, term: Term) -> Found | None:
    return next(pattern.matches(term, {}), None)


def close(one: Number, other: Number) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        fit = len({np.size(one), np.size(other)} - {1}) < 2
        return fit and np.allclose(one, other, rtol=TOLERANCE, atol=0)
    return math.isclose(one, other, rel_tol=TOLERANCE)


def _affine(inner: Pattern, scale: float, shift: float) -> Pattern:
    if isinstance(inner, Scaled) and not isinstance(inner.scale, str) and not isinstance(inner.shift, str):
        return Scaled(inner.inner, inner.scale * scale, inner.shift * scale + shift)
    return Scaled(inner, scale, shift)


def _settings(term: Term, kind: str) -> Sequence[Number] | None:
    """The term's numbers, if it is a step of this kind."""
    match term.layer:
        case Activate(name, settings, positions) if name == kind:
            activation = ACTIVATIONS[name]
            return [positions] if activation.across_units else settings or [*activation.settings.values()]
        case Merge(how) if how == kind:
            return []
        case Reduce(how, positions) if kind == f"reduce_{how}":
            return [positions]
        case Select(units) if kind == "spread":  # each position's one value, repeated for all its units
            positions = term.inputs[0].width
            repeated = np.repeat(np.arange(positions), term.width // positions)
            return [positions] if np.array_equal(units, repeated) else None
        case Select(units) if kind == "pair" and term.width == 2:
            return [] if term.inputs[0].width == 1 and units.tolist() == [0, 1] else None
        case Pending(name, value) if name == kind:
            return [value] if kind == "constant" else []
    return None


def _agree(wanted: Sequence[Wanted], numbers: Sequence[Number], found: Found) -> Found | None:
    for want, number in zip(wanted, numbers, strict=True):
        if isinstance(want, str) and want not in found:
            found = {**found, want: number}
        elif not close(found[want] if isinstance(want, str) else want, number):
            return None
    return found


def _each(patterns: Sequence[Pattern], terms: Sequence[Term], found: Found) -> Iterator[Found]:
    if not patterns:
        yield found
        return
    for more in patterns[0].matches(terms[0], found):
        yield from _each(patterns[1:], terms[1:], more)
