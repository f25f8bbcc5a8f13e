"""Operators that make constants and shapes, or move numbers about without changing them."""

from itertools import accumulate
from math import ceil, prod

import numpy as np

from ...engine.layers import Scale, Select
from ...engine.topology import COLOURS
from ..onnx_messages import GraphProto, NodeProto
from .call import Call
from .classifiers import looked_up
from .refusals import BadNode, MixesRows
from .terms import compact
from .tracer import Tracer
from .values import BatchSize, Size, Tensor, checked_size, constant, known, quotient, sizes_tensor

TO_THE_END = 10**9
"""The least of the large numbers with which exporters end a slice that has no end."""
SQUEEZING = ("Identity",), ("Squeeze",), ("Constant", "Squeeze")
DROPOUT_NOTE = "A Dropout left in training mode was ignored, as onnxruntime does: call model.eval() first."


def identity(call: Call) -> Tensor:
    return call.input()


def dropout(call: Call) -> Tensor:
    call.ignore("ratio", "seed")
    call.optional(1)
    if (training := call.optional(2)) and training.numbers.any() and DROPOUT_NOTE not in call.tracer.notes:
        call.tracer.notes.append(DROPOUT_NOTE)
    return call.input()


def constant_node(call: Call) -> Tensor:
    if call.has("value_float"):
        return constant(np.float32(call.number("value_float")))
    if call.has("value_floats"):
        return constant(call.numbers("value_floats"))
    if call.has("value_int"):
        return constant(call.integer("value_int"))
    if call.has("value_ints"):
        return constant(np.array(call.integers("value_ints"), np.int64))
    if not call.has("value"):
        call.finish()
    return call.tensor("value")


def constant_of_shape(call: Call) -> Tensor:
    value = call.tensor("value").numbers.reshape(()) if call.has("value") else np.float32(0)
    return _expanded(call.tracer, constant(value), call.sizes(0))


def arange(call: Call) -> Tensor:
    start, limit, delta = (tensor.numbers.reshape(()) for tensor in call.inputs(3))
    count = max(0, ceil((limit.item() - start.item()) / delta.item()))
    call.tracer.reserve([count])
    return constant((start + np.arange(count) * delta).astype(start.dtype))


def shape(call: Call) -> Tensor:
    sizes = call.tracer.sizes(call.input())
    return sizes_tensor(sizes[call.integer("start", 0) : call.integer("end", len(sizes))])


def size(call: Call) -> Tensor:
    return sizes_tensor([prod(call.tracer.sizes(call.input()))]).squeezed(0)


def reshape(call: Call) -> Tensor:
    data, target = call.input(), call.sizes(1)
    sizes = call.tracer.sizes(data)
    if not call.integer("allowzero", 0):
        target = [sizes[axis] if wanted == 0 else wanted for axis, wanted in enumerate(target)]
    checked_size([1 if isinstance(wanted, BatchSize) or wanted == -1 else wanted for wanted in target])
    if target.count(-1) > 1:
        raise BadNode("it leaves more than one size open")
    if -1 in target:
        if (rest := quotient(prod(sizes), prod([one for one in target if one != -1]))) is None:
            raise BadNode("its input doesn't fit the new shape")
        target[target.index(-1)] = rest
    return reshaped(call.tracer, data, target)


def flatten(call: Call) -> Tensor:
    data, axis = call.input(), call.integer("axis", 1)
    sizes, axis = call.tracer.sizes(data), axis if axis == data.rank else data.axis(axis)
    return reshaped(call.tracer, data, [prod(sizes[:axis]), prod(sizes[axis:])])


def reshaped(tracer: Tracer, data: Tensor, target: list[Size]) -> Tensor:
    if data.batch_axis is None:
        return _in_shape(tracer, data, known(target), None)
    # Rows stay whole if some axis is a multiple of the batch size, with as much before it as there was.
    before = prod(data.shape[: data.batch_axis])
    for axis, wanted in enumerate(target):
        if isinstance(share := quotient(wanted, tracer.batch), int) and prod(target[:axis]) == before:
            return _in_shape(tracer, data, known([*target[:axis], share, *target[axis + 1 :]]), axis)
    raise MixesRows


