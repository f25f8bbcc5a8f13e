"""What is asked: task files, their tables and splits, input forms, metrics and rules."""

from .columns import Column
from .definition import builtin_names
from .drafting import Choices
from .errors import UnreadableTable, UnusableTask
from .export import copy_task, export
from .forms import Encoder, Encoding, InputForm, Scaler, Scaling
from .hints import TableHints
from .making import NewTask, new_task, task_from_data
from .rules import Check
from .task import Part, Task, load_task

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
