"""From a model's description and weights to a `Model`, by following each call of each layer."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...engine.graph import MAX_NODES, MAX_UNITS, Graph
from ..errors import UnreadableModel, shown
from ..model import Model, filled_shape, parse_card
from .connections import find
from .operations import is_on_maps, operate
from .refusals import NEVER_BUILT
from .spec import INTEGERS, KerasHistory, Spec, Weights, Wiring, parse_version, precision
from .tensors import Call, Shape, Tensor

MAX_CALLS = 2 * MAX_NODES
"""Calls that add no step count too, or shared models nested in each other could make billions."""
SAVES_ONLY_GIVEN_TRAINING = (3, 16)
"""Before it, Keras 3 saved an augmentation layer's default, `training=True`, and overrode it to predict."""


def assemble(
    root: Spec,
    weights: Weights,
    *,
    version: object,
    card: str | None,
    training: Any,
    steps: int | None,
    on_theano: bool = False,
) -> Model:
    """`training` is what the model was compiled with."""
    _check_ends(root)
    convolutional, stated = any(map(is_on_maps, root.walk())), _stated_shapes(root)
    shape, notes = _image_shape(stated) if convolutional else (_row_shape(stated, root, weights), [])
    if len(shape) > 16 or not all(type(length) is int and 0 < length < 2**63 for length in shape):
        raise ValueError("not a shape")
    graph, batch_size = Graph(math.prod(shape)), stated[0][0] if stated else None
    blank = Call(graph, "output", parse_version(version), on_theano, {}, (), convolutional, batch_size)
    (output,) = _Assembler(blank, weights).call(root, [Tensor(0, shape)], {})
    distinct = {id(arrays): arrays for arrays in weights.values()}
    precisions = {precision(spec.options) for spec in root.walk() if spec.kind}
    notes += (
        f"It was built in {name} and is computed in float32 here, so its outputs may differ slightly."
        for name in sorted(precisions - {"float32", "float64", *INTEGERS})
    )
    return Model(
        graph.input_width,
        graph.leading_to(blank.flat(output).value),
        sum(array.size for arrays in distinct.values() for array in arrays),
        input_shape=shape,
        card=None if card is None else parse_card(card),
        writer=f"Keras {shown(version)}" if parse_version(version) else "Keras",
        from_logits=isinstance(training, dict) and _takes_logits(training.get("loss")),
        # Some optimisers keep a count that they never raise, so 0 says nothing.
        steps=steps if steps and steps > 0 else None,
        notes=tuple(notes),
    )


def _takes_logits(loss: Any) -> bool:
    """A loss may stand in a list, or under the name of its output."""
    return any(
        entry.get("from_logits") is True or _takes_logits(list(entry.values())) for entry in find(loss, dict)
    )


def _check_ends(root: Spec) -> None:
    if root.wiring and len(root.wiring.inputs) != 1:
        raise UnreadableModel(
            f"it has {len(root.wiring.inputs)} inputs, and is fed one table: give it one input for all "
            "columns, and slice that"
        )
    if root.wiring and len(root.wiring.outputs) != 1:
        raise UnreadableModel(
            f"it has {len(root.wiring.outputs)} outputs, and only one is scored: save a model that has just "
            "that one"
        )


def _stated_shapes(root: Spec) -> list[list[Any]]:
    """Of the input, with the batch axis: by the first layer, and then by the models around it."""
    chain = [root]
    while chain[-1].is_model and chain[-1].sublayers:
        model = chain[-1]
        chain.append(
            model.wiring.layers[model.wiring.inputs[0].layer] if model.wiring else model.sublayers[0]
        )
    stated = [spec.input_shape for spec in reversed(chain) if spec.input_shape]
    # A functional model's own build shape may be a list of shapes.
    return [shape for shape in stated if not any(isinstance(length, list) for length in shape)]


def _image_shape(stated: list[list[Any]]) -> tuple[Shape, list[str]]:
    shape: list[Any] = min((one[1:] for one in stated), key=lambda one: one.count(None), default=[None] * 3)
    return filled_shape(shape)


