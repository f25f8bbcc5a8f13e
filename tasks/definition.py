"""The task file: its keys, and how `extends` lays one file over another."""

import re
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    StrictInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..common.text import did_you_mean, plain
from ..common.validation import Strict, explain, read_toml
from .contest import RankBy, Size
from .errors import UnusableTask
from .marking_scheme import Marks, Reference
from .metrics import METRICS
from .row_ranges import PackedRows, read_entry
from .tables.column import Column
from .tables.options import TableHints
from .vocabulary import ACTIVATIONS, LAYERS

FORMAT = 1
BUILTIN = Path(__file__).parent / "builtin"
MERGED_BY_KEY = ("limits", "marks", "split")

Rows = tuple[Annotated[range | PackedRows, PlainValidator(read_entry)], ...]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Count = Annotated[StrictInt, Field(ge=1)]
Url = Annotated[str, Field(pattern="^https?://")]


class Data(TableHints):
    file: Path | None = None
    exported: bool = False
    """Whether the table is as `task export` writes it, with each category as its code or class number."""
    test_file: Path | None = None
    """Of an exported table: more rows, which follow those of `file`."""
    url: Url | None = None
    downloads: dict[Url, Hash] = Field(default_factory=dict)
    """Of images: each file's address, and the hash of its bytes."""
    published_as: Literal["idx", "cifar"] | None = None
    """Of images whose `values_sha256` follows from the hashes of such files."""
    member: str | None = None
    """The table's name inside a zip."""
    wanted: str = "its table"
    """Which file a user should look for, in words."""
    rows: Count | None = None
    sha256: Hash | None = None
    """Of the table's bytes."""
    values_sha256: Hash | None = None
    """Of its parsed values, which recognises the same table however it was saved."""
    hashed_rows: Count | None = None
    """How many of the first rows `values_sha256` covers, if not all."""
    unlisted: Literal["refused", "missing"] = "refused"
    """What becomes of a word that is none of its input column's categories."""

    @model_validator(mode="after")
    def _names_a_table(self) -> Self:
        if self.url and not self.sha256:
            raise ValueError("a table with a url needs its sha256")
        if (self.exported and not self.file) or (self.test_file and not self.exported):
            raise ValueError("exported goes with a file, and test_file with exported = true")
        if not (self.file or self.sha256 or self.values_sha256):
            raise ValueError("give the table's file, or a sha256 or values_sha256 by which to recognise it")
        return self


class Split(Strict):
    """Row numbers, counted from 0. All other rows are training rows."""

    test: Rows = ()
    """None only in the students' copy of a task that hides them."""
    private: Rows = ()
    hide_test: bool = False
    """Whether students get the training rows only."""
    group: str = ""
    """The column whose groups are each on one side."""
    time_order: str = ""
    """The column by which the test and the private rows are later than the training rows."""
    blocks: tuple[Rows, ...] = ()
    """With either: the training rows in blocks that no group or time crosses, the earliest first."""

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if bool(self.group) + bool(self.time_order) != bool(self.blocks):
            raise ValueError(
                "blocks go with either group or time_order, and these only record how the rows were split: "
                "make the task with netgolf task new --group COLUMN or --time-order COLUMN"
            )
        return self

    @property
    def in_words(self) -> str:
        """How the test rows differ from the training rows, if they do."""
        if self.group:
            return f"the test rows are of other groups, by {self.group}"
        return self.time_order and f"the test rows are later, by {self.time_order}"


class Limits(Strict):
    """The bounds of `rules.LIMITS`. A new one defaults to None, so that no stored grade goes out of date."""

    hidden_layers: Annotated[StrictInt, Field(ge=0)] = 5
    units: Count = 256
    epochs: Count = 5000
    parameters: Count = 200_000
    all_columns: bool = False
    nonzero: Count | None = None
    macs: Count | None = None
    activations: tuple[str, ...] | None = None
    layers: tuple[str, ...] | None = None

    @field_validator("activations", "layers")
    @classmethod
    def _are_known(cls, names: tuple[str, ...] | None, info: ValidationInfo) -> tuple[str, ...] | None:
        known = ACTIVATIONS if info.field_name == "activations" else LAYERS
        for name in names or ():
            if name not in known:
                raise ValueError(
                    f"{name!r} is unknown{did_you_mean(name, known)}: choose from {', '.join(known)}"
                )
        return names


