"""The rule for private rows: an entry that passed in public must come near the threshold on them too."""

import numpy as np

from ..submissions.grading.record import Record
from ..tasks import Task

NO_PRIVATE_ROWS = "This task has no private rows, so training on the test rows can't be detected."


def standard_error(task: Task) -> float:
    """Of the private score of a network whose true score is the threshold.

    It is the same for every entry. An entry's own errors would let one wild prediction widen its margin.
    """
    metric, truth = task.metric, task.targets("private")
    # A regression's errors are taken to have tails as heavy as the target's own.
    squares = np.square(task.targets("train") - task.targets("train").mean())
    kurtosis = max(3, float(np.mean(squares**2) / np.mean(squares) ** 2)) if squares.any() else 3
    return metric.standard_error(
        float(task.threshold), len(truth), design_effect=metric.design_effect(truth), kurtosis=kurtosis
    )


def private_bar(task: Task) -> float:
    """The worst score on the private rows that still passes."""
    margin = task.definition.marks.private_margin * standard_error(task)
    return float(task.threshold) + (-margin if task.metric.is_classification else margin)


def judged_in_private(task: Task, grade: Record, score: float | None, bar: float) -> Record:
    """A passing grade with one more rule, which it may fail."""
    metric = task.metric
    holds = score is not None and metric.to_error(score) <= metric.to_error(bar)
    check = {
        "rule": f"private_{metric.name}",
        "limit": bar,
        "value": score,
        "status": "pass" if holds else "fail",
        "title": f"private {metric.title}",
        "wanted": f"{'at least' if metric.is_classification else 'at most'} {metric.show(bar, beside=score)}",
        "found": "not finite" if score is None else metric.show(score, beside=bar),
    }
    return {
        **grade,
        "verdict": check["status"],
        "reason": None if holds else "{title} is {found}, and must be {wanted}".format_map(check),
        "private": score,
        "checks": [*grade["checks"][:2], check, *grade["checks"][2:]],
    }
