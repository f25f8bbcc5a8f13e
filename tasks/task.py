"""A task: its rows, with the metric, the inputs that a model may take, and the baselines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..common.text import did_you_mean, listed, plain
from . import store
from .baselines import Chunks, Errors, linear_answers
from .contest import Contest
from .data import Part, TaskData
from .definition import Limits, Split, read_definition
from .errors import UnusableTask
from .metrics import Metric, Score, metric_for
from .preprocessing import Encoder, Encoding, InputForm, Scaler, Scaling, fill_value
from .row_ranges import entries
from .splits import FOLDS, last_blocks
from .tables import limits as sizes

MAX_ONEHOT_INPUTS = 2000


@dataclass(frozen=True, eq=False)
class Task(TaskData):
    """All that is fitted here is fitted on the training rows, and remembered."""

    validating: bool = False
    """Whether its test rows are really training rows, held out by `with_validation_rows`."""

    def __repr__(self) -> str:
        goal = f"{self.metric.title} {self.metric.show(self.threshold)}"
        inputs = f"images of {self.image_shape}" if self.image_shape else f"{len(self.columns):,} columns"
        return f"<Task {self.name}: {self.target.name} from {inputs}, to {goal}>"

    @cached_property
    def metric(self) -> Metric:
        about = self.definition
        return replace(
            metric_for(about.metric, self.target.categories, about.positive), threshold=self.threshold
        )

    @cached_property
    def threshold(self) -> Fraction:
        return Fraction(self.definition.threshold)

    @cached_property
    def contest(self) -> Contest:
        return Contest(self.definition.rank_by, self.definition.size)

    def marks_in_words(self) -> str:
        return self.definition.marks.in_words(self.contest, self.definition.references)

    @property
    def limits(self) -> Limits:
        return self.definition.limits

    @property
    def judged_on(self) -> tuple[Part, ...]:
        return self.definition.judged_on

    def summary(self) -> dict[str, Any]:
        """What can be said of the task without its table, ready for JSON."""
        return {
            **self.definition.model_dump(
                include={"name", "title", "description", "credit", "metric", "positive", "limits"}
            ),
            "threshold": float(self.threshold),
            "hide_test": self.definition.split.hide_test,
            "group": self.definition.split.group or None,
            "time_order": self.definition.split.time_order or None,
            "rank_by": self.contest.rank_by,
            "size": self.contest.size,
            "references": [one.name for one in self.definition.references],
            "judged_on": self.judged_on,
            "image_shape": self.image_shape,
            "columns": self.listed_columns,
            "target": self.target.name,
            "classes": (self.public_column(self.target.name) if self.has_data else self.target).categories,
            "data": self.data_status,
            "needs": None if self.has_data else self.how_to_supply,
        }

    def require_table(self) -> None:
        """For `task par`."""
        if self.image_shape:
            raise UnusableTask(
                "par trains dense networks as a class would, and on images a class trains convolutions: "
                "train a few of your own in Keras or PyTorch, and list them as [[references]]"
            )

    def with_validation_rows(self) -> Self:
        """A task on the training rows alone, a fifth of which stand in for the test rows.

        It is the same whether it is made from a task or from its students' copy.
        """
        names, train = [*self.listed_columns, self.target.name], self.rows["train"]
        if len(train) < 2:
            raise UnusableTask(f"{self.name} has one training row, so none can stand in for the test rows")
        blocks = self._blocks_of(slice(None))
        held = self.folds()[1].held if blocks is None else np.flatnonzero(last_blocks(blocks, 1 / FOLDS))
        split = self.split_keys(train) | {"hide_test": False, "test": entries(held)}
        changes = {
            "ignore": (),
            "columns": {name: self.public_column(name) for name in names},
            "split": Split.model_validate(split),
        }
        copy = replace(self, definition=self.definition.model_copy(update=changes), validating=True)
        table = self.table[self.rows["train"]] if self.image_shape else self.filled("train")
        return copy.with_table(np.asfortranarray(table))

    def form(
        self, columns: Iterable[str] | None = None, encoding: Encoding = "ordinal", scaling: Scaling = "none"
    ) -> InputForm:
        """The input form with these columns, or all. Raises ValueError for one that isn't on offer."""
        if columns is None:
            return InputForm(self.columns, encoding, scaling)
        offered = self._spellings
        names: list[str] = []
        for column in columns:
            if plain(column) not in offered:
                hint = did_you_mean(column, self.columns)
                raise ValueError(
                    f"{self.name} has no input column {column!r}{hint}; it has {listed(self.columns)}"
                )
            names.append(offered[plain(column)])
        if not names or len(set(names)) < len(names):
            raise ValueError("name at least one column, and none twice")
        return InputForm(tuple(names), encoding, scaling)

    def filled(self, part: Part) -> np.ndarray:
        """The parsed values of the input columns, with no cell missing, and last those of the target."""
        values = self.values(part, [*self.columns, self.target.name])
        np.copyto(values[:, :-1], self.encoder(self.form()).fills, where=np.isnan(values[:, :-1]))
        return values

    def public_encoder(self, encoder: Encoder) -> Encoder:
        """One that gives the same inputs for the public rows, with columns as anyone may see them."""
        return replace(encoder, columns=tuple(self.public_column(column.name) for column in encoder.columns))

    def encoder(self, form: InputForm) -> Encoder:
        return self._encoder(form.columns, form.encoding)

    def widest_encoder(self, columns: Sequence[str], most: int = MAX_ONEHOT_INPUTS) -> Encoder:
        """One-hot, unless that gives more than `most` inputs."""
        encoder = self.encoder(self.form(columns, "onehot"))
        return encoder if len(encoder.names) <= most else self.encoder(self.form(columns))

    def encoded(self, part: Part, encoder: Encoder) -> Chunks:
        """A part's unscaled inputs, a chunk of rows at a time."""
        names = [column.name for column in encoder.columns]
        for rows in self.chunks(part, len(encoder.names)):
            yield rows, encoder(self.values(part, names, rows))

    def scaler(self, encoder: Encoder, scaling: Scaling) -> Scaler:
        """Fitted on the training rows."""
        return self._scaler(encoder, scaling)

    def fit_scaler(
        self, encoder: Encoder, scaling: Scaling, rows: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, Scaler]:
        """The unscaled inputs of some training rows, and a scaler fitted on them."""
        inputs = encoder(self.values("train", [column.name for column in encoder.columns], rows))
        return inputs, Scaler.fit(inputs, scaling, encoder.scalable)

    def inputs(self, form: InputForm, *parts: Part) -> list[np.ndarray]:
        """What a model of this form is fed, for each part."""
        encoder = self.encoder(form)
        scaler, width = self.scaler(encoder, form.scaling), len(encoder.names)
        inputs = [np.empty((len(self.rows[part]), width)) for part in parts]
        for part, out in zip(parts, inputs, strict=True):
            for rows, unscaled in self.encoded(part, encoder):
                out[rows] = scaler(unscaled)
        return inputs

    def baseline(self, part: Part | None = None) -> Score:
        """The score of always giving the same answer: the one that suits the training rows best.

        By default it is on the test rows, and in a copy without them on the training rows.
        """
        part = part or ("test" if self.has_test_rows else "train")
        if part not in self._baselines:
            self._require_both_classes("train", part)
            self._baselines[part] = self.baseline_on(self.targets(part))
        return self._baselines[part]

    def baseline_on(self, truth: np.ndarray) -> Score:
        """For any rows with these targets."""
        guesses = self.metric.guesses(self.targets("train"), len(self.target.categories), len(truth))
        return self.metric.score(guesses, truth)

    def errors(self, answers: np.ndarray) -> Errors:
        """Of a regression's answers for the test rows."""
        return Errors.of(answers, self.targets("test"), self.definition.within)

    @cached_property
    def baseline_errors(self) -> dict[str, Errors]:
        """For a regression: the test errors of the training rows' `mean`, and of `linear` regression."""
        about = self.definition
        key = ("linear", about.target, about.ignore, about.split)
        linear = store.derived(self.table, key, self._linear_answers)
        mean = np.full(len(linear), self.targets("train").mean())
        return {"mean": self.errors(mean), "linear": self.errors(linear)}

    def _linear_answers(self) -> np.ndarray:
        encoder = self.widest_encoder(self.columns)
        training, test = self.encoded("train", encoder), self.encoded("test", encoder)
        return linear_answers(training, self.targets("train"), test)

    def _require_both_classes(self, *parts: Part) -> None:
        for part in parts if self.metric.two_classes else ():
            if not np.ptp(self.targets(part)):
                raise UnusableTask(
                    f"{self.name}: its {part} rows are all of one class, and {self.metric.name} needs both: "
                    "add rows of the rarer class, split them otherwise, or choose another metric"
                )

    @cached_property
    def _baselines(self) -> dict[Part, Score]:
        return {}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        aliases = {plain(alias): name for name in self.columns for alias in self.column(name).aliases}
        return aliases | {plain(name): name for name in self.columns}

    @cached_property
    def _encoder(self) -> Callable[[tuple[str, ...], Encoding], Encoder]:
        """Remembers its results, as `_scaler` does: a class's models or a search's trials share forms."""
        column = cache(self.column)

        @cache
        def fill(name: str) -> float:
            return 0.0 if self.image_shape else fill_value(column(name), self.values("train", [name])[:, 0])

        return lru_cache(256)(
            lambda names, encoding: Encoder(tuple(map(column, names)), tuple(map(fill, names)), encoding)
        )

    @cached_property
    def _scaler(self) -> Callable[[Encoder, Scaling], Scaler]:
        def fit(encoder: Encoder, scaling: Scaling) -> Scaler:
            if scaling == "none":
                return Scaler.fit(np.empty((0, len(encoder.names))), scaling)
            # A few columns at a time, to spare memory. Never one: NumPy sums a lone column in another order.
            count, least = len(encoder.columns), max(2, 4 * sizes.CELLS_AT_ONCE // len(self.rows["train"]))
            edges = pairwise(np.linspace(0, count, max(1, count // least) + 1).astype(int))
            return Scaler.joined([self.fit_scaler(encoder.part(slice(*some)), scaling)[1] for some in edges])

        return lru_cache(256)(fit)


def load_task(source: str | Path) -> Task:
    """A built-in task by name, or a task file by path. Raises UnusableTask."""
    return Task(read_definition(source), str(source))
