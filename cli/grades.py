"""Printing a grade."""

from ..submissions import Grade
from ..submissions.grading.record import grade_text, record_of
from .output import say


def say_grade(grade: Grade, file: str) -> None:
    say(*grade_text(record_of(grade), file).splitlines())
