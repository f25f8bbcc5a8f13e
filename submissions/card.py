"""What netgolf notes inside a model file that it writes."""

import json
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from ..common.validation import Strict, explain
from ..tasks import Column, Encoder, Encoding, InputForm, Task
from .errors import UnreadableModel

FORMAT = 1


class Card(Strict):
    """Enough to feed the model from a raw table without its task, and to train it again with it.

    Anyone can edit a card, so the grader takes it as a declaration and proves nothing by it.
    """

    format: int = FORMAT
    made_by: str
    task: str
    columns: tuple[Column, ...]
    fills: tuple[float, ...]
    encoding: Encoding
    target: Column
    table: tuple[str, ...]
    """All the columns of the task's table, for reading one that has no header."""
    epochs: Annotated[int, Field(ge=1, le=10**15)]
    recipe: dict[str, Any]

    @classmethod
    def of(cls, task: Task, form: InputForm, made_by: str, epochs: int, recipe: dict[str, Any]) -> Self:
        encoder = task.public_encoder(task.encoder(form))
        return cls(
            made_by=made_by,
            task=task.name,
            columns=encoder.columns,
            fills=encoder.fills,
            encoding=form.encoding,
            target=task.public_column(task.target.name),
            table=tuple(task.definition.columns),
            epochs=epochs,
            recipe=recipe,
        )

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            keys = json.loads(text, parse_constant=str)
            if isinstance(keys, dict) and keys.get("format") != FORMAT:
                raise UnreadableModel("a newer netgolf wrote this file: upgrade netgolf to read it")
            return cls.model_validate(keys)
        except (ValueError, RecursionError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else "it is not JSON"
            raise UnreadableModel(f"netgolf's note in the file is damaged ({cause})") from None

    @property
    def encoder(self) -> Encoder:
        return Encoder(self.columns, self.fills, self.encoding)

    @model_validator(mode="after")
    def _fills_fit(self) -> Self:
        for column, fill in zip(self.columns, self.fills, strict=True):
            if column.categories and fill not in range(len(column.categories)):
                raise ValueError(f"{column.name} has no category {fill}")
        return self
