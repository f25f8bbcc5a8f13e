"""Reading and writing a model file, whatever its format."""

from pathlib import Path

from ..engine import Network
from ..tasks.files import writing
from .errors import UnreadableModel
from .h5 import read_h5, write_h5
from .model import Model

WRITERS = {".h5": write_h5}
SUFFIXES = tuple(WRITERS)


def read_model(path: str | Path) -> Model:
    """Raises UnreadableModel, with the reason in words."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise UnreadableModel(f"the file can't be read ({error.strerror})") from None
    if not data:
        raise UnreadableModel("the file is empty: save it again")
    return read_h5(data)


def write_model(network: Network, path: str | Path, *, replace: bool = False) -> None:
    """The suffix of `path` picks the format. Raises FileExistsError unless told to replace a file."""
    path = Path(path)
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"a model file's name must end in {' or '.join(SUFFIXES)}, unlike {path.name!r}")
    data = WRITERS[path.suffix.lower()](network, network.card if isinstance(network, Model) else None)
    with writing(path, replace=replace) as draft:
        draft.write_bytes(data)