class Definition(Strict):
    format: int = FORMAT
    name: str
    title: str = ""
    description: str = ""
    credit: str = ""
    target: str
    ignore: tuple[str, ...] = ()
    metric: str
    positive: str | None = None
    """For F1: the class that is looked for, by default the second."""
    threshold: Decimal
    size: Size = "parameters"
    """What makes one network smaller than another."""
    within: tuple[Annotated[float, Field(gt=0)], ...] = ()
    """For a regression: a grade gives the share of rows that are no further off than each of these."""
    judged_on: tuple[Literal["train", "test"], ...] = ("train", "test")
    """The rows on which a score must meet the threshold. For images the default is the test rows alone."""
    image_shape: tuple[Count, Count, Count] | None = None
    """Height, width and channels, if each row is an image. Then `columns` lists only the target."""
    columns: dict[str, Column]
    """Every column that is read, the target too, in the order of a table without a header."""
    data: Data
    split: Split
    limits: Limits = Field(default_factory=Limits)
    marks: Marks = Field(default_factory=Marks)
    rank_by: RankBy = "size"
    """What puts passing entries in order. The other of the two breaks ties."""
    references: tuple[Reference, ...] = ()
    plot_rows: bool = False
    """Whether a public page may plot single rows of the table."""

    @model_validator(mode="before")
    @classmethod
    def _judge_images_on_test_rows(cls, keys: Any) -> Any:
        return {"judged_on": ["test"]} | keys if isinstance(keys, dict) and keys.get("image_shape") else keys

    @field_validator("judged_on")
    @classmethod
    def _has_test_rows(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        if "test" not in parts:
            raise ValueError('expected ["test"] or ["train", "test"]')
        return tuple(part for part in ("train", "test") if part in parts)

    @field_validator("columns", mode="before")
    @classmethod
    def _name_columns(cls, columns: Any) -> Any:
        if not isinstance(columns, dict):
            return columns
        return {
            name: {**keys, "name": name} if isinstance(keys, dict) else keys for name, keys in columns.items()
        }

    @field_validator("threshold", mode="before")
    @classmethod
    def _read_percent(cls, threshold: Any) -> Any:
        found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*%", str(threshold).strip())
        return Decimal(found[1]) / 100 if found else threshold

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for key, name in [("target", self.target), *(("ignore", name) for name in self.ignore)]:
            if name not in self.columns:
                raise ValueError(f"{key}: {name!r} is not under [columns]{did_you_mean(name, self.columns)}")
        if not (self.split.test or (self.split.hide_test and self.data.exported)):
            raise ValueError('split.test: list the test rows, as in test = [3, 17, "40-49"]')
        if self.image_shape:
            if len(self.columns) > 1 or not (
                self.columns[self.target].categories and self.data.values_sha256
            ):
                raise ValueError(
                    "image_shape: a task on images has one column, with its classes, and a "
                    "data.values_sha256: make it with netgolf task new"
                )
        elif not set(self.columns) - {self.target, *self.ignore}:
            raise ValueError("columns: no input column is left")
        headers = Counter(h for c in self.columns.values() for h in set(map(plain, (c.name, *c.aliases))))
        if shared := [header for header, count in headers.items() if count > 1]:
            raise ValueError(f"columns: two go by the name or alias {shared[0]!r}, whatever its letter case")
        for name, column in self.columns.items():
            if name != self.target and column.codes_clash:
                raise ValueError(
                    f"columns.{name}: one category's code is the number of another, so an exported table "
                    "would be misread: give codes in which each number stands for itself"
                )
        self.marks.check(self.references)
        if self.metric not in METRICS:
            raise ValueError(f"metric: expected one of {', '.join(METRICS)}, not {self.metric!r}")
        self._check_metric()
        return self

    def _check_metric(self) -> None:
        metric, classes = METRICS[self.metric], self.columns[self.target].categories
        if self.image_shape and not metric.counts_rows:
            raise ValueError(
                f"metric: images are scored by accuracy or balanced_accuracy, not by {self.metric}"
            )
        if metric.is_classification:
            if len(classes) < 2:
                raise ValueError(f"columns.{self.target}: {self.metric} needs the target's categories")
            if self.within:
                raise ValueError(f"within: distances go with rmse or mae, not with {self.metric}")
        elif classes:
            raise ValueError(f"columns.{self.target}: {self.metric} needs a target of numbers")
        if metric.two_classes and len(classes) > 2:
            raise ValueError(
                f"metric: {self.metric} is for two classes, and {self.target} has {len(classes)}: "
                "choose balanced_accuracy or log_loss"
            )
        if self.positive is not None and metric.positive is None:
            raise ValueError(
                f"positive: it goes with f1, and {self.metric} treats the classes alike: leave it out"
            )
        if self.positive not in (None, *classes):
            raise ValueError(f"positive: expected {' or '.join(map(repr, classes))}, not {self.positive!r}")
        if metric.higher_is_better and not 1e-30 < self.threshold <= 1:
            raise ValueError(f'threshold: expected a share such as 0.85 or "85%", not {self.threshold}')
        if not 1e-30 < self.threshold < 1e30:
            raise ValueError(f"threshold: expected an error above 0, not {self.threshold}")


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def read_definition(source: str | Path) -> Definition:
    """The definition of a built-in task, or of the task file at a path."""
    path = _locate(source, Path())
    return checked_definition({"name": path.stem} | _keys(path, ()), str(path))


def checked_definition(keys: dict[str, Any], source: str) -> Definition:
    try:
        return Definition.model_validate(keys)
    except ValidationError as error:
        inner: dict[str, type[Strict]] = {
            "data": Data,
            "split": Split,
            "limits": Limits,
            "marks": Marks,
            "references": Reference,
            "columns": Column,
        }
        known = {table: list(model.model_fields) for table, model in inner.items()}
        raise UnusableTask(
            f"{source}: {explain(error, ['extends', *Definition.model_fields], known)}"
        ) from None


def _locate(source: str | Path, folder: Path) -> Path:
    names = builtin_names()
    if isinstance(source, str) and source in names:
        return BUILTIN / f"{source}.toml"
    if (folder / source).is_file():
        return folder / source
    if not names:  # in the students' kit
        if (handed_out := folder / f"{source}.toml").is_file():
            return handed_out
        raise UnusableTask(f"there is no task {str(source)!r}: give the path of your hand-out's .toml file")
    raise UnusableTask(
        f"there is no task {str(source)!r}{did_you_mean(str(source), names)}: "
        f"give the path of a task file, or one of {', '.join(names)}"
    )


def _keys(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """A file's keys, laid over those of the task that it extends."""
    if path.resolve() in children:
        raise UnusableTask(f"{path}: extends: this task ends up extending itself")
    try:
        keys = read_toml(path)
    except ValueError as error:
        if path.suffix.lower() != ".toml":
            raise UnusableTask(
                f"{path} is not a task file: where TASK stands, give a built-in name or a .toml file"
            ) from None
        raise UnusableTask(f"{path}: {error}") from None
    if (version := keys.get("format", FORMAT)) != FORMAT:
        remedy = (
            "upgrade netgolf" if isinstance(version, int) and version > FORMAT else f"write format = {FORMAT}"
        )
        raise UnusableTask(f"{path}: format: this netgolf reads format {FORMAT}, not {version!r}: {remedy}")
    for key in "file", "test_file":
        if isinstance(data := keys.get("data"), dict) and isinstance(data.get(key), str):
            data[key] = path.absolute().parent / data[key]
    for reference in listed if isinstance(listed := keys.get("references"), list) else ():
        match reference:
            case {"file": str(file)}:
                reference["file"] = path.absolute().parent / file
    if "extends" not in keys:
        return keys
    try:
        parent = _locate(str(keys.pop("extends")), path.parent)
    except UnusableTask as error:
        raise UnusableTask(f"{path}: extends: {error}") from None
    return _laid_over(keys, _keys(parent, (*children, path.resolve())), path)


def _laid_over(keys: dict[str, Any], inherited: dict[str, Any], path: Path) -> dict[str, Any]:
    merged = {key: value for key, value in inherited.items() if key != "name"} | keys
    for table in MERGED_BY_KEY:
        if isinstance(keys.get(table), dict) and isinstance(inherited.get(table), dict):
            merged[table] = inherited[table] | keys[table]
    # A column that was left out for giving the answer away must not come back unnoticed.
    match keys, inherited:
        case {"ignore": list(more)}, {"ignore": list(before)} if "columns" not in keys:
            merged["ignore"] = before + more
    match keys, inherited:
        case {"columns": dict(own)}, {"columns": dict(every), "data": {"values_sha256": _}} if (
            "data" not in keys and len(own) < len(every)
        ):
            raise UnusableTask(
                f"{path}: columns: this replaces all {len(every)} inherited columns, so list each of them. "
                'To leave one out, write ignore = ["NAME"]'
            )
    return merged
