"""A task's rows: where they come from, and the parts into which they are split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from . import store
from .definition import Definition
from .errors import UnusableTask
from .row_ranges import PackedRows, entries
from .splits import Fold, dealt_folds, forward_folds, held_out, last_blocks, stratified_places
from .tables import limits as sizes
from .tables.categories import positions_in
from .tables.column import Column
from .tables.options import TableHints

Part = Literal["train", "test", "private"]


@dataclass(frozen=True, eq=False)
class TaskData:
    """The table is read, and if need be downloaded, when it is first used.

    Where each row is an image, its pixels are the input columns, though they are kept apart as bytes.
    """

    definition: Definition
    source: str
    """The name or path by which the task was asked for."""

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def target(self) -> Column:
        return self.definition.columns[self.definition.target]

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, if its rows are images."""
        return self.definition.image_shape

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
    def missing(self) -> dict[str, int]:
        """For each input column with missing cells, how many. They are imputed by `fill_value`."""
        counts = {
            name: int(np.isnan(self.table[:, self._places[name]]).sum()) for name in self.listed_columns
        }
        return {name: count for name, count in counts.items() if count}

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
    def rows(self) -> dict[Part, np.ndarray]:
        """Each part's row numbers, in the table's order."""
        split = self.definition.split
        part = self._numbered([("test", split.test), ("private", split.private)])
        if part.all():
            raise UnusableTask(f"{self.source}: split: no training row is left")
        train, test, private = (np.flatnonzero(part == number) for number in range(3))
        return {"train": train, "test": test, "private": private}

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
        for some in sizes.chunks(*values.shape, sizes.CELLS_IN_CACHE):
            values[some] = self.table.T[places[:, None], picked[some]].T
        return values

    def cells(self, name: str, parts: Sequence[Part]) -> np.ndarray:
        """One column's parsed values."""
        return np.concatenate([self.values(part, [name])[:, 0] for part in parts])

    def has_gaps(self, name: str) -> bool:
        """Whether a public row has no value in the column."""
        return name in self.missing and bool(np.isnan(self.cells(name, self.public_parts)).any())

    def chunks(self, part: Part, width: int) -> list[slice]:
        """A part's rows in pieces, each of which takes little memory at `width` numbers a row."""
        return sizes.chunks(len(self.rows[part]), width)

    def sample(self, part: Part, most: int) -> np.ndarray:
        """Some of a part's rows, as `values` takes them, in an order that is random but always the same."""
        return np.random.default_rng(0).permutation(len(self.rows[part]))[:most]

    def in_time_order(self, rows: np.ndarray) -> np.ndarray:
        """Some training rows, block by block of the split, and within a block as the table has them."""
        return np.asarray(rows[np.lexsort((rows, self._blocks[rows]))])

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
        return column.showing(set(positions_in(self.cells(name, parts))))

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
        are_few = 32 * len(places) < flat.shape[1]  # then picking each is quicker than copying whole images
        for some in sizes.chunks(len(numbers), len(places) if are_few else flat.shape[1]):
            images = numbers[some]
            values[some] = flat[images[:, None], places] if are_few else flat[images].take(places, axis=1)
        values[:, is_target] = self.targets(part)[rows, None]
        return values

    @cached_property
    def _pixel_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.columns)}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.definition.columns)}

    def __getstate__(self) -> dict[str, Any]:
        """A pickled task takes its table along, once that is read, but not its remembered results."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}


def _blanked(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if len(rows):
        array = array.copy(order="K")
        array[rows] = 0
    return array
