"""Making a task from anyone's own table: as a task file, or in memory."""

import dataclasses
import os
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.atomic_write import check_free, writing
from ...common.text import plain
from ..definition import checked_definition
from ..errors import UnusableTask
from ..tables.formats import open_source
from ..tables.options import TableHints
from ..task import Task, load_task
from ..toml_writer import task_text
from .draft import Choices, Draft, draft
from .screening import cautions
from .threshold import propose_threshold

_COMMENTS = {
    "data": ["If the table changes, its hash no longer fits, and the task must be made again."],
    "columns": [
        "{} holds numbers. A missing cell takes the training rows' median or commonest category,",
        "unless (blank) is listed.",
    ],
    "split": [
        "Rows are counted from 0 below the header, and all that are not listed are training rows.",
        "With hide_test, task export --for-students and a course's server give out the training rows only.",
    ],
    "limits": ["What a model may not exceed."],
}


@dataclass(frozen=True)
class NewTask:
    task: Task
    notes: tuple[str, ...]
    """What was left out or assumed, and what the author should look into."""
    proposal: str | None
    """How the threshold came about, unless it was chosen."""


def new_task(
    table: str | Path,
    target: str,
    out: str | Path,
    choices: Choices | None = None,
    hints: TableHints | None = None,
    *,
    replace: bool = False,
) -> NewTask:
    """Write a task file for a table, which stays where it is."""
    table, out, choices, hints = Path(table), Path(out), choices or Choices(), hints or TableHints()
    if out.suffix.lower() != ".toml":
        raise UnusableTask(f"the name {out} must end in .toml")
    check_free([out], replace=replace)
    if table.exists() and not table.is_file():
        raise UnusableTask(
            f"{table} is not a file, and a task reads its table again and again: save it as one"
        )
    drafted = draft(lambda: open_source(table, {target: ()}, hints), target, choices, hints)
    made = _finished(drafted, out.stem, choices)
    about, file = made.task.definition, table.resolve()
    with suppress(ValueError):  # on another drive
        file = Path(os.path.relpath(file, out.parent.resolve()))
    keys: dict[str, Any] = {
        "target": about.target,
        "metric": about.metric,
        **about.model_dump(include={"positive"}, exclude_none=True),
        "threshold": about.threshold,
        "ignore": [],
    }
    keys |= drafted.keys | {"metric": about.metric, "data": {"file": file.as_posix(), **drafted.keys["data"]}}
    keys["limits"] = about.limits.model_dump(exclude={"all_columns"}, exclude_none=True)
    keys["split"] = keys.pop("split")  # the longest part goes last
    comments = _COMMENTS | {
        "": ["A netgolf task. The model with the fewest parameters that meets the threshold wins."],
        "threshold": ["It must hold on the training and on the test rows.", *filter(None, [made.proposal])],
        "ignore": ["Columns that no model may take.", *made.notes],
    }
    if about.split.blocks:
        blocks = "Cross-validation holds out whole blocks of training rows, which no group or time crosses."
        comments["split"] = [*comments["split"], blocks]
    with writing(out, replace=replace) as path:
        path.write_text(task_text(keys, comments), encoding="utf-8")
    return NewTask(load_task(out).with_table(made.task.table), made.notes, made.proposal)


def task_from_data(
    inputs: Any, target: Any, choices: Choices | None = None, *, name: str = "data", groups: Any = None
) -> NewTask:
    """A task on an array or a data frame, which touches no file.

    `target` names one of the columns, or holds a value for each row. An array's columns are x0, x1 ...
    `groups` holds each row's group, in place of a column that `choices.group` names.
    """
    import pandas as pd

    from ..tables.dataframes import as_frame, frame_source

    frame, choices = as_frame(inputs), choices or Choices()

    def joined(cells: Any, noun: str, usual: str) -> str:
        """Add a column to the frame, and give its name."""
        nonlocal frame
        column = pd.Series(cells)
        if len(column) != len(frame):
            raise UnusableTask(
                f"there are {len(frame):,} rows and {len(column):,} {noun}: give one for each row"
            )
        header = column.name if isinstance(column.name, str) and column.name.strip() else usual
        while plain(header) in map(plain, frame.columns):
            header += "_"
        frame = pd.concat(
            [frame.reset_index(drop=True), column.reset_index(drop=True).rename(header)], axis=1
        )
        return header

    if not isinstance(target, str):
        target = joined(target, "targets", "y")
    if groups is not None:
        choices = dataclasses.replace(choices, group=joined(groups, "groups", "group"))
    return _finished(
        draft(lambda: nullcontext(frame_source(frame)), target, choices, TableHints()), name, choices
    )


def _finished(drafted: Draft, name: str, choices: Choices) -> NewTask:
    def task_with(**keys: object) -> Task:
        definition = checked_definition({"name": name, **drafted.keys, **keys}, name)
        return Task(definition, name).with_table(drafted.values)

    task, words = task_with(threshold=str(1 if choices.threshold is None else choices.threshold)), None
    for part, rows in task.rows.items():
        if len(rows):
            task.baseline(part)  # which refuses rows that the metric can't score
    if choices.threshold is None:
        proposal = propose_threshold(task, part_repeats=choices.part_repeats, may_balance=not choices.metric)
        task, words = task_with(threshold=str(proposal.threshold), metric=proposal.metric), proposal.words
    notes = [*cautions(task), *drafted.notes]
    if all(task.metric.meets(task.baseline(part), task.threshold) for part in ("train", "test")):
        remedy = "Make it stricter" if words is None else "Choose another metric"
        notes.append(f"The threshold is met {task.metric.guess}, so any model can pass. {remedy}.")
    return NewTask(task, tuple(notes), words)
