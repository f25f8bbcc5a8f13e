"""A program as an ONNX file that fills and encodes the columns itself."""

from itertools import groupby
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from ... import __version__
from ...engine.activations import ACTIVATIONS
from ...engine.tracing import Tensor, Trace
from ...tasks.tables.number_formats import number
from .program import Input, Lookup, Number, Program, Unit
from .syntax import distinct

OPSETS, IR_VERSION = {"": 13, "ai.onnx.ml": 2}, 7


def takes_words(one: Input) -> bool:
    return any(number(word) != code for word, code in zip(one.words, one.codes, strict=True))


def onnx_bytes(program: Program, raw: bool) -> bytes:
    """From "inputs" as the C takes them, or if `raw` each column by name, to "prediction" and "outputs"."""
    program, trace = program.centred(), Trace()
    takes = [(one.name, raw and takes_words(one), 1) for one in program.inputs]
    takes = takes if raw else [("inputs", False, len(takes))]
    cells = [
        Tensor(trace, f"in{at}") if raw else Tensor(trace, "in0").then("Gather", np.array([at]), axis=1)
        for at in range(len(program.inputs))
    ]
    positions = {at: _position(cells[at], one, raw and takes_words(one)) for at, one in program.categorical()}
    values: list[Tensor] = []
    for _, alike in groupby(
        program.values, lambda x: (*x.sources, x.activation) if isinstance(x, Unit) else x
    ):
        match group := list(alike):
            case [Number(at)]:
                cell: Any = cells[at]
                centred = np.where(cell.then("IsNaN"), 0, cell - program.inputs[at].fill)
                for missing in program.inputs[at].missing:
                    centred = np.where(cell.then("Equal", np.array(float(missing))), 0, centred)
                values.append(centred)  # type: ignore[arg-type]
            case [Lookup(at, table)]:
                values.append(trace.add("Gather", table, positions[at]))
            case _:
                layer = _layer([one for one in group if isinstance(one, Unit)], values, cells[0])
                values += [layer.then("Gather", np.array([at]), axis=1) for at in range(len(group))]
    outputs = trace.add("Concat", *values[program.first_output :], axis=1)
    prediction = _prediction(program, outputs)
    outputs = outputs.then(program.head.title() if program.head else "Identity")

    # The trace's own names must give way to any that a column has.
    nodes, constants = map(NodeProto.FromString, trace.nodes), map(TensorProto.FromString, trace.constants)
    graph = helper.make_graph(list(nodes), "netgolf", [], [], list(constants))
    ends = {f"in{at}": name for at, (name, _, _) in enumerate(takes)}
    ends |= {prediction.name: "prediction", outputs.name: "outputs"}
    inner = [*(node.output[0] for node in graph.node), *(one.name for one in graph.initializer)]
    wanted = ends | {name: name for name in inner if name not in ends}
    names = dict(zip(wanted, distinct(wanted.values()), strict=True))
    for node in graph.node:
        node.input[:], node.output[:] = [names[x] for x in node.input], [names[x] for x in node.output]
    for constant in graph.initializer:
        constant.name = names[constant.name]
    gives = (
        (names[prediction.name], bool(program.classes), 1),
        (names[outputs.name], False, program.outputs),
    )
    for place, tensors in (graph.input, takes), (graph.output, gives):
        for name, is_text, width in tensors:
            kind = TensorProto.STRING if is_text else TensorProto.FLOAT
            place.append(helper.make_tensor_value_info(name, kind, ["rows", width]))
    model = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*one) for one in OPSETS.items()],
        producer_name="netgolf",
        producer_version=__version__,
    )
    return bytes(model.SerializeToString())


def _mapped(keys: Tensor, **table: Any) -> Tensor:
    result = Tensor(keys.trace, f"v{len(keys.trace.nodes)}")
    node = helper.make_node("LabelEncoder", [keys.name], [result.name], domain="ai.onnx.ml", **table)
    keys.trace.nodes.append(node.SerializeToString())
    return result


def _position(cell: Tensor, one: Input, is_text: bool) -> Tensor:
    places, unknown = list(range(len(one.words))), int(one.fill)
    if is_text:
        table = {"": one.blank} | dict(zip(one.words, places, strict=True))
        return _mapped(cell, keys_strings=[*table], values_int64s=[*table.values()], default_int64=unknown)
    known = _mapped(cell, keys_floats=one.codes, values_int64s=places, default_int64=unknown)
    return cell.then("IsNaN").then("Where", np.array(one.blank), known)


def _layer(units: list[Unit], values: list[Tensor], cell: Tensor) -> Tensor:
    """Of units with the same sources and activation. If they have none, `cell` tells how many rows."""
    read, kernel = [values[at] for at in units[0].sources], np.array([unit.weights for unit in units]).T
    if not read:
        read, kernel = [cell.then("Shape").then("ConstantOfShape")], np.zeros((1, len(units)))
    biases = np.array([unit.bias for unit in units], float)
    sums = cell.trace.add("Concat", *read, axis=1).then("Gemm", kernel, biases)
    result: Tensor = ACTIVATIONS[units[0].activation].value(sums, *np.array([x.settings for x in units]).T)
    return result


def _prediction(program: Program, outputs: Tensor) -> Tensor:
    if not program.classes:
        return outputs.then("Identity")
    if program.contrast:
        margin = outputs.then("MatMul", np.array(program.contrast, float)[:, None])
        chosen = margin.then("Greater", np.array(float(program.cut))).then("Cast", to=TensorProto.INT64)
    else:
        chosen = outputs.then("ArgMax", axis=1)
    labels = [program.labels[at] for at in program.classes]
    return _mapped(chosen, keys_int64s=list(range(len(labels))), values_strings=labels)
