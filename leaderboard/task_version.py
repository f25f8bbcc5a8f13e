"""Telling whether a stored grade still holds for a task."""

from ..common.hashing import value_hash
from ..tasks import Task
from ..tasks.store import values_hash


def task_version(task: Task) -> str:
    """Changes with anything that could change what is stored, and is the same for a copy of the task."""
    about, names = task.definition, (*task.listed_columns, task.target.name)
    rules = (
        about.model_dump_json(include={"metric", "positive", "within", "limits"}, exclude_none=True),
        str(task.threshold),
        *(["hide_test"] if about.split.hide_test else []),  # a declaration needn't list their categories
        *([task.judged_on] if "train" not in task.judged_on else []),
    )
    columns = [about.columns[name].model_dump_json() for name in names]
    rows = [
        values_hash(task.values(part, names, some)) + part
        for part in task.rows
        for some in task.chunks(part, len(names))
    ]
    if task.image_shape:
        rows += [task.images_hash(part) for part in task.rows]
    return value_hash((rules, columns, rows, 1), 20)
