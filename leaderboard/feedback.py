"""What one student is told. It names no other student, and shows no flag."""

from ..submissions.records import grade_text
from ..tasks import Task
from ..tasks.text import printable
from .marks import show_mark
from .standings import Standing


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
    return "\n".join([*map(printable, lines), "", grade_text(entry.grade), "", marks.in_words(), ""])
