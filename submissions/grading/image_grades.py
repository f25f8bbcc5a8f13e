"""Running a network on a task's images."""

from dataclasses import replace

import numpy as np

from ...engine import Network
from ...tasks import Task
from ..deadline import expect_rows
from ..model import Model
from .declaration import HOW_TO_DECLARE_PIXELS
from .findings import ImageResults
from .input_pipeline import InputPipeline
from .inputs.pixels import PixelPipeline, best_pipeline
from .output_decoding import OutputDecoder
from .record import Grade

TRAINING_IMAGES = 500
"""So many give the training score, where the task doesn't judge it."""
TRIED = 500
"""About so many more are run to find the scaling."""
MAX_CLASSES = 50
"""With more, a confusion matrix is too large to read or to keep with each grade."""
DENSE_ONLY = (
    "netgolf trains dense networks over the pixels, and no convolutions. A convolutional network from Keras "
    "or PyTorch can usually do as well with far fewer parameters."
)


def images_run(task: Task) -> int:
    """By one grade, roughly."""
    return TRIED + _training_images(task) + len(task.rows["test"])


def _training_images(task: Task) -> int:
    every = len(task.rows["train"])
    return every if "train" in task.judged_on else min(every, TRAINING_IMAGES)


def run_on_images(
    task: Task, network: Network, pipelines: list[InputPipeline], decoders: list[OutputDecoder], blank: Grade
) -> Grade:
    count = _training_images(task)
    expect_rows(images_run(task))
    pipeline, outputs = best_pipeline(task, network, pipelines, decoders, count)
    expect_rows(len(task.rows["test"]))
    given, truth = pipeline.decoder.answers(outputs), task.targets("train")[task.sample("train", count)]
    train, test, notes = task.metric.score(given, truth), None, []
    results = ImageResults(count, ())
    if (tested := pipeline.test_answers(task, network)) is not None:
        test = task.metric.score(tested, task.targets("test"))
        results = ImageResults(count, _confusion(tested, task.targets("test"), len(task.target.categories)))
    if isinstance(pipeline, PixelPipeline):
        results = replace(
            results, layout=pipeline.layout, mean=pipeline.scaling.mean, std=pipeline.scaling.std
        )
        if pipeline.rival:
            notes.append(
                f"The guess is in doubt: it does about as well with {pipeline.rival}. If your own score "
                f"differs, say how you scaled them, {HOW_TO_DECLARE_PIXELS}."
            )
    elif isinstance(network, Model) and network.card:
        notes.append(DENSE_ONLY)
    return replace(
        blank,
        train=train,
        test=test,
        inputs=None if results.layout else pipeline.form,
        own_scaler=pipeline.own_scaler and not results.layout,
        images=results,
        output=pipeline.decoder.name,
        guessed=pipeline.guessed,
        fed=str(pipeline),
        pipeline=pipeline,
        notes=tuple(notes),
    )


def _confusion(given: np.ndarray, truth: np.ndarray, classes: int) -> tuple[tuple[int, ...], ...]:
    if classes > MAX_CLASSES:
        return ()
    counts = np.bincount(truth.astype(np.intp) * classes + given, minlength=classes**2)
    return tuple(map(tuple, counts.reshape(classes, classes).tolist()))
