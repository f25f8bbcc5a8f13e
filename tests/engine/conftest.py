import shutil
from pathlib import Path

import netgolf.engine
import pytest


@pytest.fixture
def engine_copy(tmp_path):
    """A copy of the engine to edit, with any compiled code. From the working folder it is netgolf.engine."""
    (tmp_path / "netgolf").mkdir()
    (tmp_path / "netgolf/__init__.py").write_text(f"__path__ += {[*netgolf.__path__]!r}")
    return shutil.copytree(Path(netgolf.engine.__file__).parent, tmp_path / "netgolf/engine")
