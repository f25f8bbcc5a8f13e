"""Writing a task's rows as CSV files to train on elsewhere."""

import errno
from pathlib import Path

import numpy as np

from .errors import UnusableTask
from .files import writing
from .forms import InputForm
from .task import Part, Task
from .text import as_cell


def export(
    task: Task,
    folder: str | Path,
    form: InputForm | None = None,
    *,
    private: bool = False,
    replace: bool = False,
) -> list[Path]:
    """Write train.csv and test.csv, and private.csv if asked: a header, the inputs, then the target."""
    import pandas as pd

    if private and not len(task.rows["private"]):
        raise UnusableTask(f"{task.name} has no private rows")
    parts: list[Part] = ["train", "test", "private"] if private else ["train", "test"]
    paths = [Path(folder, f"{part}.csv") for part in parts]
    for path in paths:
        if path.exists() and not replace:
            raise FileExistsError(errno.EEXIST, "File exists", str(path))
    form = form or task.form()
    header = [as_cell(name) for name in (*task.encoder(form).names, task.target.name)]
    for part, inputs, path in zip(parts, task.inputs(form, *parts), paths, strict=True):
        frame = pd.DataFrame(np.column_stack([inputs, task.targets(part)]))
        whole = ((frame % 1 == 0) & (frame.abs() < 2**53)).all()
        frame = frame.astype(dict.fromkeys(frame.columns[whole], "int64"))
        with writing(path, replace=replace) as draft:
            frame.to_csv(draft, header=header, index=False, lineterminator="\n")
    return paths
