"""The grader: model + task -> grade. Every verdict in netgolf comes from here."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...engine import Activate, Network
from ...engine.topology import inputs_read
from ...tasks import Check, InputForm, Part, Task
from ...tasks.baselines import Errors
from ...tasks.metrics import Metric, Score
from ...tasks.rules import Measurements, check_rules, is_too_large
from ..deadline import within
from ..errors import UnreadableModel
from ..limits import MAX_SECONDS, SECONDS_PER_ROW
from ..model import Model, truncates
from ..sandbox.pool import read_model
from ..summary import count_notes
from .declaration import Declaration
from .input_pipeline import HOW_TO_DECLARE, InputPipeline, best_pipeline, possibilities

Verdict = Literal["pass", "fail", "invalid"]


@dataclass(frozen=True)
class Grade:
    name: str
    """The model file's name, without its suffix."""
    task: str
    verdict: Verdict
    reason: str | None
    metric: Metric
    baseline: Score
    parameters: int | None = None
    stored_parameters: int | None = None
    hidden_layers: list[int] | None = None
    train: Score | None = None
    test: Score | None = None
    """The scores and the pipeline are None for a model that was too large to be run, too."""
    pipeline: InputPipeline | None = None
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()
    errors: dict[str, Errors] | None = None
    """For a regression, on the test rows: of the `model`, of the `mean` and of `linear` regression."""

    def __repr__(self) -> str:
        if self.train is None or self.test is None:
            return f"<Grade of {self.name} on {self.task}: {self.verdict}, {self.reason}>"
        train, test, baseline = map(self.metric.show, (self.train, self.test, self.baseline))
        return (
            f"<Grade of {self.name} on {self.task}: {self.verdict}, {self.parameters:,} parameters, "
            f"{self.metric.title} {train} train, {test} test, {baseline} baseline>"
        )

    @property
    def inputs(self) -> InputForm | None:
        return self.pipeline.form if self.pipeline else None

    def to_json(self) -> dict[str, Any]:
        pipeline = self.pipeline
        return {
            "task": self.task,
            "verdict": self.verdict,
            "reason": self.reason,
            "parameters": self.parameters,
            "stored_parameters": self.stored_parameters,
            "hidden_layers": self.hidden_layers,
            "metric": self.metric.name,
            "train": None if self.train is None else float(self.train),
            "test": None if self.test is None else float(self.test),
            "baseline": float(self.baseline),
            "errors": self.errors and {whose: errors.to_json() for whose, errors in self.errors.items()},
            "inputs": pipeline
            and {
                "columns": list(pipeline.form.columns),
                "encoding": pipeline.form.encoding,
                "scaling": "own" if pipeline.own_scaler else pipeline.form.scaling,
            },
            "output": pipeline and pipeline.decoder.name,
            "guessed": bool(pipeline and pipeline.guessed),
            "checks": [
                {"rule": check.rule, "limit": check.limit, "value": check.value, "status": check.status}
                for check in self.checks
            ],
            "notes": list(self.notes),
        }


def grade(task: Task, model: str | Path | Network, declared: Declaration | None = None) -> Grade:
    """Grade a model file or a network. One that can't be read, fed or run in time is `invalid`.

    `declared` takes precedence over a MODEL.toml beside the file, and that over what the file says.
    Raises GradingFault where the fault is not the model's.
    """
    name = "model" if isinstance(model, Network) else Path(model).stem
    blank = Grade(name, task.name, "invalid", None, task.metric, task.baseline())
    declared = declared or Declaration()
    try:
        with within(time_limit(task)):
            if not isinstance(model, Network):
                path = Path(model)
                model, declared = read_model(path), declared.over(Declaration.beside(path))
            return _judged(task, model, declared, blank)
    except UnreadableModel as error:
        return replace(blank, reason=str(error))


def time_limit(task: Task) -> float:
    """For one grade. Private rows have no part in it, so it is the same on a student's copy of the task."""
    return MAX_SECONDS + SECONDS_PER_ROW * (len(task.rows["train"]) + len(task.rows["test"]))


def _judged(task: Task, network: Network, declared: Declaration, blank: Grade) -> Grade:
    pipelines, decoders = possibilities(task, network, declared)
    # The pipelines differ in nothing that is counted, so the limits can be checked before one is chosen.
    counted, hidden = pipelines[0].as_counted(network), network.hidden_layers
    columns = len(
        set(np.compress(inputs_read(network.input_width, network.nodes), pipelines[0].encoder.sources))
    )
    epochs = _epochs(task, network, declared)
    depth = _depth(task, network, pipelines[0])
    measured = Measurements(None, None, counted.parameters, depth, max(hidden, default=0), columns, epochs)
    notes = [*(network.notes if isinstance(network, Model) else ()), *count_notes(counted)]
    pipeline = errors = None
    if is_too_large(task, measured):
        notes.append("It is over the task's limits on size, so it was not run.")
    else:
        pipeline = best_pipeline(task, network, pipelines, decoders)
        notes += _feed_notes(task, pipeline)
        train, tested = score(task, network, pipeline, "train"), answers(task, network, pipeline, "test")
        measured = replace(measured, train=train, test=task.metric.score(tested, task.targets("test")))
        if not task.metric.is_classification:
            errors = {"model": task.errors(tested), **task.baseline_errors}
    checks = check_rules(task, measured)
    reason = _reason(task, checks, pipeline)
    return replace(
        blank,
        verdict="fail" if reason else "pass",
        reason=reason,
        parameters=counted.parameters,
        stored_parameters=network.stored_parameters,
        hidden_layers=hidden,
        train=measured.train,
        test=measured.test,
        pipeline=pipeline,
        checks=checks,
        notes=tuple(notes),
        errors=errors,
    )


def score(task: Task, network: Network, pipeline: InputPipeline, part: Part) -> Score:
    return task.metric.score(answers(task, network, pipeline, part), task.targets(part))


def answers(task: Task, network: Network, pipeline: InputPipeline, part: Part) -> np.ndarray:
    """A class number or a predicted value for each row of a part."""
    chunks = task.chunks(part, network.input_width)
    outputs = [pipeline.outputs(network, task.values(part, pipeline.form.columns, rows)) for rows in chunks]
    return pipeline.decoder.answers(np.concatenate(outputs))


def _feed_notes(task: Task, pipeline: InputPipeline) -> Iterator[str]:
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
    parts: tuple[Part, ...] = "train", "test"
    if any((task.values(part, [name]) % 1 > 0).any() for part in parts for name in pipeline.form.columns):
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


def _reason(task: Task, checks: tuple[Check, ...], pipeline: InputPipeline | None) -> str | None:
    broken = [check for check in checks if check.status == "fail"]
    reason = "; ".join(f"{check.title} is {check.found}, and must be {check.wanted}" for check in broken)
    if pipeline and pipeline.guessed and any(check.rule.endswith(task.metric.name) for check in broken):
        return (
            f"its input form had to be guessed ({pipeline}); if that is wrong, declare it {HOW_TO_DECLARE}. "
            f"Fed that way, {reason}"
        )
    return reason or None
