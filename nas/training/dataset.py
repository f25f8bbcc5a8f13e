"""Between a task's rows and the engine's arrays: scaling on the way in, and folding it on the way out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from ...engine import Architecture, Dense, Network
from ...engine.folding import fold_after, fold_before
from ...engine.graph import Graph
from ...engine.layers import Select
from ...engine.topology import inputs_read
from ...engine.trainer import Examples
from ...engine.training.initialisers import seeded
from ...engine.training.losses import LOSSES
from ...submissions import Card, Model
from ...submissions.grading.output_decoding import OutputDecoder
from ...tasks import Encoder, Part, Scaler, Task
from ...tasks.metrics import Metric
from ...tasks.tables.limits import CELLS_IN_CACHE
from ..allowed import size_of
from ..inputs import encoder_of, inputs_of
from ..profiles.base import Profile, Rows
from ..recipe import Recipe
from ..scaling import InputScaler

Kind = TypeVar("Kind", bound=Model)
MAX_SHIFT = 4
"""How far the logits may move when they lose their bias. Further out, a sigmoid would round rows to ties."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    """A recipe's architecture and its rows. It is made from training rows alone, as is all that it trains."""

    task: Task
    encoder: Encoder
    architecture: Architecture
    scaler: InputScaler
    target_scaler: Scaler
    training: Examples
    validation: Examples | None = None
    drops_bias: bool = False
    """No ranking depends on the output bias, but the loss does. So it is trained, and then left out."""

    @classmethod
    def of(cls, profile: Profile, recipe: Recipe, rows: Rows = slice(None)) -> Self:
        task, targets = profile.task, profile.targets[rows]
        if recipe.validation:
            numbers = np.arange(len(profile.targets))[rows]
            held = task.held_out(recipe.validation, seeded(recipe.seed), rows)
            rest = cls.of(profile, replace(recipe, validation=0), numbers[~held])
            return replace(rest, validation=rest.examples("train", numbers[held]))
        drops_bias, encoder = (
            task.metric.takes == "ranking" and not recipe.output_bias,
            encoder_for(task, recipe),
        )
        architecture = architecture_for(task, replace(recipe, output_bias=True) if drops_bias else recipe)
        can_shift = architecture.layers[0].bias or bool(recipe.sparsity)
        inputs, scaler, target_scaler = profile.scaled(encoder, recipe.inputs.scaling, rows, can_shift)
        training = _examples(task.metric, inputs, target_scaler(targets))
        return cls(task, encoder, architecture, scaler, target_scaler, training, drops_bias=drops_bias)

    def examples(self, part: Part, rows: Rows = slice(None)) -> Examples:
        """Other rows, scaled as the training rows are."""
        targets = self.task.targets(part)[rows]
        inputs, filled = np.empty((len(targets), self.architecture.inputs), np.float32), 0
        for block in input_blocks(self.task, self.encoder, part, rows):
            inputs[filled : filled + len(block)] = self.scaler(block)
            filled += len(block)
        return _examples(self.task.metric, inputs, self.target_scaler(targets))

    def on_rows(self, rows: np.ndarray) -> Self:
        """With only some of its training rows."""
        inputs, targets = self.training.rows[rows], self.training.targets[rows]
        return replace(self, training=_examples(self.task.metric, inputs, targets))

    def error(self, error: float) -> float:
        """One of a cohort's errors as the task's metric has it, for a regression in the target's units."""
        return float((np.sqrt(error) if self.task.metric.is_squared else error) * self.target_scaler.scale[0])

    def scores(self, errors: np.ndarray) -> np.ndarray:
        return np.array([self.task.metric.to_score(self.error(one)) for one in errors])

    def folded(self, weights: np.ndarray) -> Network:
        """One restart's weights as a float32 network that takes unscaled inputs and gives unscaled targets.

        Raises BadGraph if they overflow.
        """
        plan, scaler = self.architecture, self.scaler.scaler
        layers: list[Any] = plan.with_weights(weights)
        layers[0] = self.scaler.folded_into(layers[0])
        for number in plan.skips:
            own = plan.layers[number].inputs
            scale, shift = (
                np.r_[np.ones(own), 1 / scaler.scale],
                np.r_[np.zeros(own), -scaler.offset / scaler.scale],
            )
            layers[2 * number] = fold_before(scale, shift, layers[2 * number])
        layers[-2] = fold_after(layers[-2], self.target_scaler.scale, self.target_scaler.offset)
        if self.drops_bias:
            layers[-2] = without_bias(layers[-2])
        return plan.network(layers)


