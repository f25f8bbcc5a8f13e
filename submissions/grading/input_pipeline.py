"""Working out how a model is fed: from its declaration, from its file, or by trying on the training rows."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import product, takewhile
from typing import get_args

import numpy as np

from ...common.text import listed, plain
from ...engine import Network
from ...engine.counting import Charge
from ...engine.layers import Scale, Select, is_affine
from ...engine.network import Precision
from ...tasks import Encoder, Encoding, InputForm, Part, Scaler, Task
from ...tasks.tables.categories import category_of
from ...tasks.tables.limits import CELLS_AT_ONCE, chunks
from ..deadline import timed
from ..errors import UnreadableModel
from ..model import Model, truncates
from . import zeros
from .declaration import Declaration, PerInput
from .output_decoding import SCALINGS, OutputDecoder, possible_decoders
from .own_encoders import by_name, own_encoder
from .preprocessing import fitted_scaler, imputing, may_be_scaled

ENCODINGS: tuple[Encoding, ...] = get_args(Encoding)
ROWS_TO_CHOOSE_ON = 20_000
CELLS_KEPT = 2**16
SWAP_SHARE = 2 / 3
"""Of the way from the baseline to the threshold, which a model must go with its classes swapped."""
CLEARLY = 0.1
"""A difference in `_off_scale` of about a tenth of each column's spread."""
TRAINED_SHARE = 1 / 5
"""Of the same way, which a model goes only if it is fed about as it was trained."""
HOW_TO_DECLARE = (
    "as columns, encoding and scaling in a file MODEL.toml beside the model, "
    "or in the Columns, Encoding and Scaling fields of a course's form"
)
HOW_TO_DECLARE_PIXELS = (
    "as mean and std (or scaling) in a file MODEL.toml beside the model, or in a course's form"
)


@dataclass(frozen=True, eq=False)
class InputPipeline:
    """All that lies between a table's parsed values and a model's answers."""

    form: InputForm
    encoder: Encoder
    scaler: Scaler
    decoder: OutputDecoder
    guessed: bool = False
    own_scaler: bool = False
    """Whether the author chose the scaler's numbers."""
    scaled_inside: bool = False
    """Whether the scaling is none because the model shows that it takes the columns as they are."""
    rival: str | None = field(default=None, kw_only=True)
    """Another way of feeding it, which the training rows could not tell from this one."""
    charges: tuple[Charge, ...] = ()
    """For what its author chose in filling and encoding the columns."""
    notes: tuple[str, ...] = ()
    doubtful_zeros: tuple[str, ...] = ()
    """The columns whose zeros may have been replaced in training, though nothing says so."""
    doubts: tuple[str, ...] = ()
    """Sentences on what was guessed, and may well have been otherwise."""
    scalings_tried: int = 1
    scalings_passing: int = 0
    """Of those, how many meet the threshold on the training rows."""

    def outputs(self, network: Network, values: np.ndarray, precision: Precision | None = None) -> np.ndarray:
        """For values of shape (rows, form.columns)."""
        some = chunks(len(values), network.input_width)
        return self._run(network, (_fed(values[rows], *self._steps) for rows in some), precision)

    def outputs_for(self, task: Task, network: Network, part: Part) -> np.ndarray:
        """For all of a part's rows. Those of a small table are encoded and scaled once for a whole class."""
        if len(task.rows[part]) * network.input_width <= CELLS_KEPT:
            return self._run(network, [_kept_inputs(task, part, *self._steps)])
        values = (
            task.values(part, self.form.columns, rows) for rows in task.chunks(part, network.input_width)
        )
        return self._run(network, (_fed(some, *self._steps) for some in values))

    @property
    def _steps(self) -> tuple[Encoder, Scaler | None]:
        return self.encoder, None if self.own_scaler else self.scaler

    def _run(
        self, network: Network, blocks: Iterable[np.ndarray], precision: Precision | None = None
    ) -> np.ndarray:
        whole = self.as_counted(network)
        units, outputs = whole.input_width + sum(node.width for node in whole.nodes), []
        for inputs in blocks:
            for few in chunks(len(inputs), units):  # so few that even the largest network is soon done
                with timed():
                    outputs.append(Network.predict(whole, inputs[few], precision))  # past its own encoders
        return np.concatenate(outputs)

    def as_counted(self, network: Network) -> Network:
        """A scaler whose numbers the author chose is counted and computed as it would be inside the file."""
        if not self.own_scaler:
            return network
        return network.after(Scale(1 / self.scaler.scale, -self.scaler.offset / self.scaler.scale))

    def __str__(self) -> str:
        scaling = "its own scaler" if self.own_scaler else f"scaling {self.form.scaling}"
        swapped = ", classes swapped" if self.decoder.swapped else ""
        taken = zip(self.form.columns, self.encoder.missing, strict=False)
        gaps = listed(name for name, value in taken if value is not None)
        encoding = f"encoding {self.form.encoding}{f', missing values filled ({gaps})' if gaps else ''}"
        cutoff = "" if self.decoder.cutoff is None else f" with the cut-off {self.decoder.cutoff:g}"
        return f"{encoding}, {scaling}, output read as a {self.decoder.name}{cutoff}{swapped}"


