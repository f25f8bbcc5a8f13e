"""What the course's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..output import say

if TYPE_CHECKING:
    from ...leaderboard.course.admin.maintenance import Report
    from ...leaderboard.course.course import Course

Folder = Annotated[Path, Argument(metavar="DIR", help="The course's folder.")]
SetTask = Annotated[str, Argument(metavar="TASK", help="The task's name in course.toml.")]
ROSTER = Option(metavar="ROSTER.csv", help="A course system's export, or a table with name and email.")
WHO = "An address, an id or a name."


def opened(folder: Path) -> "Course":
    from ...leaderboard.course.course import Course

    return Course(folder)


def say_skipped(report: "Report", outcome: str) -> list[int]:
    for one, cause in report.skipped:
        say(f"Submission {one.id} to {one.task} by {one.student} {outcome}: {cause}.", aside=True)
    return [one.id for one, _ in report.skipped]
