"""One column of a table."""

from typing import Self

from pydantic import ConfigDict, model_validator

from .numerals import number
from .schema import Strict
from .text import plain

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
        numbers, count = self.numbers, len(self.categories)
        return tuple(numbers if len(numbers) == count else range(count))

    @property
    def codes_clash(self) -> bool:
        """Whether one category's code is the number by which another is written."""
        numbers = self.numbers
        return any(numbers.get(code, position) != position for position, code in enumerate(self.ordinals))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.codes and len(self.codes) != len(self.categories):
            raise ValueError(f"{len(self.codes)} codes don't go with {len(self.categories)} categories")
        if len(set(self.codes)) < len(self.codes):
            raise ValueError("two categories have the same code")
        if len({plain(category) for category in self.categories}) < len(self.categories):
            raise ValueError("a category is listed twice (letter case and spacing don't tell two apart)")
        return self
