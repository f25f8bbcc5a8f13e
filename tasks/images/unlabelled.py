"""New images, for a model to predict."""

from pathlib import Path

import numpy as np

from ...common.text import listed
from ..errors import UnusableTask
from .folders import LeftOut, files_in, read_pictures
from .labelled import in_words
from .npz import read_pixels


def read_unlabelled(path: Path, shape: tuple[int, int, int]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Bytes, and their files' names unless they are an .npz. Pictures are fitted as `task new` fits them."""
    path.stat()
    if path.suffix.lower() == ".npz":
        pixels, names = read_pixels(path, shape), []
    else:
        left_out: LeftOut = {}
        files = files_in(path) if path.is_dir() else [path]
        pictures = read_pictures(
            files, shape[:2], {1: "L", 2: "LA", 4: "RGBA"}.get(shape[2], "RGB"), left_out
        )
        for why, paths in left_out.items():
            raise UnusableTask(f"{listed(map(str, paths), 5)}: {why}. Give pictures alone, or an .npz")
        if not pictures:
            raise UnusableTask(f"{path} is empty: give a picture, a folder of them or an .npz")
        pixels, names = np.array(list(pictures.values())), list(map(str, pictures))
    if pixels.shape[1:] != shape:
        raise UnusableTask(
            f"{path} has images of {in_words(pixels.shape[1:])}: give them as {in_words(shape)}"
        )
    return pixels, tuple(names)
