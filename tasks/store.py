"""Where a task's table comes from: beside its task file, from a download, or from `task add-data`.

Under NETGOLF_HOME, `data/` keeps the downloaded and supplied files as they came, named by the hash that
their tasks know them by. `parsed/` keeps their values, and can be deleted at any time.
"""

import hashlib
import os
import shlex
import shutil
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import numpy as np
import platformdirs

from .definition import Data, Definition
from .errors import UnreadableTable, UnusableTask
from .files import writing
from .sheets import open_table
from .tables import read_table

PARSED_FORMAT = 2


def home() -> Path:
    return Path(os.environ.get("NETGOLF_HOME") or platformdirs.user_cache_dir("netgolf")).expanduser()


def table_path(data: Data) -> Path | None:
    """The table's file, if this machine has it."""
    return next((path for path in (data.file, _kept_at(data)) if path and path.is_file()), None)


def how_to_supply(definition: Definition, source: str) -> str:
    data = definition.data
    if not _kept_at(data):
        return f"{definition.name} needs its table at {data.file}: put it there, or correct data.file"
    wanted = f"{data.wanted}, from {data.url}" if data.url else data.wanted
    return f"{definition.name} needs {wanted}. Give it with: netgolf task add-data {shlex.quote(source)} FILE"


def load_values(definition: Definition, source: str) -> np.ndarray:
    """The table, of shape (rows, definition.columns). Downloads it if need be."""
    path = table_path(definition.data) or _fetch(definition, source)
    parsed = _parsed_at(definition, path)
    with suppress(OSError, ValueError, EOFError):
        cached: np.ndarray = np.asarray(np.load(parsed, mmap_mode="r"))
        return cached
    # A kept file was recognised when it came, perhaps for a task that reads other columns of it.
    values = _recognised(definition, path) if path == definition.data.file else _read(definition, path)
    _keep_parsed(values, parsed)
    return values


def add_data(definition: Definition, path: Path) -> None:
    """Keep a copy of `path`, if it is the task's table."""
    kept = _kept_at(definition.data)
    if not kept:
        raise UnusableTask(f"{definition.name} reads its table from {definition.data.file}: put it there")
    values = _recognised(definition, path)
    with writing(kept, replace=True) as draft:
        shutil.copyfile(path, draft)
    _keep_parsed(values, _parsed_at(definition, kept))


def values_hash(values: np.ndarray) -> str:
    """Taken in float32, which is all that a network sees, so that 0.30000000000000004 is still 0.3."""
    canonical = np.where(np.isnan(values), np.inf, values + 0.0)
    return hashlib.sha256(canonical.astype("<f4").tobytes()).hexdigest()


def _kept_at(data: Data) -> Path | None:
    name = data.values_sha256 or data.sha256
    return home() / "data" / name if name else None


def _parsed_at(definition: Definition, path: Path) -> Path:
    data, status = definition.data, path.stat()
    # Only we write a kept file. A user's may change without its size or time showing it.
    content = _file_hash(path, data.member) if path == data.file else (status.st_size, status.st_mtime_ns)
    key = (PARSED_FORMAT, content, definition.columns, data.model_dump(exclude={"file"}))
    return home() / "parsed" / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.npy"


def _keep_parsed(values: np.ndarray, path: Path) -> None:
    with suppress(OSError):  # without a writable cache, the table is parsed each time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it may hold private rows
        with writing(path, replace=True) as draft, draft.open("wb") as file:
            np.save(file, values)


def _file_hash(path: Path, member: str | None) -> str:
    with open_table(path, member) as stream:
        return hashlib.file_digest(cast(BufferedIOBase, stream), "sha256").hexdigest()


def _read(definition: Definition, path: Path) -> np.ndarray:
    data, columns = definition.data, definition.columns
    hashed = bool(data.sha256 or data.values_sha256)
    return read_table(path, [*columns.values()], [[*columns]], member=data.member, any_header=hashed)


def _recognised(definition: Definition, path: Path) -> np.ndarray:
    data, values = definition.data, _read(definition, path)
    problem = f"{path} is not the table that {definition.name} was made for"
    if data.rows and len(values) != data.rows:
        raise UnusableTask(f"{problem}: it has {len(values):,} rows, not {data.rows:,}")
    if data.values_sha256 == values_hash(values[: data.hashed_rows]) or not _kept_at(data):
        return values
    if data.sha256 and data.sha256 == _file_hash(path, data.member):
        return values
    raise UnusableTask(
        f"{problem}: a value or the order of the rows differs. It needs {data.wanted}, unedited"
    )


def _fetch(definition: Definition, source: str) -> Path:
    data, kept = definition.data, _kept_at(definition.data)
    if not (data.url and kept):
        raise UnusableTask(how_to_supply(definition, source))
    from .download import download

    try:
        with writing(kept, replace=True) as draft:
            download(data.url, draft, f"Downloading the data of {definition.name}")
            if _file_hash(draft, data.member) != data.sha256:
                raise UnreadableTable
    except OSError as error:
        cause = error.strerror or error
        raise UnusableTask(f"the download failed ({cause}). {how_to_supply(definition, source)}") from None
    except UnreadableTable:
        raise UnusableTask(f"the download has the wrong hash. {how_to_supply(definition, source)}") from None
    return kept
