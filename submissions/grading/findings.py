"""What the grader finds out about a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ...tasks import Check, InputForm
from ...tasks.baselines import Errors
from ...tasks.metrics import Metric, Score
from ..summary import LayerRow
from .input_pipeline import InputPipeline

Verdict = Literal["pass", "fail", "invalid", "unverified", "disqualified", "ungraded", "queued"]
"""The grader gives the first four, and unverified in place of a pass where it lacks the hidden test rows.

An instructor disqualifies, ungraded is a fault of netgolf's, and a queued model waits on a course's server.
"""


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
class Findings:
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
    doubts: tuple[str, ...] = field(default=(), kw_only=True)
    """Those of the notes that say why its author may have measured another score. They are shown first."""
    nonzero: int | None = None
    macs: int | None = None
    """A grade that 0.1.0 stored has neither."""
    weightless_steps: int = 0
    """Nonlinear steps that are no Dense unit's own activation, one for each value."""
    branches: list[list[int]] | None = None
    """`hidden_layers` by level, if some lie side by side."""
    sparse: str | None = field(default=None, kw_only=True)
    """Those levels in words, if each unit reads inputs of its own."""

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

    def size(self, measure: str) -> int | None:
        """By a task's `size`: "parameters", "nonzero" or "macs"."""
        size: int | None = getattr(self, measure)
        return size

    @property
    def hidden(self) -> str:
        """What lies between its inputs and its output layer, for a table's cell."""
        layers = ["+".join(map(str, level)) for level in self.branches or ()] or self.hidden_layers or []
        units, steps = ", ".join(map(str, layers)), self.weightless_steps
        units = f"{self.sparse}, sparse" if self.sparse else units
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
