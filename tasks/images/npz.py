"""Images in NumPy's .npz files, as `np.savez` writes them."""

import math
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...common.text import listed
from ..errors import UnusableTask
from ..tables.limits import chunks
from .labelled import PART_NAMES, LabelledImages, check_bytes, held_part, in_words

MAX_CHANNELS = 4
_KINDS = {
    "images": r"x|images?|imgs?|data|inputs?|features|pixels|arr0",
    "labels": r"y|labels?|lbls?|targets?|arr1",
}
_CLASS_NAMES = ("classes", "class_names", "label_names", "target_names")


def read_npz(path: Path, shape: tuple[int, ...] | None = None) -> LabelledImages:
    """Images of the expected `shape` are taken as they lie. Otherwise the channels are the shorter axis."""
    try:
        arrays = _arrays(path, lambda names: [key for pair in _keys(names).values() for key in pair])
        keys = _keys(list(arrays))
        parts = {
            part: LabelledImages(
                _channels_last(arrays[images], images, shape), _labels(arrays[labels], labels)
            )
            for part, (images, labels) in keys.items()
        }
        held = held_part(parts)
        whole = LabelledImages.joined(
            [parts[one] for one in parts if one != held], [parts[held]] if held else []
        )
        pixels, notes = _as_bytes(whole.pixels)
    except UnusableTask as error:
        raise UnusableTask(f"{path}: {error}") from None
    if "validation" in parts and len(parts) > 1:
        notes.append(
            f"{keys['validation'][0]} was taken as {'training' if held == 'test' else 'test'} images."
        )
    named = next((arrays[key] for key in _CLASS_NAMES if key in arrays), np.array([]))
    return replace(
        whole, pixels=pixels, classes=tuple(named.ravel().astype(str).tolist()), notes=tuple(notes)
    )


def read_pixels(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """The one array of images, whether or not it has labels."""

    def choose(names: list[str]) -> list[str]:
        named = (
            names
            if len(names) == 1
            else [one for one in names if re.search(_KINDS["images"], one.lower().replace("arr_", "arr"))]
        )
        if len(named) != 1:
            raise UnusableTask(f"its arrays are {listed(names) or 'none'}: save the images alone, as x")
        return named

    try:
        arrays = _arrays(path, choose)
        (key,) = choose(list(arrays))
        return _as_bytes(_channels_last(arrays[key], key, shape))[0]
    except UnusableTask as error:
        raise UnusableTask(f"{path}: {error}") from None


def write_npz(path: Path, pixels: np.ndarray, labels: np.ndarray, classes: tuple[str, ...]) -> None:
    """As `np.savez_compressed`, but quicker."""
    arrays = {"x": pixels, "y": labels.astype(np.int64), "classes": np.array(classes)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _arrays(path: Path, choose: Callable[[list[str]], list[str]]) -> dict[str, np.ndarray]:
    """Those that matter. Others are not read, and may hold anything."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(entry.file_size for entry in archive.infolist()) // 4)
        with np.load(path, allow_pickle=False) as file:
            wanted = choose(file.files)
            return {key: np.asarray(file[key]) for key in file.files if key in (*wanted, *_CLASS_NAMES)}
    except (ValueError, EOFError, MemoryError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        if "allow_pickle" in str(error):
            raise UnusableTask(
                "it holds Python objects, which could run code: save images of one size as one array of "
                "numbers, and words with .astype(str)"
            ) from None
        raise UnusableTask(f"it is damaged, or no .npz file ({error}): save it with np.savez") from None


def _keys(names: list[str]) -> dict[str, tuple[str, str]]:
    """For each part, the keys of its images and of its labels."""
    found = {}
    for part, word in {"": "", **PART_NAMES}.items():
        images, labels = (
            [
                name
                for name in names
                if re.fullmatch(
                    f"(?:{word})(?:{kind})|(?:{kind})(?:{word})", re.sub(r"[\W_]", "", name.lower())
                )
            ]
            for kind in _KINDS.values()
        )
        if len(images) == len(labels) == 1:
            found[part] = images[0], labels[0]
        elif images or labels:
            found.clear()
            break
    if not found or {"", "train"} <= found.keys():
        raise UnusableTask(
            f"its arrays are {listed(names) or 'none'}: name them x and y, "
            "or x_train, y_train, x_test and y_test"
        )
    return found


def _channels_last(array: np.ndarray, key: str, shape: tuple[int, ...] | None) -> np.ndarray:
    if array.dtype.kind not in "buif" or not array.size:
        raise UnusableTask(f"{key} holds no numbers, and should hold pixels")
    if array.shape[1:] == shape:
        return array
    if array.ndim == 2 and (side := math.isqrt(array.shape[1])) ** 2 == array.shape[1]:
        array = array.reshape(-1, side, side)
    if array.ndim == 3:
        return array[..., None]
    if array.ndim == 4 and min(array.shape[1], array.shape[3]) <= MAX_CHANNELS:
        return array if array.shape[3] <= array.shape[1] else array.transpose(0, 2, 3, 1)
    raise UnusableTask(
        f"{key} has the shape {in_words(array.shape)}: reshape it to images x height x width, "
        f"with up to {MAX_CHANNELS} channels before or after those two"
    )


def _labels(array: np.ndarray, key: str) -> np.ndarray:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 2 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        array = array.argmax(axis=1)
    if array.ndim == 1 and array.dtype.kind in "US":
        return np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array
    if array.ndim == 1 and array.dtype.kind in "buif" and np.isfinite(array).all() and not (array % 1).any():
        return array.astype(np.int64)
    raise UnusableTask(f"{key} should hold one class for each image: a whole number, a word or a one-hot row")


def _as_bytes(pixels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    if pixels.dtype == np.uint8:
        return pixels, []
    least, most = float(pixels.min()), float(pixels.max())
    if not math.isfinite(least + most):
        raise UnusableTask("some pixels are NaN or infinite: fill them in, or leave those images out")
    usual = ((0, 1), (-1, 1), (0, 255)) if pixels.dtype.kind in "fb" else ((0, 255),)
    fitting = (span for span in usual if span[0] - 1e-4 <= least and most <= span[1] + 1e-4)
    low, high = next(fitting, (least, max(most, least + 1e-30)))
    result = np.empty(pixels.shape, np.uint8)
    for rows in chunks(len(pixels), pixels[0].size):
        result[rows] = np.rint((pixels[rows].astype(np.float64) - low) * (255 / (high - low)))
    note = (
        f"Pixels from {low:g} to {high:g} are kept as bytes, from 0 to 255. "
        "Train on the images of task export, which are what the grader uses."
    )
    return result, [note] * ((low, high) != (0, 255))
