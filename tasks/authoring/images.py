"""Making a task from anyone's own images."""

import hashlib
import re
from dataclasses import replace as changed
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from ...common.atomic_write import check_free, writing
from ...common.text import listed
from ..definition import checked_definition
from ..errors import UnusableTask
from ..images.labelled import LabelledImages, in_words
from ..images.npz import read_npz, write_npz
from ..images.store import images_hash
from ..row_ranges import entries
from ..splits import split_rows
from ..tables.limits import chunks
from ..task import Task, load_task
from ..toml_writer import task_text
from .api import NewTask
from .draft import Choices
from .screening import of_classes
from .threshold import propose_threshold

TARGET = "label"
LIMITS = {"hidden_layers": 200, "units": 4096, "epochs": 5000, "parameters": 5_000_000}
SIDE_TO_PROPOSE_ON = 14


def new_image_task(
    source: str | Path,
    out: str | Path,
    choices: Choices | None = None,
    *,
    size: str | None = None,
    replace: bool = False,
) -> NewTask:
    """Write a task file for an .npz or a folder of classes, and beside it the images as the task has them.

    A folder's images are brought to one `size`, such as "64" or "48x64".
    """
    source, out, choices = Path(source), Path(out), choices or Choices()
    file = out.with_name(f"{out.stem}-images.npz")
    if out.suffix.lower() != ".toml":
        raise UnusableTask(f"the name {out} must end in .toml")
    if file.resolve() == source.resolve():
        raise UnusableTask(f"the task would write its images over {source}: give --out another name")
    check_free([out, file], replace=replace)
    images = _numbered(_read(source, size))
    images, split = _split(images, choices)
    keys: dict[str, Any] = {
        "target": TARGET,
        "metric": choices.metric or "accuracy",
        "threshold": 1 if choices.threshold is None else choices.threshold,
        "judged_on": ["test"],
        "image_shape": list(images.pixels.shape[1:]),
        "plot_rows": False,
        "data": {"file": file.name, "values_sha256": images_hash(images.pixels, images.labels)},
        "columns": {TARGET: {"categories": images.classes}},
        "limits": LIMITS,
        "split": {"hide_test": choices.hide_test} | {part: entries(rows) for part, rows in split.items()},
    }
    task, proposal = _in_memory(keys, out.stem, images.pixels, images.labels), None
    if lacking := np.setdiff1d(images.labels, task.targets("train")).tolist():
        names = listed(images.classes[number] for number in lacking)
        raise UnusableTask(f"{source}: there is no training image of {names}: add some, or remove that class")
    keys["threshold"] = task.definition.threshold
    if choices.threshold is None:
        keys["threshold"], proposal = _proposed(keys, images, choices)
    notes = (*images.notes, *of_classes(task))
    comments = {
        "": ["A netgolf task. The model with the fewest parameters that meets the threshold wins.", *notes],
        "threshold": ["It must hold on the test images.", *filter(None, [proposal])],
        "image_shape": ["Height, width and channels."],
        "plot_rows": ["Whether a public page may show some of the training images."],
        "data": ["Keep that file beside this one. It has the hidden and private images too."],
        "limits": ["What a model may not exceed."],
        "split": ["Images are counted from 0, and all that are not listed are training images."],
    }
    with writing(file, replace=replace) as arrays, writing(out, replace=replace) as text:
        write_npz(arrays, images.pixels, images.labels, images.classes)
        text.write_text(task_text(keys, comments), encoding="utf-8")
    return NewTask(load_task(out), notes, proposal)


def _read(source: Path, size: str | None) -> LabelledImages:
    if not source.is_dir():
        if size:
            raise UnusableTask("--size is for a folder of images: resize an array before you save it")
        return read_npz(source)
    from ..images.folders import read_folders

    found = re.fullmatch(r"([1-9]\d{0,3})(?:\s*x\s*([1-9]\d{0,3}))?", (size or "").strip().lower())
    if size and not found:
        raise UnusableTask(f"--size takes a side such as 64, or height x width such as 48x64, not {size!r}")
    return read_folders(source, (int(found[1]), int(found[2] or found[1])) if found else None)


