"""Which of a column's categories a cell stands for."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...common.text import as_cell, loose, plain, unquoted
from .column import BLANK, Column, placeholder
from .number_formats import bounds, is_range, number, readings, was_a_range
from .source import MISSING

TRUTH = ({"no", "false", "n"}, {"yes", "true", "y"})


class Spellings:
    """Each way to write a category: its word, its ordinal code, or a number that it is or that it spans."""

    def __init__(self, column: Column) -> None:
        words = [plain(category) for category in column.categories]
        exact: dict[object, int] = {placeholder(position): position for position in range(len(words))}
        for digit, spellings in enumerate(TRUTH if len(set(words) - {BLANK}) <= 2 else ()):
            if len(named := [at for at, word in enumerate(words) if word in {*spellings, str(digit)}]) == 1:
                exact |= dict.fromkeys(spellings, named[0])
        if BLANK in words:
            exact.update(dict.fromkeys(MISSING, words.index(BLANK)))
        if not column.codes_clash:
            exact.update({code: position for position, code in enumerate(column.ordinals)})
        exact.update(column.numbers.items())
        for written in "'{}".format, as_cell, str:  # a spreadsheet marks text with an apostrophe
            exact.update({plain(written(word)): at for at, word in enumerate(column.categories)})
        alike = Counter(keys := list(map(loose, words)))
        self.exact = exact
        self._loose = {key: position for position, key in enumerate(keys) if alike[key] == 1}
        self._words = words
        self._ranges = {
            at: ends for at, word in enumerate(words) if is_range(word) and (ends := bounds(word))
        }

    def position(self, cell: str) -> int | None:
        for text in cell, unquoted(cell):
            if (position := self.exact.get(plain(text), self.exact.get(number(text)))) is not None:
                return position
        if (values := readings(text).values() or bounds(text)) and not was_a_range(text, self._words):
            least, most = min(values), max(values)  # 1,250 has two readings
            holders = [at for at, (low, high) in self._ranges.items() if low <= least and most <= high]
            if len(holders) == 1:
                return holders[0]
        return self._loose.get(loose(cell))


spellings_of = lru_cache(1024)(Spellings)


def category_of(column: Column, word: str) -> int | None:
    """The position of the category that a word stands for, as it would in a table."""
    return spellings_of(column).position(word)


def positions_in(cells: np.ndarray) -> list[int]:
    """Of the categories that a column's parsed cells hold."""
    return [int(at) for at in np.flatnonzero(np.bincount(cells[~np.isnan(cells)].astype(np.intp)))]


def recoded(cells: np.ndarray, codes: Sequence[float | None]) -> np.ndarray:
    """Parsed cells with a new number for each category, or None to make it missing."""
    anew: np.ndarray = np.array([*codes, None], float)[np.nan_to_num(cells, nan=-1).astype(np.intp)]
    return anew
