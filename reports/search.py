"""The page that reports on a search."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..engine import Dense, Network
from ..engine.topology import activation_names, hidden_calls, output_layer
from ..engine.wiring import Unit, is_sliced, levels, unit_sources
from ..submissions import Grade
from ..tasks import Task
from . import plots
from .rendering import render
from .theme import GREY, INK, ORANGE, plot

MAX_WEIGHTS_DRAWN = 1000
"""Of each layer."""
SWAY = 25
"""How far a sparse network's hidden units are drawn from their rows' middles, in percent of a row."""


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
    is_stepwise: bool = False
    """Whether the curves are of stepwise selection, and not of restarts."""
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


class LayerRow(NamedTuple):
    """The Dense calls of one level."""

    activation: str
    biases: int
    units: int
    parameters: int


def search_page(task: Task, network: Network, grade: Grade, story: SearchStory) -> str:
    pipeline, truth = grade.pipeline, task.targets("test")
    classes = task.public_column(task.target.name).categories
    assert pipeline
    given = pipeline.decoder.answers(pipeline.outputs(network, task.values("test", pipeline.form.columns)))
    layers, (reads, _) = _levels(network), unit_sources(network.input_width, network.nodes)
    drawn = sorted({unit for units in reads.values() for unit in units if not unit[0]})
    columns = [
        drawn,
        *([(v, n) for v in calls for n in range(network.nodes[v - 1].width)] for calls in layers),
    ]
    # In a straight row of units, a link that skips one would pass through it.
    sway = SWAY * is_sliced(network.nodes)
    places = {
        unit: (100 * x / len(layers), y + sway * (0 < x < len(layers)) * (-1) ** x / len(units))
        for x, units in enumerate(columns)
        for unit, y in zip(units, _heights(len(units)), strict=True)
    }
    spreads, names = (
        task.scaler(pipeline.encoder, "standard").scale,
        task.public_encoder(pipeline.encoder).names,
    )
    edges = [_edges(network, {value: reads[value] for value in calls}, places, spreads) for calls in layers]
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
        linear=_linear_score(grade),
        called=_title(grade),
        costs=sorted({*story.front, story.winner}),
        inputs=[names[place] for _, place in drawn],
        outputs=classes if len(classes) > 2 else [single_output],
        layers=(rows := [_row(network, calls) for calls in layers]),
        widths=list(map(len, columns)),
        units=places.values(),
        edges=[edge for own in edges for edge in own],
        max_weights=MAX_WEIGHTS_DRAWN
        if any(row.parameters - row.biases > MAX_WEIGHTS_DRAWN for row in rows)
        else None,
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


def _linear_score(grade: Grade) -> float | None:
    """Of linear regression, by a regression's own metric."""
    return getattr(grade.errors["linear"], grade.metric.name) if grade.errors else None


def _front(axes: Axes, task: Task, grade: Grade, story: SearchStory) -> None:
    axes.scatter(*story.winner, s=70, color=ORANGE, edgecolors=INK, zorder=3, label=_title(grade))
    if (linear := _linear_score(grade)) is not None:
        axes.axhline(linear, color=GREY, linestyle="-.", label="linear regression")
    plots.front(axes, task, story.front)


def _heights(units: int) -> list[float]:
    """The middles of so many equal rows, which is where the page puts the names beside them."""
    return [100 * (unit + 0.5) / units for unit in range(units)]


def _levels(network: Network) -> list[list[int]]:
    """The values of the Dense calls that lie side by side, level by level."""
    level, hidden = levels(network.input_width, network.nodes), hidden_calls(network.nodes)
    by_level = [[value for value in hidden if level[value] == one] for one in range(1, level[-1])]
    return [*by_level, output_layer(network.nodes)]


def _row(network: Network, calls: list[int]) -> LayerRow:
    dense = [layer for value in calls if isinstance(layer := network.nodes[value - 1].layer, Dense)]
    names = activation_names(network.nodes)
    last = names.get(len(network.nodes) - 1, "linear") if calls == output_layer(network.nodes) else "linear"
    return LayerRow(
        ", ".join(dict.fromkeys(names.get(value, last) for value in calls)),
        sum(layer.bias.size for layer in dense if layer.bias is not None),
        sum(layer.kernel.shape[1] for layer in dense),
        sum(layer.weights for layer in dense),
    )


def _edges(
    network: Network,
    reads: dict[int, list[Unit]],
    places: dict[Unit, tuple[float, float]],
    spreads: np.ndarray,
) -> list[Edge]:
    """A level's largest weights, the largest last so that it lies on top."""
    edges = []
    for value, units in reads.items():
        dense = network.nodes[value - 1].layer
        assert isinstance(dense, Dense)
        for (source, place), weights in zip(units, dense.kernel.tolist(), strict=True):
            source = source if (source, place) in places else network.nodes[source - 1].inputs[0]  # activated
            start, spread = places[source, place], 1 if source else float(spreads[place])
            edges += [Edge(*start, *places[value, n], weight * spread) for n, weight in enumerate(weights)]
    edges = sorted(edges, key=lambda edge: abs(edge.weight))[-MAX_WEIGHTS_DRAWN:]
    return [edge._replace(weight=edge.weight / (abs(edges[-1].weight) or 1)) for edge in edges]
