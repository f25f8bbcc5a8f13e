"""One column of a table."""

from collections.abc import Collection, Iterable
from itertools import count
from typing import Self

from pydantic import ConfigDict, model_validator

from ...common.text import plain
from ...common.validation import Strict
from .number_formats import number, size

BLANK = "(blank)"
"""The category of a column's missing cells, where it has one."""


class Column(Strict):
    """Numbers, or categories. In a parsed table a category is its position in `categories`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    aliases: tuple[str, ...] = ()
    """Other headers under which the column is found."""
    categories: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    """Each category's number in the ordinal encoding."""

    @property
    def numbers(self) -> dict[float, int]:
        """The position of each category that is written as a number."""
        return {
            n: position for position, word in enumerate(self.categories) if (n := number(word)) is not None
        }

    @property
    def ordinals(self) -> tuple[float, ...]:
        """The codes if given, or else the categories themselves if all are numbers, or else 0, 1, 2 ..."""
        if self.codes:
            return self.codes
        numbers, places = self.numbers, range(len(self.categories))
        return tuple(numbers if len(numbers) == len(places) else places)

    @property
    def codes_clash(self) -> bool:
        """Whether one category's code is the number by which another is written."""
        numbers = self.numbers
        return any(numbers.get(code, position) != position for position, code in enumerate(self.ordinals))

    def showing(self, shown: Collection[int]) -> "Column":
        """With only the categories at these positions, and placeholders so that those are fed as before."""
        if len(shown) == len(self.categories):
            return self
        words = tuple(word if at in shown else placeholder(at) for at, word in enumerate(self.categories))
        column = Column(name=self.name, aliases=self.aliases, categories=words)
        kept = {at: code for at, code in enumerate(self.ordinals) if at in shown}
        if all(at == code for at, code in kept.items()) and not column.codes_clash:
            return column
        taken = {*kept.values(), *column.numbers}
        spare = (code for code in count() if code not in taken)
        codes = tuple(float(kept[at] if at in kept else next(spare)) for at in range(len(words)))
        return column.model_copy(update={"codes": codes})

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.codes and len(self.codes) != len(self.categories):
            raise ValueError(f"{len(self.codes)} codes don't go with {len(self.categories)} categories")
        if len(set(self.codes)) < len(self.codes):
            raise ValueError("two categories have the same code")
        if len({plain(category) for category in self.categories}) < len(self.categories):
            raise ValueError("a category is listed twice (letter case and spacing don't tell two apart)")
        return self


def placeholder(position: int) -> str:
    """A name for the category at a position, which tells nothing of it."""
    return f"(unused {position + 1})"


def in_order(categories: Iterable[str]) -> list[str]:
    """Numbers and ranges by their size, then words by the alphabet. Blank is last, but before a lone tick."""
    words = sorted(categories, key=lambda word: (word == BLANK, size(word), plain(word)))
    return words[::-1] if words[1:] == [BLANK] else words
