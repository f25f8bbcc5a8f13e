"""Find, grade and rank the smallest neural network that meets a task."""

import sys
from pathlib import Path

__version__ = "0.2.0"

KIT_MARKER = "kit.txt"
IS_KIT = Path(__file__).with_name(KIT_MARKER).exists()
"""Whether this is the students' kit, which `leaderboard.kit.wheel` cuts from the full product."""


class NotInKit(ModuleNotFoundError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} is not in the students' kit, which only grades, inspects and submits. "
            "If your course allows it, install the full netgolf in its place."
        )

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [str(self)]


class _LastFinder:
    """Python asks it for a module that nothing else has found."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name.startswith("netgolf."):
            raise NotInKit(name)


if IS_KIT:
    sys.meta_path.append(_LastFinder)
