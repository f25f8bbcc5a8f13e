"""Printing a grade."""

from ..submissions import Grade
from ..submissions.records import grade_text, record_of
from .output import say


def say_grade(grade: Grade, file: str) -> None:
    say(*grade_text(record_of(grade), file).splitlines())