def without_bias(output: Dense) -> Dense:
    """An output layer that ranks rows in the same order."""
    shift = 0 if output.bias is None else np.abs(output.bias).max()
    return Dense(output.kernel / max(1, shift / MAX_SHIFT), None)


def _examples(metric: Metric, inputs: np.ndarray, targets: np.ndarray) -> Examples:
    def measure(outputs: np.ndarray, truth: np.ndarray) -> float:
        given = metric.from_logits(outputs) if metric.is_classification else outputs[:, 0]
        return metric.to_error(metric.score(given, truth))

    is_summed = metric.counts_rows or metric.is_squared
    return Examples(inputs, targets, metric.row_weights(targets), None if is_summed else measure)


def spread_rows(rows: int, count: int, seed: int) -> np.ndarray:
    """`count` of so many rows: one by lot from each stretch, so that a sorted table gives a fair sample."""
    if count >= rows:
        return np.arange(rows)
    edges = np.arange(count + 1, dtype=np.int64) * rows // count
    lots = seeded(seed).randint(2**62, size=count, dtype=np.int64)
    return np.asarray(edges[:-1] + lots % np.diff(edges))


def output_units(task: Task, softmax: bool = False) -> int:
    return classes if (classes := len(task.target.categories)) > 2 or softmax else 1


def architecture_for(task: Task, recipe: Recipe) -> Architecture:
    classes = len(task.target.categories)
    if recipe.softmax and not classes:
        raise ValueError(f"a softmax is for classes, and the target of {task.name} is a number")
    outputs = output_units(task, recipe.softmax)
    activation = "softmax" if outputs > 1 else "sigmoid" if classes else "linear"
    losses = [name for name, loss in LOSSES.items() if loss.activation == activation]
    if recipe.loss not in (None, *losses):
        raise ValueError(f"the loss for {task.name} must be {' or '.join(losses)}, not {recipe.loss!r}")
    usual = losses[0] if classes or task.metric.is_squared else "mean_absolute_error"
    inputs, loss = len(inputs_of(encoder_for(task, recipe))), recipe.loss or usual
    return Architecture(inputs, recipe.hidden, outputs, loss, recipe.output_bias, recipe.sparsity)


def recipe_size(task: Task, recipe: Recipe) -> int:
    """The most that its network can have, in the task's measure."""
    plan = recipe.stepwise
    return plan.kept or plan.size if plan else size_of(task, architecture_for(task, recipe))


def encoder_for(task: Task, recipe: Recipe) -> Encoder:
    return encoder_of(task, recipe.inputs, recipe.categories)


def input_blocks(task: Task, encoder: Encoder, part: Part, rows: Rows = slice(None)) -> Iterator[np.ndarray]:
    """The unscaled inputs that a folded network takes, a few rows at a time."""
    names, numbers = [column.name for column in encoder.columns], np.arange(len(task.rows[part]))[rows]
    step = min(CELLS_IN_CACHE // len(encoder.names) + 256, 4096)
    for start in range(0, len(numbers), step):
        yield encoder(task.values(part, names, numbers[start : start + step]))


def answers_of(task: Task, network: Network, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """A folded network's, as the task's metric takes them."""
    outputs = np.concatenate([*map(network.predict, blocks)])
    return OutputDecoder.usual(task.target).scored(outputs, task.metric)


def model_of(
    kind: type[Kind], task: Task, recipe: Recipe, network: Network, made_by: str, **facts: Any
) -> Kind:
    """A folded network with its card. It takes only the columns that it reads, but each of them whole."""
    trained = inputs_of(encoder_for(task, recipe))
    read = {trained[place].column for place in np.flatnonzero(inputs_read(len(trained), network.nodes))}
    form = replace(
        recipe.inputs,
        columns=tuple(name for name in task.form(recipe.inputs.columns).columns if name in read),
    )
    given = {one: place for place, one in enumerate(inputs_of(task.encoder(form)))}
    places, graph, values = np.array([given.get(one, -1) for one in trained]), Graph(len(given)), [0]
    for node in network.nodes:
        if isinstance(node.layer, Select) and node.inputs == (0,):
            values.append(_slice(graph, places[node.layer.units]))
        else:
            sources = [values[value] if value else _slice(graph, places) for value in node.inputs]
            values.append(graph.add(node.layer, *sources))
    return kind.of(graph, card=Card.of(task, form, made_by, recipe.epochs_trained, recipe.to_json()), **facts)


def _slice(graph: Graph, places: np.ndarray) -> int:
    return 0 if np.array_equal(places, np.arange(graph.input_width)) else graph.add(Select(places), 0)
