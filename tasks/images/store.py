"""Where a task's images come from: beside its task file, from downloads, or from `task add-data`.

Once they are recognised they are kept under NETGOLF_HOME, named by the hash that their task knows them by,
as two arrays that are memory-mapped: the pixels and the labels.
"""

import hashlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from ...common.hashing import file_hash
from .. import store
from ..definition import Data, Definition
from ..errors import UnusableTask
from .pixels import digest

if TYPE_CHECKING:
    from .labelled import LabelledImages


def load_images(definition: Definition, source: str) -> tuple[np.ndarray, np.ndarray]:
    """Bytes of shape (images, height, width, channels), and class numbers. Downloads them if need be."""
    data = definition.data
    with suppress(OSError, ValueError, EOFError):
        return _fitting(definition, *_mapped(data))
    if data.file and store.table_path(data):
        images = _recognised(definition, [data.file, *filter(None, [data.test_file])])
    elif data.downloads:
        images = _downloaded(definition, source)
    else:
        raise UnusableTask(store.how_to_supply(definition, source))
    with suppress(OSError):  # without a writable cache, they are read each time
        _keep(data, images)
        return _fitting(definition, *_mapped(data))
    return _fitting(definition, images.pixels, images.labels)


def add_images(definition: Definition, path: Path) -> None:
    """Keep the images at `path`, if they are the task's."""
    if definition.data.file:
        raise UnusableTask(f"{definition.name} reads its images from {definition.data.file}: put them there")
    path.stat()
    _keep(definition.data, _recognised(definition, [path]))


def images_hash(pixels: np.ndarray, labels: np.ndarray) -> str:
    of_pixels = digest(pixels, np.arange(len(pixels))).tobytes()
    return hashlib.sha256(of_pixels + labels.astype("<i8").tobytes()).hexdigest()


def _mapped(data: Data) -> list[np.ndarray]:
    return [np.asarray(np.load(path, mmap_mode="r")) for path in store.image_paths(data)]


def _keep(data: Data, images: "LabelledImages") -> None:
    for path, array in zip(store.image_paths(data), (images.pixels, images.labels), strict=True):
        with store.keeping(path) as draft, draft.open("wb") as file:
            np.save(file, np.ascontiguousarray(array))


def _fitting(definition: Definition, pixels: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if pixels.shape[1:] != definition.image_shape:
        raise UnusableTask(
            f"{definition.name}: image_shape: its images are {list(pixels.shape[1:])}: write that"
        )
    if (classes := int(labels.max()) + 1) > len(definition.columns[definition.target].categories):
        raise UnusableTask(f"{definition.name}: columns.{definition.target}: list all {classes} categories")
    return pixels, labels


def _read(definition: Definition, path: Path) -> "LabelledImages":
    from .npz import read_npz
    from .published import read_published

    return read_npz(path, definition.image_shape) if path.suffix.lower() == ".npz" else read_published(path)


def _recognised(definition: Definition, paths: list[Path]) -> "LabelledImages":
    from .labelled import LabelledImages, in_words
    from .published import published_hash

    data, (first, *others) = definition.data, (_read(definition, path) for path in paths)
    images = LabelledImages.joined([first], others)
    found, wanted = images.pixels.shape, (data.rows or len(images.labels), *(definition.image_shape or ()))
    if found == wanted and images.labels.dtype.kind in "iu":
        form = data.published_as
        own = published_hash(images, form) if form else images_hash(images.pixels, images.labels)
        if own == data.values_sha256 or (
            paths[0].is_file() and file_hash(paths[0]) in data.downloads.values()
        ):
            return images
    cause = (
        "a pixel, a label or the order of the images differs"
        if found == wanted
        else f"there are {found[0]:,} of {in_words(found[1:])}, not {wanted[0]:,} of {in_words(wanted[1:])}"
    )
    remedy = "Get the files again as they were written" if data.file else f"It needs {data.wanted}, unedited"
    where = " and ".join(map(str, paths))
    raise UnusableTask(
        f"the images in {where} are not those that {definition.name} was made for: {cause}. {remedy}"
    )


def _downloaded(definition: Definition, source: str) -> "LabelledImages":
    from tempfile import TemporaryDirectory

    from ..download import explaining_faults, fetch

    with TemporaryDirectory() as folder:
        for url, wanted in definition.data.downloads.items():
            path = Path(folder, PurePosixPath(url).name)
            with explaining_faults(store.how_to_supply(definition, source)):
                fetch(url, path, f"Downloading {path.name} for {definition.name}", wanted, file_hash)
        return _recognised(definition, [path])
