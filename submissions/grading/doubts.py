"""What a grade says at its top where its score may not be the one that the model's author measured."""

from collections.abc import Iterator

import numpy as np

from ...tasks import Task
from .declaration import WHERE
from .input_pipeline import CELLS_KEPT, InputPipeline
from .inputs import zeros
from .inputs.residuals import Fit
from .inputs.selection import shows_training

IN_STEP = 0.5
"""A correlation with the target that shows a regression to be trained."""
OTHER_SCORE = "If you measured another score,"


def doubts(task: Task, pipeline: InputPipeline, outputs: np.ndarray, *, misses: bool) -> Iterator[str]:
    """`outputs` are for the training rows. `misses` is whether some score misses the threshold."""
    yield from pipeline.doubts
    if pipeline.doubtful_zeros:
        yield zeros.doubt(pipeline.doubtful_zeros, None)
    if misses and _is_on_another_scale(task, pipeline, outputs):
        yield (
            "Its outputs follow the target, but on another scale. Only standard and minmax scaling of the "
            "target are undone for you. If you divided it or took its logarithm, undo that inside the model: "
            "multiply the last layer's weights and bias, or end with exp."
        )
        return
    scaling = pipeline.form.scaling
    is_guessed = pipeline.scalings_tried > 1 and (misses or pipeline.scalings_passing > 1)
    skips_dummies = misses and scaling == "standard" and pipeline.form.encoding == "onehot"
    if not (is_guessed or skips_dummies) or _is_settled(task, pipeline, outputs):
        return
    if is_guessed:
        yield (
            f"It fits the training rows loosely, so its scaling may not be {scaling}. {OTHER_SCORE} declare "
            f'`scaling = "none"`, "standard" or "minmax" {WHERE}. For any other scaler, declare offset '
            "and scale. Anything else, such as scaling each row, belongs inside the model."
        )
    if skips_dummies:
        yield (
            f"Its one-hot columns were left as 0 and 1. {OTHER_SCORE} and scaled those too, declare your "
            "scaler's offset and scale in place of scaling."
        )


def _is_on_another_scale(task: Task, pipeline: InputPipeline, outputs: np.ndarray) -> bool:
    if task.target.categories:
        return False
    truth, values = task.targets("train"), pipeline.decoder.answers(outputs)
    if shows_training(task, task.metric.to_error(task.metric.score(values, truth))):
        return False
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(values, truth)[0, 1] > IN_STEP)


def _is_settled(task: Task, pipeline: InputPipeline, outputs: np.ndarray) -> bool:
    """On a large table, finding that out would take longer than the grade."""
    if len(outputs) * len(pipeline.encoder.names) > CELLS_KEPT:
        return True
    return Fit.of(task, pipeline.encoder, pipeline.decoder, outputs).is_settled
