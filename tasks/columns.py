"""One column of a table."""

import unicodedata
from typing import Self

from pydantic import ConfigDict, model_validator

from .schema import Strict


def plain(text: str) -> str:
    """Text as it is compared: without regard to letter case, spacing, or how an accent was typed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class Column(Strict):
    """Numbers, or categories. In a parsed table a category is its position in `categories`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    aliases: tuple[str, ...] = ()
    """Other headers under which the column is found."""
    categories: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    """Each category's number in the ordinal encoding, if not 0, 1, 2 and so on."""

    @property
    def ordinals(self) -> tuple[float, ...]:
        return self.codes or tuple(range(len(self.categories)))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.codes and len(self.codes) != len(self.categories):
            raise ValueError(f"{len(self.codes)} codes don't go with {len(self.categories)} categories")
        if len(set(self.codes)) < len(self.codes):
            raise ValueError("two categories have the same code")
        if len({plain(category) for category in self.categories}) < len(self.categories):
            raise ValueError("a category is listed twice (letter case and spacing don't tell two apart)")
        return self
