"""The table of file formats, and parsing a file of any of them in this process."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from . import advice
from .errors import UnreadableModel
from .limits import MAX_FILE_BYTES
from .memory import reserve
from .model import Model

SAVE_AGAIN = "save the model with Keras's model.save(...), or export it to ONNX"
ONE_FILE = "save the model as one file with model.save('model.keras'), and hand that in as it is"
CONFIG, METADATA, WEIGHTS = "config.json", "metadata.json", "model.weights.h5"
"""The members of a .keras file."""


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...] = ()
    """The usual one first. They choose a writer, and pick out a student's models from their other files."""
    signature: bytes | None = None
    """A pattern for the first bytes. It, and not the suffix, chooses a reader or a refusal."""
    member: str | None = None
    """For a kind of zip: a pattern for the path of any one of its members."""
    reader: str | None = None
    writer: str | None = None
    """Both as "package.function", since each format's library is slow to import."""
    refusal: str | Callable[[bytes], str] = ""
    """For one that is recognised but has no reader: what it is and what to do, or how its bytes tell that."""
    sure_signature: bytes | None = None
    """One that other files don't have by chance, for finding a model that was renamed."""
    external_data: tuple[str, ...] = ()
    """The suffixes of files in which it may keep its weights."""

    def __post_init__(self) -> None:
        if self.member and not self.refusal:
            raise ValueError(
                "every zip goes to Keras's reader, so a format with a member can only be refused"
            )


HDF5_SIGNATURE = rb"\x89HDF\r\n\x1a\n"
ONNX = Format(
    (".onnx",),
    rb"\x08",  # only the tag of its first field, so it is tried last
    reader="onnx.read_onnx",
    writer="onnx.writing.write_onnx",
    sure_signature=rb"\x08[\x03-\x14][\x12\x3a]",
    external_data=(".data", ".onnx_data", ".bin", ".pb"),
)
FORMATS = (
    Format(
        (".h5", ".hdf5"),
        HDF5_SIGNATURE,
        reader="keras.read_h5",
        writer="keras.writing.write_h5",
        sure_signature=HDF5_SIGNATURE,
    ),
    Format(
        (".keras",),
        rb"PK",
        reader="keras.read_keras",
        writer="keras.writing.write_keras",
        sure_signature=rb"PK\x03\x04.{26}metadata\.json",
    ),
    Format(
        (".pt", ".pth", ".pt2", ".ckpt"),
        rb"\x80[\x02-\x05](\x95.{8})?\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19",  # from before it was a zip
        member=r"(.*/)?(data\.pkl|archive_format|serialized_exported_program\.json)",
        refusal=f"it is a PyTorch file, {advice.NEVER_LOADED}. {advice.TORCH}",
    ),
    Format((".pkl", ".pickle", ".joblib", ".sav", ".prm"), advice.PICKLE, refusal=advice.about_pickle),
    Format(
        (".npz", ".npy"),
        rb"\x93NUMPY",
        member=r".*\.npy",
        refusal=f"it is a NumPy file, which holds weights only. {advice.ARRAYS}",
    ),
    Format(
        member=r"(.*/)?saved_model\.pb(txt)?", refusal=f"it is a zipped TensorFlow SavedModel: {ONE_FILE}"
    ),
    Format(member=r"\[Content_Types\]\.xml", refusal="it is an Office document, not a model"),
    Format(signature=rb"\Z", refusal="the file is empty: save it again"),
    Format(
        signature=rb"version https://git-lfs",
        refusal="it is a Git LFS pointer: run git lfs pull, and hand in the real file",
    ),
    Format(
        signature=rb"(\xef\xbb\xbf)?\s*<",
        refusal="it is a web page: download the raw file, not the page that shows it",
    ),
    Format(
        signature=rb"(\xef\xbb\xbf)?\s*[{\[]\s*[\"{]",
        refusal=f"it is JSON, such as a notebook or a model without its weights: {SAVE_AGAIN}",
    ),
    Format((".tflite",), rb".{4}TFL3", refusal=f"it is a TensorFlow Lite file: {SAVE_AGAIN}"),
    Format(
        (".safetensors",),
        rb".{4}\0{4}\{\"",
        refusal=f"it is a safetensors file, which holds weights only. {advice.TORCH}",
    ),
    Format(
        (".7z", ".rar", ".tgz", ".tar", ".gz", ".bz2", ".xz", ".z"),
        b"|".join([*advice.COMPRESSED, rb"7z\xbc\xaf|Rar!"]),
        refusal=advice.about_compressed,
    ),
    Format(signature=rb"\x04\x22\x4d\x18", refusal=advice.about_pickle),  # joblib's LZ4
    Format(signature=rb"%PDF", refusal="it is a PDF document, not a model"),
    Format(
        signature=rb".{0,2}HDF.{0,2}\n\x1a",
        refusal="it was damaged by being copied as text: hand in the file as it was saved",
    ),
    ONNX,
)
READABLE_SUFFIXES = tuple(suffix for one in FORMATS if one.reader for suffix in one.suffixes)
REFUSED_SUFFIXES = tuple(suffix for one in FORMATS if one.refusal for suffix in one.suffixes)
WRITABLE_SUFFIXES = tuple(one.suffixes[0] for one in FORMATS if one.writer)
USUAL_SUFFIXES = tuple(one.suffixes[0] for one in FORMATS if one.reader)
"""For telling a student what to hand in."""


