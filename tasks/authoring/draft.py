"""From an unknown table to a task's columns, values and split."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np

from ...common.text import as_argument, did_you_mean, listed, plain, unquoted
from ..errors import UnreadableTable, UnusableTask
from ..metrics import METRICS
from ..row_ranges import entries
from ..splits import row_hashes, split_rows
from ..store import values_hash
from ..tables.categories import category_of, positions_in, recoded
from ..tables.column import BLANK, Column, in_order
from ..tables.headers import header_cells, header_place, named, numbered
from ..tables.number_formats import bounds, is_date, is_range, number
from ..tables.options import TableHints, option
from ..tables.reader import below_titles, data_blocks, is_header, parse
from ..tables.source import Source, filled
from ..toml_writer import column_keys
from .screening import GROUP_HINT, recurring_ids, why_drop
from .split_column import SplitColumn
from .type_inference import (
    ColumnStats,
    UnusableColumn,
    categorical_column,
    has_numbered_classes,
    infer_column,
    spellings,
)

_UNNAMED = re.compile(r"|unnamed: \d+|__index_level_\d+__")

Opener = Callable[[], AbstractContextManager[Source]]
"""A table is read twice: to see what its columns are, and to parse them."""


@dataclass(frozen=True)
class Choices:
    """What the author of a task may settle. The rest is worked out from the table."""

    metric: str | None = None
    """It also says whether the target holds classes."""
    threshold: Decimal | float | str | None = None
    categories: tuple[str, ...] = ()
    """Columns that hold categories, whatever they look like."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out."""
    keep: tuple[str, ...] = ()
    """Columns to keep although they look like identifiers, or are constant."""
    test: float = 0.2
    private: float = 0.2
    seed: int = 0
    part_repeats: bool = False
    """Whether identical rows may fall on different sides of the split."""
    hide_test: bool = True
    """Whether students get the training rows only."""
    group: str | None = None
    """A column such as a patient's id. Its rows of one value stay on one side, and it is no input."""
    time_order: str | None = None
    """A column of dates or numbers. The test and private rows are the latest by it, and it is no input."""
    positive: str | None = None
    """For F1: the class that is looked for. By default it is 1, yes or true, or else the rarer."""


@dataclass(frozen=True, eq=False)
class Draft:
    keys: dict[str, Any]
    """Those of a task file, but for the threshold and the table's file."""
    values: np.ndarray
    notes: list[str]


