"""Reading an HDF5 file that can't be trusted, through h5py's low-level calls, which cost far less."""

import math
from collections import Counter
from typing import Any, Self

import numpy as np
from h5py import h5a, h5d, h5f, h5l, h5o, h5s, h5t

from ...engine.graph import MAX_NODES, MAX_WEIGHTS
from ...engine.layers import Array
from ..errors import UnreadableModel, quoted
from ..limits import MAX_CONFIG_BYTES, MAX_FILE_BYTES, MAX_NESTING
from ..memory import reserve
from .refusals import SAVE_AGAIN

MAX_ENTRIES = 25 * MAX_NODES
"""Groups and arrays. A layer has a few, and its optimiser a few more."""
MAX_DEPTH = 4 * MAX_NESTING
_OBJECTS = h5t.py_create(np.dtype(object))


def _never_written(what: str) -> UnreadableModel:
    return UnreadableModel(f"it holds {what}, which Keras never writes: {SAVE_AGAIN}")


class Hdf5:
    """Every link is vetted on opening, so that no path can lead out of the file, or round in a circle.

    Paths are joined by "/", even where Keras 2 on Windows wrote a backslash.
    """

    def __init__(self, data: bytes) -> None:
        self._file = h5f.open_file_image(data)
        self.paths: dict[str, bytes] = {"": b"/"}
        """Each group and array, with its path as the file spells it."""
        self.children: Counter[str] = Counter()
        self._numbers = self._bytes = self._text_bytes = 0
        self._addresses: set[int] = set()

    def __enter__(self) -> Self:
        self._addresses.add(h5o.get_info(self._file).addr)
        if refusal := self._file.links.visit(self._vet_link, info=True):
            self._file.close()
            raise refusal
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _vet_link(self, name: bytes, link: Any) -> UnreadableModel | None:
        """Returning the refusal ends the visit cleanly, where raising it would unwind through C."""
        path = name.decode(errors="replace").replace("\\", "/")
        if link.type != h5l.TYPE_HARD:
            kind = "a soft" if link.type == h5l.TYPE_SOFT else "an external"
            return _never_written(f"{kind} link at {quoted(path)}")
        if link.u in self._addresses:
            return _never_written(f"a cycle or a second hard link at {quoted(path)}")
        if len(self._addresses) > MAX_ENTRIES:
            return UnreadableModel(f"it has more than the limit of {MAX_ENTRIES:,} groups and arrays")
        if name.count(b"/") > MAX_DEPTH or len(name) > 64 * MAX_DEPTH:
            return UnreadableModel(f"its groups are nested past the limit of {MAX_DEPTH} short names")
        self._addresses.add(link.u)
        self.paths[path] = name
        self.children[path.rpartition("/")[0]] += 1
        return None

    def text(self, name: str) -> str | None:
        """An attribute of the root."""
        found = self._strings("", name)
        return found[0] if found else None

    def names(self, group: str, name: str) -> list[str]:
        """A list of paths, which Keras splits into `name0`, `name1`... if one attribute can't hold it."""
        found = self._strings(group, name)
        if found is None:
            found = []
            for part in range(MAX_NODES):
                if (more := self._strings(group, f"{name}{part}")) is None:
                    break
                found += more
        return [one.replace("\\", "/").strip("/") for one in found]

    def _strings(self, group: str, name: str) -> list[str] | None:
        place = self.paths.get(group)
        if place is None or not h5a.exists(self._file, name.encode(), obj_name=place):
            return None
        attribute = h5a.open(self._file, name.encode(), obj_name=place)
        count, kind = attribute.get_space().get_simple_extent_npoints(), attribute.get_type()
        if not count:
            return []
        if not isinstance(kind, h5t.TypeStringID) or count > MAX_ENTRIES:
            raise _never_written(f"something other than a little text in {name}")
        if kind.is_variable_str():
            values = np.empty(count, object)
            attribute.read(values, mtype=_OBJECTS)
        else:
            self._check_text(count * kind.get_size())
            values = np.empty(count, f"S{kind.get_size()}")
            attribute.read(values, mtype=kind)
        strings = values.tolist()
        self._text_bytes += sum(map(len, strings)) + count
        self._check_text(0)
        return [one.decode(errors="replace") if isinstance(one, bytes) else one for one in strings]

    def _check_text(self, more: int) -> None:
        if self._text_bytes + more > MAX_CONFIG_BYTES:
            raise UnreadableModel(f"its description is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB")

    def array(self, path: str) -> Array:
        """As float32, float64 or int64."""
        if path not in self.paths:
            raise UnreadableModel(f"its weights are incomplete, lacking {quoted(path)}: {SAVE_AGAIN}")
        dataset = h5d.open(self._file, self.paths[path])
        # Storage comes first: merely asking a virtual dataset for its shape can open other files.
        storage = dataset.get_create_plist()
        layout = storage.get_layout()
        if layout == h5d.VIRTUAL:
            raise _never_written(f"a virtual dataset at {quoted(path)}")
        if storage.get_external_count():
            raise _never_written(f"external storage at {quoted(path)}")
        if storage.get_nfilters():
            raise _never_written(f"compression or another filter at {quoted(path)}")
        dtype, memory_type = _number_type(dataset.get_type(), path)
        shape = dataset.shape
        self._numbers += math.prod(shape)
        self._bytes += math.prod(shape) * np.dtype(dtype).itemsize
        if self._numbers > MAX_WEIGHTS or self._bytes > MAX_FILE_BYTES:
            raise UnreadableModel(f"it has more than the limit of {MAX_WEIGHTS:,} weights")
        if layout == h5d.CHUNKED:  # a chunk may be declared far larger than its array
            raise _never_written(f"chunked storage at {quoted(path)}")
        reserve(self._bytes)
        values = np.zeros(shape, dtype)
        dataset.read(h5s.ALL, h5s.ALL, values, memory_type)
        return values


def _number_type(kind: Any, path: str) -> tuple[type, Any]:
    if kind.get_size() <= 8:
        if isinstance(kind, h5t.TypeIntegerID):
            return np.int64, h5t.NATIVE_INT64
        if isinstance(kind, h5t.TypeFloatID):
            return (np.float64, h5t.NATIVE_DOUBLE) if kind.get_size() > 4 else (np.float32, h5t.NATIVE_FLOAT)
    raise UnreadableModel(f"{quoted(path)} doesn't hold ordinary numbers: save the model in float32")
