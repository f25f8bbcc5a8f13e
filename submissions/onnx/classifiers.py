"""scikit-learn's scalers and linear models, and the operators that turn scores into labels."""

from dataclasses import replace

import numpy as np

from ...engine.layers import Activate, Dense
from .arithmetic import activate, combine
from .call import MAX_LIST, Call
from .layers import multiplied, reduced, unit_length
from .refusals import BadNode
from .terms import Pending, Term
from .tracer import Tracer
from .values import Tensor, constant


def scaler(call: Call) -> Tensor:
    offset, scale = call.numbers("offset"), call.numbers("scale")
    centred = combine(call.tracer, "subtract", call.input(), constant(offset))
    return combine(call.tracer, "multiply", centred, constant(scale))


def normaliser(call: Call) -> Tensor:
    tracer, data = call.tracer, call.input()
    if (norm := call.text("norm", "MAX")) not in ("L1", "L2", "MAX") or data.rank > 2:
        raise call.unsupported(f"norm={norm} on {data.rank} axes")
    if norm == "L1" and data.term and isinstance(layer := (term := tracer.flat(data)).layer, Activate):
        if term.width == data.shape[-1] and _sums_to_one(term):
            return data
        if layer.name == "sigmoid":
            return combine(tracer, "divide", data, reduced(tracer, "add", data, [-1]))
    return unit_length(tracer, norm, data, -1)


def _sums_to_one(term: Term) -> bool:
    """Whether the term is a softmax, or the sigmoids of two opposite scores."""
    source = term.inputs[0]
    source, bias = (source, np.zeros(2)) if source.bias is None else (source.inputs[0], source.bias)
    match term.layer, source.layer:
        case Activate("softmax", _, 1), _:
            return True
        case Activate("sigmoid"), Dense(kernel, _, 1) if term.width == 2:
            return not np.vstack([kernel, bias]).sum(axis=1).any()
    return False


def linear_regressor(call: Call) -> Tensor:
    if (transform := call.text("post_transform", "NONE")) != "NONE":
        raise call.unsupported(f"post_transform={transform}")
    return _linear(call, call.integer("targets", 1))


def linear_classifier(call: Call) -> list[Tensor]:
    call.ignore("multi_class")  # says how it was trained
    tracer, classes = call.tracer, _classes(call, "classlabels_ints")
    scores = _linear(call, len(classes))
    label = _label(tracer, scores, -1, classes).squeezed(-1)
    match call.text("post_transform", "NONE"):
        case "NONE":
            return [label, scores]
        case "LOGISTIC":
            return [label, activate(tracer, "sigmoid", scores)]
        case "SOFTMAX":
            return [label, tracer.along(scores, [-1], lambda positions: Activate("softmax", (), positions))]
        case transform:
            raise call.unsupported(f"post_transform={transform}")


def _linear(call: Call, outputs: int) -> Tensor:
    data, weights, bias = call.input().with_rank(2), call.numbers("coefficients"), call.numbers("intercepts")
    if data.rank != 2 or weights.size != outputs * data.shape[1] or bias.size not in (0, outputs):
        raise call.unsupported("other than one coefficient for each input and output")
    result = multiplied(call.tracer, data, constant(weights.reshape(outputs, -1).T))
    return combine(call.tracer, "add", result, constant(bias)) if bias.size else result


def _classes(call: Call, numbered: str) -> tuple[str, ...]:
    numbers, names = call.integers(numbered), call.texts("classlabels_strings")
    if bool(numbers) == bool(names):
        raise BadNode("it needs one list of classes")
    return tuple(map(str, numbers or names))


def zip_map(call: Call) -> Tensor:
    data, classes = call.input(), _classes(call, "classlabels_int64s")
    data.within_row(-1)
    if not len(classes) == data.shape[-1] == data.array.size:
        raise BadNode("it doesn't name one class for each score")
    term = call.tracer.emit(Pending("table", classes=classes), call.tracer.flat(data))
    return Tensor.of(term, data.shape, data.batch_axis)


def argmax(call: Call) -> Tensor:
    if call.integer("select_last_index", 0):
        raise call.unsupported("select_last_index=1")
    data, axis = call.input(), call.integer("axis", 0)
    label = _label(call.tracer, data, axis, ())
    return label if call.integer("keepdims", 1) else label.squeezed(axis)


def _label(tracer: Tracer, scores: Tensor, axis: int, classes: tuple[str, ...]) -> Tensor:
    scores.within_row(axis)
    if not 1 < scores.shape[axis] == scores.array.size:
        raise BadNode("it doesn't choose among all of a row's scores, of which there must be two or more")
    term = tracer.emit(Pending("label", classes=classes), tracer.flat(scores), width=1)
    return Tensor.of(term, [1] * scores.rank, scores.batch_axis)


def looked_up(call: Call, table: Tensor, label: Tensor) -> Tensor:
    """The entry of a list of classes that an ArgMax picks."""
    term = call.tracer.flat(label)
    if not isinstance(layer := term.layer, Pending) or layer.kind != "label" or layer.classes:
        raise call.unsupported("positions that are computed from the data, as in an embedding")
    (scores,) = term.inputs
    if table.shape != (scores.width,) or scores.width > MAX_LIST:
        raise BadNode("it doesn't name one class for each score")
    if table.term and isinstance(listed := table.term.layer, Pending) and listed.kind == "names":
        names = [listed.classes[place] for place in table.array]
    else:
        names = [str(int(one)) if float(one).is_integer() else str(one) for one in table.numbers]
    named = call.tracer.emit(replace(layer, classes=tuple(names)), scores, width=1)
    return Tensor.of(named, label.shape, label.batch_axis)
