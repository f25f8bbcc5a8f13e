"""Telling a file's format from its first bytes, and parsing it in this process."""

import os
import re
import stat
from pathlib import Path

from .errors import UnreadableModel
from .keras import read_h5, read_keras
from .limits import MAX_FILE_BYTES
from .memory import reserve
from .model import Model

SAVE_AGAIN = "save the model with Keras's model.save(...), or export it to ONNX"
NOT_MODELS = {
    rb"\x80[\x02-\x05]|\(dp\d|c(copy_reg|__builtin__)\n": (
        f"it is a Python pickle, which is never loaded because that could run code: {SAVE_AGAIN}"
    ),
    rb"version https://git-lfs": "it is a Git LFS pointer: run git lfs pull, and hand in the real file",
    rb"(\xef\xbb\xbf)?\s*<": "it is a web page: download the raw file, not the page that shows it",
    rb"(\xef\xbb\xbf)?\s*[{\[]\s*[\"{]": (
        f"it is JSON, such as a notebook or a model without its weights: {SAVE_AGAIN}"
    ),
    rb".{4}TFL3": f"it is a TensorFlow Lite file: {SAVE_AGAIN}",
    rb".{4}\0{4}\{\"": f"it is a safetensors file, which holds weights only: {SAVE_AGAIN}",
    rb"\x93NUMPY": f"it is a NumPy array, which holds weights only: {SAVE_AGAIN}",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|BZh|\xfd7zXZ": (
        "it is a compressed archive: unpack it, and hand in the model itself"
    ),
    rb"%PDF": "it is a PDF document, not a model",
    rb".{0,2}HDF.{0,2}\n\x1a": "it was damaged by being copied as text: hand in the file as it was saved",
}


def parse_model(path: Path) -> Model:
    """Use `read_model` instead, which survives a file that crashes or hangs a parsing library."""
    data = _contents(path)
    if data.startswith(b"\x89HDF\r\n\x1a\n"):
        return read_h5(data)
    if data.startswith(b"PK"):
        return read_keras(data)
    if not data:
        raise UnreadableModel("the file is empty: save it again")
    for pattern, cause in NOT_MODELS.items():
        if re.match(pattern, data[:200], re.DOTALL):
            raise UnreadableModel(cause)
    # ONNX has no signature, but its first field is the format's version.
    if data.startswith(b"\x08") or path.suffix.lower() == ".onnx":
        from .onnx import read_onnx

        return read_onnx(data, lambda name: _side_file(path.with_name(os.fsdecode(name.encode()))))
    raise UnreadableModel(f"it is not a Keras or ONNX file, or it is cut off: {SAVE_AGAIN}")


def _contents(path: Path) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnreadableModel(
                "it is a folder: save the model as one file, with model.save('model.keras')"
            )
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableModel("it is not an ordinary file")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableModel(f"{path.name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        reserve(status.st_size)
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError) as error:  # any other is the fault of this machine
        raise UnreadableModel(f"the file can't be read ({error.strerror})") from None


def _side_file(path: Path) -> bytes | None:
    return _contents(path) if path.is_file() and not path.is_symlink() else None
