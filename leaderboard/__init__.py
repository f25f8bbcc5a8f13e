"""Many grades: a class's submissions in, and standings, marks and a site out."""

from .entries import Entry, Student
from .errors import UnusableInput
from .export.tables import standings_table
from .pipeline import rank
from .results import Results
from .standings import Standing, standings_of

__all__ = [
    "Entry",
    "Results",
    "Standing",
    "Student",
    "UnusableInput",
    "rank",
    "standings_of",
    "standings_table",
]