def draft(open_source: Opener, target: str, choices: Choices, hints: TableHints) -> Draft:
    if choices.metric not in (None, *METRICS):
        raise UnusableTask(f"metric: expected one of {', '.join(METRICS)}, not {choices.metric!r}")
    if choices.group is not None and choices.time_order is not None:
        raise UnusableTask(
            "give --group or --time-order, not both: which will the new rows be, other groups or later?"
        )
    split_by = [name for name in (choices.group, choices.time_order) if name is not None]
    with open_source() as source:
        names, start = _header(source, target, hints)
        (aim,), asked, ignored, kept = (
            _places(names, wanted) for wanted in ([target], choices.categories, choices.ignore, choices.keep)
        )
        if (apart := _places(names, split_by)) & {aim, *kept}:
            raise UnusableTask(
                f"the rows are split by {split_by[0]}, so it can be neither the target nor kept as an input"
            )
        all_stats = _column_stats(source, start, names, (ignored | apart) - {aim}, hints)
        declared: dict[int, tuple[str, ...]] = dict.fromkeys(asked, ()) | source.categories
        target_column, notes = _target(all_stats.pop(aim), choices.metric, declared.get(aim))
        columns, left_out = _inputs(all_stats, declared, is_split=bool(apart))
    columns = dict(sorted((columns | {aim: target_column}).items()))
    with open_source() as source:
        values = parse(source, start, len(names), columns, hints)
    by = None
    for at in apart:
        with open_source() as source:
            blocks, is_time = source.blocks(start, len(names)), choices.time_order is not None
            filled_blocks = (block for block in blocks if len(block.lines))
            by = SplitColumn.read(names[at], at, filled_blocks, source.unit, hints.missing, is_time=is_time)

    def without(reasons: dict[int, str]) -> tuple[dict[int, Column], np.ndarray]:
        left_out.extend(
            f"{names[at]} {why}, and is left out. --keep takes it." for at, why in reasons.items()
        )
        if len(columns) - len(reasons) < 2:
            raise UnusableTask(
                " ".join([f"no column is left from which to predict {names[aim]}.", *left_out[:5]])
            )
        taken = [place not in reasons for place in columns]
        return dict(compress(columns.items(), taken)), values.T[taken].T if reasons else values

    notes += [] if by else recurring_ids(list(columns.values()), values, target_column)
    columns, values = without(_columns_to_drop(columns, values, {aim, *kept}))
    targets = values[:, list(columns).index(aim)]
    if len(gaps := np.flatnonzero(np.isnan(targets))):
        raise UnusableTask(
            f"row {gaps[0]} (counted from 0) has no {names[aim]}: fill it in, or remove the row"
        )
    if by:
        split, rule, of_split = _split_by(by, targets, target_column, choices)
    else:
        rule, (split, of_split) = {}, _split(list(columns.values()), values, target_column, choices)
    unlisted = []
    if withheld := [rows for part, rows in split.items() if part == "private" or choices.hide_test]:
        public = np.delete(np.arange(len(values)), np.concatenate(withheld))
        columns, values = without(_columns_to_drop(columns, values, {aim, *kept}, public))
        unlisted = _forget_private_categories(columns, values, public)
    data = hints.given() | ({"unlisted": "missing"} if unlisted else {})
    keys = {
        "target": names[aim],
        "metric": choices.metric or ("accuracy" if target_column.categories else "rmse"),
        **_positive(target_column, targets, choices),
        "data": data | {"rows": len(values), "values_sha256": values_hash(values)},
        "columns": column_keys(list(columns.values())),
        "split": {"hide_test": choices.hide_test}
        | {part: entries(rows) for part, rows in split.items()}
        | rule,
    }
    return Draft(keys, values, [*left_out, *_of_categories(columns.values(), unlisted), *notes, *of_split])


def _positive(target: Column, targets: np.ndarray, choices: Choices) -> dict[str, str]:
    """The task file's key, if it has one."""
    if choices.positive is not None:
        found = category_of(target, choices.positive) if target.categories else None
        return {"positive": choices.positive if found is None else target.categories[found]}
    if not choices.metric or METRICS[choices.metric].positive is None:
        return {}
    usual = [word for word in target.categories if plain(word) in ("1", "yes", "true", "positive")]
    if usual and "2" not in target.categories:
        return {"positive": usual[0]}
    return {"positive": target.categories[int(2 * np.count_nonzero(targets) <= len(targets))]}


def _columns_to_drop(
    columns: dict[int, Column], values: np.ndarray, kept: set[int], public: np.ndarray | None = None
) -> dict[int, str]:
    """By place, why a column is to be left out: for all its rows, or else for its `public` ones."""
    reasons = {}
    for (place, column), cells in zip(columns.items(), values.T, strict=True):
        may_identify = public is None and not column.categories and len(columns) > 2
        shown = cells if public is None else cells[public]
        if place not in kept and (why := why_drop(column.name, shown, may_identify=may_identify)):
            reasons[place] = why if public is None else f"{why} in the rows that students get"
    return reasons


def _forget_private_categories(
    columns: dict[int, Column], values: np.ndarray, public: np.ndarray
) -> list[str]:
    """Make each column anew of the categories that public rows have. Gives those in which others occurred."""
    changed = []
    for (place, column), cells in zip(columns.items(), values.T, strict=True):
        shown = positions_in(cells[public]) if column.categories else []
        if 0 < len(shown) < len(column.categories):
            columns[place] = anew = categorical_column(
                column.name, tuple(column.categories[at] for at in shown)
            )
            changed += [column.name] if len(shown) < len(positions_in(cells)) else []
            cells[:] = recoded(cells, [category_of(anew, word) for word in column.categories])
    return changed


