"""A grade as text."""

from ...common.text import listed, printable, tabulate
from ...tasks.baselines import Errors
from ...tasks.metrics import METRICS, Metric
from ...tasks.rules import HIDDEN
from .record import Grade

WHOSE = {"model": "this model", "mean": "the mean", "linear": "linear regression"}


def grade_text(grade: Grade, file: str = "") -> str:
    """The verdict, its reason and each rule."""
    verdict, reason = grade.verdict.upper(), grade.reason
    if not grade.checks:
        return printable(f"{verdict}: {file and f'{file}: '}{reason}")
    shape = "hidden units " * bool(grade.hidden_layers) + grade.hidden.replace("none", "no hidden layer")
    rows = [[check.title, check.wanted, check.found, check.status] for check in grade.checks]
    metric = METRICS[grade.metric.name]  # without the task's threshold, so a stored grade reads the same
    rows_named = "training" if any(check.found == HIDDEN for check in grade.checks) else "test"
    lines = [
        f"{verdict}{file and f': {file}'} on {grade.task}, with {grade.parameters:,} parameters, {shape}",
        *([f"{reason[0].upper()}{reason[1:]}."] if reason else []),
        "",
        *tabulate(rows, ("rule", "limit", "measured", "status"), disable_numparse=True).splitlines(),
        "",
        *(_errors(metric, grade.errors) if grade.errors else []),
        f"Baseline: {metric.show(grade.baseline)} on the {rows_named} rows, {metric.guess}.",
    ]
    if grade.macs is not None:
        lines.append(f"Nonzero parameters: {grade.nonzero:,}. Multiplications for a row: {grade.macs:,}.")
    if grade.images and grade.train is not None:
        lines.append(
            f"On {grade.images.training_images:,} of the training images: {metric.show(grade.train)}."
        )
    if grade.inputs:
        lines.append(f"Columns: {listed(grade.inputs.columns, 30)}.")
    if grade.inputs or grade.images:
        lines.append(f"{'Guessed on the training rows' if grade.guessed else 'Fed with'}: {grade.fed}.")
    return "\n".join(map(printable, [*lines, *grade.notes]))


def _errors(metric: Metric, errors: dict[str, Errors]) -> list[str]:
    rows = [
        [WHOSE[whose], *map(metric.show, (own.rmse, own.mae)), *map("{:.1%}".format, own.within.values())]
        for whose, own in errors.items()
    ]
    headers = ["on the test rows", "RMSE", "MAE", *(f"within {far:g}" for far in errors["model"].within)]
    return [*tabulate(rows, headers, disable_numparse=True).splitlines(), ""]
