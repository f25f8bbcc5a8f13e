"""A grade as text."""

from ..submissions import Grade
from ..tasks.errors import listed
from .output import say, table


def say_grade(grade: Grade, file: str) -> None:
    if not (feed := grade.feed):
        return say(f"INVALID: {file}: {grade.reason}")
    hidden = ", ".join(map(str, grade.hidden_layers or ()))
    shape = f"hidden units {hidden}" if hidden else "no hidden layer"
    rows = [[check.title, check.wanted, check.found, check.status] for check in grade.checks]
    how = "Guessed on the training rows" if feed.guessed else "Fed with"
    say(
        f"{grade.verdict.upper()}: {file} on {grade.task}, with {grade.parameters:,} parameters, {shape}",
        *([f"{grade.reason[0].upper()}{grade.reason[1:]}."] if grade.reason else []),
        "",
        *table(rows, ("rule", "limit", "measured", "status")),
        "",
        *_errors(grade),
        f"Baseline: {grade.metric.show(grade.baseline)} on the test rows, {grade.metric.guess}.",
        f"Columns: {listed(feed.form.columns, 30)}.",
        f"{how}: {feed}.",
        *grade.notes,
    )


def _errors(grade: Grade) -> list[str]:
    if not grade.errors:
        return []
    titles, show = (
        {"model": "this model", "mean": "the mean", "linear": "linear regression"},
        grade.metric.show,
    )
    rows = [
        [
            titles[whose],
            show(errors.rmse),
            show(errors.mae),
            *(f"{share:.1%}" for share in errors.within.values()),
        ]
        for whose, errors in grade.errors.items()
    ]
    within = (f"within {distance:g}" for distance in grade.errors["model"].within)
    return [*table(rows, ("on the test rows", "RMSE", "MAE", *within)), ""]
