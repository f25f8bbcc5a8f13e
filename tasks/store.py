"""Where a task's table comes from: beside its task file, from a download, or from `task add-data`.

Under NETGOLF_HOME, `data/` keeps the downloaded and supplied files as they came, named by the hash that
their tasks know them by. `parsed/` keeps their values, and can be deleted at any time.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import platformdirs

from ..common.atomic_write import writing
from ..common.hashing import file_hash, stream_hash, value_hash
from ..common.text import as_argument
from .definition import Data, Definition, builtin_names
from .errors import UnusableTask
from .tables.categories import recoded
from .tables.column import Column, in_order
from .tables.formats import open_table
from .tables.options import TableHints
from .tables.reader import read_table

PARSED_FORMAT = 4
HINTS_FORMAT = 1
WORTH_CACHING = 2**22
"""Bytes of a file, or cells of a table, below which a pass over it takes no time to speak of."""


def home() -> Path:
    return Path(os.environ.get("NETGOLF_HOME") or platformdirs.user_cache_dir("netgolf")).expanduser()


def table_path(data: Data) -> Path | None:
    """The table's file, if this machine has it."""
    if data.test_file and not data.test_file.is_file():
        return None
    return next((path for path in (data.file, _kept_at(data)) if path and path.is_file()), None)


def image_paths(data: Data) -> list[Path]:
    """Where a task's pixels and labels are kept, once they are recognised."""
    folder = home() / ("parsed" if data.file else "data")
    return [folder / f"{data.values_sha256}.{name}.npy" for name in ("pixels", "labels")]


def has_data(definition: Definition) -> bool:
    data = definition.data
    return bool(table_path(data) or (definition.image_shape and all(map(Path.is_file, image_paths(data)))))


def how_to_supply(definition: Definition, source: str) -> str:
    data = definition.data
    if definition.image_shape and not data.exported:
        command = f"netgolf task add-data {as_argument(source)} FILE_OR_FOLDER"
        if data.file:
            return f"{definition.name} needs {data.file}: keep a task file and its images together"
        return f"{definition.name} needs {data.wanted}. Give them with: {command}"
    if data.exported:
        files = " and ".join(str(path) for path in (data.file, data.test_file) if path)
        return f"{definition.name} needs {files}: keep the files of its hand-out together, in one folder"
    if not _kept_at(data):
        return f"{definition.name} needs its table at {data.file}: put it there, or correct data.file"
    wanted = f"{data.wanted}, from {data.url}" if data.url else data.wanted
    return f"{definition.name} needs {wanted}. Give it with: netgolf task add-data {as_argument(source)} FILE"


def load_values(definition: Definition, source: str) -> np.ndarray:
    """The table, of shape (rows, definition.columns). Downloads it if need be."""
    data = definition.data
    path = table_path(data) or _fetch(definition, source)
    if data.exported:
        return _parsed(definition, path, lambda: _exported(definition))
    if path == data.file:
        return _parsed(definition, path, lambda: _recognised(definition, path, data))
    # A kept file was recognised when it came, perhaps for a task that reads other columns of it.
    return _parsed(definition, path, lambda: _read(definition, path, _hints_of_kept(path).over(data)))


def add_data(definition: Definition, path: Path, hints: TableHints) -> None:
    """Keep a copy of `path`, if it is the task's table."""
    kept = _kept_at(definition.data)
    if not kept:
        raise UnusableTask(f"{definition.name} reads its table from {definition.data.file}: put it there")
    hints = hints.over(definition.data)
    values = _recognised(definition, path, hints)
    with writing(kept, replace=True) as draft:
        shutil.copyfile(path, draft)
        kept.with_suffix(".json").write_text(json.dumps({"format": HINTS_FORMAT, "hints": hints.given()}))
    _parsed(definition, kept, lambda: values)


