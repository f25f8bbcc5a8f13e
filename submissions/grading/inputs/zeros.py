"""Telling whether an author who doesn't say so took zeros as missing, as is usual on the Pima table."""

import json
from collections.abc import Mapping
from functools import lru_cache
from itertools import takewhile

import numpy as np

from ....common.text import listed
from ....engine import Network
from ....engine.layers import Scale, Select
from ....tasks import Encoder, Part, Task
from ..declaration import WHERE, Fill
from .imputation import filled, rules_giving, usual_fills

RULES = ("median", "mean", "median_with_zeros", "mean_with_zeros")
"""Those that are tried, the commonest first."""
MOST_COLUMNS, MOST_ROWS = 50, 20_000
"""On a larger table, nothing is worked out."""
GAP, FEWEST_VALUES = 3, 10
"""Zeros are suspicious if they lie so many usual steps below the least of so many other values."""
NEAR = 1e-3
"""In standard deviations, how near a scaler's offset must be to a column's mean."""


@lru_cache(64)
def suspicious(task: Task) -> tuple[str, ...]:
    """The columns in which a 0 looks like a measurement that wasn't taken."""
    if len(task.columns) > MOST_COLUMNS or len(task.rows["train"]) > MOST_ROWS:
        return ()
    found = []
    for name, cells in zip(task.columns, task.values("train", task.columns).T, strict=True):
        if not task.column(name).categories and (cells == 0).any():
            values = np.unique(cells[~np.isnan(cells)])
            if len(values) > FEWEST_VALUES and not values[0] and values[1] > GAP * np.median(np.diff(values)):
                found.append(name)
    return tuple(found)


def shown_by_scaler(
    task: Task, offsets: Mapping[str, float], own: Mapping[str, float]
) -> dict[str, Fill] | None:
    """The fills under which a scaler's offsets are the means, or None. `own` are the file's own fills."""
    fills: dict[str, Fill] = {}
    for name, offset in offsets.items():
        if not (means := _means(task, name, own.get(name))):
            continue
        off, fill = min(
            ((abs(offset - mean) / spread, fill) for fill, mean, spread in means), key=lambda x: x[0]
        )
        if off > NEAR and name in suspicious(task):
            return None
        if off <= NEAR and fill is not None:
            fills[name] = fill
    return fills if offsets.keys() & set(suspicious(task)) else None


@lru_cache(1024)
def _means(task: Task, name: str, own: float | None) -> list[tuple[Fill | None, float, float]]:
    """Of a column with zeros, under each fill or none: its mean and deviation, on either set of rows."""
    means: list[tuple[Fill | None, float, float]] = []
    sources: list[tuple[Part, ...]] = [("train",), task.public_parts]
    for parts in sources:
        cells = task.cells(name, parts)
        if task.column(name).categories or not (cells == 0).any() or not np.nanstd(cells):
            return []
        fills = usual_fills(task, name, (0.0,))
        tried: dict[Fill | None, float] = {None: 0.0, **({} if own is None else {own: own})}
        tried |= {prefix + rule: fills[prefix + rule] for prefix in ("", "table_") for rule in RULES}
        spread = float(np.nanstd(cells))
        means += [(key, float(np.nanmean(np.where(cells, cells, x))), spread) for key, x in tried.items()]
    return means


def shown_by_imputer(task: Task, own: Mapping[str, float]) -> dict[str, Fill]:
    """The fills of an imputer that was fitted with the zeros turned into NaN."""
    rules = {name: rules_giving(task, name, (0.0,), own[name]) for name in suspicious(task) if name in own}
    fits = {name: {rule.endswith("_with_zeros") for rule in found} for name, found in rules.items()}
    return {name: own[name] for name in fits if False in fits[name]} if {False} in fits.values() else {}


def filled_note(fills: Mapping[str, Fill], evidence: str) -> str:
    rules = set(fills.values())
    how = f"the {rules.pop()}".replace("_", " ") if len(rules) == 1 and str in map(type, rules) else "a fill"
    return (
        f"Zeros in {listed(fills)} were replaced by {how}, since {evidence}. "
        f"If that is not what you did, set missing and fill {WHERE}."
    )


@lru_cache(64)
def doubt(names: tuple[str, ...], rule: str | None) -> str:
    """For a grade in which the zeros were filled by a `rule` that was guessed, or else left."""
    done = (
        f"replaced by the {rule.replace('_', ' ')}, since it fits the training rows clearly better so. "
        "The rule and the columns may not be yours"
        if rule
        else "fed as zeros. If you replaced them before training, this may not be the score that you measured"
    )
    return (
        f"Zeros in {listed(names)} were {done}: declare what you did {WHERE}, as in "
        f'`missing = {json.dumps(names, ensure_ascii=False)}` and `fill = "{rule or RULES[0]}"`. '
        "If you left the zeros, declare `missing = []`."
    )


def scaler_offsets(network: Network) -> dict[int, float]:
    """By input, the number that a scaler at the network's start takes away from it."""
    start = list(takewhile(lambda node: isinstance(node.layer, Scale | Select), network.nodes))
    if not start:
        return {}
    width = network.input_width
    values = [np.array([np.arange(width), np.ones(width), np.zeros(width)])]  # input, scale and shift
    for node in start:
        given = np.hstack([values[value] for value in node.inputs])
        if isinstance(layer := node.layer, Scale):
            given = np.array([given[0], given[1] * layer.scale, layer(given[2])])
        values.append(given[:, layer.units] if isinstance(layer, Select) else given)
    return {int(at): -shift / scale for at, scale, shift in values[-1].T.tolist() if scale and shift}


@lru_cache(256)
def with_rule(task: Task, encoder: Encoder, names: tuple[str, ...], rule: str) -> Encoder:
    fills = {name: usual_fills(task, name, (0.0,))[rule] for name in names}
    return filled(encoder, dict.fromkeys(names, 0.0), fills)
