"""The bytes of a model file, in the format that its name asks for."""

import io
import json
import zipfile
from pathlib import Path

from ..engine import Network
from .formats import FORMATS, METADATA, WRITABLE_SUFFIXES, imported, zip_of
from .model import DECLARATION_KEY, Model


def writable_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in WRITABLE_SUFFIXES:
        raise ValueError(
            f"a model file's name must end in {' or '.join(WRITABLE_SUFFIXES)}, unlike {path.name!r}"
        )
    return suffix


def model_bytes(network: Network, path: Path) -> bytes:
    """Of Dense layers and their slices. Raises ValueError if the format can't express the network."""
    suffix = writable_suffix(path)
    write = next(imported(one.writer) for one in FORMATS if one.writer and suffix in one.suffixes)
    if not isinstance(network, Model):
        return bytes(write(network, None))
    if network.preparation or network.cutoff is not None:
        raise ValueError(
            "its own imputers, encoders and cut-off can't be written: keep the file that it came in"
        )
    return with_declaration(write(network, network.card), suffix, network.declaration)


def with_declaration(data: bytes, suffix: str, declared: str | None) -> bytes:
    """A file of any framework's, with a declaration's JSON where that framework passes over it."""
    if suffix == ".keras":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        metadata = json.loads(members[METADATA]) | ({DECLARATION_KEY: declared} if declared else {})
        metadata.pop("date_saved", None)  # so that a course knows a model that is handed in twice
        return zip_of(members | {METADATA: json.dumps(metadata).encode()})
    if not declared:
        return data
    if suffix == ".onnx":
        from onnx import ModelProto, helper

        proto = ModelProto.FromString(data)
        noted = {entry.key: entry.value for entry in proto.metadata_props}
        helper.set_model_props(proto, noted | {DECLARATION_KEY: declared})
        return bytes(proto.SerializeToString())
    import h5py

    with h5py.File(buffer := io.BytesIO(data), "r+") as file:
        file.attrs[DECLARATION_KEY] = declared
    return buffer.getvalue()
