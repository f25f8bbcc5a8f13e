"""Writing a model file in the format that its name asks for."""

from importlib import import_module
from pathlib import Path

from ..common.atomic_write import writing
from ..engine import Network
from .model import Model

# By name, since each format's library is slow to import.
WRITERS = {".h5": ("keras", "write_h5"), ".keras": ("keras", "write_keras"), ".onnx": ("onnx", "write_onnx")}
SUFFIXES = tuple(WRITERS)


def write_model(network: Network, path: str | Path, *, replace: bool = False) -> None:
    """Write a stack of Dense layers. Raises FileExistsError unless told to replace a file."""
    data = model_bytes(network, Path(path))
    with writing(Path(path), replace=replace) as draft:
        draft.write_bytes(data)


def model_bytes(network: Network, path: Path) -> bytes:
    """What the file would hold. Raises ValueError if its format can't express the network."""
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"a model file's name must end in {' or '.join(SUFFIXES)}, unlike {path.name!r}")
    package, function = WRITERS[path.suffix.lower()]
    write = getattr(import_module(f".{package}", __package__), function)
    return bytes(write(network, network.card if isinstance(network, Model) else None))
