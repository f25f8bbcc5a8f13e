"""Putting a student's preprocessing in front of their network, in one ONNX graph."""

from collections.abc import Sequence
from itertools import starmap

import numpy as np
from onnx import ModelProto, TensorProto, compose, helper, numpy_helper

from ...tasks import Scaler


def opset_of(data: bytes) -> int | None:
    """None for skl2onnx's own files, which state the oldest that would do."""
    model = ModelProto.FromString(data)
    opsets = [int(one.version) for one in model.opset_import if one.domain in ("", "ai.onnx")]
    return None if model.producer_name == "skl2onnx" else max(opsets)


def joined(first: bytes, second: bytes) -> bytes:
    """The file that feeds the one output of `first` to `second`, whose opset it must follow."""
    front = ModelProto.FromString(first)
    whole = compose.add_prefix(ModelProto.FromString(second), "model/")
    (given,), (taken,) = front.graph.output, whole.graph.input
    kind, rows = taken.type.tensor_type.elem_type, taken.type.tensor_type.shape.dim[0]
    for one in front.graph.input:
        one.type.tensor_type.shape.dim[0].CopyFrom(rows)
    nodes = [
        *front.graph.node,
        helper.make_node("Cast", [given.name], [taken.name], to=kind),
        *whole.graph.node,
    ]
    weights = [*front.graph.initializer, *whole.graph.initializer]
    whole.graph.CopyFrom(helper.make_graph(nodes, "model", front.graph.input, whole.graph.output, weights))
    opsets = sorted((one.version, one.domain) for one in (*front.opset_import, *whole.opset_import))
    del whole.opset_import[:]
    whole.opset_import.extend(starmap(helper.make_opsetid, {name: last for last, name in opsets}.items()))
    return bytes(whole.SerializeToString())


def with_named_inputs(data: bytes, names: Sequence[str], scaler: Scaler | None) -> bytes:
    """The file, taking its columns one by one. Unlike a declaration, that can name dummies such as cp_2."""
    if len(ModelProto.FromString(data).graph.input) > 1:
        return data
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 1]) for name in names]
    nodes, weights = [helper.make_node("Concat", names, ["named/Concat"], axis=1)], []
    for step, numbers in {"Sub": scaler.offset, "Div": scaler.scale}.items() if scaler else ():
        weights.append(numpy_helper.from_array(numbers.astype(np.float32), f"named/{step}.by"))
        nodes.append(helper.make_node(step, [*nodes[-1].output, weights[-1].name], [f"named/{step}"]))
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, [None, len(names)])
    graph = helper.make_graph(nodes, "named", inputs, [output], weights)
    return joined(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 7)]).SerializeToString(), data
    )
