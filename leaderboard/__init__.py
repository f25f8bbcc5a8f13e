"""Many grades: a folder of model files in, standings out."""

from .intake import grade_folder
from .ranking import Standing, rank
from .table import standings_table

__all__ = ["Standing", "grade_folder", "rank", "standings_table"]
