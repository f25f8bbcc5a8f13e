"""What a model's author says about it: on the command line, or in MODEL.toml beside the file."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StrictInt, ValidationError

from ..tasks import Encoding, Scaling
from ..tasks.schema import Strict, explain, read_toml
from .errors import UnreadableModel

PerInput = dict[str, float] | tuple[float, ...]
"""By name, or one for each of the model's inputs in order."""


class Declaration(Strict):
    """What is left out comes from the model file, or else is worked out on the training rows."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Literal[1] = 1
    columns: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    scaling: Scaling | None = None
    offset: PerInput | None = None
    scale: PerInput | None = None
    """The model takes (x - offset) / scale."""
    categories: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """A column's categories, or the target's classes, in the model's own order."""
    output: Literal["probability", "logit"] | None = None
    target_scaling: Scaling | None = None
    epochs: Annotated[StrictInt, Field(ge=1, le=10**15)] | None = None

    @classmethod
    def beside(cls, model: Path) -> Self:
        path = declaration_path(model)
        if not path:
            return cls()
        try:
            keys = read_toml(path)
            # A task and its model may well share a name.
            return cls() if "extends" in keys or "split" in keys else cls.model_validate(keys)
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise UnreadableModel(f"{path.name}: {cause}") from None

    def over(self, other: Self) -> Self:
        """This declaration, with what it leaves out taken from `other`."""
        return other.model_copy(update={key: value for key, value in self if value not in (None, {})})


def declaration_path(model: Path) -> Path | None:
    paths = [model.with_suffix(".toml"), model.with_name(f"{model.name}.toml")] if model.name else []
    return next((path for path in paths if path != model and path.is_file() and not path.is_symlink()), None)
