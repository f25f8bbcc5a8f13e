"""A task's rules, each held against what was measured of a model."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from .data import Part
from .metrics import METRICS, Score
from .task import Task
from .vocabulary import ONLY_IF_LISTED, SYNONYMS

Status = Literal["pass", "fail", "unverified"]
Kind = Literal["score", "private", "limit"]
HIDDEN = "hidden"
"""What a check has found of rows that this copy of the task lacks."""
_KINDS: dict[str, Kind] = {f"{part}_{metric}": "score" for metric in METRICS for part in ("train", "test")}
_KINDS |= {f"private_{metric}": "private" for metric in METRICS}


class Counted(Protocol):
    """What the rules read of an `engine.Network`."""

    @property
    def parameters(self) -> int: ...

    @property
    def nonzero(self) -> int: ...

    @property
    def macs(self) -> int: ...

    @property
    def hidden_layers(self) -> list[int]: ...

    @property
    def most_units(self) -> int: ...


@dataclass(frozen=True)
class Measurements:
    """What is known of a model before it is run."""

    network: Counted
    depth: int
    columns: int
    epochs: int | None
    """As declared, or as the file shows at least."""
    activations: Collection[str]
    layers: Collection[str]


@dataclass(frozen=True, slots=True)
class Check:
    rule: str
    limit: float | None
    value: float | None
    status: Status
    wanted: str
    """The limit in words."""
    found: str
    """The value in words."""

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.rule, "limit")

    @property
    def title(self) -> str:
        part, _, name = self.rule.partition("_")
        return f"{part} {METRICS[name].title}" if self.rule in _KINDS else self.rule.replace("_", " ")

    @property
    def fault(self) -> str:
        if self.rule in ("activations", "layers"):
            return f"its {self.title} include {self.found}, and must be {self.wanted}"
        return f"{self.title} is {self.found}, and must be {self.wanted}"


@dataclass(frozen=True)
class Limit:
    """An upper bound. A rule of another form is a subclass."""

    name: str
    """Of its check, and of its key in the task file's [limits]. Where that is None, it doesn't apply."""
    noun: str
    measure: Callable[[Measurements], int | None]
    stops_run: bool = False
    """Whether a model that breaks it is failed without being run."""
    provable: bool = True
    """If not, a model that keeps it is unverified."""

    def bound(self, task: Task) -> int | None:
        bound: int | None = getattr(task.limits, self.name)
        return bound

    def wanted(self, bound: int) -> str:
        return f"at most {bound:,}"

    def check(self, bound: int, value: int | None) -> Check:
        kept: Status = "pass" if self.provable else "unverified"
        status = "fail" if value and value > bound else kept
        found = "not declared" if value is None else f"{value:,}"
        return Check(self.name, bound, value, status, self.wanted(bound), found)


class AllColumns(Limit):
    def bound(self, task: Task) -> int | None:
        return len(task.columns) if task.limits.all_columns else None

    def wanted(self, bound: int) -> str:
        return f"all {bound}"

    def check(self, bound: int, value: int | None) -> Check:
        return Check(self.name, bound, value, _status(value == bound), self.wanted(bound), str(value))


LIMITS = (
    Limit("parameters", "parameters", lambda model: model.network.parameters, stops_run=True),
    Limit("nonzero", "nonzero parameters", lambda model: model.network.nonzero),
    Limit("macs", "multiplications for a row", lambda model: model.network.macs),
    Limit("hidden_layers", "hidden layers", lambda model: model.depth, stops_run=True),
    Limit("units", "units in a layer", lambda model: model.network.most_units, stops_run=True),
    AllColumns("columns", "columns as inputs", lambda model: model.columns),
    Limit("epochs", "epochs", lambda model: model.epochs, provable=False),
)
TRAINING_ROWS = Check("training_rows", None, None, "unverified", "training rows only", "not in the file")


def check_limits(task: Task, measured: Measurements) -> tuple[list[Check], bool]:
    """Gives the checks, and whether the model may be run."""
    checks = {limit: limit.check(bound, limit.measure(measured)) for limit, bound in _in_force(task)}
    stopped = any(limit.stops_run and check.status == "fail" for limit, check in checks.items())
    return [*checks.values(), *_check_kinds(task, measured), TRAINING_ROWS], not stopped


def forbidden_activations(task: Task, names: Iterable[str]) -> list[str]:
    """Those of `names` that the task doesn't allow."""
    if task.limits.activations is None:
        return sorted(name for name in names if name in ONLY_IF_LISTED)
    allowed = {"linear", *(SYNONYMS.get(name, name) for name in task.limits.activations)}
    return sorted(name for name in names if SYNONYMS.get(name, name) not in allowed)


