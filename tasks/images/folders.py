"""Images in a folder for each class, as torchvision's ImageFolder and Keras take them."""

import hashlib
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ...common.hidden_files import is_hidden
from ...common.text import listed, plain
from ..errors import UnusableTask
from .labelled import PART_NAMES, LabelledImages, check_bytes, held_part, in_words

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
"""Pillow reads some others by starting a program."""
LONGEST_SIDE = 256
USUAL_SIZE = (64, 64)
"""For images that are longer than LONGEST_SIDE, or have no size in common."""
_GREY = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L")
_SIDEWAYS = (5, 6, 7, 8)
"""Of EXIF's orientations."""

Size = tuple[int, int]
"""Height and width."""
LeftOut = dict[str, list[Path]]
"""Files, by what is wrong with them."""


def read_folders(root: Path, size: Size | None = None) -> LabelledImages:
    """Shuffled, though always alike. Classes are numbered in the order of their names, as frameworks do."""
    left_out: LeftOut = {}
    files = _labelled_files(root, left_out)
    sizes, is_grey = {}, True
    for path in files:
        with _leaving_out(path, left_out), Image.open(path, formats=FORMATS) as image:
            is_sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
            sizes[path] = image.size if is_sideways else (image.height, image.width)
            is_grey = is_grey and image.mode in _GREY
    size = size or _usual_size(Counter(sizes.values()))
    check_bytes(len(sizes) * size[0] * size[1] * (1 if is_grey else 3), "give a smaller --size")
    pixels = read_pictures(sizes, size, "L" if is_grey else "RGB", left_out)
    notes = notes_on(left_out, root)
    if not pixels:
        raise UnusableTask(
            " ".join(
                [f"{root} has no images in a folder for each class, such as cat/1.jpg and dog/1.jpg.", *notes]
            )
        )
    if resized := sum(sizes[path] != size for path in pixels):
        notes.append(
            f"Scaled and cut to {in_words(size)} about their centre: {resized:,} of the {len(pixels):,} "
            "images. --size gives another size. Train on the images of task export, which are the grader's."
        )
    held = held_part({files[path][0] for path in pixels})
    order = sorted(
        pixels, key=lambda path: (files[path][0] == held, hashlib.sha256(pixels[path].tobytes()).digest())
    )
    spelt: dict[str, str] = {}
    for path in sorted(pixels, key=lambda path: files[path][0] == held):
        spelt.setdefault(plain(files[path][1]), files[path][1])
    labels = np.array([spelt[plain(files[path][1])] for path in order])
    tested = sum(files[path][0] == held for path in order)
    return LabelledImages(np.array([pixels.pop(path) for path in order]), labels, tested, notes=tuple(notes))


def _labelled_files(root: Path, left_out: LeftOut) -> dict[Path, tuple[str, str]]:
    """Each file's part and class."""

    def folders_in(folder: Path) -> list[Path]:
        inside = sorted(one for one in folder.iterdir() if not is_hidden(one.name))
        if loose := [one for one in inside if not one.is_dir()]:
            left_out.setdefault("in no class's folder", []).extend(loose)
        return [one for one in inside if one.is_dir()]

    def classes_among(folders: list[Path]) -> list[Path]:
        """Unzipping often leaves a folder within a folder."""
        while len(folders) == 1 and any(one.is_dir() for one in folders[0].glob("[!.]*")):
            folders = folders_in(folders[0])
        return folders

    def part_of(folder: Path) -> str:
        words = re.split(r"[\W_]+", folder.name.lower())
        return next(
            (part for part, name in PART_NAMES.items() if any(re.fullmatch(name, one) for one in words)), ""
        )

    top = classes_among(folders_in(root))
    parts = [("", top)]
    if "train" in map(part_of, top) and any(
        part_of(one) == "train" and any(one.glob("[!.]*/")) for one in top
    ):
        parts = [(part_of(one), classes_among(folders_in(one))) for one in top if part_of(one)]
        if others := [one for one in top if not part_of(one)]:
            left_out["neither training nor test images"] = others
    return {
        path: (part, folder.name)
        for part, folders in parts
        for folder in folders
        for path in files_in(folder)
    }


def notes_on(left_out: LeftOut, root: Path) -> list[str]:
    return [
        f"Left out, as {why} ({len(paths):,}): {listed((str(one.relative_to(root)) for one in paths), 5)}."
        for why, paths in left_out.items()
    ]


def files_in(folder: Path) -> list[Path]:
    """At any depth, without those that a system keeps for itself."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [path for path in paths if not any(map(is_hidden, path.relative_to(folder).parts))]


def read_pictures(paths: Iterable[Path], size: Size, mode: str, left_out: LeftOut) -> dict[Path, np.ndarray]:
    """In one of Pillow's modes. Those that can't be read are added to `left_out`."""
    pixels = {}
    for path in paths:
        with _leaving_out(path, left_out), Image.open(path, formats=FORMATS) as image:
            pixels[path] = _pixels(image, size, mode)
    return pixels


@contextmanager
def _leaving_out(path: Path, left_out: LeftOut) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            yield
        return
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        why = f"larger than {Image.MAX_IMAGE_PIXELS:,} pixels"
    except UnidentifiedImageError:
        why = f"none of {', '.join(FORMATS)}"
    except (OSError, ValueError, SyntaxError, EOFError):
        why = "damaged or unreadable"
    left_out.setdefault(why, []).append(path)


def _usual_size(sizes: Counter[Size]) -> Size:
    size, count = next(iter(sizes.most_common(1)), (USUAL_SIZE, 0))
    return size if 2 * count > sizes.total() and max(size) <= LONGEST_SIDE else USUAL_SIZE


def _pixels(image: Image.Image, size: Size, mode: str) -> np.ndarray:
    """Upright, and as it looks on a white page."""
    image.draft(None, (2 * max(size),) * 2)  # a large JPEG decodes far quicker at a fraction of its size
    image = ImageOps.exif_transpose(image) or image
    if image.mode == "F":
        raise ValueError("its pixels have no fixed range")
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, and not scale them
        image = Image.fromarray(np.rint(np.asarray(image).clip(0, 2**16 - 1) / 257).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert(mode)
    if image.size != size[::-1]:
        image = ImageOps.fit(image, size[::-1])
    return np.asarray(image).reshape(*size, -1)
