"""How many weights a file keeps. This is reported beside the ranked count, and has no part in it."""

from collections.abc import Iterable, Iterator
from math import prod

from ..onnx_messages import AttributeProto, GraphProto, NodeProto, TensorProto
from .values import MAX_AXES

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)
PASSING = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")
PICKING = ("ArrayFeatureExtractor", "Gather", "Slice")
SCALING = ("Add", "Sub", "Mul", "Div")
PREPARING = ("Imputer", "OneHotEncoder", "LabelEncoder", "FeatureVectorizer", "Concat", "Where", "Equal")
WEIGHTED = ("MatMul", "Gemm", "PRelu", "BatchNormalization", "LayerNormalization", "RMSNormalization", "Conv")


def stored_parameters(graph: GraphProto, starts: Iterable[str], *, prepared: bool) -> int:
    """Each float tensor once, but not what prepares or scales the inputs, nor a formula's lone constants."""
    sizes = {tensor.name: _floats(tensor) for tensor in graph.initializer}
    origins = {name: name for name in sizes}
    inputs = set(starts)
    products: set[str] = set()
    weights: set[str] = set()
    scalers: set[str] = set()
    in_attributes = 0
    for node in graph.node:
        if not node.output:
            continue
        operator, result = node.op_type, node.output[0]
        constants = {origins[name] for name in node.input if name in origins}
        if operator == "Constant":
            sizes[result], origins[result] = sum(_attribute_sizes(node)), result
        elif operator in PASSING + PICKING and node.input:
            if node.input[0] in origins:
                origins[result] = origins[node.input[0]]
            for kind in (inputs, products):
                kind.update([result] if node.input[0] in kind else [])
        elif inputs.intersection(node.input) and (
            _is_scaler(node, bool(constants)) or (prepared and operator in PREPARING)
        ):
            scalers |= constants
            inputs.add(result)
        else:
            in_attributes += sum(_attribute_sizes(node)) if node.domain == "ai.onnx.ml" else 0
            if operator in WEIGHTED or (operator in ("Add", "Sub") and products.intersection(node.input)):
                weights |= constants
            if operator == "MatMul" or (operator == "Gemm" and len(node.input) < 3):
                products.add(result)
    kept = (size for name, size in sizes.items() if name in weights or (size > 1 and name not in scalers))
    return in_attributes + sum(kept)


def _is_scaler(node: NodeProto, has_constant: bool) -> bool:
    # tf2onnx writes a trained BatchNormalization as Mul and Add, and only their names tell it from a scaler.
    return node.op_type == "Scaler" or (
        node.op_type in SCALING and has_constant and "/batchnorm/" not in str(node.name)
    )


def _floats(tensor: TensorProto) -> int:
    return max(0, prod(tensor.dims[:MAX_AXES])) if tensor.data_type in FLOATS else 0


def _attribute_sizes(node: NodeProto) -> Iterator[int]:
    for attribute in node.attribute:
        yield len(attribute.floats) + _floats(attribute.t) + (attribute.type == AttributeProto.FLOAT)