def _check_kinds(task: Task, model: Measurements) -> list[Check]:
    """Where a task lists no activations, only a model that breaks the rule gets the check."""
    checks, activations, layers = [], task.limits.activations, task.limits.layers
    if (unlisted := forbidden_activations(task, model.activations)) or activations is not None:
        wanted = "neither periodic nor step functions" if activations is None else _only(activations)
        checks.append(_check_names("activations", wanted, model.activations, unlisted))
    if layers is not None:
        checks.append(_check_names("layers", _only(layers), model.layers, set(model.layers) - set(layers)))
    return checks


def _check_names(rule: str, wanted: str, used: Collection[str], unlisted: Collection[str]) -> Check:
    found = ", ".join(sorted(unlisted or used)) or "none"
    return Check(rule, None, None, _status(not unlisted), wanted, found)


def _only(names: Collection[str]) -> str:
    return f"only {', '.join(names)}" if names else "none"


def check_scores(task: Task, scores: dict[Part, Score | None]) -> list[Check]:
    """A model that was not run has no scores. One that overflows on hidden test rows has none for those."""
    was_run = scores["train"] is not None
    return [_check_score(task, part, scores[part], was_run) for part in task.judged_on]


def check_private(task: Task, score: float | None, bar: float) -> Check:
    """For an entry that passed in public. `bar` is from `private_bar`."""
    metric = task.metric
    holds = score is not None and metric.to_error(score) <= metric.to_error(bar)
    found = "not finite" if score is None else metric.show(score, beside=bar)
    return Check(f"private_{metric.name}", bar, score, _status(holds), _at_worst(task, bar, score), found)


def private_bar(task: Task) -> float:
    """The worst score on the private rows that still passes."""
    margin = task.definition.marks.private_margin * private_standard_error(task)
    return float(task.threshold) + (-margin if task.metric.higher_is_better else margin)


def private_standard_error(task: Task) -> float:
    """Of the private score of a network whose true score is the threshold.

    It is the same for every entry. An entry's own errors would let one wild prediction widen its margin.
    """
    metric, truth = task.metric, task.targets("private")
    task.baseline("private")  # which refuses rows that the metric can't score
    # A regression's errors are taken to have tails as heavy as the target's own.
    kurtosis = kurtosis_of(task.targets("train") - task.targets("train").mean())
    return metric.standard_error(
        float(task.threshold), len(truth), design_effect=metric.design_effect(truth), kurtosis=kurtosis
    )


def kurtosis_of(errors: np.ndarray) -> float:
    """Their kurtosis, but at least that of a normal distribution."""
    squares = np.square(errors)
    return max(3, float(np.mean(squares**2) / np.mean(squares) ** 2)) if squares.any() else 3


def goal(task: Task) -> str:
    """The threshold in words."""
    return _at_worst(task, task.threshold)


def judged_in_words(task: Task) -> str:
    rows = "images" if task.image_shape else "rows"
    return f"on the training {rows} and " * ("train" in task.judged_on) + f"on the test {rows}"


def pass_in_words(task: Task) -> str:
    return f"{task.metric.title} {goal(task)}, {judged_in_words(task)}"


def baseline_in_words(task: Task) -> str:
    rows = "test" if task.has_test_rows else "training"
    return f"{task.metric.show(task.baseline())} on the {rows} rows, {task.metric.guess}"


def limits_in_words(task: Task) -> list[str]:
    lists = ("activations", task.limits.activations), ("layers", task.limits.layers)
    return [
        *(f"{limit.wanted(bound)} {limit.noun}" for limit, bound in _in_force(task)),
        *(f"{noun}: {_only(names)}" for noun, names in lists if names is not None),
    ]


def _in_force(task: Task) -> list[tuple[Limit, int]]:
    return [(limit, bound) for limit in LIMITS if (bound := limit.bound(task)) is not None]


def _at_worst(task: Task, bar: Score, beside: Score | None = None) -> str:
    return f"{'at least' if task.metric.higher_is_better else 'at most'} {task.metric.show(bar, beside)}"


def _check_score(task: Task, part: Part, score: Score | None, was_run: bool) -> Check:
    metric, rows = task.metric, len(task.rows[part])
    rule, limit = f"{part}_{metric.name}", float(task.threshold)
    if score is None and was_run and rows:
        return Check(rule, limit, None, "fail", goal(task), "not finite")
    if score is None:
        return Check(rule, limit, None, "unverified", goal(task), "not run" if rows else HIDDEN)
    counts_rows = metric.counts_rows and not metric.balanced
    found = metric.show(score) + (f" ({round(score * rows):,} of {rows:,})" if counts_rows else "")
    return Check(rule, limit, float(score), _status(metric.meets(score, task.threshold)), goal(task), found)


def _status(holds: bool) -> Status:
    return "pass" if holds else "fail"
