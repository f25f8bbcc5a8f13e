"""A grade, and its JSON. That is written and parsed here alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import starmap
from operator import itemgetter
from typing import Any, Literal, Self

from ...tasks import Check, InputForm, Task
from ...tasks.baselines import Errors
from ...tasks.metrics import METRICS, Metric, Score
from ..formats import imported
from ..model import Model
from ..summary import LayerRow, layer_rows
from .input_pipeline import InputPipeline

Verdict = Literal["pass", "fail", "invalid", "unverified", "disqualified", "ungraded", "queued"]
"""The grader gives the first four, and unverified in place of a pass where it lacks the hidden test rows.

An instructor disqualifies, ungraded is a fault of netgolf's, and a queued model waits on a course's server.
"""
_AS_THEY_ARE = (
    *("task", "verdict", "reason", "baseline", "parameters", "stored_parameters", "hidden_layers"),
    *("train", "test", "output", "guessed", "fed", "made_by"),
)
_check_fields = itemgetter(*Check.__match_args__)
_shared_check = lru_cache(4096, typed=True)(Check)
"""Most checks recur all through a course's grades."""


@dataclass(frozen=True, slots=True)
class ImageResults:
    """What a grade adds on a task of images."""

    training_images: int
    """How many of them the training score was measured on."""
    confusion: tuple[tuple[int, ...], ...]
    """Of the test images: a row for each true class, and a column for each answer."""
    layout: str | None = None
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    """It was fed (pixel / 255 - mean) / std, unless the grade's `inputs` name its pixels."""

    @classmethod
    def from_json(cls, keys: Mapping[str, Any]) -> Self:
        confusion = tuple(map(tuple, keys["confusion"]))
        return cls(
            keys["training_images"], confusion, keys["layout"], tuple(keys["mean"]), tuple(keys["std"])
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "training_images": self.training_images,
            "layout": self.layout,
            "mean": list(self.mean),
            "std": list(self.std),
            "confusion": list(map(list, self.confusion)),
        }


