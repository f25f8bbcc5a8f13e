"""Row numbers as a task file lists them: one by one, as ranges, or packed if there are very many."""

import base64
import re
import zlib
from dataclasses import dataclass

import numpy as np

from .tables.limits import MAX_ROWS

PACKED = "packed:"
MAX_LISTED = 500


@dataclass(frozen=True)
class PackedRows:
    bits: bytes
    """One for each row of the table."""

    @property
    def numbers(self) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.bits, np.uint8)))


def read_entry(entry: object) -> range | PackedRows:
    if isinstance(entry, str) and entry.startswith(PACKED):
        unpacker = zlib.decompressobj()
        try:
            bits = unpacker.decompress(base64.b64decode(entry.removeprefix(PACKED)), MAX_ROWS // 8 + 1)
        except (ValueError, zlib.error):
            bits = b""
        if not (unpacker.eof and any(bits)):
            raise ValueError("these packed rows are damaged: restore the line as netgolf wrote it")
        return PackedRows(bits)
    found = re.fullmatch(r"(\d{1,12})(?:\s*-\s*(\d{1,12}))?", str(entry).strip())
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise ValueError(f'expected a row number or a range such as "10-19", not {str(entry)[:40]!r}')
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def entries(rows: np.ndarray) -> list[int | str]:
    """Ascending row numbers, as `read_entry` reads them."""
    breaks = np.flatnonzero(np.diff(rows) > 1) + 1
    if len(breaks) >= MAX_LISTED:
        bits = np.packbits(np.bincount(rows) > 0).tobytes()
        return [PACKED + base64.b64encode(zlib.compress(bits)).decode()]
    written: list[int | str] = []
    for run in np.split(rows, breaks):
        written += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run.tolist()
    return written
