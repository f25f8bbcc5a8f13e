"""A class's results, and what the instructor should know about them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..common.text import listed
from ..submissions.grading.findings import Verdict
from ..tasks import Task
from .entries import names_listed
from .export.aliases import Alias, aliases, file_stems
from .export.feedback import feedback_text
from .export.folder import check_folder, write_folder
from .export.manifest import read_manifest
from .export.pseudonyms import own_key
from .export.tables import as_csv, marks_csv, standings_table
from .flags import FlagKind
from .intake.unpacking import FileOutcome
from .lms.gradebooks import Gradebook, filled, filling_notices
from .references import references_of
from .standings import Standing


@dataclass(frozen=True)
class Results:
    task: Task
    standings: Sequence[Standing]
    final: bool = False
    files: Sequence[FileOutcome] = ()
    gradebook: Gradebook | None = None
    assumed: Sequence[str] = ()
    """What had to be taken for granted about the download, in sentences."""

    def __repr__(self) -> str:
        ranked = sum(one.rank is not None for one in self.standings)
        return f"<Results of {self.task.name}: {ranked:,} of {len(self.standings):,} ranked>"

    @property
    def provisional(self) -> bool:
        return bool(self.task.definition.split.private) and not self.final

    @property
    def unmatched(self) -> list[Standing]:
        """Those who handed something in, and for whom or one of whom the gradebook has no sure row."""
        if not self.gradebook:
            return []
        return [
            one
            for one in self.standings
            if (one.entry.file or one.overrides) and len(one.student.rows) < max(len(one.student.members), 1)
        ]

    def notices(self) -> list[str]:
        """A sentence for each thing that the instructor may have to act on."""

        def flagged(kind: FlagKind) -> list[Standing]:
            return [one for one in self.standings if one.has_flag(kind)]

        def with_verdict(verdict: Verdict) -> list[Standing]:
            return [one for one in self.standings if one.entry.file and one.grade.verdict == verdict]

        lists = {
            "No mark, as no model was handed in": flagged("missing"),
            "No mark, as the model is invalid": with_verdict("invalid"),
            "No mark, as the entry is disqualified": with_verdict("disqualified"),
            "No mark yet, as netgolf failed on a file, so others' ranks may change: run it again": flagged(
                "ungraded"
            ),
            "A mark was set by hand": flagged("overridden"),
            "Same network as another student": flagged("copied"),
            "Same network as a reference": flagged("reference"),
            "May have trained on the test rows": flagged("too_good"),
            "A file says that netgolf search made it": flagged("searched"),
            "Not matched in the gradebook, so to be entered by hand": self.unmatched,
        }
        lines = [
            f"{words} ({len(some):,}): {names_listed(one.student.name for one in some)}"
            for words, every in lists.items()
            if (some := [one for one in every if not (one.override and words.startswith("No mark"))])
        ]
        if passed := [handled.path for handled in self.files if handled.is_passed_over]:
            kinds = Counter(PurePosixPath(path).suffix.lower() or "other" for path in passed).most_common()
            words = passed if len(passed) <= 5 else (f"{count:,} {kind}" for kind, count in kinds)
            lines.insert(0, f"Files passed over ({len(passed):,}): {listed(words, 10)}")
        if self.gradebook:
            lines += filling_notices(self.gradebook, self.task, self.standings)
        if self.provisional:
            lines.append("These results are provisional. --final brings in the private rows.")
        elif not (self.task.definition.split.private or self.task.definition.split.hide_test):
            unless = "on images" if self.task.image_shape else "unless it is blatant"
            lines.append(f"Without private rows, training on the test rows can't be detected {unless}.")
        return [*self.assumed, *lines]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "task": self.task.name,
            "rank_by": self.task.contest.rank_by,
            "size": self.task.contest.size,
            "provisional": self.provisional,
            "entries": [standing.to_json() for standing in self.standings],
            "references": [reference.to_json() for reference in references_of(self.task)],
            "files": [
                {
                    "file": handled.path,
                    "id": handled.student and handled.student.id,
                    "outcome": handled.outcome,
                }
                for handled in self.files
            ],
            "unmatched": [one.student.name for one in self.unmatched],
        }

    def write(
        self, folder: str | Path, *, real_names: bool = False, replace: bool = False, key: str | None = None
    ) -> Path:
        """Write the site and the instructor's files. Returns the path of the site's first page.

        `key` decides the pseudonyms. By default it is the one that the folder had before, or this user's own.
        """
        from .export.site import site_pages  # which loads the plotting libraries

        check_folder(folder := Path(folder), replace)
        key = key or read_manifest(folder).key or own_key()
        shown = aliases(key, {one.student.id: one.student.name for one in self.standings}, real_names)
        pages = site_pages(self.task, self.standings, shown, final=self.final, named=real_names)
        return write_folder(folder, key, self._private_files(shown, real_names), pages)

    def _private_files(
        self, shown: Mapping[str, Alias], real_names: bool
    ) -> Iterator[tuple[str, str | bytes]]:
        task, standings = self.task, self.standings
        yield "marks.csv", marks_csv(task, standings)
        if book := self.gradebook:
            yield "gradebook-filled.csv", filled(book, task, standings)
        yield "standings.md", standings_table(task, standings, markdown=True) + "\n"
        yield "standings.json", json.dumps(self.to_json(), allow_nan=False) + "\n"
        outcomes = (
            [handled.path, handled.student and handled.student.name, handled.outcome]
            for handled in self.files
        )
        yield "files.csv", as_csv(["file", "student", "outcome"], outcomes)
        people = [(own, one.student.id) for one in standings for own in one.for_each_member()]
        students = [one.student for one, _ in people]
        if not real_names:
            in_order = sorted((one.student, whose) for one, whose in people)
            rows = ([student.name, student.id, shown[whose].name] for student, whose in in_order)
            yield "pseudonyms.csv", as_csv(["student", "id", "pseudonym"], rows)
        # With the id, no file's name depends on who else is in the class.
        stems = file_stems(
            {one.id: one.name if one.id in one.name else f"{one.name} {one.id}" for one in students}
        )
        own = defaultdict(list)
        for handled in self.files:
            own[handled.student and handled.student.id].append(handled)
        for standing, student in people:
            shown_as = None if real_names or not standing.entry.file else shown[student].name
            text = feedback_text(
                task,
                standing,
                own[student],
                shown_as=shown_as,
                provisional=self.provisional,
                show_marking=not real_names,
            )
            yield f"feedback/{stems[standing.student.id]}.txt", text
