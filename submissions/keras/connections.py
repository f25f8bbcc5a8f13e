"""How the layers of a functional model are joined, in each of the ways that Keras has written it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .spec import InboundNode, KerasHistory, Options, Spec, Wiring


def parse_wiring(config: Options, layers: tuple[Spec, ...]) -> Wiring:
    entries = config["layers"]
    by_name = {entry["name"]: spec for entry, spec in zip(entries, layers, strict=True)}
    if len(by_name) < len(layers):
        raise ValueError("two layers have one name")
    calls = {entry["name"]: [_arguments(node) for node in entry["inbound_nodes"]] for entry in entries}
    inputs, outputs = (
        list(find(_with_refs(config[key]), KerasHistory)) for key in ("input_layers", "output_layers")
    )
    first = dict.fromkeys(by_name, 0)
    if any(is_keras_3_call(node) for entry in entries for node in entry["inbound_nodes"]):
        # Keras 3 counts calls from 0, except those of a nested functional model in the list of outputs.
        outputs = [
            replace(ref, node_index=ref.node_index - 1)
            if by_name[ref.layer].wiring and ref.node_index
            else ref
            for ref in outputs
        ]
    else:
        # Before it, call 0 of a nested model was its own construction, if it had been built by then.
        used = [[call.args, call.kwargs] for own in calls.values() for call in own]
        from_zero = {ref.layer for ref in find([used, outputs], KerasHistory) if ref.node_index == 0}
        first |= {name: 1 for name, spec in by_name.items() if spec.is_model and name not in from_zero}
    numbered = {(name, n): call for name, own in calls.items() for n, call in enumerate(own, first[name])}
    return Wiring(inputs, outputs, by_name, numbered)


def is_keras_3_call(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() == {"args", "kwargs"}


def find(value: Any, kind: type) -> Iterator[Any]:
    """All that is of this type in nested lists and dicts, in the order in which Keras flattens them."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | dict):
        for item in value if isinstance(value, list) else (value[key] for key in sorted(value)):
            yield from find(item, kind)


def _arguments(node: Any) -> InboundNode:
    if is_keras_3_call(node):
        return InboundNode(list(node["args"]), dict(node["kwargs"]))
    # Keras 1 and 2 list the tensors of the first argument, and repeat all other arguments after each.
    named: dict[str, Any] = {}
    first = _with_refs(node, named)
    return InboundNode([first[0] if isinstance(first, list) and len(first) == 1 else first], named)


def _with_refs(value: Any, named: dict[str, Any] | None = None) -> Any:
    match value:
        case ["_CONSTANT_VALUE", -1, found, *rest]:
            pass
        case [str(layer), int(call), int(output), *rest]:
            found = KerasHistory(layer, call, output)
        case list():
            return [_with_refs(item, named) for item in value]
        case dict():
            return {key: _with_refs(item, named) for key, item in value.items()}
        case _:
            return value
    if rest and named is not None:
        named.update(_with_refs(rest[0]))
    return found