def _numbered(images: LabelledImages) -> LabelledImages:
    """With labels from 0, and a name for each."""
    found, numbers = np.unique(images.labels, return_inverse=True)
    if len(found) < 2:
        raise UnusableTask(f"every image is of the class {found[0]}: give at least two classes")
    if len(found) > len(numbers) / 2 > 10:
        raise UnusableTask(
            f"{len(numbers):,} images have {len(found):,} different labels: give classes, not amounts"
        )
    if found.dtype.kind == "i" and 0 <= found[0] <= found[-1] < len(images.classes):
        return images
    names, notes = tuple(map(str, found.tolist())), images.notes
    if all(name.lstrip("-").isdecimal() for name in names) and names != tuple(map(str, range(len(names)))):
        notes += (f"A network's outputs stand for the classes in this order, from 0: {listed(names)}.",)
    return changed(images, labels=numbers, classes=names, notes=notes)


def _split(images: LabelledImages, choices: Choices) -> tuple[LabelledImages, dict[str, np.ndarray]]:
    """Copies of one image stay on one side. Given test images, the private ones are from the others."""
    salt = choices.seed.to_bytes(8)
    digests = b"".join(
        hashlib.blake2b(one.tobytes(), digest_size=8, salt=salt).digest() for one in images.pixels
    )
    hashes, trained, notes = (
        np.frombuffer(digests, "<u8"),
        len(images.labels) - images.tested,
        [*images.notes],
    )
    labelled = np.unique(np.column_stack([hashes, images.labels.astype(np.uint64)]), axis=0)
    if clashes := len(labelled) - len(np.unique(hashes)):
        notes.append(f"Images that are there again under another class: {clashes:,}. Check their labels.")
    if choices.part_repeats:
        hashes = np.random.default_rng(choices.seed).permutation(len(hashes)).astype(np.uint64)
    if not images.tested:
        split = split_rows(
            hashes, images.labels, are_classes=True, test=choices.test, private=choices.private
        )
        return changed(images, notes=tuple(notes)), split
    is_kept = (np.arange(len(hashes)) < trained) | ~np.isin(hashes, hashes[:trained])
    if is_kept.sum() == trained:
        raise UnusableTask("every test image is also a training image: give others, or no test images at all")
    if copies := int(np.count_nonzero(~is_kept)):
        notes.append(f"Left out, as copies of training images: {copies:,} of the test images.")
    split = {"test": np.arange(trained, is_kept.sum())}
    if choices.private:
        labels = images.labels[:trained]
        split["private"] = split_rows(
            hashes[:trained], labels, are_classes=True, test=choices.private, private=0
        )["test"]
    notes.append(
        "Its own test images are the test rows."
        + " The private ones come from its training images; --private 0 takes none." * bool(choices.private)
    )
    return LabelledImages(
        images.pixels[is_kept], images.labels[is_kept], 0, images.classes, tuple(notes)
    ), split


def _in_memory(keys: dict[str, Any], name: str, pixels: np.ndarray, labels: np.ndarray) -> Task:
    own = {"name": name, "threshold": str(keys["threshold"]), "image_shape": pixels.shape[1:]}
    return Task(checked_definition(keys | own, name), name).with_images(pixels, labels)


def _proposed(keys: dict[str, Any], images: LabelledImages, choices: Choices) -> tuple[Decimal, str]:
    """From small copies of the images, on which the models for tables are quick."""
    count, height, width, channels = images.pixels.shape
    down, across = (-(-side // SIDE_TO_PROPOSE_ON) for side in (height, width))
    blocks = (-1, height // down, down, width // across, across, channels)
    whole = images.pixels[:, : height - height % down, : width - width % across]
    small = np.concatenate(
        [
            whole[rows].reshape(blocks).mean(axis=(2, 4)).astype(np.uint8)
            for rows in chunks(count, whole[0].size)
        ]
    )
    task = _in_memory(keys, "images", small, images.labels)
    proposal = propose_threshold(task, part_repeats=choices.part_repeats)
    return proposal.threshold, (
        f"{proposal.words} They saw the images at {in_words(small.shape[1:3])}. A convolutional network "
        "may do far better, so try one before you settle on the threshold."
    )
