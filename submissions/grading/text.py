"""A grade in words, for a terminal. A notebook's HTML is made of the same parts."""

from dataclasses import dataclass

from ...common.text import listed, printable, tabulate
from ...tasks.baselines import Errors
from ...tasks.metrics import METRICS, Metric
from ...tasks.rules import HIDDEN
from .findings import Findings

WHOSE = {"model": "this model", "mean": "the mean", "linear": "linear regression"}


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]


def grade_text(grade: Findings, file: str = "") -> str:
    """The verdict, its reason and each rule."""
    verdict = grade.verdict.upper()
    if not grade.checks:
        return printable(f"{verdict}: {file and f'{file}: '}{grade.reason}")
    lines = [f"{verdict}{file and f': {file}'} {heading(grade)}", *reason(grade), ""]
    for table in tables(grade):
        lines += [*tabulate(table.rows, table.headers, disable_numparse=True).splitlines(), ""]
    return "\n".join(map(printable, [*lines, *remarks(grade)]))


def heading(grade: Findings) -> str:
    """What follows the verdict."""
    if not grade.checks:
        return f"on {grade.task}"
    shape = "hidden units " * bool(grade.hidden_layers) + grade.hidden.replace("none", "no hidden layer")
    return f"on {grade.task}, with {grade.parameters:,} parameter{'s' * (grade.parameters != 1)}, {shape}"


def reason(grade: Findings) -> list[str]:
    """With any doubts of the score."""
    return [*([f"{grade.reason[0].upper()}{grade.reason[1:]}."] if grade.reason else []), *grade.doubts]


def tables(grade: Findings) -> list[Table]:
    rows = [[check.title, check.wanted, check.found, check.status] for check in grade.checks]
    rules = Table(["rule", "limit", "measured", "status"], rows)
    return [rules, *([_errors(_metric(grade), grade.errors)] if grade.errors else [])]


def remarks(grade: Findings) -> list[str]:
    """What follows the tables."""
    metric = _metric(grade)
    rows_named = "training" if any(check.found == HIDDEN for check in grade.checks) else "test"
    lines = [f"Baseline: {metric.show(grade.baseline)} on the {rows_named} rows, {metric.guess}."]
    if grade.macs is not None:
        lines.append(f"Nonzero parameters: {grade.nonzero:,}. Multiplications for a row: {grade.macs:,}.")
    if grade.images and grade.train is not None:
        lines.append(
            f"On {grade.images.training_images:,} of the training images: {metric.show(grade.train)}."
        )
    if grade.inputs:
        title, most = ("Pixels", 8) if grade.images else ("Columns", 30)
        lines.append(f"{title}: {listed(grade.inputs.columns, most)}.")
    if grade.inputs or grade.images:
        lines.append(f"{'Guessed on the training rows' if grade.guessed else 'Fed with'}: {grade.fed}.")
    return [*lines, *(note for note in grade.notes if note not in grade.doubts)]


def _metric(grade: Findings) -> Metric:
    """Without the task's threshold, so a stored grade reads the same."""
    return METRICS[grade.metric.name]


def _errors(metric: Metric, errors: dict[str, Errors]) -> Table:
    rows = [
        [WHOSE[whose], *map(metric.show, (own.rmse, own.mae)), *map("{:.1%}".format, own.within.values())]
        for whose, own in errors.items()
    ]
    headers = ["on the test rows", "RMSE", "MAE", *(f"within {far:g}" for far in errors["model"].within)]
    return Table(headers, rows)