@np.errstate(all="ignore")
def _fed(values: np.ndarray, encoder: Encoder, scaler: Scaler | None) -> np.ndarray:
    return scaler(encoder(values)) if scaler else encoder(values)


@lru_cache(64)
def _kept_inputs(task: Task, part: Part, encoder: Encoder, scaler: Scaler | None) -> np.ndarray:
    return _fed(task.values(part, [column.name for column in encoder.columns]), encoder, scaler)


def find_feed(task: Task, network: Network, declared: Declaration) -> InputPipeline:
    """Of the pipelines that fit what is known, the one that scores best on the training rows."""
    return best_pipeline(task, network, *possibilities(task, network, declared.over_file(network)))[0]


def possibilities(
    task: Task, network: Network, declared: Declaration
) -> tuple[list[InputPipeline], list[OutputDecoder]]:
    """The ways to feed the network and to read it that fit what is known. It is not run."""
    if network.has_maps and not task.image_shape:
        raise UnreadableModel(
            f"it has convolutions or pooling, which are for images, and {task.name} is a table: "
            "use Dense layers"
        )
    if declared.mean or declared.std or declared.layout:
        raise UnreadableModel(
            "mean, std and layout are for whole images: for columns, declare offset and scale"
        )
    try:
        declared = _respelt(task, declared)
        decoders = possible_decoders(task, network, declared)
        return _possible_pipelines(task, network, declared, decoders[0]), decoders
    except ValueError as error:
        raise UnreadableModel(str(error)) from None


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
    each = (step == 1 and _in_one_run(task, network, pipelines)) or [
        one.outputs_for(task, network, "train") if step == 1 else one.outputs(network, values())
        for one in pipelines
    ]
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


def _in_one_run(task: Task, network: Network, pipelines: list[InputPipeline]) -> list[np.ndarray] | None:
    """Each one's outputs for the training rows, if those are so few that a run's cost is mostly its own."""
    if pipelines[0].own_scaler or len(task.rows["train"]) * network.input_width > CELLS_KEPT:
        return None
    inputs = np.concatenate([_kept_inputs(task, "train", *one._steps) for one in pipelines])
    return list(pipelines[0]._run(network, [inputs]).reshape(len(pipelines), -1, network.output_width))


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

    def fit(pair: tuple[InputPipeline, np.ndarray]) -> zeros.Fit:
        return zeros.Fit(best.decoder.residuals(pair[1], truth), zeros.basis(task, pair[0].encoder))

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
    if fit(choice).gain_over(fit(left)) < zeros.PROMISING:
        return None
    for other in others:
        if fit(rival := tried(choice[0], other)).gain_over(fit(choice)) > zeros.PROMISING:
            rule, choice = other, rival
    misses = {
        one: _error(task, one, choice[1], truth) for one in decoders if one.swapped == best.decoder.swapped
    }
    decoder = min(misses, key=misses.__getitem__)
    if not (fit(choice).shows_training_over(fit(left)) and shows_training(task, misses[decoder])):
        return None
    return replace(choice[0], decoder=decoder, doubts=(zeros.guessed_note(names, rule),)), choice[1]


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


def _respelt(task: Task, declared: Declaration) -> Declaration:
    """The declaration, with the keys of `categories` spelt as the task spells them."""
    target = {plain(name) for name in (task.target.name, *task.target.aliases)}
    orders = {
        task.target.name if plain(name) in target else task.form([name]).columns[0]: order
        for name, order in declared.categories.items()
    }
    if len(orders) < len(declared.categories):
        raise ValueError(f"categories names a column twice, among {listed(declared.categories)}: keep one")
    return declared.model_copy(update={"categories": orders})