@dataclass(frozen=True, slots=True)
class Grade:
    name: str
    """The model file's name, without its suffix. The JSON doesn't have it."""
    task: str
    verdict: Verdict
    reason: str | None
    metric: Metric
    baseline: Score
    parameters: int | None = None
    stored_parameters: int | None = None
    hidden_layers: list[int] | None = None
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()
    nonzero: int | None = None
    macs: int | None = None
    """A grade that 0.1.0 stored has neither."""
    weightless_steps: int = 0
    """Nonlinear steps that are no Dense unit's own activation, one for each value."""
    branches: list[list[int]] | None = None
    """`hidden_layers` by level, if some lie side by side."""

    # Of a model that was run:
    train: Score | None = None
    test: Score | None = None
    errors: dict[str, Errors] | None = None
    """For a regression, on the test rows: of the `model`, of the `mean` and of `linear` regression."""
    inputs: InputForm | None = None
    images: ImageResults | None = None
    own_scaler: bool = False
    output: str | None = None
    guessed: bool = False
    fed: str | None = None
    """The pipeline in words."""
    pipeline: InputPipeline | None = field(default=None, compare=False)
    """To run the model again. A stored grade has none."""

    # Of a stored grade:
    layers: tuple[LayerRow, ...] = ()
    made_by: str | None = None

    def __repr__(self) -> str:
        if self.train is None or self.test is None:
            return f"<Grade of {self.name} on {self.task}: {self.verdict}, {self.reason}>"
        train, test, baseline = map(self.metric.show, (self.train, self.test, self.baseline))
        return (
            f"<Grade of {self.name} on {self.task}: {self.verdict}, {self.parameters:,} parameters, "
            f"{self.metric.title} {train} train, {test} test, {baseline} baseline>"
        )

    def __str__(self) -> str:
        return str(imported("grading.text.grade_text")(self))

    def _repr_html_(self) -> str:
        """For a notebook."""
        return str(imported("grading.html.grade_html")(self))

    @classmethod
    def unmeasured(cls, task: Task, reason: str | None, verdict: Verdict = "invalid") -> Self:
        return cls("model", task.name, verdict, reason, task.metric, task.baseline())

    def size(self, measure: str) -> int | None:
        """By a task's `size`: "parameters", "nonzero" or "macs"."""
        size: int | None = getattr(self, measure)
        return size

    @property
    def hidden(self) -> str:
        """What lies between its inputs and its output layer, for a table's cell."""
        layers = ["+".join(map(str, level)) for level in self.branches or ()] or self.hidden_layers or []
        units, steps = ", ".join(map(str, layers)), self.weightless_steps
        extra = f"{steps:,} weightless step{'s' * (steps > 1)}" if steps else ""
        return " and ".join(filter(None, (units, extra))) or "none"

    @property
    def counts(self) -> bool:
        """Whether it earns a mark."""
        return self.verdict in ("pass", "fail")

    @property
    def is_pending(self) -> bool:
        """Whether it may yet turn out to count."""
        return self.verdict in ("ungraded", "queued")

    @property
    def broken(self) -> list[Check]:
        return [check for check in self.checks if check.status == "fail"]

    @property
    def breaks_a_limit(self) -> bool:
        return any(check.kind == "limit" for check in self.broken)

    @property
    def shortfall(self) -> str:
        """Why it fails, in brief. Unlike the reason, it quotes nothing that a student typed."""
        return "; ".join(f"{check.title} must be {check.wanted}" for check in self.broken)

    @property
    def worst_error(self) -> float:
        """Over each set of rows that was judged. A score that couldn't be had is the worst of all."""
        scores = [check.value for check in self.checks if check.kind != "limit"]
        return max(float("inf") if score is None else self.metric.to_error(score) for score in scores)

    @property
    def private_check(self) -> Check | None:
        """Only a pass gets one, and only in final results."""
        return next((check for check in self.checks if check.kind == "private"), None)

    @property
    def private(self) -> float | None:
        return check.value if (check := self.private_check) else None

    def with_check(self, check: Check) -> Self:
        """A pass, held to one more score, which it may fail."""
        scores = sum(one.kind == "score" for one in self.checks)
        checks = *self.checks[:scores], check, *self.checks[scores:]
        if check.status == "fail":
            return replace(self, checks=checks, verdict="fail", reason=check.fault)
        return replace(self, checks=checks)

    def stored(self, model: Model) -> Self:
        """As it outlives the file: with the shape that pages show, and scores as its JSON gives them."""
        return replace(
            self,
            baseline=float(self.baseline),
            train=_as_float(self.train),
            test=_as_float(self.test),
            pipeline=None,
            layers=layer_rows(model) if self.checks else (),
            made_by=model.card.made_by if model.card else None,
        )

    def to_json(self) -> dict[str, Any]:
        """What `netgolf grade --json` prints."""
        form = self.inputs
        return {
            "task": self.task,
            "verdict": self.verdict,
            "reason": self.reason,
            "parameters": self.parameters,
            "nonzero": self.nonzero,
            "macs": self.macs,
            "stored_parameters": self.stored_parameters,
            "hidden_layers": self.hidden_layers,
            "metric": self.metric.name,
            "train": _as_float(self.train),
            "test": _as_float(self.test),
            "baseline": float(self.baseline),
            "errors": self.errors and {whose: errors.to_json() for whose, errors in self.errors.items()},
            "inputs": form
            and {
                "columns": list(form.columns),
                "encoding": form.encoding,
                "scaling": "own" if self.own_scaler else form.scaling,
            },
            **({"images": self.images.to_json()} if self.images else {}),
            "output": self.output,
            "guessed": self.guessed,
            "checks": [
                {"rule": check.rule, "limit": check.limit, "value": check.value, "status": check.status}
                for check in self.checks
            ],
            "notes": list(self.notes),
        }

    def to_record(self) -> dict[str, Any]:
        """The longer JSON of standings, the API and the database, which has what pages and feedback show."""
        record = self.to_json()
        for shown, check in zip(record["checks"], self.checks, strict=True):
            shown.update(title=check.title, wanted=check.wanted, found=check.found)
        record.update(fed=self.fed, layers=[layer.to_json() for layer in self.layers], made_by=self.made_by)
        if self.branches:
            record["branches"] = self.branches
        if self.weightless_steps:
            record["weightless_steps"] = self.weightless_steps
        return record | ({"private": self.private} if self.private_check else {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Other keys are passed over."""
        form, errors = record["inputs"], record["errors"]
        if own_scaler := bool(form) and form["scaling"] == "own":
            form = form | {"scaling": "none"}
        return cls(
            name="model",
            metric=METRICS[record["metric"]],
            checks=tuple(starmap(_shared_check, map(_check_fields, record["checks"]))),
            notes=tuple(record["notes"]),
            errors=errors and {whose: Errors.from_json(own) for whose, own in errors.items()},
            inputs=form and InputForm(tuple(form["columns"]), form["encoding"], form["scaling"]),
            images=ImageResults.from_json(record["images"]) if "images" in record else None,
            own_scaler=own_scaler,
            nonzero=record.get("nonzero"),
            macs=record.get("macs"),
            branches=record.get("branches"),
            weightless_steps=record.get("weightless_steps", 0),
            layers=tuple(LayerRow(**layer) for layer in record["layers"]),
            **{key: record[key] for key in _AS_THEY_ARE},
        )


def _as_float(score: Score | None) -> float | None:
    return None if score is None else float(score)
