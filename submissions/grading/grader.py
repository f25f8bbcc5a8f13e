"""The grader: model + task -> grade. Every verdict in netgolf comes from here."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...engine import Activate, Network
from ...engine.topology import activations_used, inputs_read, layers_used
from ...engine.wiring import side_by_side, sparse_units
from ...tasks import Part, Task
from ...tasks.metrics import Score
from ...tasks.rules import Measurements, check_limits, check_scores
from ..deadline import within
from ..errors import UnreadableModel
from ..limits import MAX_SECONDS, SECONDS_PER_ROW
from ..model import Model, truncates
from ..sandbox.pool import read_model
from ..summary import count_notes
from .declaration import HOW_TO_DECLARE, HOW_TO_DECLARE_PIXELS, Declaration
from .doubts import doubts
from .input_pipeline import InputPipeline
from .inputs.api import possibilities
from .inputs.selection import best_pipeline, shows_training
from .record import Grade
from .rounding import LARGEST, check_rounding

IN_FLOAT64 = 4
"""How many times as long NumPy takes over the same work as onnxruntime."""
BLAMES_THE_GUESS = "its input form had to be guessed"
LEFT_TO_CHECK = (
    "it meets every rule that can be checked here. The test rows are hidden, so hand it in to learn whether "
    "it passes"
)


def grade(task: Task, model: str | Path | Network, declared: Declaration | None = None) -> Grade:
    """Grade a model file or a network. One that can't be read, fed or run in time is `invalid`.

    `declared` takes precedence over a MODEL.toml beside the file, and that over what the file says.
    Raises GradingFault where the fault is not the model's.
    """
    name = "model" if isinstance(model, Network) else Path(model).stem
    blank = replace(Grade.unmeasured(task, None), name=name)
    declared = declared or Declaration()
    try:
        with within(time_limit(task)):
            if not isinstance(model, Network):
                path = Path(model)
                model, declared = read_model(path, task.image_shape), declared.over(Declaration.beside(path))
            return _judged(task, model, declared.over_file(model), blank)
    except UnreadableModel as error:
        return replace(blank, reason=str(error))


def time_limit(task: Task) -> float:
    """For one grade. Private rows have no part in it, so it is the same on a student's copy of the task.

    Feature maps lengthen it as they run, in proportion to their work.
    """
    return MAX_SECONDS + SECONDS_PER_ROW * (len(task.rows["train"]) + len(task.rows["test"]))


def expected_seconds(task: Task, network: Network) -> float:
    """Roughly the processor time that grading it takes, once it is read."""
    rows = len(task.rows["train"]) + len(task.rows["test"])
    if task.image_shape:
        from .image_grades import images_run

        rows = images_run(task)
    return rows * network.work.seconds * (1 if network.has_maps else IN_FLOAT64)


def _judged(task: Task, network: Network, declared: Declaration, blank: Grade) -> Grade:
    pipelines, decoders = possibilities(task, network, declared)
    # The pipelines differ in nothing that is counted, so the limits can be checked before one is chosen.
    counted = pipelines[0].as_counted(network)
    if chosen := (*pipelines[0].charges, *decoders[0].charges):
        counted = replace(counted, declared=chosen)
    columns = _columns_read(task, network, pipelines[0])
    depth, epochs = _depth(task, network, pipelines[0]), _epochs(task, network, declared)
    activations = activations_used(counted.nodes, task.metric.is_classification)
    layers = layers_used(network.input_width, network.nodes)
    measured = Measurements(counted, depth, columns, epochs, activations, layers)
    limits, may_run = check_limits(task, measured)
    if network.has_maps and counted.macs > (task.limits.macs or counted.macs):
        may_run = False
    if may_run and task.image_shape:
        from .image_grades import run_on_images

        result = run_on_images(task, network, pipelines, decoders, blank)
    elif may_run:
        pipeline, known = best_pipeline(task, network, pipelines, decoders)
        outputs = pipeline.outputs_for(task, network, "train") if known is None else known
        trained = pipeline.decoder.scored(outputs, task.metric)
        result = _run(task, network, pipeline, trained, blank)
    else:
        result = replace(blank, notes=("It is over the task's limits on size, so it was not run.",))
    result = replace(
        result,
        parameters=counted.parameters,
        nonzero=counted.nonzero,
        macs=counted.macs,
        sparse=sparse_units(network.input_width, network.nodes),
        branches=side_by_side(network.input_width, network.nodes),
        weightless_steps=counted.weightless_steps,
        stored_parameters=network.stored_parameters,
        hidden_layers=network.hidden_layers,
        checks=(*check_scores(task, {"train": result.train, "test": result.test}), *limits),
        notes=(*(network.notes if isinstance(network, Model) else ()), *count_notes(counted), *result.notes),
    )
    misses = any(check.kind == "score" for check in result.broken)
    if may_run and not task.image_shape and (said := tuple(doubts(task, pipeline, outputs, misses=misses))):
        result = replace(result, doubts=said, notes=(*said, *result.notes))
    if may_run and not task.image_shape and counted.nonzero <= LARGEST and not result.broken:
        result = replace(result, checks=(*result.checks, *check_rounding(task, network, pipeline, trained)))
    if not (result.broken or task.has_test_rows):
        return replace(result, verdict="unverified", reason=LEFT_TO_CHECK)
    if not result.broken:
        return replace(result, verdict="pass")
    reason = "; ".join(check.fault for check in result.broken)
    if misses and _is_in_doubt(task, result, len(pipelines) > 1):
        reason = (
            f"{BLAMES_THE_GUESS} ({result.fed}); if that is wrong, declare it "
            f"{HOW_TO_DECLARE if result.inputs else HOW_TO_DECLARE_PIXELS}. Fed that way, {reason}"
        )
    return replace(result, verdict="fail", reason=reason)


def _columns_read(task: Task, network: Network, pipeline: InputPipeline) -> int:
    if task.image_shape:
        return len(pipeline.form.columns)
    return len(set(np.compress(inputs_read(network.input_width, network.nodes), pipeline.encoder.sources)))


def _run(task: Task, network: Network, pipeline: InputPipeline, trained: np.ndarray, blank: Grade) -> Grade:
    train, test, errors = task.metric.score(trained, task.targets("train")), None, None
    if (tested := pipeline.test_answers(task, network)) is not None:
        test = task.metric.score(tested, task.targets("test"))
        if not task.metric.is_classification:
            errors = {"model": task.errors(tested), **task.baseline_errors}
    return replace(
        blank,
        train=train,
        test=test,
        errors=errors,
        inputs=pipeline.form,
        own_scaler=pipeline.own_scaler,
        output=pipeline.decoder.name,
        guessed=pipeline.guessed,
        fed=str(pipeline),
        pipeline=pipeline,
        notes=tuple(_feed_notes(task, pipeline)),
    )


def score(task: Task, network: Network, pipeline: InputPipeline, part: Part) -> Score:
    return task.metric.score(answers(task, network, pipeline, part), task.targets(part))


def answers(task: Task, network: Network, pipeline: InputPipeline, part: Part) -> np.ndarray:
    """What the task's metric takes, for each row of a part."""
    return pipeline.decoder.scored(pipeline.outputs_for(task, network, part), task.metric)