def _of_categories(columns: Collection[Column], unlisted: list[str]) -> list[str]:
    blank = [column for column in columns if BLANK in column.categories]
    notes = {
        "These mix numbers and ranges, and are read as ordered categories": [
            f"{column.name} ({listed(column.categories, 6)})"
            for column in columns
            if column.numbers
            and any(map(is_range, column.categories))
            and all(map(bounds, column.categories))
        ],
        "These hold one word or nothing, and are read as ticked or not": [
            column.name for column in blank if len(column.categories) == 2
        ],
        f"In these, a cell that is empty or says NA or the like is a category of its own, {BLANK}": [
            column.name for column in blank if len(column.categories) > 2
        ],
        "In these, categories of rows that students don't get are not listed, and count as missing": unlisted,
    }
    return [f"{note}: {listed(names)}." for note, names in notes.items() if names]


def _split_by(
    by: SplitColumn, targets: np.ndarray, target: Column, choices: Choices
) -> tuple[dict[str, np.ndarray], dict[str, Any], list[str]]:
    """The test and the private rows, the other keys of [split], and a note on them."""
    split, blocks = by.split(
        targets,
        are_classes=bool(target.categories),
        test=choices.test,
        private=choices.private,
        seed=choices.seed,
    )
    train = np.concatenate(blocks)
    if target.categories and len(unseen := np.setdiff1d(targets, targets[train])):
        raise UnusableTask(
            f"split by {by.name}, no training row is of the class {target.categories[int(unseen[0])]!r}, so "
            "no model could learn it: remove its rows, or hold out less with --test and --private"
            + ", or try another --seed"
            * (not by.is_time)
        )
    rule = {"time_order" if by.is_time else "group": by.name, "blocks": list(map(entries, blocks))}
    return split, rule, [by.in_words({"train": train} | split)]


