"""Writing a task's rows to train on elsewhere, and a copy of the task to hand out."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..common.atomic_write import check_free, writing
from ..common.text import as_cell, csv_line
from .data import Part
from .errors import UnusableTask
from .images.npz import write_npz
from .images.store import images_hash
from .preprocessing import InputForm
from .row_ranges import entries
from .store import values_hash
from .tables.categories import category_of
from .tables.column import Column
from .tables.limits import chunks
from .task import Task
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
    """Write train.csv and test.csv, and private.csv if asked: a header, the inputs, then the target.

    Images go in train.npz and so on, as `x`, `y` and the names of the `classes`.
    That is all that this copy of the task has, hidden or not. For students there is `copy_task`.
    """
    if private and not task.has_private_rows:
        raise UnusableTask(f"{task.name} has no private rows")
    paths = {part: Path(folder, part + _suffix(task)) for part in _parts(task, private)}
    _check_free(task, paths.values(), replace)
    _write_parts(task, paths, form or task.form(), replace)
    return list(paths.values())


def copy_task(
    task: Task,
    folder: str | Path,
    form: InputForm | None = None,
    *,
    private: bool = False,
    replace: bool = False,
) -> list[Path]:
    """Write a task file and its rows, which need nothing else, and give their paths, the task file's first.

    Unless `private` is set this is the students' copy: train.csv, and test.csv unless that is hidden, with
    nothing that comes from other rows. Its task file reads those two. If they are to be in another `form`, it
    reads NAME-train.csv and NAME-test.csv. On these rows it grades every model as the task does.
    """
    if private:
        return grader_copy(task, folder, private=True, replace=replace)
    file, table = _paths(task, folder)
    parts, is_plain = task.public_parts, form in (None, task.form())
    _check_form(task, form)
    shown = {part: Path(folder, part + _suffix(task)) for part in parts}
    read = shown if is_plain else {part: file.with_name(f"{file.stem}-{part}.csv") for part in parts}
    paths = list(dict.fromkeys([file, *read.values(), *shown.values()]))
    _check_free(task, paths, replace)
    withheld = [
        Path(folder, f"{start}{part}{_suffix(task)}")
        for part in task.rows
        for start in ("", f"{file.stem}-")
        if part not in parts
    ]
    own = task.definition.data.file
    models = [one.file for one in task.definition.references if one.file]
    withheld += [model for model in models if model.resolve().is_relative_to(file.parent.resolve())]
    for left in *withheld, table, *([own] if own and own.parent.resolve() == file.parent.resolve() else []):
        if left.exists():
            raise UnusableTask(f"{left} would reach the students too: choose another folder")
    _write_parts(task, read, task.form(), replace)
    if form and not is_plain:
        _write_parts(task, shown, form, replace)
    if task.image_shape:
        every = (np.concatenate(list(map(of, parts))) for of in (task.images, task.targets))
        hashed = images_hash(*every)
    else:
        hashed = values_hash(np.concatenate([task.filled(part) for part in parts]))
    data = {"file": read["train"].name, "exported": True}
    split = task.split_keys(task.rows["train"])
    if "test" in read:
        data["test_file"] = read["test"].name
        split["test"] = entries(len(task.rows["train"]) + np.arange(len(task.rows["test"])))
    columns = [task.public_column(name) for name in (*task.listed_columns, task.target.name)]
    marked = [one for one in task.definition.references if one.mark is not None]
    references = [
        one.model_dump(exclude={"file"}) for one in marked if task.definition.marks.by == "references"
    ]
    _write_task(task, file, data | {"values_sha256": hashed}, columns, split, references, replace)
    return paths


def grader_copy(task: Task, folder: str | Path, *, private: bool, replace: bool = False) -> list[Path]:
    """Write a task file and one table, hidden test rows included, for a server or an autograder.

    Ignored columns are left out, and rows numbered anew. The references' files are named, but not copied.
    """
    task.require_test_rows()
    paths, about, parts = _paths(task, folder), task.definition, _parts(task, private)
    _check_free(task, paths, replace)
    kept = np.sort(np.concatenate([task.rows[part] for part in parts]))
    columns = [task.public_column(name, parts) for name in about.columns if name not in about.ignore]
    data = (_write_images if task.image_shape else _write_table)(task, paths[1], kept, columns, replace)
    split = task.split_keys(kept) | {
        part: entries(np.searchsorted(kept, task.rows[part])) for part in parts[1:]
    }
    references = [
        one.model_dump()
        | {
            "file": one.file
            and (one.file.name if one.file.parent == Path(folder).absolute() else str(one.file))
        }
        for one in about.references
    ]
    _write_task(task, paths[0], data, columns, split, references, replace)
    return paths


def _write_table(
    task: Task, path: Path, kept: np.ndarray, columns: list[Column], replace: bool
) -> dict[str, Any]:
    """Those rows of the table. Gives the keys by which a task file reads them."""
    about = task.definition
    places = [place for place, name in enumerate(about.columns) if name not in about.ignore]
    values = task.table[np.ix_(kept, np.array(places))]
    # Where an empty cell is a category, one that is to be filled in needs a word.
    gaps = [
        _FILLED if category_of(column, "") is not None and np.isnan(cells).any() else None
        for column, cells in zip(columns, values.T, strict=True)
    ]
    data = {
        "file": path.name,
        "decimal": ".",
        **({"missing": [_FILLED]} if any(gaps) else {}),
        "rows": len(kept),
        "values_sha256": values_hash(values),
    }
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
    _write_csv(path, [column.name for column in columns], blocks, replace)
    return data


def _write_images(
    task: Task, path: Path, kept: np.ndarray, columns: list[Column], replace: bool
) -> dict[str, Any]:
    pixels, labels = (array[task.table[kept, -1].astype(np.intp)] for array in task.stored_images)
    with writing(path, replace=replace) as draft:
        write_npz(draft, pixels, labels, columns[0].categories)
    return {"file": path.name, "values_sha256": images_hash(pixels, labels)}


def file_stem(task: Task) -> str:
    return re.sub(r"[^\w.-]+", "-", task.name).strip(".-") or "task"


def _parts(task: Task, private: bool) -> list[Part]:
    return [part for part, rows in task.rows.items() if len(rows) and (private or part != "private")]


def _paths(task: Task, folder: str | Path) -> list[Path]:
    stem = file_stem(task)
    return [
        Path(folder, f"{stem}.toml"),
        Path(folder, f"{stem}-images.npz" if task.image_shape else f"{stem}-table.csv"),
    ]


def _suffix(task: Task) -> str:
    return ".npz" if task.image_shape else ".csv"


def _check_form(task: Task, form: InputForm | None) -> None:
    if task.image_shape and form not in (None, task.form()):
        raise UnusableTask(
            "images are written whole, as bytes: leave out --columns, --encoding and --scaling"
        )


def _check_free(task: Task, paths: Collection[Path], replace: bool) -> None:
    data = task.definition.data
    own = {Path(one).resolve() for one in (task.source, data.file, data.test_file) if one}
    if taken := [path for path in paths if path.resolve() in own]:
        raise UnusableTask(f"writing {taken[0]} would replace the task itself: choose another folder")
    check_free(paths, replace=replace)


def _write_task(
    task: Task,
    path: Path,
    data: dict[str, Any],
    columns: list[Column],
    split: dict[str, Any],
    references: list[dict[str, Any]],
    replace: bool,
) -> None:
    about = task.definition
    keys = about.model_dump(exclude=_NOT_COPIED, exclude_defaults=True)
    keys |= {"data": data, "columns": column_keys(columns), "split": split}
    keys |= {"references": references} if references else {}
    with writing(path, replace=replace) as draft:
        draft.write_text(task_text(keys), encoding="utf-8")


def _write_parts(task: Task, paths: dict[Part, Path], form: InputForm, replace: bool) -> None:
    if task.image_shape:
        _check_form(task, form)
        for part, path in paths.items():
            with writing(path, replace=replace) as draft:
                classes = task.public_column(task.target.name).categories
                write_npz(draft, task.images(part), task.targets(part), classes)
        return
    encoder = task.encoder(form)
    scaler, shown = task.scaler(encoder, form.scaling), task.public_encoder(encoder)
    if set(paths) <= set(task.public_parts):
        encoder = shown  # a column that is empty in these rows is filled with a placeholder's code
    for part, path in paths.items():
        targets = task.targets(part)
        blocks = ([*scaler(inputs).T, targets[rows]] for rows, inputs in task.encoded(part, encoder))
        _write_csv(path, [*shown.names, task.target.name], blocks, replace)


def _write_csv(path: Path, header: list[str], blocks: Iterable[Sequence[np.ndarray]], replace: bool) -> None:
    """Each block is a list of columns. A NaN or None is left empty."""
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    with writing(path, replace=replace) as draft, draft.open("wb") as file:
        file.write(f"{csv_line(header)}\n".encode())
        for columns in blocks:
            arrays = [pa.array(column, from_pandas=True) for column in columns]
            write_csv(pa.table(arrays, header), file, WriteOptions(include_header=False))
