"""What is asked: task files, their tables and splits, input forms, metrics and rules."""

from .columns import Column
from .definition import builtin_names
from .errors import UnreadableTable, UnusableTask
from .export import copy_task, export
from .forms import Encoder, Encoding, InputForm, Scaler, Scaling
from .hints import TableHints
from .rules import Check
from .task import Part, Task, load_task

__all__ = [
    "Check",
    "Column",
    "Encoder",
    "Encoding",
    "InputForm",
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
]
