"""A grade: findings that can show themselves and be stored. Its JSON is written and parsed here alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import starmap
from operator import itemgetter
from typing import Any, Self

from ...tasks import Check, InputForm, Task
from ...tasks.baselines import Errors
from ...tasks.metrics import METRICS, Score
from ..model import Model
from ..summary import LayerRow, layer_rows
from .findings import Findings, ImageResults, Verdict

_AS_THEY_ARE = (
    *("task", "verdict", "reason", "baseline", "parameters", "stored_parameters", "hidden_layers"),
    *("train", "test", "output", "guessed", "fed", "made_by"),
)
_check_fields = itemgetter(*Check.__match_args__)
_shared_check = lru_cache(4096, typed=True)(Check)
"""Most checks recur all through a course's grades."""


@dataclass(frozen=True, slots=True, repr=False)
class Grade(Findings):
    def __repr__(self) -> str:
        if self.train is None or self.test is None:
            return f"<Grade of {self.name} on {self.task}: {self.verdict}, {self.reason}>"
        train, test, baseline = map(self.metric.show, (self.train, self.test, self.baseline))
        return (
            f"<Grade of {self.name} on {self.task}: {self.verdict}, {self.parameters:,} parameters, "
            f"{self.metric.title} {train} train, {test} test, {baseline} baseline>"
        )

    def __str__(self) -> str:
        from .text import grade_text

        return grade_text(self)

    def _repr_html_(self) -> str:
        """For a notebook."""
        from .html import grade_html

        return grade_html(self)

    @classmethod
    def unmeasured(cls, task: Task, reason: str | None, verdict: Verdict = "invalid") -> Self:
        return cls("model", task.name, verdict, reason, task.metric, task.baseline())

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
        if self.doubts:
            record["doubts"] = list(self.doubts)
        if self.sparse:
            record["sparse"] = self.sparse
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
            doubts=tuple(record.get("doubts", ())),
            errors=errors and {whose: Errors.from_json(own) for whose, own in errors.items()},
            inputs=form and InputForm(tuple(form["columns"]), form["encoding"], form["scaling"]),
            images=ImageResults.from_json(record["images"]) if "images" in record else None,
            own_scaler=own_scaler,
            nonzero=record.get("nonzero"),
            macs=record.get("macs"),
            sparse=record.get("sparse"),
            branches=record.get("branches"),
            weightless_steps=record.get("weightless_steps", 0),
            layers=tuple(LayerRow(**layer) for layer in record["layers"]),
            **{key: record[key] for key in _AS_THEY_ARE},
        )


def _as_float(score: Score | None) -> float | None:
    return None if score is None else float(score)
