"""A task: its definition together with its rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from ..common.text import did_you_mean, listed, plain
from . import store
from .baselines import Chunks, Errors, linear_answers
from .contest import Contest
from .definition import Definition, Limits, Split, read_definition
from .errors import UnusableTask
from .metrics import Metric, Score, metric_for
from .preprocessing import Encoder, Encoding, InputForm, Scaler, Scaling, fill_value
from .row_ranges import PackedRows, entries
from .splits import FOLDS, Fold, dealt_folds, forward_folds, held_out, last_blocks, stratified_places
from .tables import limits as sizes
from .tables.categories import positions_in
from .tables.column import Column
from .tables.options import TableHints

Part = Literal["train", "test", "private"]
CELLS_IN_CACHE = 2**16
MAX_ONEHOT_INPUTS = 2000


@dataclass(frozen=True, eq=False)
class Task:
    """The table is read, and if need be downloaded, when it is first used.

    Where each row is an image, its pixels are the input columns, though they are kept apart as bytes.
    """

    definition: Definition
    source: str
    """The name or path by which the task was asked for."""
    validating: bool = False
    """Whether its test rows are really training rows, held out by `with_validation_rows`."""

    def __repr__(self) -> str:
        goal = f"{self.metric.title} {self.metric.show(self.threshold)}"
        inputs = f"images of {self.image_shape}" if self.image_shape else f"{len(self.columns):,} columns"
        return f"<Task {self.name}: {self.target.name} from {inputs}, to {goal}>"

    @property
    def name(self) -> str:
        return self.definition.name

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
    def target(self) -> Column:
        return self.definition.columns[self.definition.target]

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, if its rows are images."""
        return self.definition.image_shape

    @property
    def judged_on(self) -> tuple[Part, ...]:
        return self.definition.judged_on

    @property
    def listed_columns(self) -> tuple[str, ...]:
        """The `columns` that the task file lists, which pixels are not."""
        return () if self.image_shape else self.columns

    def column(self, name: str) -> Column:
        """One of `columns`, or any that the task file lists."""
        return self.definition.columns.get(name) or Column(name=name)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that a model may take."""
        if self.image_shape:
            from .images.pixels import pixel_names

            return pixel_names(*self.image_shape)
        left_out = {self.definition.target, *self.definition.ignore}
        return tuple(name for name in self.definition.columns if name not in left_out)

    @property
    def has_data(self) -> bool:
        return "table" in vars(self) or store.has_data(self.definition)

    @property
    def data_status(self) -> str:
        data = self.definition.data
        return "ready" if self.has_data else "to download" if data.url or data.downloads else "to supply"

    @property
    def how_to_supply(self) -> str:
        return store.how_to_supply(self.definition, self.source)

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

    def add_data(self, path: str | Path, hints: TableHints | None = None) -> None:
        """Keep a copy of the file at `path`, after checking that it is this task's table or images."""
        if self.image_shape:
            from .images.store import add_images

            add_images(self.definition, Path(path))
        else:
            store.add_data(self.definition, Path(path), hints or TableHints())

    @cached_property
    def table(self) -> np.ndarray:
        """Parsed values, of shape (rows, definition.columns). An image's class is followed by its number."""
        if self.image_shape:
            _, labels = self.stored_images
            return np.array([labels, np.arange(len(labels))], np.float64).T
        table = store.load_values(self.definition, self.source)
        if len(blank := np.flatnonzero(np.isnan(table[:, self._places[self.target.name]]))):
            raise UnusableTask(
                f"{self.name}: row {blank[0]} (counted from 0) has no {self.target.name}: "
                "fill it in, or remove the row"
            )
        # A hash shows that the table is as meant, and the students' copy may lack a column's only values.
        for name in () if self.definition.data.values_sha256 else self.columns:
            if np.isnan(table[0, self._places[name]]) and np.isnan(table[:, self._places[name]]).all():
                raise UnusableTask(
                    f"{self.name}: column {name} is empty: fill it in, or list it under ignore"
                )
        return table

    @cached_property
    def stored_images(self) -> tuple[np.ndarray, np.ndarray]:
        """All the pixels and labels, memory-mapped."""
        if not self.image_shape:
            raise UnusableTask(f"{self.name} is a table, and has no images")
        from .images.store import load_images

        return load_images(self.definition, self.source)

    def images(self, part: Part, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Bytes, of shape (rows, height, width, channels). `rows` picks among those of the part."""
        return self.stored_images[0].take(self._image_numbers(part, rows), axis=0)

    def images_hash(self, part: Part) -> str:
        """Of a part's pixels, which is the same in a copy of the task."""
        from .images.pixels import digest

        pixels, numbers = self.stored_images[0], self._image_numbers(part)
        key = ("hash", store.values_hash(numbers))
        return store.derived(pixels, key, lambda: digest(pixels, numbers)).tobytes().hex()

    @cached_property
    def channel_statistics(self) -> np.ndarray:
        """Each channel's mean, and in a second row its deviation, over the training images, from 0 to 1."""
        from .images.pixels import channel_statistics

        pixels, numbers = self.stored_images[0], self._image_numbers("train")
        key = ("channels", store.values_hash(numbers))
        return store.derived(pixels, key, lambda: channel_statistics(pixels, numbers))

    @cached_property
    def missing(self) -> dict[str, int]:
        """For each input column with missing cells, how many. They are imputed by `fill_value`."""
        counts = {
            name: int(np.isnan(self.table[:, self._places[name]]).sum()) for name in self.listed_columns
        }
        return {name: count for name, count in counts.items() if count}

    @cached_property
    def rows(self) -> dict[Part, np.ndarray]:
        """Each part's row numbers, in the table's order."""
        split = self.definition.split
        part = self._numbered([("test", split.test), ("private", split.private)])
        if part.all():
            raise UnusableTask(f"{self.source}: split: no training row is left")
        train, test, private = (np.flatnonzero(part == number) for number in range(3))
        return {"train": train, "test": test, "private": private}

    def folds(self, rows: np.ndarray | slice = slice(None), alike: np.ndarray | None = None) -> list[Fold]:
        """For cross-validating on the training rows, or on some `rows` of them, which the folds then index.

        Held rows differ from fitted ones as the test rows do: they are other groups, or later. Otherwise the
        folds are stratified, or dealt by the hashes `alike`, of which equal ones stay together.
        """
        if (blocks := self._blocks_of(rows)) is not None:
            return forward_folds(blocks) if self.definition.split.time_order else dealt_folds(blocks)
        if alike is None:
            alike = stratified_places(self.targets("train")[rows], np.random.RandomState(0))
        return dealt_folds(alike)

    def held_out(
        self, share: float, random: "np.random.RandomState", rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Whether each training row, or each of some `rows`, is for validation, by the rule of `folds`."""
        if (blocks := self._blocks_of(rows)) is not None:
            return last_blocks(blocks, share)
        return held_out(stratified_places(self.targets("train")[rows], random), share)

    def split_keys(self, kept: np.ndarray) -> dict[str, Any]:
        """A task file's [split], but for the test and private rows, for a table of the rows `kept`."""
        split = self.definition.split
        keys = split.model_dump(include={"hide_test", "group", "time_order"}, exclude_defaults=True)
        if split.blocks:
            blocks = (self.rows["train"][self._blocks == one] for one in np.unique(self._blocks))
            inside = (np.flatnonzero(np.isin(kept, rows)) for rows in blocks)
            keys["blocks"] = [entries(rows) for rows in inside if len(rows)]
        return keys

    @cached_property
    def _blocks(self) -> np.ndarray:
        """Each training row's block, counted from 1."""
        lists = [("blocks", spans) for spans in self.definition.split.blocks]
        blocks: np.ndarray = self._numbered(lists)[self.rows["train"]]
        if not blocks.all():
            raise UnusableTask(
                f"{self.source}: split.blocks: training row {self.rows['train'][blocks.argmin()]} is in "
                "none: list it in one, or make the task again"
            )
        return blocks

    def _blocks_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        """None unless they are of several."""
        return self._blocks[rows] if self.definition.split.blocks and np.ptp(self._blocks[rows]) else None

    def _numbered(self, lists: Sequence[tuple[str, Sequence[range | PackedRows]]]) -> np.ndarray:
        """For each row of the table, which of these keys of [split] lists it, from 1, or else 0."""
        part = np.zeros(len(self.table), np.min_scalar_type(len(lists)))
        for number, (key, spans) in enumerate(lists, 1):
            for span in spans:
                listed_rows = span if isinstance(span, range) else span.numbers
                if listed_rows[-1] >= len(part):
                    raise UnusableTask(
                        f"{self.source}: split.{key}: the last row is {len(part) - 1}, not {listed_rows[-1]}"
                    )
                index = slice(span.start, span.stop) if isinstance(span, range) else listed_rows
                if (taken := part[index]).any():
                    raise UnusableTask(
                        f"{self.source}: split.{key}: row {listed_rows[taken.argmax()]} is listed twice"
                    )
                part[index] = number
        return part

    @property
    def has_private_rows(self) -> bool:
        return bool(len(self.rows["private"]))

    @property
    def has_test_rows(self) -> bool:
        """Only the students' copy of a task that hides them has none."""
        return bool(self.definition.split.test)

    @property
    def public_parts(self) -> tuple[Part, ...]:
        """The rows that students get."""
        return ("train",) if self.definition.split.hide_test else ("train", "test")

    def require_test_rows(self, remedy: str = "give the instructor's own task file") -> None:
        if not self.has_test_rows:
            raise UnusableTask(f"{self.source} is a students' copy, without the hidden test rows: {remedy}")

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

    def values(
        self, part: Part, columns: Iterable[str], rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Parsed values, of shape (rows, columns). `rows` picks among those of the part."""
        if self.image_shape:
            return self._pixel_values(part, list(columns), rows)
        places = np.array([self._places[name] for name in columns], np.intp)
        picked = self.rows[part][rows]
        values = np.empty((len(picked), len(places)))
        # The table lies column by column, and the result row by row.
        for some in sizes.chunks(*values.shape, CELLS_IN_CACHE):
            values[some] = self.table.T[places[:, None], picked[some]].T
        return values

    def filled(self, part: Part) -> np.ndarray:
        """The parsed values of the input columns, with no cell missing, and last those of the target."""
        values = self.values(part, [*self.columns, self.target.name])
        np.copyto(values[:, :-1], self.encoder(self.form()).fills, where=np.isnan(values[:, :-1]))
        return values

    def chunks(self, part: Part, width: int) -> list[slice]:
        """A part's rows in pieces, each of which takes little memory at `width` numbers a row."""
        return sizes.chunks(len(self.rows[part]), width)

    def sample(self, part: Part, most: int) -> np.ndarray:
        """Some of a part's rows, as `values` takes them, in an order that is random but always the same."""
        return np.random.default_rng(0).permutation(len(self.rows[part]))[:most]

    def targets(self, part: Part) -> np.ndarray:
        """Class numbers, or the values to predict."""
        targets: np.ndarray = self.table[:, self._places[self.target.name]][self.rows[part]]
        return targets

    def public_column(self, name: str, parts: Sequence[Part] | None = None) -> Column:
        """A column as anyone may see it who has these parts, by default the students'.

        If any rows are held back from them, it names only the categories of the others.
        """
        column, parts = self.column(name), parts or self.public_parts
        if not column.categories or sum(len(self.rows[part]) for part in parts) == len(self.table):
            return column
        cells = self.table[:, self._places[name]][np.concatenate([self.rows[part] for part in parts])]
        return column.showing(set(positions_in(cells)))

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

    def without_private_values(self) -> Self:
        """A copy to send to other machines. Its private rows are there in number, but hold zeros."""
        copy = self.with_table(_blanked(self.table, self.rows["private"]))
        if self.image_shape:
            shown = np.concatenate([self._image_numbers(part) for part in ("train", "test")])
            others = np.setdiff1d(np.arange(len(self.stored_images[0])), shown)
            vars(copy)["stored_images"] = tuple(_blanked(array, others) for array in self.stored_images)
        return copy

    def without_private_rows(self) -> Self:
        """A copy in which the private rows belong to no part."""
        copy = self.with_table(self.table)
        vars(copy)["rows"] = self.rows | {"private": self.rows["private"][:0]}
        return copy

    def with_table(self, table: np.ndarray) -> Self:
        """This task with its parsed values given, so that it reads no file."""
        copy = replace(self)
        vars(copy)["table"] = table
        if "stored_images" in vars(self):
            vars(copy)["stored_images"] = self.stored_images
        return copy

    def redefined(self, **keys: Any) -> Self:
        """This task on the same table, with some keys of its definition changed. They are not checked."""
        return replace(self, definition=self.definition.model_copy(update=keys)).with_table(self.table)

    def with_images(self, pixels: np.ndarray, labels: np.ndarray) -> Self:
        """This task with its `stored_images` given, so that it reads no file."""
        copy = replace(self)
        vars(copy)["stored_images"] = pixels, labels
        return copy

    def _image_numbers(self, part: Part, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        numbers: np.ndarray = self.table[:, -1][self.rows[part][rows]].astype(np.intp)
        return numbers

    def _pixel_values(self, part: Part, names: list[str], rows: np.ndarray | slice) -> np.ndarray:
        pixels, numbers = self.stored_images[0], self._image_numbers(part, rows)
        is_target = np.array([name == self.target.name for name in names])
        places = [
            0 if target else self._pixel_places[name] for name, target in zip(names, is_target, strict=True)
        ]
        flat, values = pixels.reshape(len(pixels), -1), np.empty((len(numbers), len(names)))
        for some in sizes.chunks(len(numbers), flat.shape[1]):
            values[some] = flat[numbers[some]].take(places, axis=1)
        values[:, is_target] = self.targets(part)[rows, None]
        return values

    @cached_property
    def _pixel_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.columns)}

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
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.definition.columns)}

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

    def __getstate__(self) -> dict[str, Any]:
        """A pickled task takes its table along, once that is read, but not its remembered results."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}


def _blanked(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if len(rows):
        array = array.copy(order="K")
        array[rows] = 0
    return array


def load_task(source: str | Path) -> Task:
    """A built-in task by name, or a task file by path. Raises UnusableTask."""
    return Task(read_definition(source), str(source))
