"""Writing a task file that people can read and edit."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from ..common.text import printable
from .definition import FORMAT
from .tables.column import Column

WIDTH = 110


def task_text(keys: Mapping[str, Any], comments: Mapping[str, Sequence[str]] | None = None) -> str:
    """TOML for a task's keys. A comment stands at the key or table that it is listed under, or "" on top."""

    def above(key: str) -> list[str]:
        paragraphs = (comments or {}).get(key, ())
        return [f"# {line}" for text in paragraphs for line in textwrap.wrap(printable(text), WIDTH - 2)]

    lines = [*above(""), f"format = {FORMAT}"]
    for key, value in keys.items():
        if not (isinstance(value, Mapping) or _is_array_of_tables(value)):
            lines += [*above(key), _assignment(key, value)]
    for key, value in keys.items():
        if isinstance(value, Mapping):
            lines += ["", f"[{key}]", *above(key), *(_assignment(*pair) for pair in value.items())]
        elif _is_array_of_tables(value):
            lines += ["", *above(key)]
            for table in value:
                lines += [
                    f"[[{key}]]",
                    *(_assignment(*pair) for pair in table.items() if pair[1] is not None),
                    "",
                ]
            lines.pop()
    return "\n".join(lines) + "\n"


def column_keys(columns: Sequence[Column]) -> dict[str, Any]:
    return {column.name: column.model_dump(exclude={"name"}, exclude_defaults=True) for column in columns}


def _is_array_of_tables(value: object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(one, Mapping) for one in value)


def _assignment(key: str, value: object) -> str:
    line = f"{_key(key)} = {_value(value)}"
    if len(line) <= WIDTH or not isinstance(value, list | tuple):
        return line
    if value and isinstance(value[0], list):
        inner = (textwrap.indent(_assignment("_", one).removeprefix("_ = "), "    ") for one in value)
        return "\n".join([f"{_key(key)} = [", *(f"{one}," for one in inner), "]"])
    lines = ["   "]
    for item in map(_value, value):
        if len(lines[-1]) + len(item) + 2 > WIDTH and lines[-1].strip():
            lines.append("   ")
        lines[-1] += f" {item},"
    return "\n".join([f"{_key(key)} = [", *lines, "]"])


def _key(key: object) -> str:
    return str(key) if re.fullmatch(r"[A-Za-z0-9_-]+", str(key)) else _value(str(key))


def _value(value: object) -> str:
    match value:
        case str() | bool():
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case Mapping():
            pairs = ", ".join(f"{_key(key)} = {_value(one)}" for key, one in value.items())
            return f"{{ {pairs} }}" if pairs else "{}"
        case list() | tuple():
            return f"[{', '.join(map(_value, value))}]"
        case float():
            return str(value).removesuffix(".0")
    return str(value)
