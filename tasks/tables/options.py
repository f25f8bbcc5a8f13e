"""What a user can say of a table's file, where the file alone leaves it open."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StrictInt, field_validator

from ...common.validation import Strict


class TableHints(Strict):
    """Each is an option of the commands that read a table, and a key under [data] in a task file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    charset: str | None = None
    """The encoding of its text, if that is not UTF-8."""
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    header_line: Annotated[StrictInt, Field(ge=0)] | None = None
    """Counted from 1. With 0, the table has no header."""
    missing: tuple[str, ...] = ()
    """More ways in which it writes a missing cell."""

    def given(self) -> dict[str, object]:
        return self.model_dump(include=set(TableHints.model_fields), exclude_defaults=True)

    def over(self, other: "TableHints") -> "TableHints":
        """These hints, with what they leave open taken from `other`."""
        return TableHints.model_validate(other.given() | self.given())

    @field_validator("charset")
    @classmethod
    def _is_known(cls, charset: str | None) -> str | None:
        try:
            "a".encode(charset or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError(f"expected an encoding such as cp1252 or utf-16, not {charset!r}") from None
        return charset

    @field_validator("decimal", mode="before")
    @classmethod
    def _read_word(cls, decimal: object) -> object:
        return {"point": ".", "comma": ","}.get(str(decimal), decimal)

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, delimiter: str | None) -> str | None:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError(f"expected one character, or tab or space, not {delimiter!r}")
        return delimiter


def option(key: str, value: str) -> str:
    """How to give a hint, for a message."""
    return f"--{key.replace('_', '-')} {value} (data.{key} in a task file)"
