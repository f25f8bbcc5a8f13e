"""Normalisation of a feature map, as exporters and authors spell it out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....engine.layers import Layer, Normalise, Reduce, Scale
from ....engine.maps import AdaptivePool, GroupNormalise
from ..patterns import Anything, Found, Pattern, Scaled, root, square, step
from ..terms import Term


@dataclass(frozen=True)
class Mean(Pattern):
    """The same kind of mean wherever it recurs. "means" names the shape of its result."""

    inner: Pattern

    def matches(self, term: Term, found: Found) -> Iterator[Found]:
        if found.get("means", term.shape) == term.shape:
            found = {**found, "means": term.shape}
            for _ in range(2):  # over pixels, and then over channels
                is_average = isinstance(term.layer, AdaptivePool | Reduce) and term.layer.how == "average"
                if not is_average and not term.is_pending("group_means"):
                    return
                yield from self.inner.matches(term := term.inputs[0], found)
                if not isinstance(term.layer, AdaptivePool) or term.layer.size != (1, 1):
                    return


def _mean(inner: Pattern) -> Pattern:
    return Scaled(Mean(inner), 1)  # a sum is a mean times a count, which the file may then divide by


def _spread(inner: Pattern) -> Pattern:
    return step("broadcast", inner)


def _normalise(found: Found) -> Sequence[Layer]:
    (height, width, _), means, epsilon = found["x"].shape, found["means"], found["epsilon"]
    after = Scale(found.get("gamma", 1.0), found.get("beta", 0.0))
    if np.ndim(epsilon):
        return []
    if means == (height, width, 1):
        return [Normalise(epsilon, True, height * width), after]
    return [GroupNormalise(epsilon, means[2]), after] if means[:2] == (1, 1) else []


x = Anything("x")
_centred = x - _spread(_mean(x))
_moments = _mean(square(x)) - square(_mean(x)) | _mean(square(_centred)) - square(_mean(_centred))
_guarded = Scaled(_mean(square(_centred)) | _moments | step("relu", _moments), 1, "epsilon")
_deviation = root(_guarded)
_inverse = step("reciprocal", _deviation) | step("power", _guarded, -0.5)
_gained = Scaled(_spread(_inverse) | _inverse, "gamma")
_gain = _gained | _spread(_gained)
_offset = _spread(_mean(x)) * _gain | _spread(_spread(_mean(x)) * _gained | _mean(x) * _gained)

MAP_FUSIONS: list[tuple[Pattern, Callable[[Found], Sequence[Layer]]]] = [
    (_centred / _spread(_deviation) | _centred * _gain, _normalise),
    (
        x * _gain + (Scaled(_offset, -1, "beta") | _spread(Scaled(_spread(_mean(x)) * _gained, -1, "beta"))),
        _normalise,
    ),
]
