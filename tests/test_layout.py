import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]


def folders_of_code(top):
    return {path.parent for path in (ROOT / top).rglob("*.py")}


def test_the_wheel_has_every_folder_of_code():
    folders = [folder for top in SETUP["package-dir"].values() for folder in folders_of_code(top)]
    assert {".".join(["netgolf", *one.relative_to(ROOT).parts]) for one in folders} == set(SETUP["packages"])


@pytest.mark.parametrize("top", SETUP["package-dir"].values())
def test_no_folder_has_more_than_twenty_modules(top):
    assert max(len(list(folder.glob("*.py"))) for folder in folders_of_code(top)) <= 20
