"""Cells that are no category of their own, but what a spreadsheet or a slip has made of one."""

import re
from collections.abc import Collection

from ...common.text import plain
from .number_formats import is_date, was_a_range
from .options import option

DATE_REMEDY = "If a spreadsheet made it of a range such as 10-14, retype it with the column formatted as text"
IF_MISSING = f"if it marks a missing cell, give {option('missing', 'WORD')}"
FAILED_FORMULA = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!|spill!|calc!)", re.IGNORECASE)
_PUNCTUATION = re.compile(r"""^['"]+|['".,;!]+$|(?<=[^\W\d])[ _-](?=[^\W\d])""")


def damage(cell: str, words: Collection[str]) -> str | None:
    """What a cell is instead of a value, in a column that has these words, and the remedy."""
    if FAILED_FORMULA.fullmatch(cell):
        return f"a formula's error: correct it, or {IF_MISSING}"
    if was_a_range(cell, words) or is_date(cell):
        return f"a date among other cells. {DATE_REMEDY}"
    return None


def twin(cell: str, words: Collection[str]) -> str | None:
    """The first of the words from which a cell differs only in punctuation, as yes. does from yes."""
    bare = _PUNCTUATION.sub("", plain(cell))
    return next((word for word in words if _PUNCTUATION.sub("", plain(word)) == bare), None)