def derived(table: np.ndarray, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Something that follows from a table and `key`. For a large table it is cached beside its values."""
    if table.size < WORTH_CACHING or not isinstance(table.base, np.memmap):
        return compute()
    parsed = Path(str(table.base.filename))
    return _cached(parsed.with_stem(f"{parsed.stem}-{_digest(key)}"), compute)


def values_hash(values: np.ndarray) -> str:
    """Taken in float32, which is all that a network sees, so that 0.30000000000000004 is still 0.3."""
    digest = hashlib.sha256()
    for some in np.array_split(values, values.size // 2**18 + 1):
        canonical = (some + 0.0).astype("<f4", order="C")
        canonical[np.isnan(canonical)] = np.inf
        digest.update(canonical.tobytes())
    return digest.hexdigest()


def _kept_at(data: Data) -> Path | None:
    name = data.values_sha256 or data.sha256
    return home() / "data" / name if name and not data.exported else None


def _hints_of_kept(path: Path) -> TableHints:
    with suppress(OSError, ValueError):
        if (noted := json.loads(path.with_suffix(".json").read_text()))["format"] == HINTS_FORMAT:
            return TableHints.model_validate(noted["hints"])
    return TableHints()


def _parsed(definition: Definition, path: Path, parse: Callable[[], np.ndarray]) -> np.ndarray:
    """Values are kept under the hash of the file's bytes, so a copy of the file and the cache finds them."""
    data = definition.data
    keys = data.model_dump(exclude={"file"}) | {
        "test_file": data.test_file and _content(data.test_file, None)
    }
    reading = _digest((PARSED_FORMAT, definition.columns, keys, path == data.file))
    return _cached(home() / "parsed" / f"{_content(path, data.member)}-{reading}.npy", parse)


def _content(path: Path, member: str | None) -> str:
    """The hash of a file's bytes, which is noted for next time. What it held before leaves the cache."""
    status, note = path.stat(), home() / "parsed" / f"{_digest(path.resolve())}.txt"
    stamp = _digest((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    noted_stamp = noted = None
    with suppress(OSError, ValueError):
        noted_stamp, noted = note.read_text("ascii").split()
    # Two quick edits may leave a small file with the same times.
    if noted and noted_stamp == stamp and status.st_size >= WORTH_CACHING:
        return noted
    with open_table(path, member):
        content = file_hash(path)[:32]  # as it is, zipped or not
    if (noted_stamp, noted) != (stamp, content):
        with suppress(OSError):
            with keeping(note) as draft:
                draft.write_text(f"{stamp} {content}", "ascii")
            # Earlier releases named the values as the note is named.
            for earlier in note.parent.glob("*.npy"):
                if earlier.name.partition("-")[0] in {noted, note.stem} - {content}:
                    earlier.unlink()
    return content


def keeping(path: Path) -> AbstractContextManager[Path]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it may hold private rows
    return writing(path, replace=True)


def _digest(key: object) -> str:
    return value_hash(key, 20)


def _cached(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path, mmap_mode="r"))
    values = compute()
    with suppress(OSError):  # without a writable cache, it is computed each time
        with keeping(path) as draft, draft.open("wb") as file:
            np.save(file, values)
        return np.asarray(np.load(path, mmap_mode="r"))
    return values


def _table_hash(path: Path, member: str | None) -> str:
    with open_table(path, member) as stream:
        return stream_hash(stream)


def _read(definition: Definition, path: Path, hints: TableHints) -> np.ndarray:
    data, columns = definition.data, definition.columns
    hashed = bool(data.sha256 or data.values_sha256)
    return read_table(
        path,
        [*columns.values()],
        [[*columns]],
        hints=hints,
        member=data.member,
        any_header=hashed,
        unlisted={} if data.unlisted == "missing" else None,
    )


def _exported(definition: Definition) -> np.ndarray:
    """The values that `handout.export` wrote, which are all numbers."""
    data, names = definition.data, [*definition.columns]
    paths, numbers = [*filter(None, (data.file, data.test_file))], [Column(name=name) for name in names]
    tables = [read_table(path, numbers, [names], hints=data, any_header=True) for path in paths]
    values = np.asfortranarray(np.concatenate(tables))
    for column, cells in zip(definition.columns.values(), values.T, strict=True):
        if column.categories and column.name != definition.target:
            positions = {code: position for position, code in enumerate(column.ordinals)}
            codes, places = np.unique(cells, return_inverse=True)
            cells[:] = np.array([positions.get(code, -1) for code in codes])[places]
    if data.values_sha256 != values_hash(values):
        raise UnusableTask(
            f"{' or '.join(map(str, paths))} has changed since it was handed out, and {definition.name} "
            "reads its rows there: get the hand-out again, and keep your own changes under another name"
        )
    return values


def _recognised(definition: Definition, path: Path, hints: TableHints) -> np.ndarray:
    data, values = definition.data, _read(definition, path, hints)
    problem = f"{path} is not the table that {definition.name} was made for"
    anew = ". If the change is meant, make the task again with netgolf task new" if path == data.file else ""
    if data.rows and len(values) != data.rows:
        raise UnusableTask(f"{problem}: it has {len(values):,} rows, not {data.rows:,}{anew}")
    if not _kept_at(data) or data.values_sha256 == values_hash(values[: data.hashed_rows]):
        return values
    if data.sha256 and data.sha256 == _table_hash(path, data.member):
        return values
    if data.values_sha256 == values_hash(_as_first_listed(definition, values[: data.hashed_rows])):
        return values
    has_categories = any(column.categories for column in definition.columns.values())
    raise UnusableTask(
        f"{problem}: a value or the order of the rows differs. It needs {data.wanted}, unedited{anew}"
        + ". If you edited a list of categories in the task file, restore it, and set their order with codes"
        * bool(has_categories and data.values_sha256 and definition.name not in builtin_names())
    )


def _as_first_listed(definition: Definition, values: np.ndarray) -> np.ndarray:
    """The values with the categories in the order of `task new`, which the task's author may have changed."""
    values = values.copy(order="F")
    for column, cells in zip(definition.columns.values(), values.T, strict=True):
        if first := in_order(column.categories):
            cells[:] = recoded(cells, list(map(first.index, column.categories)))
    return values


def _fetch(definition: Definition, source: str) -> Path:
    data, kept = definition.data, _kept_at(definition.data)
    if not (data.url and kept):
        raise UnusableTask(how_to_supply(definition, source))
    from .download import explaining_faults, fetch

    with explaining_faults(how_to_supply(definition, source)), writing(kept, replace=True) as draft:
        label = f"Downloading the data of {definition.name}"
        fetch(data.url, draft, label, data.sha256, partial(_table_hash, member=data.member))
        kept.with_suffix(".json").unlink(missing_ok=True)
    return kept
