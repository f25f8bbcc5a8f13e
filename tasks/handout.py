"""Writing a task's rows to train on elsewhere, and a copy of the task to hand out."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ..common.atomic_write import check_free, writing
from ..common.text import as_cell, csv_line
from .errors import UnusableTask
from .preprocessing import InputForm
from .row_ranges import entries
from .store import values_hash
from .tables.categories import category_of
from .tables.limits import chunks
from .task import Part, Task
from .toml_writer import column_keys, task_text

_NOT_COPIED = {"format", "ignore", "columns", "data", "split", "references"}
_FILLED = "(missing)"


def export(
    task: Task,
    folder: str | Path,
    form: InputForm | None = None,
    *,
    private: bool = False,
    replace: bool = False,
) -> list[Path]:
    """Write train.csv and test.csv, and private.csv if asked: a header, the inputs, then the target."""
    if private and not task.has_private_rows:
        raise UnusableTask(f"{task.name} has no private rows")
    paths = {part: Path(folder, f"{part}.csv") for part in _parts(private)}
    check_free(paths.values(), replace=replace)
    form = form or task.form()
    encoder = task.encoder(form)
    scaler = task.scaler(encoder, form.scaling)
    header = [*task.public_encoder(encoder).names, task.target.name]
    for part, path in paths.items():
        targets = task.targets(part)
        blocks = ([*scaler(inputs).T, targets[rows]] for rows, inputs in task.encoded(part, encoder))
        _write_csv(path, header, blocks, replace)
    return list(paths.values())


def copy_task(task: Task, folder: str | Path, *, private: bool = False, replace: bool = False) -> list[Path]:
    """Write a task file and its table, which need nothing else, and give their two paths.

    Unless `private` is set this is the students' copy, without the private rows or the categories that only
    they have. It grades every model as the task does. Ignored columns are left out, and rows numbered anew.
    """
    stem = re.sub(r"[^\w.-]+", "-", task.name).strip(".-") or "task"
    paths = [Path(folder, f"{stem}.toml"), Path(folder, f"{stem}-table.csv")]
    if not private and (left := Path(folder, "private.csv")).exists():
        raise UnusableTask(f"{left} would reach the students too: choose another folder")
    check_free(paths, replace=replace)
    about, parts = task.definition, _parts(private)
    if {path.resolve() for path in paths} & {
        Path(own).resolve() for own in (task.source, about.data.file or "")
    }:
        raise UnusableTask(f"a copy in {folder} would replace the task itself: choose another folder")
    kept = np.sort(np.concatenate([task.rows[part] for part in parts]))
    places = [place for place, name in enumerate(about.columns) if name not in about.ignore]
    names = [name for name in about.columns if name not in about.ignore]
    columns = list(map(about.columns.__getitem__ if private else task.public_column, names))
    values = task.table[np.ix_(kept, np.array(places))]
    # Where an empty cell is a category, one that is to be filled in needs a word.
    gaps = [
        _FILLED if category_of(column, "") is not None and np.isnan(cells).any() else None
        for column, cells in zip(columns, values.T, strict=True)
    ]
    keys = about.model_dump(exclude=_NOT_COPIED, exclude_defaults=True) | {
        "data": {
            "file": paths[1].name,
            "decimal": ".",
            **({"missing": [_FILLED]} if any(gaps) else {}),
            "rows": len(kept),
            "values_sha256": values_hash(values),
        },
        "columns": column_keys(columns),
        "split": {
            part: entries(np.searchsorted(kept, task.rows[part]))
            for part in parts[1:]
            if len(task.rows[part])
        },
    }
    if about.marks.by == "references":
        keys["references"] = [one.model_dump(exclude={"file"}) for one in about.references]
    words = [
        np.array([*map(as_cell, column.categories), gap]) for column, gap in zip(columns, gaps, strict=True)
    ]
    blocks = (
        [
            cells if len(labels) == 1 else labels[np.nan_to_num(cells, nan=-1).astype(np.intp)]
            for cells, labels in zip(values[rows].T, words, strict=True)
        ]
        for rows in chunks(*values.shape)
    )
    _write_csv(paths[1], names, blocks, replace)
    with writing(paths[0], replace=replace) as draft:
        draft.write_text(task_text(keys), encoding="utf-8")
    return paths


def _parts(private: bool) -> list[Part]:
    return ["train", "test", "private"] if private else ["train", "test"]


def _write_csv(path: Path, header: list[str], blocks: Iterable[Sequence[np.ndarray]], replace: bool) -> None:
    """Each block is a list of columns. A NaN or None is left empty."""
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    with writing(path, replace=replace) as draft, draft.open("wb") as file:
        file.write(f"{csv_line(header)}\n".encode())
        for columns in blocks:
            arrays = [pa.array(column, from_pandas=True) for column in columns]
            write_csv(pa.table(arrays, header), file, WriteOptions(include_header=False))
