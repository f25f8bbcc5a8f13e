"""What is asked: task files, their tables and splits, input forms, metrics and rules."""

from typing import TYPE_CHECKING, Any

from .definition import builtin_names
from .errors import UnreadableTable, UnusableTask
from .handout import copy_task, export
from .preprocessing import Encoder, Encoding, InputForm, Scaler, Scaling
from .rules import Check
from .tables.column import Column
from .tables.options import TableHints
from .task import Part, Task, load_task

if TYPE_CHECKING:
    from .authoring.api import NewTask, new_task, task_from_data
    from .authoring.draft import Choices

__all__ = [
    "Check",
    "Choices",
    "Column",
    "Encoder",
    "Encoding",
    "InputForm",
    "NewTask",
    "Part",
    "Scaler",
    "Scaling",
    "TableHints",
    "Task",
    "UnreadableTable",
    "UnusableTask",
    "builtin_names",
    "copy_task",
    "export",
    "load_task",
    "new_task",
    "task_from_data",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """What makes a task is imported on first use, so that grading doesn't wait for it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .authoring import api as making

        return getattr(making, name)