def _feed_notes(task: Task, pipeline: InputPipeline) -> Iterator[str]:
    yield from pipeline.notes
    if pipeline.scaled_inside:
        yield "Its first layer was made for the columns as they are, so they were not scaled."
    if pipeline.decoder.swapped:
        order = json.dumps(
            [task.target.categories[one] for one in pipeline.decoder.classes], ensure_ascii=False
        )
        yield (
            "Its two classes were swapped, since the training rows show that it learnt them the other way "
            f"round. To say so yourself, list them as {order} under categories.{task.target.name} in "
            "MODEL.toml."
        )


def _depth(task: Task, network: Network, pipeline: InputPipeline) -> int:
    """An input of integers is a nonlinear step, unless the columns hold nothing else."""
    if not any(map(truncates, network.nodes)) or pipeline.own_scaler or pipeline.form.scaling != "none":
        return network.depth
    if not task.image_shape and any(
        (inputs % 1).any() for part in task.public_parts for _, inputs in task.encoded(part, pipeline.encoder)
    ):
        return network.depth
    nodes = (replace(node, layer=Activate("linear")) if truncates(node) else node for node in network.nodes)
    return replace(network, nodes=tuple(nodes)).depth


def _epochs(task: Task, network: Network, declared: Declaration) -> int | None:
    """As declared, unless the step count shows more than the limit even at one row a step."""
    if not isinstance(network, Model):
        return declared.epochs
    at_least = -(-(network.steps or 0) // len(task.rows["train"]))
    said = [declared.epochs, network.card and network.card.epochs, at_least > task.limits.epochs and at_least]
    return max((epochs for epochs in said if epochs), default=None)


def may_be_misfed(task: Task, result: Grade) -> bool:
    """Whether its reason rightly blames the guess. One that 0.1.0 stored does so for every miss."""
    if not (result.reason or "").startswith(BLAMES_THE_GUESS):
        return False
    return (
        bool(result.images)
        or result.train is None
        or not shows_training(task, task.metric.to_error(result.train))
    )


def _is_in_doubt(task: Task, result: Grade, had_choice: bool) -> bool:
    """Whether a miss may come of feeding it wrongly. Then, as a rule, it hardly beats the baseline."""
    if not (result.guessed and result.pipeline and result.train is not None):
        return result.guessed
    if result.pipeline.rival:
        return True
    is_open = had_choice and not result.pipeline.scaled_inside
    return is_open and not shows_training(task, task.metric.to_error(result.train))
