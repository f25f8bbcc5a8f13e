"""A class's results, and what the instructor should know about them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..common.text import listed
from ..tasks import Task
from .copies.flags import COPIED
from .entries import names_listed
from .intake.unpacking import FileOutcome
from .lms.gradebooks import Gradebook, filling_notices
from .private_rows import NO_PRIVATE_ROWS
from .standings import SEARCHED, UNGRADED, Standing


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
            if one.entry.file and len(one.student.rows) < max(len(one.student.members), 1)
        ]

    def notices(self) -> list[str]:
        """A sentence for each thing that the instructor may have to act on."""

        def flagged(start: str) -> list[Standing]:
            return [one for one in self.standings if any(flag.startswith(start) for flag in one.flags)]

        def with_verdict(verdict: str) -> list[Standing]:
            return [one for one in self.standings if one.entry.file and one.grade["verdict"] == verdict]

        lists = {
            "No mark, as no model was handed in": flagged("missing"),
            "No mark, as the model is invalid": with_verdict("invalid"),
            "No mark, as the entry is disqualified": with_verdict("disqualified"),
            "No mark yet, as netgolf failed on a file, so others' ranks may change: run it again": flagged(
                UNGRADED
            ),
            "Same network as another student": flagged(COPIED),
            "A file says that netgolf search made it": flagged(SEARCHED),
            "Not matched in the gradebook, so to be entered by hand": self.unmatched,
        }
        lines = [
            f"{words} ({len(some):,}): {names_listed(one.student.name for one in some)}"
            for words, some in lists.items()
            if some
        ]
        if passed := [handled.path for handled in self.files if handled.is_passed_over]:
            kinds = Counter(PurePosixPath(path).suffix.lower() or "other" for path in passed).most_common()
            words = passed if len(passed) <= 5 else (f"{count:,} {kind}" for kind, count in kinds)
            lines.insert(0, f"Files passed over ({len(passed):,}): {listed(words, 10)}")
        if self.gradebook:
            lines += filling_notices(self.gradebook, self.task, self.standings)
        if self.provisional:
            lines.append("These results are provisional. --final brings in the private rows.")
        elif not self.task.definition.split.private:
            lines.append(NO_PRIVATE_ROWS)
        return [*self.assumed, *lines]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "task": self.task.name,
            "provisional": self.provisional,
            "entries": [standing.to_json() for standing in self.standings],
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
        from .export.folder import write_results  # which loads the plotting libraries

        return write_results(self, Path(folder), real_names, replace, key)
