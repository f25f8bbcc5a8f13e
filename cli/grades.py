"""A grade as text."""

from ..submissions import Grade
from ..tasks.errors import listed
from .output import say, table


def shape(grade: Grade) -> str:
    hidden = ", ".join(map(str, grade.hidden_layers or ()))
    return f"{grade.parameters:,} parameters, " + (f"hidden units {hidden}" if hidden else "no hidden layer")


def say_grade(grade: Grade, file: str) -> None:
    if grade.inputs is None:
        return say(f"INVALID: {file}: {grade.reason}")
    rows = [[check.rule.replace("_", " "), check.wanted, check.found, check.status] for check in grade.checks]
    inputs = grade.inputs
    say(
        f"{grade.verdict.upper()}: {file} on {grade.task}, with {shape(grade)}",
        *([f"Because {grade.reason}."] if grade.reason else []),
        "",
        *table(rows, ("rule", "limit", "measured", "status")),
        "",
        f"Baseline: {grade.metric.show(grade.baseline)} on the test rows, {grade.metric.guess}.",
        f"Inputs: {listed(inputs.columns, 30)} (encoding {inputs.encoding}, scaling {inputs.scaling}).",
    )
