"""Many grades: a class's submissions in, and standings, marks and a site out."""

from .archives import UnusableInput
from .entries import Entry, Student
from .ranking import rank
from .results import Results
from .standings import Standing, standings_of
from .table import standings_table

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
