"""From the bytes of an ONNX file to a Model."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from ...engine.graph import MAX_NODES, MAX_UNITS, BadGraph
from ..errors import UnreadableModel, shown
from ..limits import MAX_CONFIG_BYTES
from ..model import CARD_KEY, DECLARATION_KEY, Model, parse_card
from ..onnx_messages import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
from ..preparation import Preparation
from .call import Call, decoded
from .maps.inputs import as_taken, declared_sizes
from .operators import OPERATORS, OPSETS
from .outputs import answer
from .refusals import BadNode, MixesRows, damaged, too_large, unsupported
from .shaping import squeeze_branches
from .stored import stored_parameters
from .tabular.lifting import lift
from .tensors import ExternalData, TensorLoader
from .terms import Pending, Term, nodes_of
from .tracer import SPELLING, Tracer
from .values import BatchSize, Size, Tensor, checked_size, known, settled

MAX_PARTS = SPELLING * MAX_NODES
"""Of nodes, and of each other kind of thing that a file lists."""
MAX_LINKS = 5 * MAX_PARTS
"""Inputs, outputs and attributes, summed over all nodes."""
WHOLE = (TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL)
GRAPH_ERRORS = (ValueError, LookupError, TypeError, ArithmeticError)
"""What NumPy and Python raise when given shapes, axes or types that make no sense."""


def read_onnx(data: bytes, external_data: ExternalData) -> Model:
    """`external_data` gives the bytes of a plainly named file that lies beside the model, or None."""
    model = _parsed(data)
    try:
        with np.errstate(all="ignore"):
            return _read(model, TensorLoader(external_data))
    except BadGraph as error:
        raise UnreadableModel(str(error)) from None
    except GRAPH_ERRORS as error:
        raise damaged(_cause(error)) from None


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, BadNode) else "its shapes, types or settings don't fit together"


def _parsed(data: bytes) -> ModelProto:
    try:
        model: ModelProto = ModelProto.FromString(data)
    except Exception:  # each of protobuf's implementations has errors of its own
        raise damaged("it is cut off, or is some other kind of file") from None
    graph = model.graph
    if not graph.output:
        raise damaged("it holds no graph with an output")
    lists = (graph.node, graph.initializer, graph.input, graph.output)
    if max(map(len, (*lists, model.functions, model.opset_import, model.metadata_props))) > MAX_PARTS:
        raise too_large(MAX_PARTS, "nodes or tensors")
    if sum(len(node.input) + len(node.output) + len(node.attribute) for node in graph.node) > MAX_LINKS:
        raise too_large(MAX_LINKS, "connections and attributes")
    return model


def _read(model: ModelProto, loader: TensorLoader) -> Model:
    graph = model.graph
    nodes = _needed(graph)
    _check_operators(model, nodes)
    opsets = _opsets(model, nodes)
    batch, start, tensors, taken = _inputs(graph)
    tracer, sources = Tracer(batch), list(tensors)
    row, source = tensors[sources[0]], next(one for one in graph.input if one.name == sources[0])
    tensors[source.name] = as_taken(tracer.maps, source, row, nodes)
    tracer.notes += declared_sizes(source)[1]
    for stored in graph.initializer:
        _define(tensors, stored.name, decoded(stored, tracer, loader))
    for node in nodes:
        for step in _branch_taken(node, tensors) if node.op_type == "If" else [node]:
            _follow(step, tensors, opsets[_domain(node.domain)], tracer, loader)
    outputs = [_look_up(tensors, output.name) for output in graph.output]
    if not all(output.term and not output.term.is_pending("names") for output in outputs):
        raise UnreadableModel(
            "one of its outputs doesn't depend on its input: export the trained model again"
        )
    result = answer([tracer.flat(output) for output in outputs])
    start, scores, preparation = lift(start, result.scores, taken)
    return Model(
        start.width,
        nodes_of(start, scores),
        stored_parameters(graph, sources, prepared=bool(preparation)),
        card=None if (card := _noted(model, CARD_KEY)) is None else parse_card(card),
        declaration=_noted(model, DECLARATION_KEY),
        writer=f"{shown(model.producer_name)} {shown(model.producer_version)}".strip() or "ONNX",
        input_shape=(start.width,) if preparation else row.shape[1:] or row.shape,
        labels=result.labels,
        from_logits=result.from_logits,
        notes=tuple(tracer.notes),
        preparation=preparation,
        cutoff=result.cutoff,
    )


def _needed(graph: GraphProto) -> list[NodeProto]:
    """The nodes that an output depends on. The format has them in an order in which they can run."""
    wanted, nodes = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(name for name in node.input if name)
            for branch in squeeze_branches(node).values():
                wanted.update(branch.node[-1].input[:2])
            nodes.append(node)
    made = [name for node in graph.node for name in node.output if name]
    if len(set(made)) < len(made):
        raise damaged("two of its values have the same name")
    return nodes[::-1]


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _operator(domain: str, name: str) -> str:
    return f"{domain}.{name}" if _domain(domain) else f"{name}"


def _check_operators(model: ModelProto, nodes: Sequence[NodeProto]) -> None:
    local = {_operator(function.domain, function.name) for function in model.functions}
    unknown = []
    for node in nodes:
        if (operator := _operator(node.domain, node.op_type)) in local:
            raise UnreadableModel(
                f"it defines an operator of its own, {shown(node.op_type)}: export it with a current torch, "
                "or pass it through onnx.inliner.inline_local_functions"
            )
        if (
            operator not in OPERATORS and not (operator == "If" and squeeze_branches(node))
        ) or "." in node.op_type:
            unknown.append(shown(node.op_type if node.domain in OPSETS else operator))
    if unknown:
        raise unsupported(unknown)
    if model.graph.sparse_initializer:
        raise UnreadableModel("its weights are stored as sparse tensors: export them as ordinary ones")


def _opsets(model: ModelProto, nodes: Sequence[NodeProto]) -> dict[str, int]:
    opsets = {}
    for domain in sorted({_domain(node.domain) for node in nodes}):
        versions = {entry.version for entry in model.opset_import if _domain(entry.domain) == domain}
        if len(versions) != 1:
            raise damaged("it doesn't say which one opset it follows")
        opsets[domain], supported = versions.pop(), OPSETS[domain]
        if opsets[domain] not in supported:
            raise UnreadableModel(
                f"it follows opset {opsets[domain]} of {domain or 'ONNX'}: "
                f"export it with an opset from {supported[0]} to {supported[-1]}"
            )
    return opsets


def _inputs(graph: GraphProto) -> tuple[Size, Term, dict[str, Tensor], Preparation]:
    """The batch size, one row as a term and as each input has it, and what kinds of cell they take."""
    stored = {tensor.name for tensor in graph.initializer}  # older files list their weights as inputs too
    inputs: list[ValueInfoProto] = [one for one in graph.input if one.name not in stored]
    firsts = [_first_tensor(one) for one in inputs]
    sizes = [row.array.size for _, row in firsts]
    if len({batch for batch, _ in firsts}) != 1 or (len(inputs) > 1 and max(sizes) > 1):
        raise UnreadableModel(
            f"it has {len(inputs)} inputs: export it with its weights and one input of shape (rows, n), "
            "or with one named input for each column"
        )
    start = firsts[0][1].term if len(inputs) == 1 else None
    start = start or Term(Pending("input"), (), len(inputs))
    tensors: dict[str, Tensor] = {}
    for place, (one, (_, row)) in enumerate(zip(inputs, firsts, strict=True)):
        _define(tensors, one.name, Tensor(row.array + place, start, row.batch_axis))
    kinds = np.repeat([one.type.tensor_type.elem_type for one in inputs], sizes)
    words, whole = (
        frozenset(np.flatnonzero(is_so).tolist())
        for is_so in (kinds == TensorProto.STRING, np.isin(kinds, WHOLE))
    )
    names = tuple(str(one.name) for one in inputs) if max(sizes) == 1 else ()
    return firsts[0][0], start, tensors, Preparation(start.width, (), names, words, whole)


def _first_tensor(source: ValueInfoProto) -> tuple[Size, Tensor]:
    """The batch size, and what stands for one row."""
    declared = source.type.tensor_type
    is_image = declared.elem_type == TensorProto.UINT8 and len(declared.shape.dim) > 2
    if not is_image and declared.elem_type not in (
        TensorProto.FLOAT,
        TensorProto.DOUBLE,
        TensorProto.STRING,
        *WHOLE,
    ):
        raise UnreadableModel("its input is not float32 or float64: export it with a float32 example")
    checked_size([1] * len(declared.shape.dim))
    sizes: list[Size] = [size or BatchSize() for size in declared_sizes(source)[0]]
    if not sizes or BatchSize() in sizes[1:]:
        raise UnreadableModel(
            "it doesn't say how many columns it takes: export it with only the batch size open"
        )
    is_one_row = len(sizes) == 1 and sizes[0] != BatchSize()
    batch, shape = (1, known(sizes)) if is_one_row else (sizes[0], [1, *known(sizes[1:])])
    if prod(shape) > MAX_UNITS:
        raise too_large(MAX_UNITS, "inputs")
    return batch, Tensor.of(Term(Pending("input"), (), prod(shape)), shape, None if batch == 1 else 0)


def _branch_taken(node: NodeProto, tensors: Mapping[str, Tensor]) -> list[NodeProto]:
    if (condition := _look_up(tensors, node.input[0])).term or condition.array.dtype != bool:
        raise unsupported(["If"])
    branch = squeeze_branches(node)[condition.array.item()]
    return [*branch.node, NodeProto(op_type="Identity", input=[branch.output[0].name], output=node.output)]


def _follow(
    node: NodeProto, tensors: dict[str, Tensor], opset: int, tracer: Tracer, loader: TensorLoader
) -> None:
    tracer.operator, tracer.name = node.op_type, shown(node.name)
    place = f"its {node.op_type} node {tracer.name!r}" if tracer.name else f"its {node.op_type} node"
    try:
        inputs = [_look_up(tensors, name) if name else None for name in node.input]
        for tensor in filter(None, inputs):
            tracer.reserve(tensor.shape, effort=int(not tensor.on_map))
        call = Call(node, inputs, opset, tracer, loader)
        results = OPERATORS[_operator(node.domain, node.op_type)](call)
        call.finish()
        for name, result in zip(
            node.output, [results] if isinstance(results, Tensor) else results, strict=False
        ):
            result = tracer.probes.followed(node.op_type, inputs, settled(result))
            _define(tensors, name, tracer.maps.settled(result))
    except MixesRows:
        raise UnreadableModel(
            f"{place} mixes rows or depends on the batch size: each row's answer must come from it alone "
            "(check its axis, and that no shape has the example's batch size written into it)"
        ) from None
    except GRAPH_ERRORS as error:
        raise UnreadableModel(
            f"{place} can't be run ({_cause(error)}): check that the model runs, and export it again"
        ) from None


def _look_up(tensors: Mapping[str, Tensor], name: str) -> Tensor:
    if name not in tensors:
        raise BadNode(f"{shown(name)!r} is not a supported output of any earlier node")
    return tensors[name]


def _define(tensors: dict[str, Tensor], name: str, tensor: Tensor) -> None:
    if name in tensors:
        raise damaged("two of its values have the same name")
    if name:
        tensors[name] = tensor


def _noted(model: ModelProto, key: str) -> str | None:
    for entry in model.metadata_props:
        if entry.key == key:
            if len(entry.value) > MAX_CONFIG_BYTES:
                raise too_large(MAX_CONFIG_BYTES, "bytes in netgolf's note")
            return str(entry.value)
    return None
