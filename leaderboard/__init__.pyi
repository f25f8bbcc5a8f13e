from .course.client import submit as submit
from .entries import Entry as Entry, Student as Student
from .errors import UnusableInput as UnusableInput
from .export.tables import standings_table as standings_table
from .pipeline import rank as rank
from .results import Results as Results
from .standings import Standing as Standing, standings_of as standings_of
