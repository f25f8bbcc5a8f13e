"""Imputers and encoders. Each is a pending "lookup", which `lifting` takes out of the network."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

import numpy as np

from ...preparation import Cell
from ..call import Call
from ..refusals import BadNode
from ..shaping import joined
from ..terms import Lookup, Pending, compact
from ..tracer import Tracer
from ..values import Tensor

NO_INTEGER = -(2**63)
"""What skl2onnx writes for NaN in a column of integers."""


def cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value
    return None if isnan(value) or value == NO_INTEGER else float(value)


def imputer(call: Call) -> Tensor:
    data, fills = (
        call.input(),
        [*call.numbers("imputed_value_floats"), *call.integers("imputed_value_int64s")],
    )
    floats, integers = call.number("replaced_value_float", 0), call.integer("replaced_value_int64", 0)
    missing, spread = cell(floats or integers), np.broadcast_to(np.array(fills, float), data.shape)
    return _looked_up(call.tracer, data, [{missing: fill} for fill in spread.ravel().tolist()], None)


def one_hot_encoder(call: Call) -> Tensor:
    call.ignore("zeros")  # whether an unknown category is an error, or else none of the others
    data, categories = call.input(), [*call.integers("cats_int64s"), *call.words("cats_strings")]
    call.tracer.reserve([*data.shape, len(categories)], effort=100)
    spread = data.with_array(np.repeat(data.array[..., None], len(categories), -1))
    return _looked_up(call.tracer, spread, [{cell(one): 1.0} for one in categories] * data.array.size, 0.0)


def label_encoder(call: Call) -> Tensor:
    keys = [*call.words("keys_strings"), *call.integers("keys_int64s"), *call.numbers("keys_floats")]
    choices: list[tuple[Sequence[float | str], float | str]] = [
        (call.words("values_strings"), call.text("default_string", "_Unused")),
        (list(map(float, call.integers("values_int64s"))), float(call.integer("default_int64", -1))),
        (call.numbers("values_floats").tolist(), call.number("default_float", 0)),
    ]
    values, default = max(choices, key=lambda choice: len(choice[0]))
    if not keys or len(keys) != len(values):
        raise BadNode("it doesn't give one value for each key")
    data, table = call.input(), dict(zip(map(cell, keys), values, strict=True))
    return _looked_up(call.tracer, data, [table] * data.array.size, default)


def is_nan(call: Call) -> Tensor:
    data = call.input()
    if not data.term:
        return data.with_array(np.isnan(data.numbers))
    return _looked_up(call.tracer, data, [{None: 1.0}] * data.array.size, 0.0)


def is_infinite(call: Call) -> Tensor:
    """As in `nan_to_num`. No cell of a table is infinite."""
    call.ignore("detect_negative", "detect_positive")
    data = call.input()
    return _looked_up(call.tracer, data, [{}] * data.array.size, 0.0)


def feature_vectoriser(call: Call) -> Tensor:
    parts = [part.with_rank(2) for part in call.inputs()]
    if call.integers("inputdimensions") != [part.array.size for part in parts]:
        raise call.unsupported("inputs that it pads or cuts short")
    return joined(call.tracer, parts, 1)


def _looked_up(
    tracer: Tracer, data: Tensor, tables: Sequence[Mapping[Cell, float | str]], default: float | str | None
) -> Tensor:
    tracer.reserve([sum(map(len, tables))], effort=100)
    if data.term:
        source = tracer.flat(data)
    else:
        source = tracer.emit(Pending("constant", compact(data.numbers)), width=data.array.size)
    return Tensor.of(
        tracer.emit(Lookup("lookup", tables=tables, default=default), source), data.shape, data.batch_axis
    )
