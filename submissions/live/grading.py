"""Grading a live model's file, with advice in the terms of Python and not of MODEL.toml."""

from dataclasses import replace
from typing import Any

from ...tasks import Task
from ..errors import UnreadableModel
from ..grading.declaration import WHERE, Declaration
from ..grading.grader import grade
from ..grading.record import Grade
from .export import export

AS_KEYWORDS = "In Python, give MODEL.toml's keys as keywords to grade, write_model and submit"
GUESSED = "Its scaling was guessed. If you measured another score, say how you scaled the"
COLUMNS = f'{GUESSED} columns: add scaler=scaler to the call, or scaling="none", "standard" or "minmax".'
PIXELS = f'{GUESSED} pixels: add scaling="none" (0 to 255) or "minmax" (0 to 1) to the call, or mean and std.'


def grade_live(task: Task, model: Any, declared: Declaration, scaler: Any) -> Grade:
    try:
        exported = export(model, task, declared, scaler)
    except UnreadableModel as error:
        return Grade.unmeasured(task, str(error) + f". {AS_KEYWORDS}" * ("MODEL.toml" in str(error)))
    result = grade(task, exported.model)
    doubts = {doubt: _in_python(doubt) for doubt in result.doubts}
    notes = [*(doubts.get(note, note) for note in result.notes), *exported.notes]
    said = Declaration().over_file(exported.model).said()
    is_told = said.keys() & {"scaling", "mean", "std"} or any(
        "scaler=scaler" in doubt for doubt in doubts.values()
    )
    if (
        result.pipeline
        and not is_told
        and (result.guessed if task.image_shape else result.pipeline.scalings_tried > 1)
    ):
        notes.append(PIXELS if task.image_shape else COLUMNS)
    if any("MODEL.toml" in text for text in (result.reason or "", *notes)):
        notes.append(f"{AS_KEYWORDS}.")
    return replace(result, notes=tuple(notes), doubts=tuple(doubts.values()))


def _in_python(doubt: str) -> str:
    return doubt.replace(WHERE, "in the call").replace(
        "offset and scale", "offset and scale (or `scaler=scaler`)"
    )
