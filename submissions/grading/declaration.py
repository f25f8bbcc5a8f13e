"""What a model's author says about it: on the command line, or in MODEL.toml beside the file."""

import json
import os
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, ValidationError, WrapValidator

from ...common.text import plain
from ...common.validation import MAX_TOML_BYTES, Strict, explain, read_toml
from ...engine import Network
from ...tasks import Encoding, Scaling
from ..errors import UnreadableModel
from ..formats import READABLE_SUFFIXES
from ..model import Model

TASK_KEYS = {"extends", "split"}
MAX_TOMLS, MAX_BYTES = 20, 2**20
"""How far to look for a declaration of some other name."""


def _or_else(remedy: str) -> WrapValidator:
    """Words a mistake for someone who writes TOML, where pydantic would speak of tuples and unions."""

    def validate(value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError(remedy) from None

    return WrapValidator(validate)


Names = Annotated[tuple[str, ...], _or_else('give a list of names in quotes, such as ["a", "b"]')]
Number = Annotated[float, Field(strict=True)]
PerInput = Annotated[
    dict[str, Number] | tuple[Number, ...],
    _or_else("give one number for each input, such as [3.8, 120], or by name, such as { age = 33.2 }"),
]
PerChannel = Annotated[
    tuple[Number, ...],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    _or_else("give a number, or one for each channel, such as [0.49, 0.48, 0.45]"),
]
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

    def over(self, other: Self) -> Self:
        """This declaration, with what it leaves out taken from `other`."""
        return other.model_copy(update={key: value for key, value in self if value not in (None, {})})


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
    models = [plain(name) for name in others if is_model_name(name)] if tomls else []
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
