"""Choosing how many bits a network needs, on the training rows alone, and scoring the result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...engine import Network
from ...tasks import Part, Task
from ...tasks.metrics import Metric, Score
from ...tasks.tables.limits import chunks
from ..errors import UnreadableModel
from ..grading.input_pipeline import InputPipeline
from ..grading.output_decoding import OutputDecoder
from .fixed_point import PRECISIONS, FixedPoint, TooRough, quantise
from .program import Program

MOST_ROWS, MOST_CELLS = 20_000, 2**23
POINT, SHARE = 0.01, 0.02
"""What integers may cost: so much of a score from 0 to 1, or this share of an error."""
MARGIN = 0.5
"""The training rows may use this much of that, since other rows will differ by chance."""


@dataclass(frozen=True, eq=False)
class Quantised:
    fixed: FixedPoint
    metric: Metric
    part: Part
    """The rows that are scored: the test rows, unless it is a students' copy without them."""
    score: Score
    float_score: Score
    baseline: Score

    @property
    def keeps_bound(self) -> bool:
        return _cost(self.metric, self.score, self.float_score) <= 1


def bound_in_words(metric: Metric) -> str:
    points = "one point" if metric.counts_rows else str(POINT)
    return f"{points if metric.higher_is_better else format(SHARE, '.0%')} of {metric.title}"


def calibrate(
    program: Program, network: Network, pipeline: InputPipeline, task: Task, least_bits: int
) -> Quantised:
    """With the first precision that is good enough. Raises UnreadableModel if none is."""
    metric, columns = task.metric, pipeline.form.columns
    some = np.sort(task.sample("train", min(MOST_ROWS, max(1000, MOST_CELLS // len(program.values)))))
    rows, truth = task.values("train", columns, some), task.targets("train")[some]
    outputs = pipeline.outputs(network, rows)
    answers = pipeline.decoder.answers(outputs)
    wanted = metric.score(pipeline.decoder.scored(outputs, metric), truth)
    tried = []
    for precision in (one for one in PRECISIONS if one.bits >= least_bits):
        try:
            fixed = quantise(program, rows, precision)
        except TooRough as error:
            raise UnreadableModel(f"{error}: export it in floats") from None
        whole = fixed.outputs(rows)
        cost = _cost(metric, score := metric.score(_scored(fixed, whole, metric), truth), wanted)
        # Answers that change for the better here would as often change for the worse on other rows.
        changed = np.mean(fixed.program.answers(whole) != answers) / POINT if program.classes else 0
        if max(cost, changed) <= MARGIN:
            break
        tried += [(cost, score, fixed)] if precision.bits > 8 else []
    else:
        cost, score, fixed = min(tried, key=lambda one: one[0])
        if cost > 1:
            raise UnreadableModel(
                f"even 16 bits can't keep it within {bound_in_words(metric)} on the training rows "
                f"({metric.show(score)} against {metric.show(wanted)}): export it in floats"
            )
    part: Part = "test" if task.has_test_rows else "train"

    def scored(run: Callable[[np.ndarray], np.ndarray]) -> Score:
        blocks = chunks(len(task.rows[part]), len(program.values) + len(columns))
        return metric.score(
            np.concatenate([run(task.values(part, columns, x)) for x in blocks]), task.targets(part)
        )

    return Quantised(
        fixed,
        metric,
        part,
        scored(lambda values: _scored(fixed, fixed.outputs(values), metric)),
        scored(lambda values: pipeline.decoder.scored(pipeline.outputs(network, values), metric)),
        task.baseline(part),
    )


def _scored(fixed: FixedPoint, outputs: np.ndarray, metric: Metric) -> np.ndarray:
    """What the metric takes."""
    program = fixed.program
    if metric.takes == "classes":
        return program.answers(outputs)
    decoder = OutputDecoder("logit" if program.logits else "value", program.classes)
    return decoder.scored(outputs / fixed.output_scale, metric)


def _cost(metric: Metric, score: Score, float_score: Score) -> float:
    """As a share of what is allowed."""
    if metric.higher_is_better:
        return float(float_score - score) / POINT
    return float(score - float_score) / (SHARE * float(float_score) or np.finfo(float).tiny)
