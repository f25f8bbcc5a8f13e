"""Printing a grade."""

from ..submissions import Grade
from ..submissions.grading.text import grade_text
from .output import say


def say_grade(grade: Grade, file: str) -> None:
    say(*grade_text(grade, file).splitlines())