def _possible_pipelines(
    task: Task, network: Network, declared: Declaration, decoder: OutputDecoder
) -> list[InputPipeline]:
    card = network.card if isinstance(network, Model) else None
    own_scaler = declared.offset is not None or declared.scale is not None
    if own_scaler and declared.scaling not in (None, "none"):
        raise ValueError("it declares both a scaling and its own offset or scale: keep one")
    named = declared.columns
    if named is None and card:
        named = tuple(column.name for column in card.columns)
    preparation = network.preparation if isinstance(network, Model) else None
    encoding = declared.encoding or (card and card.encoding)
    if preparation and preparation.names and len(named or ()) != preparation.width:
        named, preparation = by_name(task, preparation) or (named, preparation)
        encoding = encoding if preparation.names else "ordinal"
    columns, width = task.form(named).columns, preparation.width if preparation else network.input_width
    if not any(task.column(name).categories for name in columns) or (preparation and preparation.words):
        encoding = encoding or "ordinal"
    scaling = declared.scaling or ("none" if card or own_scaler else None)
    pipelines, widths = [], {}
    for choice in [encoding] if encoding else ENCODINGS:
        encoder = _reordered(task, task.encoder(InputForm(columns, choice)), declared)
        widths[choice] = len(encoder.names)
        if widths[choice] != width:
            continue
        if preparation:
            encoder = own_encoder(task, encoder, preparation)
            if not may_be_scaled(task, encoder, preparation, own_scaler):
                if own_scaler or scaling not in (None, "none"):
                    raise ValueError(
                        "it prepares the columns itself, so it takes them unscaled: put the scaler inside "
                        "the model, after those steps, and declare none"
                    )
                scaling = "none"
        own = _own_scaler(task, encoder, declared) if own_scaler else None
        encoder, facts = imputing(task, network, encoder, declared, own)
        for one in [scaling] if scaling else SCALINGS:
            form, scaler = InputForm(columns, choice, one), own or fitted_scaler(task, encoder, one)
            pipelines.append(InputPipeline(form, encoder, scaler, decoder, own_scaler=own_scaler, **facts))
    if not pipelines:
        offered = " or ".join(f"{width} ({name})" for name, width in widths.items())
        whose = f"its {len(columns)} declared columns give" if named else f"all of {task.name}'s columns give"
        raise ValueError(
            f"it takes {width} inputs, and {whose} {offered}: say what it takes {HOW_TO_DECLARE}. "
            'A new column, such as a ratio or a logarithm, must be computed inside the model: see "Ratios '
            'and logarithms" in docs/preprocessing.md'
        )
    return pipelines


def _reordered(task: Task, encoder: Encoder, declared: Declaration) -> Encoder:
    """The encoder with the author's orders of categories, which may omit those that no public row has."""
    orders = {}
    for column in encoder.columns:
        if (words := declared.categories.get(column.name)) is None:
            continue
        order = [category_of(column, word) for word in words]
        if None in order or len(set(order)) < len(order) or not order:
            shown = task.public_column(column.name).categories
            offered = f"each of {listed(shown)} once" if shown else "none: it holds numbers"
            raise ValueError(f"categories.{column.name} lists {listed(words)}, and should list {offered}")
        public = np.concatenate([task.values(part, [column.name])[:, 0] for part in task.public_parts])
        if lacking := [
            word for number, word in enumerate(column.categories) if number in public and number not in order
        ]:
            raise ValueError(f"categories.{column.name} lacks {listed(lacking)}")
        orders[column.name] = tuple(number for number in order if number is not None)
    return (
        replace(encoder, orders=tuple(orders.get(column.name, ()) for column in encoder.columns))
        if orders
        else encoder
    )


def _own_scaler(task: Task, encoder: Encoder, declared: Declaration) -> Scaler:
    shown = task.public_encoder(encoder).names
    inputs = dict(zip([*shown, *encoder.names], encoder.names * 2, strict=True))

    def numbers(key: str, given: PerInput | None, usual: float) -> np.ndarray:
        if isinstance(given, tuple):
            if len(given) != len(encoder.names):
                raise ValueError(f"{key} lists {len(given)} numbers for {len(encoder.names)} inputs")
            return np.array(given)
        by_name: dict[str, float] = {}
        for spelt, number in (given or {}).items():
            if (name := inputs.get(spelt) or task.form([spelt]).columns[0]) in by_name:
                raise ValueError(f"{key} names {name} twice: keep one")
            by_name[name] = number
        if unknown := set(by_name) - set(encoder.names):
            raise ValueError(f"{key} names {listed(sorted(unknown))}, but the inputs are {listed(shown)}")
        return np.array([by_name.get(name, usual) for name in encoder.names])

    scaler = Scaler(numbers("offset", declared.offset, 0), numbers("scale", declared.scale, 1))
    if np.abs(scaler.scale).min() < 1e-30 or np.abs(scaler.offset).max() > 1e30:
        raise ValueError("a scale is 0 or an offset is huge: the model takes (x - offset) / scale")
    return scaler
