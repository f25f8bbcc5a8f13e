"""Standings as the instructor's tables: for a terminal, in Markdown, and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from ...common.text import as_cell, printable, tabulate
from ...submissions import Grade
from ...submissions.grading.grader import may_be_misfed
from ...tasks import Task
from ...tasks.contest import Contest
from ...tasks.rules import baseline_in_words, goal
from ..entries import Student, names_listed
from ..marks import show_mark
from ..references import GradedReference, references_of
from ..standings import Standing

HEADERS = ("rank", "student", "mark", "size", "hidden", "train", "test", "private", "verdict", "notes")
TEXT = ("student", "hidden", "verdict", "notes")
CSV_HEADER = (
    *("student", "id", "mark", "rank", "verdict", "parameters", "train", "test", "private"),
    *("days_late", "flags", "reason", "file", "team"),
)


def standings_table(task: Task, standings: Sequence[Standing], *, markdown: bool = False) -> str:
    """Under a heading that gives the threshold and the baseline."""
    rows, contest = [_cells(task, standing) for standing in standings], task.contest
    for reference in reversed(references_of(task)):
        rows.insert(
            reference.place_among([one.merit for one in standings]), _reference_cells(task, reference)
        )
    headers = [name for name in HEADERS if name != "private" or any(row[name] for row in rows)]
    text = _as_markdown if markdown else printable
    heading = f"{task.name}: {task.metric.title} {goal(task)}. Baseline: {baseline_in_words(task)}."
    if contest != Contest():
        heading += f" To win: {contest.in_words()}."
    # The notes are left unpadded, since one long reason would widen every line.
    aligned = headers[:-1]
    table = tabulate(
        [[text(row[name]) for name in aligned] for row in rows],
        [contest.size if name == "size" else name for name in aligned],
        "pipe" if markdown else "simple",
        disable_numparse=True,
        colalign=["left" if name in TEXT else "right" for name in aligned] if rows else None,
    ).splitlines()
    notes = ["notes", "-----", *(text(row["notes"]) for row in rows)]
    width = max(map(len, table[:2]))
    lines = (
        f"{line} {note} |" if markdown else f"{line:{width}}  {note}".rstrip()
        for line, note in zip(table, notes, strict=True)
    )
    return "\n".join([text(heading), "", *lines])


def marks_csv(task: Task, standings: Sequence[Standing]) -> str:
    """A size other than parameters has a column of its own, at the end."""
    sizes = [] if task.contest.size == "parameters" else [task.contest.size]

    def cells(one: Standing) -> list[object]:
        grade, entry = one.grade, one.entry
        return [
            *(one.student.name, one.student.id, show_mark(one.mark), one.rank),
            *(grade.verdict, grade.parameters, grade.train, grade.test, grade.private),
            *(entry.days_late, "; ".join(one.flags), grade.reason, entry.file, one.student.team),
            *map(grade.size, sizes),
        ]

    return as_csv([*CSV_HEADER, *sizes], (cells(own) for one in standings for own in one.for_each_member()))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With the mark by which Excel knows UTF-8, and no cell that it would run."""
    text = io.StringIO()
    cells = ([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text).writerows([header, *cells])
    return f"\ufeff{text.getvalue()}"


def _cells(task: Task, standing: Standing) -> dict[str, str]:
    return _grade_cells(task, standing.grade, standing.flags) | {
        "rank": str(standing.rank or "-"),
        "student": _with_members(standing.student),
        "mark": show_mark(standing.mark),
    }


def _reference_cells(task: Task, reference: GradedReference) -> dict[str, str]:
    cells = {"rank": "", "student": f"[{reference.name}]", "mark": show_mark(reference.mark)}
    return _grade_cells(task, reference.grade, ["reference"]) | cells


def _grade_cells(task: Task, grade: Grade, notes: Sequence[str]) -> dict[str, str]:
    scores = {"train": grade.train, "test": grade.test, "private": grade.private}
    graded, size = grade.parameters is not None, grade.size(task.contest.size)
    return {
        "size": "" if size is None else f"{size:,}",
        "hidden": re.sub(r"(?<=\d), (?=\d)", ",", grade.hidden) if graded else "",
        **{part: "" if score is None else task.metric.show(score) for part, score in scores.items()},
        "verdict": grade.verdict,
        "notes": "; ".join(filter(None, [*notes, _short_reason(task, grade)])),
    }


def _with_members(student: Student) -> str:
    return student.name + (f" ({names_listed(one.name for one in student.members)})" if student.team else "")


def _short_reason(task: Task, grade: Grade) -> str | None:
    """A failing grade's own reason tells a student what to do, and repeats what the table shows."""
    if grade.verdict != "fail":
        return None if grade.verdict == "disqualified" else grade.reason  # which has a flag
    return grade.shortfall + (" (inputs guessed)" if may_be_misfed(task, grade) else "")


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))