def _split(
    columns: list[Column], values: np.ndarray, target: Column, choices: Choices
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The test and the private rows, and a note if some rows are identical."""
    targets, are_classes = values[:, columns.index(target)], bool(target.categories)
    # By name, so that the order of a table's columns has no say in its split.
    by_name = sorted(range(len(columns)), key=lambda place: plain(columns[place].name))
    hashes = row_hashes(
        [values[:, place] for place in by_name], choices.seed, part_repeats=choices.part_repeats
    )
    split = split_rows(hashes, targets, are_classes=are_classes, test=choices.test, private=choices.private)
    if not (repeated := np.count_nonzero(np.diff(np.sort(hashes)) == 0)):
        return split, []
    note = f"Rows that repeat another: {repeated:,}. Identical rows are on one side of the split."
    if repeated > len(hashes) / 2:
        note += (
            " So a model is tested only on cases that it has never seen. If the repeats are separate "
            "observations, not copies, give --part-repeats."
        )
    return split, [note]


def _header(source: Source, target: str, hints: TableHints) -> tuple[list[str], int]:
    """The columns' names, and the place in the source's head of the first row of data."""
    at = header_place(source, {target: ()}, hints)
    if at is None:
        start, width = below_titles(source)
        return numbered(width), start
    line = source.head[at][0]
    names = [" ".join(unquoted(cell).split()) for cell in header_cells(source, at)]
    if not (source.has_header or hints.header_line):
        below_full_row = len(names) > 2 and any(
            filled(r) == len(names) and all(r) for _, r in source.head[:at]
        )
        is_named = number(target) is None and bool(named(names, {target: ()}))
        if below_full_row or not (
            is_named or is_header(names) or 2 * sum(number(n) is None for n in names) > len(names)
        ):
            raise UnreadableTable(
                f"{source.unit} {line} doesn't look like a header that names {target!r}: give its line with "
                f"{option('header_line', 'N')}. For a table without one, give --header-line 0, and a target "
                f"such as column{len(names)}"
            )
    seen = set()
    for key in map(plain, names):
        if key in seen and not _UNNAMED.fullmatch(key):
            raise UnreadableTable(f"the header has {key!r} twice: rename or remove one")
        seen.add(key)
    return names, at + 1


def _places(names: list[str], wanted: Iterable[str]) -> set[int]:
    places = set()
    for name in wanted:
        if not (found := named(names, {name: ()})):
            remedy = f". To say what parts them, give {option('delimiter', 'CHARACTER')}" * (len(names) == 1)
            raise UnreadableTable(
                f"it has no column {name!r}{did_you_mean(name, names)}; "
                f"it has {listed(map(repr, names))}{remedy}"
            )
        places.add(found[name][0])
    return places


def _column_stats(
    source: Source, start: int, names: list[str], ignored: set[int], hints: TableHints
) -> dict[int, ColumnStats]:
    missing = set(map(plain, hints.missing))
    all_stats = {
        place: ColumnStats(name, source.unit, missing)
        for place, name in enumerate(names)
        if place not in ignored
    }
    for block in data_blocks(source, start, len(names), first_is_label=True):
        for place, stats in all_stats.items():
            stats.add(block.columns[place], block.lines)
    return all_stats


def _inputs(
    all_stats: dict[int, ColumnStats], declared: dict[int, tuple[str, ...]], *, is_split: bool
) -> tuple[dict[int, Column], list[str]]:
    """The columns that can be parsed, and a note on each that can't."""
    columns, notes, empty = {}, [], []
    for place, stats in all_stats.items():
        is_empty = not stats.numbers and not stats.words
        if _UNNAMED.fullmatch(plain(stats.name)):
            notes += [] if is_empty else [f"Column {place + 1} has no name, and is left out."]
            continue
        if is_empty:
            empty.append(stats.name)
            continue
        try:
            columns[place] = infer_column(stats, declared.get(place))
        except UnusableColumn as unusable:
            notes.append(f"{stats.name} {unusable}. It is left out; --categories takes it.")
            if not is_split:
                notes[-1] += _as_split_column(stats)
        except UnreadableTable as error:
            raise UnreadableTable(f"{error}; to leave it out, --ignore") from None
    if empty:
        notes.append(f"These are empty, and are left out: {listed(empty)}.")
    return columns, notes


def _as_split_column(stats: ColumnStats) -> str:
    """What to add of a column of words that is left out, if the rows may have to be split by it."""
    option_value = as_argument(stats.name)
    if 2 * sum(map(is_date, stats.words)) > len(stats.words):
        return f" If the model is to predict later rows, give --time-order {option_value}."
    recurs = 2 * sum(count > 1 for count in stats.words.values()) > len(stats.words)
    return f" Its values recur. {GROUP_HINT.format(option_value)}" * recurs


def _target(
    stats: ColumnStats, metric: str | None, declared: tuple[str, ...] | None
) -> tuple[Column, list[str]]:
    may_be_classes = [cell for cell in stats.gaps if stats.words and plain(cell) in {"na", "n/a", "null"}]
    if declared == () and may_be_classes:
        declared = tuple(in_order(spellings(stats.words + Counter(may_be_classes))))
    for cell, line in stats.gaps.items():
        if plain(cell) not in map(plain, declared or ()):
            raise UnreadableTable(
                f"{stats.unit} {line} has no {stats.name}: fill it in, or remove the row"
                + f". If {cell!r} is a class, give --categories {stats.name!r}" * (cell in may_be_classes)
            )
    if len(set(map(plain, (*stats.words, *stats.gaps)))) + len(stats.values) < 2:
        raise UnreadableTable(f"the target {stats.name} is the same in every row: choose another")
    wants_classes = METRICS[metric].is_classification if metric else None
    notes: list[str] = []
    if wants_classes is False:
        return Column(name=stats.name), notes
    if declared is None and not stats.words and (wants_classes or has_numbered_classes(stats)):
        declared = ()
        if not wants_classes and len(stats.values) > 2:
            notes = [
                f"The {len(stats.values)} values of {stats.name} are taken for classes. "
                "If they are amounts, give --metric rmse."
            ]
    if declared:  # a class that no row has would only cost parameters
        seen = {*map(plain, (*stats.words, *stats.gaps)), *stats.values}
        declared = tuple(word for word in declared if plain(word) in seen or number(word) in seen)
    try:
        return infer_column(stats, declared), notes
    except UnusableColumn as unusable:
        raise UnreadableTable(
            f"the target {stats.name} {unusable}. Choose another, or give --categories {stats.name!r}"
        ) from None
