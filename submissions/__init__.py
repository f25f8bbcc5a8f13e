"""Model files in and out, and the grader.

Names are imported on first use, so that the reading process can be started before anything slow is loaded,
and loads no more than it needs itself.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .card import Card as Card
    from .errors import GradingFault as GradingFault
    from .errors import UnreadableModel as UnreadableModel
    from .grading.declaration import Declaration as Declaration
    from .grading.grader import Grade as Grade
    from .grading.grader import grade as grade
    from .model import Model as Model
    from .prediction import predict_table as predict_table
    from .sandbox.pool import read_model as read_model
    from .sandbox.pool import stop_grading as stop_grading
    from .writing import SUFFIXES as SUFFIXES
    from .writing import write_model as write_model

_HOMES = {
    "Card": "card",
    "Declaration": "grading.declaration",
    "Grade": "grading.grader",
    "GradingFault": "errors",
    "Model": "model",
    "SUFFIXES": "writing",
    "UnreadableModel": "errors",
    "grade": "grading.grader",
    "predict_table": "prediction",
    "read_model": "sandbox.pool",
    "stop_grading": "sandbox.pool",
    "write_model": "writing",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
