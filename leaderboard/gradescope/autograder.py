"""What runs on Gradescope: one student's files in, and results.json out.

python -m netgolf.leaderboard.gradescope.autograder /autograder
"""

import json
import sys
from pathlib import Path
from typing import Any

from ...common.atomic_write import writing
from ...common.text import printable
from ...submissions import Grade, GradingFault
from ...submissions.formats import USUAL_SUFFIXES
from ...submissions.grading.text import grade_text
from ...tasks import Task, load_task
from ..entries import Student, missing_entry
from ..export.feedback import contest_lines, image_lines, measures, passed_over
from ..grading import check_can_grade, grade_folder
from ..marks import show_mark
from ..standings import Standing, standings_of
from .quota import QUOTA_FILE, within_quota

STUDENT = Student("student", "student")
STATUSES = {"pass": "passed", "fail": "failed"}
"""Gradescope has no third, so a rule that a file can't prove is shown in the text alone."""


def results_for(task: Task, submission: Path) -> dict[str, Any]:
    """For the best model among the files.

    Raises GradingFault if one that couldn't be graded might have scored more. `run_autograder` then tells the
    student that the autograder failed, and only the instructor sees the cause.
    """
    entries, outcomes = grade_folder(task, submission, STUDENT)
    judged = [entry for entry in entries if entry.grade.verdict != "ungraded"]
    [standing] = standings_of(task, judged or [missing_entry(task, STUDENT)])
    grade, passed = standing.grade, standing.rank is not None
    for entry in entries:
        if entry.grade.verdict == "ungraded" and not passed:
            raise GradingFault(f"{entry.file}: {entry.grade.reason}")
    lines = [_heading(standing), grade_text(grade), *image_lines(task, grade), *contest_lines(task, standing)]
    others = [
        printable(f"{one.file}: {one.grade.reason or f'passes, with {measures(task, one.grade)}'}")
        for one in entries
        if one.file != standing.entry.file
    ]
    if others:
        lines.append("\n".join(["Also graded:", *others]))
    lines += passed_over(outcomes)
    marks = task.definition.marks
    awaits_class = passed and marks.by != "references"
    if standing.mark is not None:
        lines.append(_about_marks(task, awaits_class))
    return {
        "score": marks.last_pass if awaits_class else standing.mark or 0,
        "output": "\n\n".join(lines),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "extra_data": {"models_scored": sum(one.grade.train is not None for one in entries)},
        "tests": _tests(grade),
        "leaderboard": _columns(task, grade) if passed else [],
    }


def _heading(standing: Standing) -> str:
    if not standing.entry.file:
        return f"Hand in your model as one file: {', '.join(USUAL_SUFFIXES)}."
    best = f", the best of your {standing.entries} files" if standing.entries > 1 else ""
    return printable(f"File: {standing.entry.file}{best}")


def _about_marks(task: Task, awaits_class: bool) -> str:
    marks = task.definition.marks
    for_now = f"Every pass scores {show_mark(marks.last_pass)} here, until the class is ranked. "
    return f"This score is provisional. {for_now if awaits_class else ''}{task.marks_in_words()}"


def _tests(grade: Grade) -> list[dict[str, str]]:
    if grade.verdict == "invalid":
        return [
            {"name": "a model that can be graded", "status": "failed", "output": printable(str(grade.reason))}
        ]
    return [
        {
            "name": f"{check.title}: {check.wanted}",
            "status": STATUSES[check.status],
            "output": check.found,
        }
        for check in grade.checks
        if check.status in STATUSES
    ]


def _columns(task: Task, grade: Grade) -> list[dict[str, Any]]:
    """What is ranked comes first."""
    metric, order = task.metric.title, "desc" if task.metric.higher_is_better else "asc"
    size = {"name": task.contest.unit, "value": grade.size(task.contest.size), "order": "asc"}
    test, train = (
        {"name": f"{part} {metric}", "value": float(f"{score:.6g}"), "order": order}
        for part, score in (("test", grade.test), ("train", grade.train))
    )
    return [size, test, train] if task.contest.rank_by == "size" else [test, size, train]


def run(root: Path) -> None:
    [task_file] = (root / "source" / "task").glob("*.toml")
    check_can_grade(task := load_task(task_file))  # so setup.sh's trial, which has no model, fails too
    results = results_for(task, root / "submission")
    if (quota := root / "source" / QUOTA_FILE).exists() and (
        about := root / "submission_metadata.json"
    ).exists():
        results = within_quota(results, json.loads(about.read_bytes()), int(quota.read_text("ascii")))
    with writing(root / "results" / "results.json", replace=True) as draft:
        draft.write_text(json.dumps(results, indent=2, allow_nan=False), "ascii")


if __name__ == "__main__":
    run(Path(sys.argv[1]))
