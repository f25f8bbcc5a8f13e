"""The page that reports on a search."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..engine import Activate, Dense, Network
from ..submissions import Grade
from ..tasks import Task
from . import plots
from .rendering import render
from .theme import GREY, INK, ORANGE, plot

MAX_WEIGHTS_DRAWN = 1000
"""Of each layer."""


@dataclass(frozen=True, eq=False)
class SearchStory:
    front: list[tuple[int, float]]
    """(size, score), with sizes in the task's measure."""
    winner: tuple[int, float]
    """The same, of the network that the search chose. With private rows it may not be on the front."""
    history: list[tuple[float, int, bool]]
    """(seconds, size, whether it passes) of each best so far."""
    curves: np.ndarray
    """Rows of (epoch, training score, test score)."""
    kept_epoch: int
    summary: list[str]
    qualifier_rows: int | None = None
    """The rows of a first round of training, which the curves follow."""
    file: str | None = None
    """Where the winner was written."""


class Edge(NamedTuple):
    """A weight in the drawing. Its ends are in percent of the width and the height."""

    x1: float
    y1: float
    x2: float
    y2: float
    weight: float
    """As a share of its layer's largest."""


def search_page(task: Task, network: Network, grade: Grade, story: SearchStory) -> str:
    pipeline, truth = grade.pipeline, task.targets("test")
    classes = task.public_column(task.target.name).categories
    assert pipeline
    given = pipeline.decoder.answers(pipeline.outputs(network, task.values("test", pipeline.form.columns)))
    layers = [node.layer for node in network.nodes]
    dense = [layer for layer in layers if isinstance(layer, Dense)]
    activations = [
        after.name if isinstance(after, Activate) else "linear"
        for layer, after in pairwise([*layers, None])
        if isinstance(layer, Dense)
    ]
    kernels = [layer.kernel for layer in dense]
    kernels[0] = kernels[0] * task.scaler(pipeline.encoder, "standard").scale[:, None]
    widths = [network.input_width, *(kernel.shape[1] for kernel in kernels)]
    single_output = f"{task.target.name} = {classes[1]}" if classes else task.target.name
    scores = [float(grade.train or 0), float(grade.test or 0)]
    confusion = np.zeros((len(classes), len(classes)), int)
    if classes:
        np.add.at(confusion, (truth.astype(int), given), 1)
    return render(
        "search.html",
        task=task,
        grade=grade,
        story=story,
        called=_title(grade),
        costs=sorted({*story.front, story.winner}),
        inputs=task.public_encoder(pipeline.encoder).names,
        outputs=classes if len(classes) > 2 else [single_output],
        layers=list(zip(dense, activations, strict=True)),
        widths=widths,
        units=[(100 * x / len(kernels), y) for x, width in enumerate(widths) for y in _heights(width)],
        edges=[edge for index in range(len(kernels)) for edge in _edges(kernels, index)],
        max_weights=MAX_WEIGHTS_DRAWN if any(one.size > MAX_WEIGHTS_DRAWN for one in kernels) else None,
        front=plot(lambda axes: _front(axes, task, grade, story)),
        progress=plot(lambda axes: plots.progress(axes, task, story.history)),
        curves=plot(lambda axes: plots.curves(axes, task, story.curves, story.kept_epoch, scores)),
        confusion=list(zip(classes, confusion.tolist(), strict=True)),
        residuals=None
        if classes
        else plot(lambda axes: plots.residuals(axes, task.target.name, given, truth)),
    )


def _title(grade: Grade) -> str:
    return "winner" if grade.verdict == "pass" else "nearest miss"


def _front(axes: Axes, task: Task, grade: Grade, story: SearchStory) -> None:
    axes.scatter(*story.winner, s=70, color=ORANGE, edgecolors=INK, zorder=3, label=_title(grade))
    if grade.errors:
        axes.axhline(grade.errors["linear"].rmse, color=GREY, linestyle="-.", label="linear regression")
    plots.front(axes, task, story.front)


def _heights(units: int) -> list[float]:
    """The middles of so many equal rows, which is where the page puts the names beside them."""
    return [100 * (unit + 0.5) / units for unit in range(units)]


def _edges(kernels: list[np.ndarray], index: int) -> list[Edge]:
    """A layer's largest weights, the largest last so that it lies on top."""
    kernel = kernels[index] / (np.abs(kernels[index]).max() or 1)
    left, right = 100 * index / len(kernels), 100 * (index + 1) / len(kernels)
    starts, ends = map(_heights, kernel.shape)
    largest = np.unravel_index(np.argsort(np.abs(kernel), axis=None)[-MAX_WEIGHTS_DRAWN:], kernel.shape)
    return [Edge(left, starts[i], right, ends[j], float(kernel[i, j])) for i, j in zip(*largest, strict=True)]