def _in_shape(tracer: Tracer, data: Tensor, sizes: list[int], batch_axis: int | None) -> Tensor:
    if data.on_map:
        return tracer.maps.reshaped(data, sizes, batch_axis)
    return Tensor(data.array.reshape(sizes), data.term, batch_axis)


def squeeze(call: Call) -> Tensor:
    data = call.input()
    single = [axis for axis, length in enumerate(call.tracer.sizes(data)) if length == 1]
    return data.squeezed(*(call.listed("axes", 1, since=13) or single))


def squeeze_branches(node: NodeProto) -> dict[bool, GraphProto]:
    """If it is the If that PyTorch writes for squeeze(dim) where it has lost track of a size."""
    if node.op_type != "If" or len(node.input) != 1 or len(node.output) != 1:
        return {}
    branches = {one.name: one.g for one in node.attribute}
    for branch in branches.values():
        steps = tuple(step.op_type for step in branch.node[:3] if not step.domain)
        if steps not in SQUEEZING or len(branch.node) > len(steps) or len(branch.output) != 1:
            return {}
    if len(node.attribute) != 2 or set(branches) != {"then_branch", "else_branch"}:
        return {}
    return {True: branches["then_branch"], False: branches["else_branch"]}


def unsqueeze(call: Call) -> Tensor:
    return call.input().unsqueezed(*call.listed("axes", 1, since=13))


def transpose(call: Call) -> Tensor:
    data = call.input()
    return data.transposed(call.integers("perm") or range(data.rank)[::-1])


def expand(call: Call) -> Tensor:
    return _expanded(call.tracer, call.input(), call.sizes(1))


def _expanded(tracer: Tracer, data: Tensor, target: list[Size]) -> Tensor:
    checked_size([1] * len(target))
    data = data.with_rank(len(target))
    target = [*[1] * (data.rank - len(target)), *target]
    batch_axis = data.batch_axis
    if batch_axis is not None:
        if target[batch_axis] not in (1, tracer.sizes(data)[batch_axis]):
            raise MixesRows
        target[batch_axis] = 1
    else:
        for axis, wanted in enumerate(target):
            if isinstance(wanted, BatchSize) and batch_axis is None and data.shape[axis] == 1:
                batch_axis, target[axis] = axis, wanted.times
    common = tracer.common_shape([data.shape, known(target)], effort=int(not data.on_map))
    return Tensor(np.broadcast_to(data.array, common), data.term, batch_axis)


def tile(call: Call) -> Tensor:
    data, repeats = call.input(), call.sizes(1)
    if len(repeats) != data.rank:
        raise BadNode("it doesn't say how often to repeat each axis")
    data = _expanded(call.tracer, data, [one if isinstance(one, BatchSize) else 1 for one in repeats])
    counts = [1 if isinstance(one, BatchSize) else one for one in repeats]
    data.within_row(*(axis for axis, count in enumerate(counts) if count != 1))
    if any(isinstance(one, BatchSize) for one in repeats) and call.input().batch_axis is not None:
        raise MixesRows
    if data.on_map and 1 < (copies := max(counts)) == prod(counts) <= COLOURS and min(counts) == 1:
        return call.tracer.maps.joined([data] * copies, counts.index(copies)) or data
    call.tracer.reserve([length * count for length, count in zip(data.shape, counts, strict=True)])
    return data.with_array(np.tile(data.array, counts))


def gather(call: Call) -> Tensor:
    return _taken(call, call.integer("axis", 0))


def array_feature_extractor(call: Call) -> Tensor:
    return _taken(call, -1, flat=True).with_rank(2)


