"""An input that is an image."""

from collections.abc import Sequence
from dataclasses import replace

from ....engine.layers import Activate
from ...errors import UnreadableModel, shown
from ...model import filled_shape
from ...onnx_messages import NodeProto, TensorProto, ValueInfoProto
from ..values import Tensor
from .tracing import Maps

MOVING = "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather"
MAKING_MAPS = "Conv", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "Resize"


def declared_sizes(source: ValueInfoProto) -> tuple[list[int | None], list[str]]:
    """None where a size is open, as an image's own are not left. Also gives notes for the grade."""
    sizes = [one.dim_value if one.dim_value > 0 else None for one in source.type.tensor_type.shape.dim]
    if len(sizes) != 4:
        return sizes, []
    image, notes = filled_shape(sizes[1:])
    return [sizes[0], *image], notes


def as_taken(maps: Maps, source: ValueInfoProto, row: Tensor, nodes: Sequence[NodeProto]) -> Tensor:
    """What the graph's nodes are given, where `row` is what the network is."""
    maps.are_used = any(node.op_type in MAKING_MAPS for node in nodes)
    if row.term and source.type.tensor_type.elem_type == TensorProto.UINT8:
        _check_bytes_are_cast(source.name, nodes)
        row = replace(row, term=maps.emit(Activate("trunc"), row.term))
    return maps.settled(row)


def _check_bytes_are_cast(start: str, nodes: Sequence[NodeProto]) -> None:
    """Arithmetic on bytes wraps round, and no layer does."""
    as_bytes = {start}
    for node in nodes:
        if as_bytes.intersection(node.input) and node.op_type not in ("Cast", "Shape"):
            if node.op_type not in MOVING:
                raise UnreadableModel(
                    f"it uses {shown(node.op_type)} on uint8 pixels: turn them into float32 first"
                )
            as_bytes.update(node.output)
