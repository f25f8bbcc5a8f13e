"""The output folder: the public site in a folder of its own, and the instructor's files beside it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field, ValidationError

from ..tasks.files import writing
from ..tasks.schema import Strict
from .archives import EDITED, RESULTS, RESULTS_MARKER, UnusableInput
from .feedback import feedback_text
from .gradebooks import filled
from .pseudonyms import own_key, pseudonyms
from .site import file_stems, site_pages
from .table import as_csv, marks_csv, standings_table

if TYPE_CHECKING:
    from .results import Results

SITE = "site"


class Marker(Strict):
    format: Literal[1] = 1
    key: str
    """Of the pseudonyms. It is empty in a folder that is itself published."""
    files: dict[str, str] = Field(default_factory=dict)
    """What was written, each with its digest, so that the next run can tell its own files from the user's."""


def check_folder(folder: Path, replace: bool) -> None:
    """Worth calling before the grading, too."""
    if folder.exists() and not folder.is_dir():
        raise UnusableInput(f"{folder} is not a folder: choose another name")
    if not replace and (taken := [name for name in RESULTS if (folder / name).exists()]):
        raise UnusableInput(f"{folder / taken[0]} exists: choose another folder, or add --force")


def write_results(results: "Results", folder: Path, real_names: bool, replace: bool, key: str | None) -> Path:
    check_folder(folder, replace)
    before = _marker(folder)
    key = key or (before and before.key) or own_key()
    students = {one.student.id: one.student.name for one in results.standings}
    names = students if real_names else pseudonyms(key, students)
    write_files(folder, _files(results, names, real_names), key)
    return folder / SITE / "index.html"


def write_files(folder: Path, files: Iterable[tuple[str, str | bytes]], key: str) -> None:
    """Replace what an earlier call wrote, so that no page outlives its entry.

    A file in the way that the user made or changed is moved to a folder of its own. Nothing else is touched.
    """
    before = _marker(folder)
    known, written = dict(before.files) if before else {}, set()
    kept = next(path for number in count(1) if not (path := folder / EDITED / str(number)).exists())

    def make_way(name: str, digest: str | None = None) -> None:
        if (path := folder / name).is_file() and _digest(path.read_bytes()) not in (known.get(name), digest):
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            path.rename(kept / name)

    try:
        for name, content in files:
            if not (path := folder / name).parent.is_dir():
                path.parent.mkdir(parents=True)
            data = content.encode() if isinstance(content, str) else content
            make_way(name, digest := _digest(data))
            path.write_bytes(data)
            known[name] = digest
            written.add(name)
        for name in known.keys() - written:
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                make_way(name)
                (folder / name).unlink(missing_ok=True)
            del known[name]
    finally:
        with writing(folder / RESULTS_MARKER, replace=True) as draft:
            draft.touch(0o600)
            draft.write_text(Marker(key=key, files=known).model_dump_json(), encoding="utf-8")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _marker(folder: Path) -> Marker | None:
    path = folder / RESULTS_MARKER
    try:
        return Marker.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise UnusableInput(f"{path} is damaged, or from a newer netgolf: choose another folder") from None


def _files(
    results: "Results", names: Mapping[str, str], real_names: bool
) -> Iterator[tuple[str, str | bytes]]:
    task, standings = results.task, results.standings
    yield "marks.csv", marks_csv(standings)
    if book := results.gradebook:
        yield "gradebook-filled.csv", filled(book, task, standings)
    yield "standings.md", standings_table(task, standings, markdown=True) + "\n"
    yield "standings.json", json.dumps(results.to_json(), allow_nan=False) + "\n"
    fates = ([fate.path, fate.student and fate.student.name, fate.outcome] for fate in results.files)
    yield "files.csv", as_csv(["file", "student", "outcome"], fates)
    students = sorted(one.student for one in standings)
    if not real_names:
        rows = ([student.name, student.id, names[student.id]] for student in students)
        yield "pseudonyms.csv", as_csv(["student", "id", "pseudonym"], rows)
    # With the id, no file's name depends on who else is in the class.
    stems = file_stems(
        {one.id: one.name if one.id in one.name else f"{one.name} {one.id}" for one in students}
    )
    own = defaultdict(list)
    for fate in results.files:
        own[fate.student and fate.student.id].append(fate)
    for standing in standings:
        student = standing.student.id
        shown_as = None if real_names or not standing.entry.file else names[student]
        text = feedback_text(task, standing, own[student], shown_as=shown_as, provisional=results.provisional)
        yield f"feedback/{stems[student]}.txt", text
    for name, page in site_pages(task, standings, names, final=results.final):
        yield f"{SITE}/{name}", page
