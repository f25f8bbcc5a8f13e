"""The ways to feed a table's columns to a network that fit its file and its declaration."""

from dataclasses import replace

import numpy as np

from ....common.text import listed, plain
from ....engine import Network
from ....tasks import Encoder, InputForm, Scaler, Task
from ....tasks.preprocessing import ENCODINGS, SCALINGS
from ....tasks.tables.categories import category_of
from ...errors import UnreadableModel
from ...model import Model
from ..declaration import HOW_TO_DECLARE, Declaration, PerInput
from ..input_pipeline import InputPipeline
from ..output_decoding import OutputDecoder, possible_decoders
from .own_encoders import by_name, own_encoder
from .preprocessing import fitted_scaler, imputing, may_be_scaled


def possibilities(
    task: Task, network: Network, declared: Declaration
) -> tuple[list[InputPipeline], list[OutputDecoder]]:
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
        public = task.cells(column.name, task.public_parts)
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
