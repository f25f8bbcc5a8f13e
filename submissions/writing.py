"""Writing a model file in the format that its name asks for."""

from pathlib import Path

from ..common.atomic_write import writing
from ..engine import Network
from .formats import FORMATS, WRITABLE_SUFFIXES, imported
from .model import Model


def write_model(network: Network, path: str | Path, *, replace: bool = False) -> None:
    """Write a stack of Dense layers. Raises FileExistsError unless told to replace a file."""
    data = model_bytes(network, Path(path))
    with writing(Path(path), replace=replace) as draft:
        draft.write_bytes(data)


def model_bytes(network: Network, path: Path) -> bytes:
    """What the file would hold. Raises ValueError if its format can't express the network."""
    for one in FORMATS:
        if one.writer and path.suffix.lower() == one.suffixes[0]:
            return bytes(imported(one.writer)(network, network.card if isinstance(network, Model) else None))
    raise ValueError(
        f"a model file's name must end in {' or '.join(WRITABLE_SUFFIXES)}, unlike {path.name!r}"
    )
