"""What a model's author says about it: on the command line, or in MODEL.toml beside the file."""

import csv
import json
import os
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    WrapValidator,
)

from ...common.text import names_in, plain
from ...common.validation import MAX_TOML_BYTES, Strict, explain, read_toml
from ...engine import Network
from ...tasks import Encoding, Scaling
from ..errors import UnreadableModel
from ..formats import READABLE_SUFFIXES
from ..model import Model

TASK_KEYS = {"extends", "split"}
MAX_TOMLS, MAX_BYTES = 20, 2**20
"""How far to look for a declaration of some other name."""
WHERE = "in MODEL.toml or in the course's form"
HOW_TO_DECLARE = (
    "as columns, encoding and scaling in a file MODEL.toml beside the model, "
    "or in the Columns, Encoding and Scaling fields of a course's form"
)
HOW_TO_DECLARE_PIXELS = (
    "as mean and std (or scaling) in a file MODEL.toml beside the model, or in a course's form"
)


def _or_else(remedy: str) -> WrapValidator:
    """Words a mistake for someone who writes TOML, where pydantic would speak of tuples and unions."""

    def validate(value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError(remedy) from None

    return WrapValidator(validate)


def _as_numbers(given: Any) -> Any:
    """One number stands for a list of it. A form gives text, such as "(0.49, 0.48, 0.45)"."""
    if isinstance(given, str):
        return [float(one) for one in given.strip("()[] ").replace(",", " ").split()]
    return given if isinstance(given, list | tuple) else [given]


Names = Annotated[tuple[str, ...], _or_else('give a list of names in quotes, such as ["a", "b"]')]
Number = Annotated[float, Field(strict=True)]
PerInput = Annotated[
    dict[str, Number] | tuple[Number, ...],
    _or_else("give one number for each input, such as [3.8, 120], or by name, such as { age = 33.2 }"),
]
PerChannel = Annotated[
    tuple[Number, ...],
    Field(min_length=1),
    BeforeValidator(_as_numbers),
    _or_else("give a number, or one for each channel, such as [0.49, 0.48, 0.45]"),
]
FILLS = tuple(
    rows + statistic + zeros
    for rows in ("", "table_")
    for zeros in ("", "_with_zeros")
    for statistic in ("median", "mean", "most_frequent")
)
Fill = str | float
"""One of FILLS, or a number."""


def _known_fill(fill: Fill | dict[str, Fill]) -> Fill | dict[str, Fill]:
    for rule in fill.values() if isinstance(fill, dict) else [fill]:
        if isinstance(rule, str) and "class" in rule:
            raise ValueError(
                "a fill for each class is a leak: it writes the answer into the inputs, and a new row has no "
                'class to fill by. Train again with one fill for all rows, such as "median"'
            )
        if isinstance(rule, str) and rule not in FILLS:
            raise ValueError(f"give a number, or one of {', '.join(FILLS)}")
    return fill


Missing = Annotated[
    dict[str, Number] | tuple[str, ...],
    _or_else(
        'list the columns whose zeros are missing, such as ["a", "b"], or give values, such as { a = -1 }'
    ),
]
Fills = Annotated[
    Number | str | dict[str, Number | str],
    _or_else(
        'give a rule such as "median", a number, or one for each column, such as { a = "mean", b = 80 }'
    ),
    AfterValidator(_known_fill),
]
Cutoff = Annotated[Number, Field(gt=0, lt=1), _or_else("give a probability between 0 and 1, such as 0.35")]
Layout = Literal["channels_first", "channels_last"]


class Declaration(Strict):
    """What is left out comes from the model file, or else is worked out on the training rows."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Annotated[
        Literal[1], _or_else("this netgolf reads format = 1: write that, or upgrade netgolf")
    ] = 1
    columns: Names | None = None
    encoding: Encoding | None = None
    scaling: Scaling | None = None
    missing: Missing | None = None
    """The columns in which 0 stands for a missing cell, or by column the value that does."""
    fill: Fills | None = None
    offset: PerInput | None = None
    scale: PerInput | None = None
    """The model takes (x - offset) / scale."""
    mean: PerChannel | None = None
    std: PerChannel | None = None
    """For images: the model takes (pixel / 255 - mean) / std."""
    layout: Layout | None = None
    categories: dict[str, Names] = Field(default_factory=dict)
    """A column's categories, or the target's classes, in the model's own order."""
    output: Literal["probability", "logit"] | None = None
    cutoff: Cutoff | None = None
    """The probability of the model's second class above which that is the answer."""
    target_scaling: Scaling | None = None
    epochs: Annotated[StrictInt, Field(ge=1, le=10**15)] | None = None

    @classmethod
    def beside(cls, model: Path) -> Self:
        if not (path := declaration_path(model)):
            return cls()
        try:
            return cls.model_validate(read_toml(path))
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise UnreadableModel(f"{path.name}: {cause}") from None

    def over_file(self, network: Network) -> Self:
        """This declaration, with what it leaves out taken from the one that `write_model` put in the file."""
        if not (isinstance(network, Model) and network.declaration):
            return self
        try:
            return self.over(self.model_validate(json.loads(network.declaration)))
        except (ValueError, RecursionError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else "it is not JSON"
            raise UnreadableModel(f"the declaration inside it is wrong ({cause}): write it again") from None

    def said(self) -> dict[str, Any]:
        """The keys that were given, as MODEL.toml would hold them."""
        return self.model_dump(mode="json", exclude_defaults=True, warnings=False)

    @classmethod
    def from_text(cls, **fields: str | float | None) -> Self:
        """As typed into a form or after an option: "a, b" is a list, and "a=1, b=2" goes by name.

        Raises ValueError with the field and its mistake.
        """
        keys = {key: _typed(key, text) for key, text in fields.items() if text is not None}
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise ValueError(explain(error)) from None

    def over(self, other: Self) -> Self:
        """This declaration, with what it leaves out taken from `other`."""
        return other.model_copy(update={key: value for key, value in self if value not in (None, {})})


def _typed(key: str, text: str | float) -> object:
    if not isinstance(text, str):
        return text
    if key in ("missing", "fill"):
        with suppress(ValueError, RecursionError):  # as a grade's advice spells it
            if isinstance(value := json.loads(text), list if key == "missing" else str):
                return value
    if key == "missing" and plain(text) == "none":
        return []
    if key == "epochs":
        return int(text) if text.isdecimal() and len(text) < 100 else text
    if key not in ("columns", "missing") and not (key == "fill" and "=" in text):
        return _number_or_word(text)
    try:
        names = names_in(text)
    except csv.Error as error:
        raise ValueError(f"{key}: {error}") from None
    if key == "columns" or "=" not in text:
        return names
    pairs = (name.rsplit("=", 1) if "=" in name else (name, "0" * (key == "missing")) for name in names)
    return {name.strip(): _number_or_word(value.strip()) for name, value in pairs}


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def declaration_path(model: Path) -> Path | None:
    if model.is_dir() and any(model.glob("*.[tT][oO][mM][lL]")):  # a .keras file that was unzipped
        model /= f"{model.stem}.keras"

    def start(name: str, count: int) -> bytes:
        with suppress(OSError), (model.parent / name).open("rb") as stream:
            return stream.read(count)
        return b""

    try:
        with os.scandir(model.parent) as found:
            names = [one.name for one in found if one.is_file(follow_symlinks=False)]
    except OSError:
        return None
    name = declaration_among(model.name, names, start)
    return model.parent / name if name else None


def declaration_among(model: str, names: Iterable[str], start: Callable[[str, int], bytes]) -> str | None:
    """Which of the files in a model's folder declares it. `start` gives so many of a file's first bytes.

    `a.h5.toml` comes before `a.toml`, which `a.onnx` may share, and that before a MODEL.toml that is not
    named after another model. Failing those, a lone declaration goes with a lone model.
    """
    others = sorted(name for name in names if name != model)
    tomls = [name for name in others if name.lower().endswith(".toml")]
    if not tomls:
        return None
    models = [plain(name) for name in others if is_model_name(name)]
    wanted = [f"{model}.toml", f"{PurePosixPath(model).stem}.toml"]
    if not any(PurePosixPath(name).stem == "model" for name in models):
        wanted.append("model.toml")
    for one in wanted:
        for name in sorted((name for name in tomls if plain(name) == plain(one)), key=one.__ne__):
            if not _keys(start(name, MAX_TOML_BYTES)) & TASK_KEYS:  # a task and its model may share a name
                return name
    if models or len(tomls) > MAX_TOMLS:
        return None
    telling = Declaration.model_fields.keys() - {"format"}
    keys = {name: _keys(start(name, MAX_BYTES)) for name in tomls}
    declarations = [name for name, own in keys.items() if own & telling and not own & TASK_KEYS]
    return declarations[0] if len(declarations) == 1 else None


def is_model_name(name: str) -> bool:
    """A checkpoint of weights alone is no model."""
    return name.lower().endswith(READABLE_SUFFIXES) and not name.lower().endswith(".weights.h5")


def _keys(text: bytes) -> set[str]:
    try:
        return set(tomllib.loads(text.decode("utf-8-sig")))
    except (ValueError, RecursionError):
        return set()
