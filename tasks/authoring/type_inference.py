"""A first pass over an unknown table, to infer which columns are numeric, categorical or neither."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...common.text import plain, unquoted
from ..errors import UnreadableTable
from ..tables.cells import place
from ..tables.column import BLANK, Column, in_order
from ..tables.damage import DATE_REMEDY, FAILED_FORMULA, IF_MISSING, damage, twin
from ..tables.number_formats import bounds, is_range, number, size
from ..tables.source import MISSING, Cells, cell_text

MAX_CATEGORIES = 100
MAX_ASKED_CATEGORIES = 1000
MAX_NUMBERED_CLASSES = 10
MAX_STEPS = 25
"""Of a scale such as 0, 1, 2, 3+."""
_WITH_UNIT = re.compile(r"-?([$€£¥]?) ?-?\d[\d., ]*([^\d\s.,+-]{0,4})")


class UnusableColumn(Exception):
    """A column is neither numbers nor categories. The message says what it is, after its name."""


@dataclass
class ColumnStats:
    """What one column holds. Only so many different numbers and words are remembered."""

    name: str
    unit: str
    missing: set[str]
    """The words that the user has said are missing cells."""
    values: set[float] = field(default_factory=set)
    numbers: int = 0
    """How many cells are numbers."""
    words: Counter[str] = field(default_factory=Counter)
    lines: dict[str, int] = field(default_factory=dict)
    """Where each word first stood, and some of the numbers among them."""
    gaps: dict[str, int] = field(default_factory=dict)
    """Where each way to write a missing cell first stood."""

    def add(self, cells: Cells, lines: Sequence[int]) -> None:
        if len(self.words) > MAX_ASKED_CATEGORIES:
            return
        if (numbers := cells.numbers(".")) is None:
            numbers = cells.numbers(",")
        if numbers is None or (gaps := np.isnan(numbers)).all():
            return self._add_each(cells, lines)
        self.numbers += len(gaps) - int(gaps.sum())
        if gaps.any():
            self.gaps.setdefault("", lines[int(gaps.argmax())])
        if len(self.values) <= MAX_ASKED_CATEGORIES:
            found = np.unique(numbers[~gaps])[: MAX_ASKED_CATEGORIES + 1].tolist()
            self.values |= set(found) - set(map(number, self.missing))

    def where(self, cell: str) -> str:
        return place(cell, self.unit, self.lines[cell], self.name)

    def _add_each(self, cells: Cells, lines: Sequence[int]) -> None:
        written, which = cells.distinct()
        _, firsts, counts = np.unique(which, return_index=True, return_counts=True)
        for spelling, first, count in zip(written, firsts.tolist(), counts.tolist(), strict=True):
            cell = " ".join(unquoted(spelling).split())
            # Beside words such as "mild" and "severe", "none" is one of them.
            if plain(cell) in self.missing or (plain(cell) in MISSING and plain(cell) != "none"):
                self.gaps.setdefault(cell, lines[first])
            elif (value := number(cell)) is None:
                self.words[cell] += count
                self.lines.setdefault(cell, lines[first])
                if len(self.words) > MAX_ASKED_CATEGORIES:
                    return
            else:
                self.numbers += count
                if len(self.values) <= MAX_ASKED_CATEGORIES:
                    self.values.add(value)
                    self.lines.setdefault(cell, lines[first])


def infer_column(stats: ColumnStats, declared: Sequence[str] | None = None) -> Column:
    """The column that a stats shows. With `declared` it holds categories, of which those come first.

    Raises UnusableColumn if a task can do without it, and UnreadableTable if it would be misread.
    """
    words = spellings(stats.words)
    if failed := next(filter(FAILED_FORMULA.fullmatch, stats.words), None):
        raise UnreadableTable(f"{stats.where(failed)} is {damage(failed, words)}")
    if list(map(plain, words)) == ["none"] and stats.numbers:
        words = []
    if declared is not None:
        if max(len(stats.words), len(stats.values)) > MAX_ASKED_CATEGORIES:
            raise UnreadableTable(
                f"column {stats.name} has more than the limit of {MAX_ASKED_CATEGORIES:,} categories"
            )
        return _categories(stats, words, declared)
    if not words:
        return Column(name=stats.name)
    _refuse_misreadings(stats, words)
    different, cells = len(words) + len(stats.values), stats.words.total() + stats.numbers
    if different > max(4, 0.8 * cells):
        raise UnusableColumn("looks like an identifier or free text: nearly every row has its own")
    if different > MAX_CATEGORIES:
        raise UnusableColumn(f"has more than {MAX_CATEGORIES} different words")
    return _categories(stats, words, ())


def has_numbered_classes(stats: ColumnStats) -> bool:
    """Whether a target of numbers is better taken for classes: two values, or a few whole ones that recur."""
    count = len(stats.values)
    are_whole = all(value.is_integer() for value in stats.values)
    return count == 2 or (are_whole and count <= min(MAX_NUMBERED_CLASSES, stats.numbers // 3))


def spellings(words: Counter[str]) -> list[str]:
    """Each word once, as it is most often written."""
    spelt: dict[str, str] = {}
    for word in sorted(words, key=lambda word: (-words[word], word)):
        spelt.setdefault(plain(word), word)
    return list(spelt.values())


def _refuse_misreadings(stats: ColumnStats, words: list[str]) -> None:
    otherwise = f"If the column holds categories as they stand, give --categories {stats.name!r}"
    has_ranges = any(map(is_range, words))
    dates = [cell for cell in stats.lines if damage(cell, words)]
    if dates and not stats.numbers and not has_ranges and len(dates) > 0.9 * len(stats.words):
        raise UnusableColumn(f"holds dates, such as {stats.where(dates[0])}. {DATE_REMEDY}")
    is_text = len(words) > MAX_NUMBERED_CLASSES and len(words) + len(stats.values) > MAX_CATEGORIES
    if is_text and stats.words.total() > stats.numbers / 10 and not _share_a_unit(words):
        return
    if dates:
        raise UnreadableTable(f"{stats.where(dates[0])} is {damage(dates[0], words)}. {otherwise}")
    first = stats.where(min(words, key=stats.lines.__getitem__))
    if _is_a_scale(stats, words):
        return
    if stats.numbers >= stats.words.total() or len(stats.values) > len(words):
        raise UnreadableTable(
            f"{first} is not a number, as {stats.numbers:,} other cells there are: write one in its place, "
            f"or {IF_MISSING}. {otherwise}"
        )
    if _share_a_unit(words):
        raise UnreadableTable(
            f"{first} is a number with a unit: save the column as plain numbers. {otherwise}"
        )
    by_count = sorted(words, key=lambda word: -stats.words[word])
    for word in by_count:
        if (meant := twin(word, by_count)) != word:
            raise UnreadableTable(f"{stats.where(word)} may be {meant!r}: write the two alike. {otherwise}")


def _is_a_scale(stats: ColumnStats, words: list[str]) -> bool:
    """Whether the column holds a few whole numbers and ranges that don't overlap, such as 0, 1, 2-4 and 5+.

    Fractions are measurements, as with a detection limit of <0.5, and a lone 6-7 is likelier a slip.
    """
    steps = [*map(bounds, words), *((value, value) for value in stats.values)]
    ends = sorted(filter(None, steps))
    if len(ends) < len(steps) or len(steps) > MAX_STEPS:
        return False
    are_whole = all(value.is_integer() for value in (*stats.values, *map(size, words)))
    are_apart = all(low <= high <= above for (low, high), (above, _) in pairwise([*ends, (np.inf, np.inf)]))
    has_slip = any(stats.words[word] == 1 and np.isfinite(bounds(word) or ()).all() for word in words)
    return are_whole and are_apart and not has_slip


def _share_a_unit(words: list[str]) -> bool:
    units = Counter(found.groups() for word in words if (found := _WITH_UNIT.fullmatch(plain(word))))
    del units["", ""]
    return max(units.values(), default=0) > max(2, 0.8 * len(words))


def _categories(stats: ColumnStats, words: list[str], declared: Sequence[str]) -> Column:
    known = {plain(word) for word in declared} | set(map(number, declared))
    found = [cell_text(value + 0) for value in stats.values if value not in known]
    found += [word for word in words if plain(word) not in known]
    if not all(map(bounds, (*declared, *found))) or (len(words) == 1 and not stats.values and not declared):
        spelt = known | set(map(plain, found))
        found += [word for word in _gap_categories(stats, known) if plain(word) not in spelt]
    return categorical_column(stats.name, (*declared, *in_order(found)))


def _gap_categories(stats: ColumnStats, known: Collection[object]) -> list[str]:
    """Among words, NA may be North America or "has none". So missing cells are not filled in, but kept apart.

    They are one category however they are written, but NA is another where the column has other gaps too.
    """
    gaps = {plain(cell): cell for cell in stats.gaps if plain(cell) not in {*stats.missing, *known}}
    return [gaps["na"], BLANK] if "na" in gaps and len(gaps) > 1 else [BLANK] if gaps else []


def categorical_column(name: str, categories: tuple[str, ...]) -> Column:
    """A column in which numbers and ranges keep their size as their code."""
    column, codes = Column(name=name, categories=categories), list(map(size, categories))
    if len(column.numbers) < len(categories) == len(set(codes) - {np.inf}):
        return Column(name=name, categories=categories, codes=tuple(codes))
    if not column.codes_clash:
        return column
    places = {position: value for value, position in column.numbers.items()}
    codes = [places.get(position, max(column.numbers) + 1 + position) for position in range(len(categories))]
    return Column(name=name, categories=categories, codes=tuple(codes))
