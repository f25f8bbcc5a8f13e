"""The output folder: the public site in a folder of its own, and the instructor's files beside it."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..edited import EditedFiles
from ..errors import UnusableInput
from ..intake.archives import RESULTS
from ..lms.gradebooks import filled
from .feedback import feedback_text
from .manifest import Manifest, digest, read_manifest
from .pseudonyms import own_key
from .public_folder import check_not_public, replace_public_folder, write_files
from .site import Alias, aliases, file_stems, site_pages
from .tables import as_csv, marks_csv, standings_table

if TYPE_CHECKING:
    from ..results import Results

SITE, DRAFT = "site", ".netgolf-draft"


def check_folder(folder: Path, replace: bool) -> None:
    """Worth calling before the grading, too."""
    for path in folder, folder / SITE:
        if path.exists() and not path.is_dir():
            raise UnusableInput(f"{path} is not a folder: choose another name")
    check_not_public(folder)
    if not replace and (taken := [name for name in RESULTS if (folder / name).exists()]):
        raise UnusableInput(f"{folder / taken[0]} exists: choose another folder, or add --force")


def write_results(results: "Results", folder: Path, real_names: bool, replace: bool, key: str | None) -> Path:
    """Nothing is replaced until everything is on the disk, so a full one leaves the run before whole."""
    check_folder(folder, replace)
    before, edited, draft = read_manifest(folder), EditedFiles(folder), folder / DRAFT
    key = key or before.key or own_key()
    shown = aliases(key, {one.student.id: one.student.name for one in results.standings}, real_names)
    files = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in _files(results, shown, real_names)
    }
    after = Manifest(key=key, files={name: digest(data) for name, data in files.items()})
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(draft, ignore_errors=True)
    try:
        write_files(draft, files.items())
        after.model_copy(update={"outgoing": sorted(before.written)}).save(folder, draft)
        pages = site_pages(results.task, results.standings, shown, final=results.final, named=real_names)
        replace_public_folder(folder / SITE, pages, edited, {known for _, known in before.written})
        _move_in(draft, folder, after, before.written | after.written, edited)
        after.save(folder, draft)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder / SITE / "index.html"


def _move_in(
    draft: Path, folder: Path, new: Manifest, ours: set[tuple[str, str]], edited: EditedFiles
) -> None:
    """The instructor's files take the place of the last run's. Nothing else is touched."""
    for name in sorted({name for name, _ in ours if not name.startswith(f"{SITE}/")}):
        path = folder / name
        if name not in new.files and not path.resolve().is_relative_to(folder.resolve()):
            continue
        if path.is_file() and (name, digest(path.read_bytes())) not in ours:
            edited.take(path, name)
        if name in new.files:
            path.parent.mkdir(exist_ok=True)
            (draft / name).replace(path)
        else:
            path.unlink(missing_ok=True)


def _files(
    results: "Results", shown: Mapping[str, Alias], real_names: bool
) -> Iterator[tuple[str, str | bytes]]:
    task, standings = results.task, results.standings
    yield "marks.csv", marks_csv(standings)
    if book := results.gradebook:
        yield "gradebook-filled.csv", filled(book, task, standings)
    yield "standings.md", standings_table(task, standings, markdown=True) + "\n"
    yield "standings.json", json.dumps(results.to_json(), allow_nan=False) + "\n"
    outcomes = (
        [handled.path, handled.student and handled.student.name, handled.outcome] for handled in results.files
    )
    yield "files.csv", as_csv(["file", "student", "outcome"], outcomes)
    students = sorted(one.student for one in standings)
    if not real_names:
        rows = ([student.name, student.id, shown[student.id].name] for student in students)
        yield "pseudonyms.csv", as_csv(["student", "id", "pseudonym"], rows)
    # With the id, no file's name depends on who else is in the class.
    stems = file_stems(
        {one.id: one.name if one.id in one.name else f"{one.name} {one.id}" for one in students}
    )
    own = defaultdict(list)
    for handled in results.files:
        own[handled.student and handled.student.id].append(handled)
    for standing in standings:
        student = standing.student.id
        shown_as = None if real_names or not standing.entry.file else shown[student].name
        text = feedback_text(
            task,
            standing,
            own[student],
            shown_as=shown_as,
            provisional=results.provisional,
            show_marking=not real_names,
        )
        yield f"feedback/{stems[student]}.txt", text
