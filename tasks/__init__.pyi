from .authoring.api import NewTask as NewTask, new_task as new_task, task_from_data as task_from_data
from .authoring.draft import Choices as Choices
from .authoring.images import new_image_task as new_image_task
from .data import Part as Part
from .definition import builtin_names as builtin_names
from .errors import UnreadableTable as UnreadableTable, UnusableTask as UnusableTask
from .handout import copy_task as copy_task, export as export
from .preprocessing import (
    Encoder as Encoder,
    Encoding as Encoding,
    InputForm as InputForm,
    Scaler as Scaler,
    Scaling as Scaling,
)
from .rules import Check as Check
from .tables.column import Column as Column
from .tables.options import TableHints as TableHints
from .task import Task as Task, load_task as load_task
