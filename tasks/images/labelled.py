"""What every source of images is read into."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..errors import UnusableTask

MAX_BYTES = 2 * 2**30
"""Of all of a task's pixels."""
PART_NAMES = {"train": "train(?:ing)?", "validation": "val|valid|validation|dev", "test": "test(?:ing)?"}


@dataclass(frozen=True, eq=False)
class LabelledImages:
    pixels: np.ndarray
    """Bytes, of shape (images, height, width, channels)."""
    labels: np.ndarray
    """A class for each image, as a whole number or a word."""
    tested: int = 0
    """How many of the last images their source sets aside for testing."""
    classes: tuple[str, ...] = ()
    """A name for each class number, if the source has them."""
    notes: tuple[str, ...] = ()
    """What was left out, changed or assumed."""

    def __post_init__(self) -> None:
        if len(self.pixels) != len(self.labels):
            raise UnusableTask(
                f"there are {len(self.pixels):,} images and {len(self.labels):,} labels: "
                "give one label for each image"
            )

    @classmethod
    def joined(cls, training: Sequence[Self], test: Sequence[Self] = ()) -> Self:
        pieces = [*training, *test]
        if len(shapes := {in_words(one.pixels.shape[1:]) for one in pieces}) > 1:
            raise UnusableTask(f"the images are {' and '.join(sorted(shapes))}: give them all one shape")
        if len(pieces) == 1:
            return pieces[0]
        return cls(
            np.concatenate([one.pixels for one in pieces]),
            np.concatenate([one.labels for one in pieces]),
            sum(len(one.labels) for one in test),
        )


def held_part(parts: Collection[str]) -> str | None:
    """Which of a source's parts is tested on. Validation images are trained on, if there are test images."""
    return next((part for part in ("test", "validation") if part in parts and len(parts) > 1), None)


def in_words(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))


def check_bytes(size: int, remedy: str = "use fewer or smaller images") -> None:
    if size > MAX_BYTES:
        raise UnusableTask(f"the images take more than the limit of {MAX_BYTES >> 30} GiB: {remedy}")
