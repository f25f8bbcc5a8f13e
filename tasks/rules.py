"""A task's rules, each held against what was measured of a model."""

from dataclasses import dataclass
from typing import Literal

from .metrics import Score
from .task import Task

Status = Literal["pass", "fail", "unverified"]


@dataclass(frozen=True)
class Measurements:
    train: Score | None
    test: Score | None
    """None for a model that was not run."""
    parameters: int
    depth: int
    widest: int
    columns: int
    epochs: int | None
    """As declared, or as the file shows at least. No file can prove that it had no more."""


@dataclass(frozen=True)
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
    def title(self) -> str:
        return self.rule.replace("_", " ")


def check_rules(task: Task, measured: Measurements) -> tuple[Check, ...]:
    limits, epochs = task.limits, measured.epochs
    checks = [
        _score(task, "train", measured.train),
        _score(task, "test", measured.test),
        *_sizes(task, measured),
    ]
    if limits.all_columns:
        offered, taken = len(task.columns), measured.columns
        checks.append(
            Check("columns", offered, taken, _status(taken == offered), f"all {offered}", str(taken))
        )
    status: Status = "fail" if epochs and epochs > limits.epochs else "unverified"
    declared = "not declared" if epochs is None else f"{epochs:,}"
    checks.append(Check("epochs", limits.epochs, epochs, status, f"at most {limits.epochs:,}", declared))
    checks.append(Check("training_rows", None, None, "unverified", "training rows only", "not in the file"))
    return tuple(checks)


def is_too_large(task: Task, measured: Measurements) -> bool:
    return any(check.status == "fail" for check in _sizes(task, measured))


def goal(task: Task) -> str:
    """The threshold in words."""
    return f"{'at least' if task.metric.is_classification else 'at most'} {task.metric.show(task.threshold)}"


def _sizes(task: Task, measured: Measurements) -> list[Check]:
    return [
        _at_most("parameters", task.limits.parameters, measured.parameters),
        _at_most("hidden_layers", task.limits.hidden_layers, measured.depth),
        _at_most("units", task.limits.units, measured.widest),
    ]


def _score(task: Task, part: Literal["train", "test"], score: Score | None) -> Check:
    metric, rows = task.metric, len(task.rows[part])
    if score is None:
        return Check(
            f"{part}_{metric.name}", float(task.threshold), None, "unverified", goal(task), "not run"
        )
    counts_rows = metric.is_classification and not metric.balanced
    found = metric.show(score) + (f" ({round(score * rows):,} of {rows:,})" if counts_rows else "")
    status = _status(metric.meets(score, task.threshold))
    return Check(f"{part}_{metric.name}", float(task.threshold), float(score), status, goal(task), found)


def _at_most(rule: str, limit: int, value: int) -> Check:
    return Check(rule, limit, value, _status(value <= limit), f"at most {limit:,}", f"{value:,}")


def _status(holds: bool) -> Status:
    return "pass" if holds else "fail"
