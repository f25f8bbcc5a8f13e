"""Model files in and out, and the grader."""

from .card import Card
from .errors import UnreadableModel
from .formats import SUFFIXES, read_model, write_model
from .grading import Declaration, Grade, grade
from .model import Model
from .prediction import Predictions, predict_table

__all__ = [
    "SUFFIXES",
    "Card",
    "Declaration",
    "Grade",
    "Model",
    "Predictions",
    "UnreadableModel",
    "grade",
    "predict_table",
    "read_model",
    "write_model",
]