def _row_shape(with_batch: list[list[Any]], root: Spec, weights: Weights) -> Shape:
    """Lengths that the file leaves open are 1, but for the last, which the first weights show."""
    stated = [shape[1:] for shape in with_batch]
    shape = next((one for one in stated if one and one[-1] is not None), stated[0] if stated else [None])
    if shape and shape[-1] is None:
        widths = (len(weights[spec][0]) for spec in root.weighted() if weights[spec][0].ndim)
        if (width := next(widths, None)) is None:
            raise UnreadableModel(NEVER_BUILT)
        shape = [*shape[:-1], width]
    return tuple(1 if length is None else length for length in shape) or (1,)


class _Assembler:
    def __init__(self, blank: Call, weights: Weights) -> None:
        self.blank, self.weights = blank, weights
        self.calls = self.arguments = 0

    def call(self, spec: Spec, positional: list[Any], named: dict[str, Any]) -> list[Tensor]:
        self.calls += 1
        if self.calls > MAX_CALLS:
            raise UnreadableModel(f"its layers are called more than the limit of {MAX_CALLS:,} times")
        weights = self.weights.get(spec, ())
        call = replace(self.blank, name=shown(spec.name), options=spec.options, weights=weights)
        if not spec.kind and not spec.is_model:
            return list(find(operate(call, spec, positional, named), Tensor))
        augments = spec.kind.augments if spec.kind else spec.class_name == "Pipeline"
        if augments and (3, 0) <= call.version < SAVES_ONLY_GIVEN_TRAINING:
            named = named | {"training": False}
        inputs = _only_argument(call, positional, named)
        if spec.wiring:
            return self._functional(spec.wiring, list(find(inputs, Tensor)))
        if spec.kind:
            inputs = spec.kind.build(call, inputs)
        # A layer's sublayer is its activation, which follows it as one layer of a stack does another.
        for part in spec.sublayers:
            outputs = self.call(part, [inputs], {})
            inputs = outputs[0] if len(outputs) == 1 else outputs
        return list(find(inputs, Tensor))

    def _functional(self, wiring: Wiring, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Depth first from the outputs, on a stack of its own: a chain of layers may outrun Python's."""
        done = {
            (ref.layer, ref.node_index): self.call(wiring.layers[ref.layer], [x], {})
            for ref, x in zip(wiring.inputs, inputs, strict=True)
        }
        pending = [(ref.layer, ref.node_index) for ref in reversed(wiring.outputs)]
        opened = set()
        while pending:
            if (key := pending[-1]) in done:
                pending.pop()
                continue
            arguments = wiring.calls[key]
            if key not in opened:
                opened.add(key)
                needed = [
                    (ref.layer, ref.node_index)
                    for ref in find([arguments.args, arguments.kwargs], KerasHistory)
                ]
                if any(one in opened and one not in done for one in needed):
                    raise UnreadableModel("its layers feed each other in a cycle: save it again")
                pending += reversed(needed)
                continue
            positional, named = self._resolved([arguments.args, arguments.kwargs], done)
            done[key] = self.call(wiring.layers[key[0]], positional, named)
        outputs: list[Tensor] = self._resolved(wiring.outputs, done)
        return outputs

    def _resolved(self, value: Any, done: dict[tuple[str, int], list[Tensor]]) -> Any:
        self.arguments += 1
        if self.arguments > MAX_UNITS:
            raise UnreadableModel(f"its layers are given more than the limit of {MAX_UNITS:,} arguments")
        if isinstance(value, KerasHistory):
            return done[value.layer, value.node_index][value.tensor_index]
        if isinstance(value, list):
            return [self._resolved(item, done) for item in value]
        if isinstance(value, dict):
            return {key: self._resolved(item, done) for key, item in value.items()}
        return value


def _only_argument(call: Call, positional: list[Any], named: dict[str, Any]) -> Any:
    """A layer's input. Whatever else it was called with must have no effect."""
    given = positional + [named[key] for key in ("inputs", "x") if key in named]
    if named.get("training") or any(given[1:]):  # Dropout takes `training` second
        raise call.refusal(
            "is called with training=True, so its predictions may be random or depend on other rows: "
            "leave that argument out"
        )
    for key, value in named.items():
        unset = value is None or (isinstance(value, list) and all(item is None for item in value))
        if key not in ("inputs", "x", "training") and not unset:
            raise call.refusal(f"is called with the argument {shown(key)}: leave that out")
    return given[0]
