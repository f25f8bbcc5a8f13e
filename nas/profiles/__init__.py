"""All that differs between a small table and a large one."""

from ...tasks import Task, UnusableTask
from ...tasks.tables.limits import MAX_COLUMNS
from .base import Profile
from .large import LargeTable
from .small import SmallTable

MAX_SMALL_ROWS = 3000
"""The profiles scale with different rounding, so a change to this needs a new `TRAINER_VERSION`."""


def profile_for(task: Task, cache_bytes: int = 0) -> Profile:
    if len(task.columns) > MAX_COLUMNS:
        raise UnusableTask(
            f"netgolf trains dense networks over at most {MAX_COLUMNS:,} pixel values, and {task.name}'s "
            f"images have {len(task.columns):,}: train a convolutional network in Keras or PyTorch"
        )
    return LargeTable(task, cache_bytes) if len(task.rows["train"]) > MAX_SMALL_ROWS else SmallTable(task)
