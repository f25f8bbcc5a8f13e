"""The widths that integer code may have.

Each value stands for itself times a power of two, so a shift is all that lies between a sum and the next
value. The exponent of that power is the value's `point`: how many of its bits are a fraction.
"""

import math
from dataclasses import dataclass

import numpy as np

HEADROOM = 6
"""The bits that a value has above its usual size, at the least, as room for outliers."""


@dataclass(frozen=True)
class Precision:
    bits: int
    """Of a weight."""
    sum_bits: int
    fraction: int
    """The bits that a value has below its usual size."""
    tolerance: float
    """How far a curve may stray from its activation, as a share of that size."""
    uniform: bool = False
    """Whether units give up some digits to be alike, so that they can share their code."""
    for_bulk: bool = False
    """Whether that size is a median, since a few rows are far from all the others."""

    @property
    def is_wide(self) -> bool:
        """Whether its sums take 64 bits, which a small chip multiplies by a routine."""
        return self.sum_bits > 32

    @property
    def limit_bits(self) -> int:
        return 30 if self.is_wide else self.fraction + HEADROOM

    @property
    def limit(self) -> int:
        """Values saturate at -limit and limit - 1."""
        return 1 << self.limit_bits

    @property
    def slope_shift(self) -> int:
        """The point of a slope, whose product with a value must fit a sum."""
        return min(self.fraction + 2, self.sum_bits - self.limit_bits - 3)

    def saturated(self, values: np.ndarray) -> np.ndarray:
        return values.clip(-self.limit, self.limit - 1)

    def size(self, values: np.ndarray) -> float:
        """Their usual size. It leaves room for the largest."""
        if not (self.for_bulk and values.any()):
            return float(np.sqrt(np.square(values).mean()))
        sizes = abs(values[values != 0])
        return float(max(np.median(sizes), sizes.max() * 2 ** (self.fraction + 1) / self.limit))

    def point(self, size: float, largest: float = 0) -> int:
        """For values of that usual size, of which the largest must still fit 31 bits."""
        point = self.fraction - round(math.log2(size or 1))
        return min(point, math.floor(math.log2((2**30 - 1) / largest))) if largest else point


PRECISIONS = (
    Precision(8, 32, 9, 2**-6, uniform=True),
    Precision(8, 32, 9, 2**-8),
    Precision(8, 32, 11, 2**-8),
    Precision(16, 32, 11, 2**-8, uniform=True),
    Precision(16, 32, 11, 2**-9),
    Precision(16, 32, 9, 2**-8),
    Precision(16, 64, 16, 2**-10),
    Precision(16, 64, 18, 2**-13),
    Precision(16, 64, 16, 2**-10, for_bulk=True),
)
"""In the order that they are tried, from the smallest code. Fewer digits leave a long sum finer weights."""
