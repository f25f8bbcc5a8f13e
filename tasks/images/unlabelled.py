"""New images, for a model to predict."""

from pathlib import Path

import numpy as np

from ...common.text import listed
from ..errors import UnusableTask
from .folders import LeftOut, files_in, notes_on, read_pictures
from .labelled import in_words
from .npz import read_pixels


def read_unlabelled(path: Path, shape: tuple[int, int, int]) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """Bytes, their files' names unless they are an .npz, and notes on the files that were left out.

    Pictures are fitted as `task new` fits them.
    """
    path.stat()
    left_out: LeftOut = {}
    if path.suffix.lower() == ".npz":
        pixels, names = read_pixels(path, shape), []
    else:
        files = files_in(path) if path.is_dir() else [path]
        pictures = read_pictures(
            files, shape[:2], {1: "L", 2: "LA", 4: "RGBA"}.get(shape[2], "RGB"), left_out
        )
        if not pictures:
            causes = [f"{listed(map(str, paths), 5)}: {why}" for why, paths in left_out.items()]
            cause = "; ".join(causes) or f"{path} is empty"
            raise UnusableTask(f"{cause}: give a picture, a folder of them or an .npz")
        pixels, names = np.array(list(pictures.values())), list(map(str, pictures))
    if pixels.shape[1:] != shape:
        raise UnusableTask(
            f"{path} has images of {in_words(pixels.shape[1:])}: give them as {in_words(shape)}"
        )
    return pixels, tuple(names), notes_on(left_out, path)
