"""The list of what a run wrote, by which the next can tell its own files from the user's."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ...common.validation import Strict
from ..errors import UnusableInput
from ..intake.archives import RESULTS_MARKER


class Manifest(Strict):
    format: Literal[1] = 1
    key: str = ""
    """Of the pseudonyms."""
    files: dict[str, str] = Field(default_factory=dict)
    """The digest of each, by its path."""
    outgoing: list[tuple[str, str]] = Field(default_factory=list)
    """The same for the runs before, whose files may still be there if this one was cut short."""

    @property
    def written(self) -> set[tuple[str, str]]:
        return {*self.files.items(), *self.outgoing}

    def save(self, folder: Path, drafts: Path) -> None:
        (draft := drafts / RESULTS_MARKER).touch(0o600)
        draft.write_text(
            self.model_dump_json(exclude=None if self.outgoing else {"outgoing"}), encoding="utf-8"
        )
        draft.replace(folder / RESULTS_MARKER)


def read_manifest(folder: Path) -> Manifest:
    path = folder / RESULTS_MARKER
    try:
        return Manifest.model_validate_json(path.read_bytes()) if path.exists() else Manifest()
    except ValidationError:
        raise UnusableInput(f"{path} is damaged, or from a newer netgolf: choose another folder") from None


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
