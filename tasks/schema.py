"""What all checked files share: strict models, and mistakes reported by key."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

MAX_TOML_BYTES = 16 * 2**20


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


def explain(error: ValidationError) -> str:
    """The first few mistakes, each with its key and what was expected."""
    wording = {"missing": "this key is needed", "extra_forbidden": "there is no such key"}
    mistakes = []
    for mistake in error.errors()[:3]:
        text = wording.get(mistake["type"], mistake["msg"].removeprefix("Value error, "))
        key = ".".join(map(str, mistake["loc"]))
        mistakes.append(f"{key}: {text[0].lower()}{text[1:]}" if key else text)
    return "; ".join(mistakes)
