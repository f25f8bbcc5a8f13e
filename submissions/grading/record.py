"""A grade as plain values, which can be stored, and as text."""

from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

from ...common.text import listed, printable
from ...tasks.metrics import METRICS, Metric
from ..model import Model
from ..summary import summarise
from .grader import Grade

Record = Mapping[str, Any]
"""A grade as JSON: see `record_of`."""


def record_of(grade: Grade, model: Model | None = None) -> dict[str, Any]:
    """`grade.to_json()`, with the words and the shape that pages and feedback show. It holds no weights."""
    record = grade.to_json()
    for shown, check in zip(record["checks"], grade.checks, strict=True):
        shown.update(title=check.title, wanted=check.wanted, found=check.found)
    return record | {
        "fed": grade.pipeline and str(grade.pipeline),
        "layers": summarise(model)["layers"] if model and grade.checks else [],
        "made_by": model and model.card and model.card.made_by,
    }


def grade_text(grade: Record, file: str = "") -> str:
    """The verdict, its reason and each rule, for a grade from `record_of`."""
    if grade["verdict"] in ("invalid", "ungraded"):
        return printable(f"{grade['verdict'].upper()}: {file and f'{file}: '}{grade['reason']}")
    hidden, reason = ", ".join(map(str, grade["hidden_layers"])), grade["reason"]
    shape = f"hidden units {hidden}" if hidden else "no hidden layer"
    rows = [[check[key] for key in ("title", "wanted", "found", "status")] for check in grade["checks"]]
    metric = METRICS[grade["metric"]]
    heading = grade["verdict"].upper() + (file and f": {file}")
    lines = [
        f"{heading} on {grade['task']}, with {grade['parameters']:,} parameters, {shape}",
        *([f"{reason[0].upper()}{reason[1:]}."] if reason else []),
        "",
        *tabulate(rows, ("rule", "limit", "measured", "status"), disable_numparse=True).splitlines(),
        "",
        *_errors(metric, grade),
        f"Baseline: {metric.show(grade['baseline'])} on the test rows, {metric.guess}.",
        *_inputs(grade),
        *grade["notes"],
    ]
    return "\n".join(map(printable, lines))


def _inputs(grade: Record) -> list[str]:
    if not grade["inputs"]:
        return []
    return [
        f"Columns: {listed(grade['inputs']['columns'], 30)}.",
        f"{'Guessed on the training rows' if grade['guessed'] else 'Fed with'}: {grade['fed']}.",
    ]


def _errors(metric: Metric, grade: Record) -> list[str]:
    if not (errors := grade["errors"]):
        return []
    titles, show = (
        {"model": "this model", "mean": "the mean", "linear": "linear regression"},
        metric.show,
    )
    rows = [
        [titles[whose], show(own["rmse"]), show(own["mae"]), *map("{:.1%}".format, own["within"].values())]
        for whose, own in errors.items()
    ]
    headers = ["on the test rows", "RMSE", "MAE", *(f"within {far}" for far in errors["model"]["within"])]
    return [*tabulate(rows, headers, disable_numparse=True).splitlines(), ""]
