"""What a model's author says about it: on the command line, or in MODEL.toml beside the file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StrictInt, ValidationError, WrapValidator

from ..tasks import Encoding, Scaling
from ..tasks.schema import Strict, explain, read_toml
from .errors import UnreadableModel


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
    categories: dict[str, Names] = Field(default_factory=dict)
    """A column's categories, or the target's classes, in the model's own order."""
    output: Literal["probability", "logit"] | None = None
    target_scaling: Scaling | None = None
    epochs: Annotated[StrictInt, Field(ge=1, le=10**15)] | None = None

    @classmethod
    def beside(cls, model: Path) -> Self:
        for path in _beside(model):
            try:
                keys = read_toml(path)
                if "extends" not in keys and "split" not in keys:  # a task and its model may share a name
                    return cls.model_validate(keys)
            except ValueError as error:
                cause = explain(error) if isinstance(error, ValidationError) else error
                raise UnreadableModel(f"{path.name}: {cause}") from None
        return cls()

    def over(self, other: Self) -> Self:
        """This declaration, with what it leaves out taken from `other`."""
        return other.model_copy(update={key: value for key, value in self if value not in (None, {})})


def declaration_path(model: Path) -> Path | None:
    return next(_beside(model), None)


def _beside(model: Path) -> Iterator[Path]:
    """`a.h5.toml` comes before `a.toml`, which `a.onnx` may share."""
    paths = [model.with_name(f"{model.name}.toml"), model.with_suffix(".toml")] if model.name else []
    return (path for path in paths if path != model and path.is_file() and not path.is_symlink())
