"""Choosing how many bits a network needs, on the training rows alone, and scoring the result."""

import math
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
from .curves import TooRough
from .fixed_point import FixedPoint, quantise, run_in_floats
from .precision import PRECISIONS
from .program import Program

MOST_ROWS, MOST_CELLS = 20_000, 2**23
POINT, SHARE = 0.01, 0.02
"""What integers may cost: so much of a score from 0 to 1, or this share of an error."""
MARGIN = 0.5
"""The training rows may use this much of that."""
BAD_LUCK = 0.005
"""The chance of breaking the bound that is put up with. Winners have more than their share of close calls."""
MAGNIFIED = 8
"""Few rows change their class. So many times the error changes about so many times as many."""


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
    exact = run_in_floats(program.centred(), rows)[1][program.first_output :].T
    part: Part = "test" if task.has_test_rows else "train"
    wanted = metric.score(pipeline.decoder.scored(outputs, metric), truth)
    tried = []
    for precision in (one for one in PRECISIONS if one.bits >= least_bits):
        try:
            fixed = quantise(program, rows, precision)
        except TooRough as error:
            raise UnreadableModel(f"{error}: export it in floats") from None
        whole = fixed.outputs(rows)
        cost = _cost(metric, score := metric.score(_scored(fixed, whole, metric), truth), wanted)
        errors = whole / fixed.output_scale - exact
        if cost <= MARGIN and _is_safe(program, metric, exact, errors, truth, len(task.rows[part])):
            break
        tried += [(cost, np.square(errors).mean(), score, fixed)] if precision.bits > 8 else []
    else:  # none is safe: of those that cost little, the one that rounds least
        cost, _, score, fixed = min(tried, key=lambda one: (max(one[0], MARGIN), one[1]))
        if cost > 1:
            raise UnreadableModel(
                f"even 16 bits can't keep it within {bound_in_words(metric)} on the training rows "
                f"({metric.show(score)} against {metric.show(wanted)}): export it in floats"
            )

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


def _is_safe(
    program: Program, metric: Metric, exact: np.ndarray, errors: np.ndarray, truth: np.ndarray, rows: int
) -> bool:
    """Whether rounding errors like these would keep the bound on so many other rows, even with bad luck.

    Every change of class counts as a loss: a winner was picked for getting its close calls right.
    """
    if not program.classes:
        noise, own = np.sqrt(np.square(errors).mean()), metric.score(exact[:, 0], truth)
        return bool(noise**2 / 2 + 3 * noise * own / math.sqrt(rows) <= SHARE * own**2)
    moved = (program.answers(exact + times * errors) for times in (MAGNIFIED, -MAGNIFIED))
    expected = rows * np.mean([one != program.answers(exact) for one in moved]) / MAGNIFIED
    allowed = int(POINT * rows / (metric.design_effect(truth) if metric.takes == "classes" else 1))
    poisson = (n * math.log(expected) - expected - math.lgamma(n + 1) for n in range(allowed + 1))
    return not expected or sum(map(math.exp, poisson)) >= 1 - BAD_LUCK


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
