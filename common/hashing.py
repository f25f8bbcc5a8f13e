"""SHA-256 in hexadecimal, of files and of plain values."""

import hashlib
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast


def stream_hash(stream: IO[bytes]) -> str:
    return hashlib.file_digest(cast(BufferedIOBase, stream), "sha256").hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return stream_hash(file)


def value_hash(value: object, digits: int = 32) -> str:
    """Of its repr, which must be the same in every run. Stored names and versions depend on this."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:digits]