def _taken(call: Call, axis: int, *, flat: bool = False) -> Tensor:
    data, indices = call.inputs(2)
    (axis,) = data.within_row(axis)
    if indices.term:
        label = looked_up(call, data, indices)
        return reshaped(call.tracer, label, [prod(call.tracer.sizes(label))]) if flat else label
    if indices.batch_axis is not None:
        raise MixesRows
    places = indices.numbers.ravel() if flat else indices.numbers
    call.tracer.reserve([*data.shape[:axis], *places.shape, *data.shape[axis + 1 :]])
    batch_axis = data.batch_axis
    if batch_axis is not None and batch_axis > axis:
        batch_axis += places.ndim - 1
    return Tensor(np.asarray(data.array.take(places, axis), data.array.dtype), data.term, batch_axis)


def slice_(call: Call) -> Tensor:
    data, starts = call.input(), call.listed("starts", 1, since=10)
    ends: list[Size] = [*call.integers("ends")] if call.opset < 10 else call.sizes(2)
    axes = call.listed("axes", 3, since=10) or range(len(starts))
    steps = (call.opset >= 10 and call.listed("steps", 4, since=10)) or [1] * len(starts)
    if len({data.axis(axis) for axis in axes}) < len(axes):
        raise BadNode("it names an axis twice")
    slices, sizes = [slice(None)] * data.rank, call.tracer.sizes(data)
    for axis, start, end, step in zip(map(data.axis, axes), starts, ends, steps, strict=True):
        length = sizes[axis]
        enough = length if isinstance(length, int) else TO_THE_END
        if start == 0 and step == 1 and (end == length or (isinstance(end, int) and end >= enough)):
            continue
        data.within_row(axis)
        # Going backwards from before the first element, ONNX still takes that one, and Python doesn't.
        slices[axis] = slice(max(start, -data.shape[axis]), known([end])[0], step)
    return data.with_array(np.asarray(data.array[tuple(slices)]))


def split(call: Call) -> list[Tensor]:
    data, count = call.input(), len(call.outputs)
    (axis,) = data.within_row(call.integer("axis", 0))
    length = data.shape[axis]
    each = ceil(length / count)
    lengths = call.listed("split", 1, since=13) or [*[each] * (count - 1), length - each * (count - 1)]
    if call.integer("num_outputs", count) != count or len(lengths) != count:
        raise BadNode("it hasn't as many outputs as parts")
    if min(lengths) < 0 or sum(lengths) != length:
        raise BadNode("its parts don't add up to its input")
    return [data.with_array(part) for part in np.split(data.array, list(accumulate(lengths[:-1])), axis)]


def concat(call: Call) -> Tensor:
    return joined(call.tracer, call.inputs(), call.integer("axis"))


def joined(tracer: Tracer, parts: list[Tensor], axis: int) -> Tensor:
    if len({part.rank for part in parts}) > 1:
        raise BadNode("the shapes of its inputs don't fit together")
    axis = parts[0].axis(axis)
    parts = tracer.align(parts)
    parts[0].within_row(axis)
    if any(part.on_map for part in parts) and (joined := tracer.maps.joined(parts, axis)):
        return joined
    tracer.reserve([sum(part.array.size for part in parts)])
    parts = [tracer.maps.flattened(part) for part in parts]
    terms = list(dict.fromkeys(part.term for part in parts if part.term))
    if not terms:
        return parts[0].with_array(np.concatenate([part.array for part in parts], axis))
    starts = dict(zip(terms, accumulate((term.width for term in terms), initial=0), strict=False))
    units = np.concatenate(
        [part.array + starts[part.term] if part.term else np.zeros(part.shape, int) for part in parts], axis
    )
    result = Tensor(units, terms[0], parts[0].batch_axis)
    if len(terms) > 1:
        result = Tensor.of(tracer.emit(Select(units.ravel()), *terms), units.shape, result.batch_axis)
    if all(part.term for part in parts):
        return result
    # A constant among the data is some unit times 0 plus that constant, and is charged like any other shift.
    kept = np.concatenate([np.full(part.shape, bool(part.term)) for part in parts], axis)
    added = np.concatenate([np.zeros(part.shape) if part.term else part.numbers for part in parts], axis)
    return tracer.apply(Scale(compact(kept), compact(added)), result)
