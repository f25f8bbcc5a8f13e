"""The files that MNIST, Fashion-MNIST and CIFAR-10 are published in."""

import gzip
import hashlib
import math
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from ..errors import UnusableTask
from .labelled import MAX_BYTES, LabelledImages, check_bytes

IDX_FILES = ("train-images", "train-labels", "t10k-images", "t10k-labels")
CIFAR_FILES = (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin")
CIFAR_SHAPE = (3, 32, 32)
_IDX_NAME = re.compile(r"((?:train|t10k)-(?:images|labels))[-.]idx[13][-.]ubyte(?:\.gz)?")
_PICKLED = "test_batch"
_IDX_OF_BYTES, _GZIP = b"\0\0\x08", b"\x1f\x8b"


def read_published(path: Path) -> LabelledImages:
    """From the files' folder, a zip or tar of it, or any one of the files."""
    try:
        files = dict(_files(path))
    except (OSError, EOFError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        raise UnusableTask(f"{path} is damaged or cut short ({error}): get it again") from None
    names = max(IDX_FILES, CIFAR_FILES, key=lambda names: len(files.keys() & names))
    if not files.keys() & names:
        raise UnusableTask(
            f"{path} is CIFAR's Python version, which is pickled and could run code: give its binary version"
            if files
            else f"{path} holds neither IDX files, such as train-images-idx3-ubyte.gz, nor CIFAR's batches"
        )
    if lacking := [name for name in names if name not in files]:
        raise UnusableTask(f"{path} comes without {', '.join(lacking)}: put all the files in one folder")
    if names == CIFAR_FILES:
        *training, test = (_batch(name, files[name]) for name in names)
        return LabelledImages.joined(training, [test])
    images, labels, test_images, test_labels = (_idx(name, files[name]) for name in names)
    return LabelledImages.joined(
        [LabelledImages(images[..., None], labels)], [LabelledImages(test_images[..., None], test_labels)]
    )


def published_hash(images: LabelledImages, form: str) -> str:
    """The SHA-256 of the SHA-256s, in hexadecimal, of the unzipped files that would hold these images.

    So a published set is known by its values, though only its files' hashes were ever published.
    """
    pixels, labels, trained = (
        images.pixels,
        images.labels.astype(np.uint8),
        len(images.labels) - images.tested,
    )
    if form == "idx":
        arrays = (
            one[rows] for rows in (np.s_[:trained], np.s_[trained:]) for one in (pixels[..., 0], labels)
        )
        files = (
            struct.pack(f">3sB{one.ndim}I", _IDX_OF_BYTES, one.ndim, *one.shape) + one.tobytes()
            for one in arrays
        )
    else:
        records = np.column_stack([labels, pixels.transpose(0, 3, 1, 2).reshape(len(labels), -1)])
        files = (one.tobytes() for one in np.array_split(records, len(CIFAR_FILES)))
    return hashlib.sha256("".join(hashlib.sha256(one).hexdigest() for one in files).encode()).hexdigest()


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir() or _known_as(path.name):
        near = path.rglob("*") if path.is_dir() else path.parent.iterdir()
        found: dict[str | None, Path] = {}
        for file in sorted(one for one in near if _known_as(one.name) and one.is_file()):
            first = found.setdefault(_known_as(file.name), file)
            if first.parent not in file.parents and file.parent not in first.parents:
                raise UnusableTask(f"{path} holds both {first} and {file}: give the folder of one of them")
        for name, file in found.items():
            with file.open("rb") as stream:
                yield str(name), _unzipped(str(name), stream)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir() and (name := _known_as(entry.filename)):
                    yield name, _unzipped(name, zipped.open(entry))
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            for member in archive:
                if (
                    member.isfile()
                    and (name := _known_as(member.name))
                    and (inner := archive.extractfile(member))
                ):
                    yield name, _unzipped(name, inner)


def _known_as(path: str) -> str | None:
    name = PurePosixPath(path).name.lower()
    found = _IDX_NAME.fullmatch(name)
    return found[1] if found else name if name in (*CIFAR_FILES, _PICKLED) else None


def _unzipped(name: str, stream: IO[bytes]) -> bytes:
    if name == _PICKLED:
        return b""
    data = stream.read(MAX_BYTES + 1)
    if name in IDX_FILES and data.startswith(_GZIP):  # a browser may unzip a file and leave its name
        stream.seek(0)
        data = gzip.GzipFile(fileobj=stream).read(MAX_BYTES + 1)
    check_bytes(len(data))
    return data


def _idx(name: str, data: bytes) -> np.ndarray:
    rank = 3 if name.endswith("images") else 1
    start = 4 + 4 * rank
    if data[:4] == _IDX_OF_BYTES + bytes([rank]) and len(data) >= start:
        shape = struct.unpack_from(f">{rank}I", data, 4)
        if math.prod(shape) == len(data) - start:
            return np.frombuffer(data, np.uint8, offset=start).reshape(shape)
    raise UnusableTask(f"{name} is cut short, or is no IDX file of bytes: get it again")


def _batch(name: str, data: bytes) -> LabelledImages:
    """Each record is a label, and then the red, the green and the blue plane."""
    if not data or len(data) % (size := 1 + math.prod(CIFAR_SHAPE)):
        raise UnusableTask(f"{name} is cut short, or is no batch of CIFAR-10: get it again")
    records = np.frombuffer(data, np.uint8).reshape(-1, size)
    return LabelledImages(records[:, 1:].reshape(-1, *CIFAR_SHAPE).transpose(0, 2, 3, 1), records[:, 0])
