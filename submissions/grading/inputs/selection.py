"""Choosing among the ways to feed a table's columns, by trying them on the training rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product, takewhile

import numpy as np

from ....engine import Network
from ....engine.layers import Scale, Select, is_affine
from ....tasks import Scaler, Task
from ....tasks.preprocessing import SCALINGS
from ....tasks.tables.limits import CELLS_AT_ONCE
from ...errors import UnreadableModel
from ...model import truncates
from ..input_pipeline import CELLS_KEPT, InputPipeline, outputs_of_each
from ..output_decoding import OutputDecoder
from . import zeros
from .preprocessing import fitted_scaler
from .residuals import PROMISING, Fit

ROWS_TO_CHOOSE_ON = 20_000
SWAP_SHARE = 2 / 3
"""Of the way from the baseline to the threshold, which a model must go with its classes swapped."""
CLEARLY = 0.1
"""A difference in `_off_scale` of about a tenth of each column's spread."""
TRAINED_SHARE = 1 / 5
"""Of the same way, which a model goes only if it is fed about as it was trained."""


def best_pipeline(
    task: Task, network: Network, pipelines: list[InputPipeline], decoders: list[OutputDecoder]
) -> tuple[InputPipeline, np.ndarray | None]:
    """With its outputs for the training rows, if choosing it took them all."""
    if len(pipelines) == len(decoders) == 1 and not pipelines[0].doubtful_zeros:
        return pipelines[0], None
    step, columns = -(-len(task.rows["train"]) // ROWS_TO_CHOOSE_ON), pipelines[0].form.columns
    truth = task.targets("train")[::step]
    values = cache(lambda: task.values("train", columns, slice(None, None, step)))
    if _scales_itself(network, pipelines, values):
        pipelines = [
            replace(pipeline, scaled_inside=True) for pipeline in pipelines if pipeline.form.scaling == "none"
        ]
    if step == 1:
        each = outputs_of_each(task, network, pipelines)
    else:
        each = [one.outputs(network, values()) for one in pipelines]
    outputs = list(zip(pipelines, each, strict=True))

    def best_of(decoders: list[OutputDecoder], guessed: bool) -> tuple[InputPipeline, np.ndarray, float]:
        best, least = (*outputs[0], pipelines[0].decoder), np.inf
        goal, passing = task.metric.to_error(task.threshold), set()
        for (pipeline, given), decoder in product(outputs, decoders):
            with suppress(UnreadableModel):  # outputs that aren't finite only rule this pipeline out
                if (miss := _error(task, decoder, given, truth)) < least:
                    best, least = (pipeline, given, decoder), miss
                if miss <= goal:
                    passing.add(pipeline.form.scaling)
        tried = len({one.form.scaling for one in pipelines})
        chosen = replace(
            best[0], decoder=best[2], guessed=guessed, scalings_tried=tried, scalings_passing=len(passing)
        )
        return chosen, best[1], least

    usual = [decoder for decoder in decoders if not decoder.swapped]
    pipeline, given, miss = best_of(usual, len(pipelines) * len(usual) > 1)
    if usual != decoders and miss > task.metric.to_error(task.threshold):
        swapped, its_own, less = best_of([decoder for decoder in decoders if decoder.swapped], True)
        if less < miss and shows_training(task, less, SWAP_SHARE):
            pipeline, given, miss = swapped, its_own, less
    if pipeline.doubtful_zeros and np.inf > miss > task.metric.to_error(task.threshold):
        pipeline, given = _with_zeros_filled(task, network, pipeline, given, outputs, decoders) or (
            pipeline,
            given,
        )
    return pipeline, given if step == 1 else None


def _error(task: Task, decoder: OutputDecoder, outputs: np.ndarray, truth: np.ndarray) -> float:
    return task.metric.to_error(task.metric.score(decoder.scored(outputs, task.metric), truth))


def _with_zeros_filled(
    task: Task,
    network: Network,
    best: InputPipeline,
    given: np.ndarray,
    outputs: list[tuple[InputPipeline, np.ndarray]],
    decoders: list[OutputDecoder],
) -> tuple[InputPipeline, np.ndarray] | None:
    """A pipeline that fills the zeros, and its outputs for the training rows, if the model was trained so.

    `given` are the outputs of the `best` that leaves them, and `outputs` those of each.
    """
    truth, names = task.targets("train"), best.doubtful_zeros
    if len(task.target.categories) > 2 or len(truth) * network.input_width > CELLS_KEPT:
        return None

    def fit(pair: tuple[InputPipeline, np.ndarray]) -> Fit:
        return Fit.of(task, pair[0].encoder, best.decoder, pair[1])

    if fit((best, given)).has_converged:  # as most have, which spares them the trials
        return None

    def tried(one: InputPipeline, rule: str) -> tuple[InputPipeline, np.ndarray]:
        encoder = zeros.with_rule(task, one.encoder, names, rule)
        scaler = one.scaler if one.own_scaler else fitted_scaler(task, encoder, one.form.scaling)
        one = replace(one, encoder=encoder, scaler=scaler, guessed=True, doubtful_zeros=())
        return one, one.outputs_for(task, network, "train")

    # Filling moves a column's least value, so under minmax the model may have passed for a standard one.
    left = min(outputs, key=lambda pair: fit(pair).error)
    scalings = (left[0].form.scaling, "minmax" if left[0].form.scaling == "standard" else None)
    rule, *others = zeros.RULES
    choice = min(
        (tried(one, rule) for one, _ in outputs if one.form.scaling in scalings), key=lambda x: fit(x).error
    )
    if fit(choice).gain_over(fit(left)) < PROMISING:
        return None
    for other in others:
        if fit(rival := tried(choice[0], other)).gain_over(fit(choice)) > PROMISING:
            rule, choice = other, rival
    misses = {
        one: _error(task, one, choice[1], truth) for one in decoders if one.swapped == best.decoder.swapped
    }
    decoder = min(misses, key=misses.__getitem__)
    if not (fit(choice).shows_training_over(fit(left)) and shows_training(task, misses[decoder])):
        return None
    return replace(choice[0], decoder=decoder, doubts=(zeros.doubt(names, rule),)), choice[1]


def shows_training(task: Task, miss: float, share: float = TRAINED_SHARE) -> bool:
    """Whether it goes this share of the way from the baseline to the threshold, as chance would not."""
    start, goal = task.metric.to_error(task.baseline("train")), task.metric.to_error(task.threshold)
    return miss < start and miss <= max(goal, start - share * (start - goal))


def _scales_itself(
    network: Network, pipelines: list[InputPipeline], values: Callable[[], np.ndarray]
) -> bool:
    """Whether it takes integers, or starts with a scaler that was made for the columns as they are.

    A scaler may as well have been fitted on scaled columns, as a first BatchNormalization often is. So it is
    tried under each scaling, to see under which its results are on a usual scale.
    """
    if len({pipeline.form.scaling for pipeline in pipelines}) == 1:
        return False
    if any(map(truncates, network.nodes)):
        return True
    start = tuple(takewhile(lambda one: is_affine(one.layer) or isinstance(one.layer, Select), network.nodes))
    if not any(isinstance(node.layer, Scale) for node in start):
        return False
    scaler, step = replace(network, nodes=start), -(-len(values()) * start[-1].width // CELLS_AT_ONCE)
    off = {pipeline: _off_scale(pipeline.outputs(scaler, values()[::step])) for pipeline in pipelines}
    unscaled = min(off[pipeline] for pipeline in pipelines if pipeline.form.scaling == "none")
    return all(
        unscaled + CLEARLY < off[pipeline] for pipeline in pipelines if pipeline.form.scaling != "none"
    )


def _off_scale(values: np.ndarray) -> float:
    """How far the columns are from a mean of 0 and a deviation of 1, or from running from 0 to 1."""
    varying = values[:, values.min(axis=0) < values.max(axis=0)].astype(np.float64)
    if not varying.size or not np.isfinite(varying).all():
        return np.inf
    scalers = (Scaler.fit(varying, scaling) for scaling in SCALINGS if scaling != "none")
    return min(float(np.mean(np.abs(np.log(one.scale)) + np.log1p(np.abs(one.offset)))) for one in scalers)
