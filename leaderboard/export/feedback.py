"""What one student is told. It names no other student, and shows no flag."""

from collections.abc import Iterable

from ...common.text import listed, printable, tabulate
from ...submissions import Grade
from ...submissions.grading.text import grade_text
from ...tasks import Task
from ...tasks.contest import Contest
from ..intake.unpacking import FileOutcome
from ..marks import show_mark
from ..merit import matches
from ..references import GradedReference, references_of
from ..standings import Standing

MAX_FILES = 20


def feedback_text(
    task: Task,
    standing: Standing,
    files: Iterable[FileOutcome],
    *,
    shown_as: str | None,
    provisional: bool,
    show_marking: bool,
) -> str:
    entry, earlier, marks = standing.entry, standing.earlier, task.definition.marks
    lines = [f"Feedback for {standing.student.name} on {task.name}", ""]
    if standing.student.team:
        lines.append(f"Team: {standing.student.team}")
    if override := standing.override:
        lines.append(f"Mark: {show_mark(override.mark)} of {show_mark(marks.best)}")
        lines.append(f"Your instructor set this mark by hand: {override.reason}")
        lines += standing.in_words(lambda one: str(one.file)) if entry.grade.counts else ()
    elif standing.has_flag("ungraded"):
        lines.append("Mark: none yet, since netgolf failed to grade a file of yours. That is not your fault.")
    elif standing.mark is None:
        lines.append("Mark: none, since no entry of yours counts.")
    else:
        lines.append(f"Mark: {show_mark(standing.mark)} of {show_mark(marks.best)}")
        lines += standing.in_words(lambda one: str(one.file))
    if (
        (penalty := standing.marked.days_late * marks.late_penalty)
        and standing.mark is not None
        and not override
    ):
        lines.append(f"Late penalty, already taken off: {show_mark(penalty)}")
    if standing.rank:
        lines.append(f"Rank: {standing.rank:,}")
    if provisional:
        lines.append("These results are provisional: the private rows have not been counted yet.")
    if entry.file:
        best = f", the best of your {standing.entries} entries" if standing.entries > 1 else ""
        lines.append(f"File: {entry.file}{best}")
    lines += passed_over(files)
    if shown_as:
        lines.append(f"On the leaderboard you are: {shown_as}")
    grades = [grade_text(entry.grade), *([grade_text(earlier.grade, earlier.file or "")] if earlier else [])]
    grades[1:1] = image_lines(task, entry.grade)
    marking = [task.marks_in_words()] if show_marking else []
    return (
        "\n\n".join(["\n".join(map(printable, lines)), *grades, *contest_lines(task, standing), *marking])
        + "\n"
    )


def contest_lines(task: Task, standing: Standing) -> list[str]:
    """A paragraph on what the best entry is ranked by, and how it compares with each reference."""

    def line(reference: GradedReference) -> str:
        outcome = "matched" if matches(standing.merit, reference.merit) else "not matched"
        return printable(f"Reference {reference.name} ({measures(task, reference.grade)}): {outcome}")

    lines = list(map(line, references_of(task)))
    if (
        standing.grade.size(task.contest.size) is None
        or not standing.grade.counts
        or not (lines or task.contest != Contest())
    ):
        return []
    own = f"To win: {task.contest.in_words()}. Your entry has {measures(task, standing.grade)}."
    return ["\n".join([own, *lines])]


def image_lines(task: Task, grade: Grade) -> list[str]:
    """For a stored grade on images: a table of its layers, and its confusion matrix."""
    if not grade.images:
        return []
    layers = [[printable(one.type), one.output, f"{one.parameters:,}"] for one in grade.layers]
    tables = [tabulate(layers, ("layer", "output", "parameters"), disable_numparse=True)]
    if confusion := grade.images.confusion:
        names = task.public_column(task.target.name).categories
        rows = [
            [number, printable(name), *counts]
            for number, (name, counts) in enumerate(zip(names, confusion, strict=False))
        ]
        table = tabulate(rows, ("", "true class", *range(len(confusion))), disable_numparse=[1])
        tables.append(f"The test images, with a column for each answer:\n{table}")
    return tables


def measures(task: Task, grade: Grade) -> str:
    """The two numbers that the order goes by, for a grade that has a size."""
    score = "" if grade.test is None else f", test {task.metric.title} {task.metric.show(grade.test)}"
    return f"{task.contest.counted(grade.size(task.contest.size) or 0)}{score}"


def passed_over(files: Iterable[FileOutcome]) -> list[str]:
    """A line on those of a student's files that played no part, if any did."""
    paths = [handled.path for handled in files if handled.is_passed_over]
    return [printable(f"Files passed over: {listed(paths, MAX_FILES)}")] if paths else []
