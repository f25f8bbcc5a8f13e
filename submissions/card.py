"""What netgolf notes inside a model file that it writes."""

import json
from typing import Annotated, Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, ValidationError, model_serializer, model_validator

from ..common.validation import Strict, explain
from ..tasks import Column, Encoder, Encoding, InputForm, Task
from ..tasks.metrics import METRICS, Metric, metric_for
from .errors import UnreadableModel

FORMAT = 1
USUAL_METRICS = "rmse", "accuracy"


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
    metric: str | None = None
    """The task's, unless that is accuracy or rmse."""
    positive: str | None = None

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
            metric=None if task.metric.name in USUAL_METRICS else task.metric.name,
            positive=task.definition.positive,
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
    def only_ranks(self) -> bool:
        """Whether the model has lost the output bias that it was trained with, which AUC doesn't need."""
        return self.metric == "auc" and not self.recipe.get("output_bias", True)

    @property
    def encoder(self) -> Encoder:
        return Encoder(self.columns, self.fills, self.encoding)

    @property
    def scored_by(self) -> Metric:
        classes = self.target.categories
        return metric_for(self.metric or USUAL_METRICS[bool(classes)], classes, self.positive)

    @model_serializer(mode="wrap")
    def _without_blanks(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value is not None}

    @model_validator(mode="after")
    def _metric_fits(self) -> Self:
        classes, metric = self.target.categories, METRICS.get(self.metric or "")
        if self.metric is not None and not (
            metric
            and metric.is_classification == bool(classes)
            and (len(classes) == 2 or not metric.two_classes)
            and self.positive in (None, *classes)
        ):
            raise ValueError(f"{self.target.name} can't be scored by {self.metric!r}")
        return self

    @model_validator(mode="after")
    def _fills_fit(self) -> Self:
        for column, fill in zip(self.columns, self.fills, strict=True):
            if column.categories and fill not in range(len(column.categories)):
                raise ValueError(f"{column.name} has no category {fill}")
        return self
