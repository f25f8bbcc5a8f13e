"""What one student is told. It names no other student, and shows no flag."""

from tabulate import tabulate

from ..tasks import Task
from ..tasks.errors import listed
from ..tasks.text import printable
from .entries import Record
from .marks import show_mark
from .standings import Standing


def grade_text(task: Task, grade: Record) -> str:
    """The verdict, its reason and each rule, for a grade from `record_of`."""
    if grade["verdict"] == "invalid":
        return printable(f"INVALID: {grade['reason']}")
    hidden, reason = ", ".join(map(str, grade["hidden_layers"])), grade["reason"]
    shape = f"hidden units {hidden}" if hidden else "no hidden layer"
    rows = [[check[key] for key in ("title", "wanted", "found", "status")] for check in grade["checks"]]
    lines = [
        f"{grade['verdict'].upper()} on {task.name}, with {grade['parameters']:,} parameters, {shape}",
        *([f"{reason[0].upper()}{reason[1:]}."] if reason else []),
        "",
        *tabulate(rows, ("rule", "limit", "measured", "status"), disable_numparse=True).splitlines(),
        "",
        *_errors(task, grade),
        f"Baseline: {task.metric.show(grade['baseline'])} on the test rows, {task.metric.guess}.",
        f"Columns: {listed(grade['inputs']['columns'], 30)}.",
        f"{'Guessed on the training rows' if grade['guessed'] else 'Fed with'}: {grade['fed']}.",
        *grade["notes"],
    ]
    return "\n".join(map(printable, lines))


def _errors(task: Task, grade: Record) -> list[str]:
    if not (errors := grade["errors"]):
        return []
    titles, show = (
        {"model": "this model", "mean": "the mean", "linear": "linear regression"},
        task.metric.show,
    )
    rows = [
        [titles[whose], show(own["rmse"]), show(own["mae"]), *map("{:.1%}".format, own["within"].values())]
        for whose, own in errors.items()
    ]
    headers = ["on the test rows", "RMSE", "MAE", *(f"within {far}" for far in errors["model"]["within"])]
    return [*tabulate(rows, headers, disable_numparse=True).splitlines(), ""]


def feedback_text(task: Task, standing: Standing, *, shown_as: str | None, provisional: bool) -> str:
    entry, marks = standing.entry, task.definition.marks
    lines = [f"Feedback for {standing.student.name} on {task.name}", ""]
    if standing.mark is None:
        lines.append("Mark: none, since there is no model that can be graded.")
    else:
        lines.append(f"Mark: {show_mark(standing.mark)} of {show_mark(marks.best)}")
    if entry.days_late and marks.late_penalty and standing.mark is not None:
        lines.append(f"Late penalty, already taken off: {show_mark(entry.days_late * marks.late_penalty)}")
    if standing.rank:
        lines.append(f"Rank: {standing.rank:,}")
    if provisional:
        lines.append("These results are provisional: the private rows have not been counted yet.")
    if entry.file:
        best = f", the best of your {standing.entries} entries" if standing.entries > 1 else ""
        lines.append(f"File: {entry.file}{best}")
    if shown_as:
        lines.append(f"On the leaderboard you are: {shown_as}")
    return "\n".join([*map(printable, lines), "", grade_text(task, entry.grade), "", marks.in_words(), ""])
