"""Putting together what a model's author did to the columns: as declared, in the file, or as it shows."""

from typing import Any

from ....engine import Network
from ....engine.counting import Charge
from ....tasks import Encoder, Scaler, Scaling, Task
from ...model import Model
from ...preparation import Preparation
from ..declaration import Declaration
from . import zeros
from .encoder_charges import encoder_charges
from .imputation import declared_fills, fill_charges, filled
from .own_encoders import OwnEncoder


def may_be_scaled(task: Task, encoder: OwnEncoder, preparation: Preparation, own_scaler: bool) -> bool:
    """Whether the file's own steps leave the columns as they are, so that they may have been scaled first."""
    if own_scaler and [one.source for one in encoder.features] != list(range(preparation.width)):
        return False
    return not preparation.whole and all(
        one.otherwise is None
        and all(key is None for key, _ in one.table)
        and not (encoder.imputes(one) and task.has_gaps(encoder.columns[place].name))
        for one, place in zip(encoder.features, encoder.sources, strict=True)
    )


def fitted_scaler(task: Task, encoder: Encoder, scaling: Scaling) -> Scaler:
    if isinstance(encoder, OwnEncoder) and scaling != "none":
        return task.fit_scaler(encoder, scaling)[1]
    return task.scaler(encoder, scaling)


def imputing(
    task: Task, network: Network, encoder: Encoder, declared: Declaration, scaler: Scaler | None
) -> tuple[Encoder, dict[str, Any]]:
    """The encoder with the fills that are declared or evident, and the pipeline's other fields."""
    columns = tuple(column.name for column in encoder.columns)
    features = dict(enumerate(encoder.features)) if isinstance(encoder, OwnEncoder) else {}
    kept = {at: one for at, one in features.items() if one.otherwise is None}
    own = {encoder.names[at]: one.fill for at, one in kept.items() if one.fill is not None}
    is_known = declared.missing is not None or (isinstance(network, Model) and network.card)
    is_known = is_known or any(0.0 in dict(one.table) for one in kept.values())
    doubtful = () if is_known else tuple(name for name in zeros.suspicious(task) if name in columns)
    found: list[Charge | str] = [*encoder_charges(task, encoder)]
    if doubtful and declared.fill is None:
        offsets = dict(enumerate(scaler.offset.tolist())) if scaler else zeros.scaler_offsets(network)
        named = {encoder.names[at]: x for at, x in offsets.items() if at in kept or not features}
        fills = zeros.shown_by_scaler(task, {name: named[name] for name in columns if name in named}, own)
        doubtful = () if fills == {} else doubtful
        if fills := zeros.shown_by_imputer(task, own) if fills is None else fills:
            found.append(zeros.filled_note(fills, f"its {'scaler' if named else 'imputer'} was fitted so"))
            declared, doubtful = declared.model_copy(update={"missing": tuple(fills), "fill": fills}), ()
    missing, values = declared_fills(task, columns, declared, own)
    for name, value in values.items():
        found += fill_charges(task, name, {None: value, missing.get(name): value})
    return filled(encoder, missing, values) if values else encoder, {
        "charges": tuple(one for one in found if isinstance(one, Charge)),
        "notes": tuple(dict.fromkeys(one for one in found if isinstance(one, str))),
        "doubtful_zeros": doubtful if declared.fill is None else (),
    }
