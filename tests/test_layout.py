import re
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]


def folders_of_code(top):
    return {path.parent for path in (ROOT / top).rglob("*.py")}


def test_the_wheel_has_every_folder_of_code():
    found = {
        ".".join([name, *folder.relative_to(ROOT / top).parts])
        for name, top in SETUP["package-dir"].items()
        for folder in folders_of_code(top)
    }
    assert found == set(SETUP["packages"])


@pytest.mark.parametrize("top", SETUP["package-dir"].values())
def test_no_folder_has_more_than_twenty_modules(top):
    assert max(len(list(folder.glob("*.py"))) for folder in folders_of_code(top)) <= 20


@pytest.mark.parametrize("folder", ["leaderboard", "nas", "reports", "submissions", "tasks"])
def test_every_name_that_a_folder_offers_can_be_imported(folder):
    package = import_module(f"netgolf.{folder}")
    assert len([getattr(package, name) for name in package.__all__]) > 5


def test_the_version_is_the_changelogs_newest(netgolf):
    newest = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)[1]
    assert netgolf("--version").stdout.split() == ["netgolf", newest]
    assert import_module("netgolf").__version__ == newest
