"""Writing Dense layers and the slices between them, or a network with feature maps, as an ONNX file."""

from contextlib import suppress
from importlib.metadata import version

import numpy as np
from onnx import NodeProto, TensorProto, defs, helper, numpy_helper

from ...engine import Activate, Dense, Network
from ...engine.activations import ACTIVATIONS
from ...engine.layers import Select
from ...engine.lowering import lower
from ..card import Card
from ..errors import UnreadableModel
from ..model import CARD_KEY
from ..sequential import check_writable
from .arithmetic import Activation
from .operators import OPERATORS
from .reading import read_onnx

OPSET, IR_VERSION = 13, 7
"""Those of ONNX 1.8, which every runtime in use reads."""

LEARNED = {
    "leaky_relu": ["y PRelu x leak"],
    "srelu": [
        "raised Max x left",
        "middle Min raised right",
        "short Sub left x",
        "below Relu short",
        "fall Mul below left_slope",
        "past Sub x right",
        "above Relu past",
        "rise Mul above right_slope",
        "lower Sub middle fall",
        "y Add lower rise",
    ],
}
"""The steps from x to y where each unit has settings of its own: a result, its operator and its inputs."""


def write_onnx(network: Network, card: Card | None) -> bytes:
    """The file takes float32 rows as "input", any number at once, and gives "output"."""
    if network.has_maps:
        return _with_maps(network)
    check_writable(network, "as ONNX")
    nodes: list[NodeProto] = []
    weights: list[TensorProto] = []
    values, widths, count = ["input"], [network.input_width, *(node.width for node in network.nodes)], 0
    for node in network.nodes:
        source = name = values[node.inputs[0]]
        if isinstance(layer := node.layer, Dense):
            count += 1
            name = f"dense_{count}"
            arrays = {f"{name}.kernel": layer.kernel, f"{name}.bias": layer.bias}
            stored = {
                key: np.asarray(array, np.float32) for key, array in arrays.items() if array is not None
            }
            weights += [numpy_helper.from_array(array, key) for key, array in stored.items()]
            nodes.append(helper.make_node("Gemm", [source, *stored], [name], name))
        elif isinstance(layer, Activate):
            name = f"{layer.name}_{count}"
            if steps := LEARNED.get(layer.name) if any(map(np.ndim, layer.settings)) else None:
                names = {"x": source, "y": name}
                for key, array in zip(ACTIVATIONS[layer.name].settings, layer.settings, strict=True):
                    weights.append(numpy_helper.from_array(np.asarray(array, np.float32), f"{name}.{key}"))
                for output, operator, *inputs in map(str.split, steps):
                    result, *given = (names.get(one, f"{name}.{one}") for one in (output, *inputs))
                    nodes.append(helper.make_node(operator, given, [result], result))
            else:
                nodes.append(_activation(layer, source, name))
        elif isinstance(layer, Select):
            if len(node.inputs) > 1:
                source = name = f"concatenate_{len(values)}"
                nodes.append(
                    helper.make_node("Concat", [values[n] for n in node.inputs], [name], name, axis=1)
                )
            if not np.array_equal(layer.units, np.arange(sum(widths[n] for n in node.inputs))):
                name = f"slice_{len(values)}"
                weights.append(numpy_helper.from_array(layer.units.astype(np.int64), f"{name}.indices"))
                nodes.append(helper.make_node("Gather", [source, f"{name}.indices"], [name], name, axis=1))
        values.append(name)
    nodes[-1].output[0] = "output"
    graph = helper.make_graph(
        nodes,
        "netgolf",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["rows", network.input_width])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["rows", network.output_width])],
        weights,
    )
    model = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="netgolf",
        producer_version=version("netgolf"),
    )
    if card:
        helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    return bytes(model.SerializeToString())


def _with_maps(network: Network) -> bytes:
    """The graph that the grader runs. It spells out a few rare layers, which would then count as more."""
    data = lower(network.input_shape or (network.input_width,), network.nodes)
    with suppress(UnreadableModel):
        written = read_onnx(data, lambda _: None)
        if (written.parameters, written.macs) == (network.parameters, network.macs):
            return data
    raise ValueError("some of its layers on feature maps can't be written as ONNX at the same size")


def writable_activations() -> dict[str, tuple[str, ...]]:
    """Each one's operator, then the attribute that takes each of its settings."""
    return {"linear": ("Identity",), "softmax": ("Softmax",), "log_softmax": ("LogSoftmax",)} | {
        entry.name: (operator, *entry.attributes)
        for operator, entry in OPERATORS.items()
        if isinstance(entry, Activation) and defs.has(operator, OPSET)
    }


def _activation(layer: Activate, source: str, name: str) -> NodeProto:
    if layer.name not in (written := writable_activations()):
        raise ValueError(f"the activation {layer.name} can't be written as ONNX, only {', '.join(written)}")
    operator, *attributes = written[layer.name]
    node = helper.make_node(operator, [source], [name], name)
    settings = layer.settings or ACTIVATIONS[layer.name].settings.values()
    for attribute, setting in zip(attributes, settings, strict=True):
        if len(numbers := np.unique(setting)) != 1:
            raise ValueError(f"{layer.name} with a setting for each unit can't be written as ONNX")
        node.attribute.append(helper.make_attribute(attribute, float(numbers[0])))
    return node
