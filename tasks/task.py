"""A task: its definition together with its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import store
from .columns import Column, plain
from .definition import Definition, Limits, read_definition
from .errors import UnusableTask, did_you_mean, listed
from .forms import Encoder, Encoding, InputForm, Scaler, Scaling, commonest
from .metrics import METRICS, Metric, Score

Part = Literal["train", "test", "private"]


@dataclass(frozen=True, eq=False)
class Task:
    """The table is read, and if need be downloaded, when it is first used."""

    definition: Definition
    source: str
    """The name or path by which the task was asked for."""

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def metric(self) -> Metric:
        return METRICS[self.definition.metric]

    @property
    def threshold(self) -> Fraction:
        return Fraction(self.definition.threshold)

    @property
    def limits(self) -> Limits:
        return self.definition.limits

    @property
    def target(self) -> Column:
        return self.definition.columns[self.definition.target]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that a model may take."""
        left_out = {self.definition.target, *self.definition.ignore}
        return tuple(name for name in self.definition.columns if name not in left_out)

    @property
    def has_data(self) -> bool:
        return store.table_path(self.definition.data) is not None

    @property
    def data_status(self) -> str:
        return "ready" if self.has_data else "to download" if self.definition.data.url else "to supply"

    @property
    def how_to_supply(self) -> str:
        return store.how_to_supply(self.definition, self.source)

    def summary(self) -> dict[str, Any]:
        """What can be said of the task without its table, ready for JSON."""
        return {
            **self.definition.model_dump(
                include={"name", "title", "description", "credit", "metric", "limits"}
            ),
            "threshold": float(self.threshold),
            "columns": self.columns,
            "target": self.target.name,
            "classes": self.target.categories,
            "data": self.data_status,
            "needs": None if self.has_data else self.how_to_supply,
        }

    def add_data(self, path: str | Path) -> None:
        """Keep a copy of the file at `path`, after checking that it is this task's table."""
        store.add_data(self.definition, Path(path))

    @cached_property
    def table(self) -> np.ndarray:
        """Parsed values, of shape (rows, definition.columns)."""
        table = store.load_values(self.definition, self.source)
        if len(blank := np.flatnonzero(np.isnan(table[:, self._place(self.target.name)]))):
            raise UnusableTask(f"{self.name}: row {blank[0]} (counted from 0) has no {self.target.name}")
        return table

    @cached_property
    def rows(self) -> dict[Part, np.ndarray]:
        """Each part's row numbers, in the table's order."""
        split, part = self.definition.split, np.zeros(len(self.table), np.int8)
        for number, key, spans in (1, "test", split.test), (2, "private", split.private):
            for span in spans:
                if span.stop > len(part):
                    raise UnusableTask(
                        f"{self.source}: split.{key}: the last row is {len(part) - 1}, not {span[-1]}"
                    )
                if (taken := part[span.start : span.stop]).any():
                    raise UnusableTask(
                        f"{self.source}: split.{key}: row {span[taken.argmax()]} is listed twice"
                    )
                taken[:] = number
        if part.all():
            raise UnusableTask(f"{self.source}: split: no training row is left")
        train, test, private = (np.flatnonzero(part == number) for number in range(3))
        return {"train": train, "test": test, "private": private}

    def form(
        self, columns: Iterable[str] | None = None, encoding: Encoding = "ordinal", scaling: Scaling = "none"
    ) -> InputForm:
        """The input form with these columns, or all. Raises ValueError for one that the task doesn't offer."""
        offered = {
            plain(alias): name for name in self.columns for alias in self.definition.columns[name].aliases
        }
        offered |= {plain(name): name for name in self.columns}
        names: list[str] = []
        for column in self.columns if columns is None else columns:
            if plain(column) not in offered:
                hint = did_you_mean(column, self.columns)
                raise ValueError(
                    f"{self.name} has no input column {column!r}{hint}; it has {listed(self.columns)}"
                )
            names.append(offered[plain(column)])
        if not names or len(set(names)) < len(names):
            raise ValueError("name at least one column, and none twice")
        return InputForm(tuple(names), encoding, scaling)

    def values(self, part: Part, columns: Iterable[str]) -> np.ndarray:
        """Parsed values, of shape (rows of the part, columns)."""
        return self.table[np.ix_(self.rows[part], [self._place(name) for name in columns])]

    def targets(self, part: Part) -> np.ndarray:
        """Class numbers, or the values to predict."""
        return self.values(part, [self.target.name])[:, 0]

    def encoder(self, form: InputForm) -> Encoder:
        columns = [self.definition.columns[name] for name in form.columns]
        return Encoder.fit(columns, self.values("train", form.columns), form.encoding)

    def inputs(self, form: InputForm, *parts: Part) -> list[np.ndarray]:
        """What a model of this form is fed, for each part. The scaling is fitted on the training rows."""
        encoder = self.encoder(form)
        encoded = {
            part: encoder(self.values(part, form.columns)) for part in dict.fromkeys(("train", *parts))
        }
        if form.scaling == "none":
            return [encoded[part] for part in parts]
        scaler = Scaler.fit(encoded["train"], form.scaling, encoder.scalable)
        return [scaler(encoded[part]) for part in parts]

    def baseline(self, part: Part = "test") -> Score:
        """The score of always giving the training rows' commonest class, or their mean."""
        training, truth = self.targets("train"), self.targets(part)
        answer = commonest(training) if self.metric.for_classes else training.mean()
        return self.metric.score(np.full(len(truth), answer), truth)

    def _place(self, name: str) -> int:
        return list(self.definition.columns).index(name)


def load_task(source: str | Path) -> Task:
    """A built-in task by name, or a task file by path. Raises UnusableTask."""
    return Task(read_definition(source), str(source))
