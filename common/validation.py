"""What all checked files share: strict models, and mistakes reported by key."""

import tomllib
from collections.abc import Collection, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from .text import did_you_mean

MAX_TOML_BYTES = 16 * 2**20
_WORDING = {
    "missing": "this key is needed",
    "extra_forbidden": "there is no such key",
    "tuple_type": "expected a list in square brackets",
    "too_short": "the list is empty",
    "dict_type": "expected a table of keys, or {}",
    "model_type": "expected a table of keys, or {}",
    "int_type": "expected a whole number, without quotes",
    "string_type": "expected text in quotes",
    "path_type": "expected a file's name in quotes",
    "decimal_type": "expected a number such as 0.85",
    "decimal_parsing": "expected a number such as 0.85",
}


class Strict(BaseModel):
    """An immutable record in which an unknown key is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file, keeping its decimals exact. Raises ValueError with the cause."""
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_TOML_BYTES >> 20} MiB")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except OSError as error:
        raise ValueError(f"it can't be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid TOML: {error}") from None


def explain(
    error: ValidationError, top_keys: Collection[str] = (), inner_keys: Mapping[str, list[str]] | None = None
) -> str:
    """The first few mistakes, each with its key and what was expected."""
    mistakes = []
    for mistake in error.errors()[:3]:
        text = _WORDING.get(mistake["type"], mistake["msg"].removeprefix("Value error, "))
        kind, steps = mistake["type"], [str(step) for step in mistake["loc"]]
        key = ".".join(steps)
        if len(steps) == 1 and kind == "extra_forbidden":
            text += did_you_mean(key, top_keys)
        elif len(steps) > 1 and kind in ("extra_forbidden", "model_type") and steps[-1] in top_keys:
            text += f" (if it is the file's own {steps[-1]}, move it above the first [heading])"
        elif kind == "extra_forbidden":
            text += did_you_mean(steps[-1], (inner_keys or {}).get(steps[0], ()))
        mistakes.append(f"{key}: {text[0].lower()}{text[1:]}" if key else text)
    return "; ".join(mistakes)