def imported(function: str) -> Any:
    """A function of this folder's, such as a format's reader, on first use."""
    package, _, name = function.rpartition(".")
    return getattr(import_module(f".{package}", __package__), name)


def is_model_start(start: bytes) -> bool:
    return any(re.match(one.sure_signature, start, re.DOTALL) for one in FORMATS if one.sure_signature)


def parse_model(path: Path) -> Model:
    """Use `read_model` instead, which survives a file that crashes or hangs a parsing library."""
    data = contents(path)
    fitting = (one for one in FORMATS if one.signature and re.match(one.signature, data[:200], re.DOTALL))
    # ONNX's fields may come in any order.
    if not (found := next(fitting, ONNX if path.suffix.lower() in ONNX.suffixes else None)):
        raise UnreadableModel(f"it is not a Keras or ONNX file, or it is cut off: {SAVE_AGAIN}")
    if not found.reader:
        raise UnreadableModel(found.refusal(data) if callable(found.refusal) else found.refusal)

    def beside(name: str) -> bytes | None:
        file = path.with_name(os.fsdecode(name.encode()))
        return contents(file) if _is_plain_file(file) else None

    read = imported(found.reader)
    model: Model = read(data, beside) if found.external_data else read(data)
    return model


def contents(path: Path) -> bytes:
    """A file's bytes, within the limit. Those of a .keras file that was unzipped are its zip's."""
    try:
        if not path.is_dir():
            _reserve_for(path, [path])
            return path.read_bytes()
        members = [path / name for name in (METADATA, CONFIG, WEIGHTS) if _is_plain_file(path / name)]
        if not {path / CONFIG, path / WEIGHTS} <= set(members):
            raise UnreadableModel(
                "it is a folder: save the model as one file, with model.save('model.keras')"
            )
        _reserve_for(path, members)
        return zip_of({member.name: member.read_bytes() for member in members})
    except (FileNotFoundError, NotADirectoryError) as error:  # any other is the fault of this machine
        raise UnreadableModel(f"the file can't be read ({error.strerror})") from None


def zip_of(members: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # a ZipInfo has a fixed date
    return buffer.getvalue()


def _reserve_for(model: Path, files: list[Path]) -> None:
    size = sum(file.stat().st_size for file in files)
    if not all(file.is_file() for file in files):
        raise UnreadableModel("it is not an ordinary file")
    if size > MAX_FILE_BYTES:
        raise UnreadableModel(f"{model.name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    reserve(size)


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def weights_beside(model: Path, data: bytes) -> list[Path]:
    """The files in which a model, whose bytes are `data`, has its weights."""
    return [
        path
        for path in sorted(model.parent.iterdir())
        if path.name.lower().endswith(ONNX.external_data) and path != model and bytes(Path(path.name)) in data
    ]
