"""The page that reports on a search."""

from dataclasses import dataclass

import numpy as np

from ..engine import Network
from ..submissions import Grade
from ..tasks import Task
from . import plots
from .look import plot, render


@dataclass(frozen=True, eq=False)
class SearchStory:
    front: list[tuple[int, float]]
    """(parameters, score)"""
    history: list[tuple[float, int, bool]]
    """(seconds, parameters, whether it passes) of each best so far."""
    curves: np.ndarray
    """Rows of (epoch, training score, test score)."""
    kept_epoch: int
    summary: list[str]
    qualifier_rows: int | None = None
    """The rows of a first round of training, which the curves follow."""


def search_page(task: Task, network: Network, grade: Grade, story: SearchStory) -> str:
    feed, classes, truth = grade.feed, task.target.categories, task.targets("test")
    assert feed
    values = task.values("test", feed.form.columns)
    given = feed.reading.answers(feed.outputs(network, values))
    inputs, spreads = feed.encoder.names, task.scaler(feed.encoder, "standard").scale
    outputs = (
        classes
        if len(classes) > 2
        else [f"{task.target.name} = {classes[1]}" if classes else task.target.name]
    )
    tallest = min(max(len(inputs), len(outputs), *network.hidden_layers), plots.MOST_UNITS)
    scores = [float(grade.train or 0), float(grade.test or 0)]
    confusion = np.zeros((len(classes), len(classes)), int)
    if classes:
        np.add.at(confusion, (truth.astype(int), given), 1)
    return render(
        "search.html",
        task=task,
        grade=grade,
        story=story,
        most_units=plots.MOST_UNITS if tallest == plots.MOST_UNITS else None,
        front=plot(lambda axes: plots.front(axes, task, story.front, network.parameters)),
        progress=plot(lambda axes: plots.progress(axes, story.history)),
        curves=plot(lambda axes: plots.curves(axes, task, story.curves, story.kept_epoch, scores)),
        drawing=plot(
            lambda axes: plots.layers(axes, network, inputs, spreads, outputs), max(2.4, 0.24 * tallest)
        ),
        confusion=list(zip(classes, confusion.tolist(), strict=True)),
        residuals=None
        if classes
        else plot(lambda axes: plots.residuals(axes, task.target.name, given, truth)),
    )
