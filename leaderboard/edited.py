"""Where a user's own files go when a command must have their place."""

import shutil
from itertools import count
from pathlib import Path

EDITED = "edited"


class EditedFiles:
    """One run's numbered folder in `home`/edited, which is made only if something goes there."""

    def __init__(self, home: Path) -> None:
        self.folder = next(path for number in count(1) if not (path := home / EDITED / str(number)).exists())

    def take(self, path: Path, name: str | Path) -> None:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        target = self.folder / name
        while target.exists() or target.is_symlink():
            target = target.with_name(f"{target.name}~")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)
