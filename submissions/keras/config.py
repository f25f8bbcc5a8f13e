"""From a file's JSON to a tree of `Spec`s, refusing every class and option that isn't understood."""

import json
from typing import Any

from ...engine.graph import MAX_NODES
from ..errors import UnreadableModel, quoted, shown
from ..limits import MAX_NESTING
from .activations import is_from_keras
from .connections import is_keras_3_call, parse_wiring
from .layers import LAYERS
from .operations import WRAPPERS, operation_name
from .refusals import USE_BUILT_INS, unsupported
from .spec import INTEGERS, KerasHistory, LayerClass, Options, Spec, precision

MODELS = ("Sequential", "Functional", "Model")
STACKS = ("Sequential", "Pipeline")
FLOATS = ("float32", "float64", "float16", "bfloat16", "mixed_float16", "mixed_bfloat16")
COMMON_OPTIONS = {"name", "trainable", "dtype", "batch_input_shape", "input_dtype", "init"}
TRAINING_OPTIONS = ("_initializer", "_regularizer", "_constraint", "_init")
"""The endings of options that matter only to training."""


def load_json(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_unwrapped)


def _unwrapped(entry: dict[str, Any]) -> Any:
    """Keras wraps what JSON has no type for."""
    match entry.get("class_name"):
        case "__keras_tensor__":
            layer, call, output = entry["config"]["keras_history"]
            return KerasHistory(layer, call, output)
        case "__tuple__" | "__numpy__" | "__tensor__" | "TensorShape":
            inner = entry["items"] if "items" in entry else entry["config"]
            return inner["value"] if isinstance(inner, dict) else inner
        case "__slice__":
            return entry["config"]  # which the case below has already made a slice
        case "__ellipsis__":
            return ...
        case None if entry.keys() == {"start", "stop", "step"}:
            return slice(entry["start"], entry["stop"], entry["step"])
        case None if entry.keys() == {"type", "value"}:
            return entry["value"]
    return entry


def parse_model(entry: Any) -> Spec:
    if entry["class_name"] not in MODELS or _is_custom(entry):
        raise UnreadableModel(
            f"it is a subclassed model ({shown(entry['class_name'])}), whose code is not in the file: "
            "build it with keras.Sequential or keras.Model(inputs, outputs)"
        )
    return _Parser().parse(entry, 0, frozen=False)


class _Parser:
    def __init__(self) -> None:
        self.count = 0

    def parse(self, entry: Any, depth: int, *, frozen: bool) -> Spec:
        self.count += 1
        if self.count > MAX_NODES:
            raise UnreadableModel(f"it has more than the limit of {MAX_NODES:,} layers")
        if depth > MAX_NESTING + 1:
            raise UnreadableModel(f"its models are nested past the limit of {MAX_NESTING} deep")
        class_name, config = entry["class_name"], entry["config"]
        # Until Keras 2.2.3, a Sequential model was just the list of its layers.
        options = {"layers": config} if isinstance(config, list) else config
        name = str(entry.get("name") or options.get("name") or class_name)
        frozen = frozen or options.get("trainable") is False
        if _is_custom(entry):
            raise UnreadableModel(
                f"layer {quoted(name)} is a custom layer ({shown(class_name)}), whose code is not in the "
                f"file: {USE_BUILT_INS}"
            )
        if class_name in WRAPPERS or _is_keras_3_operation(entry):
            operation_name(class_name, name, options)
            return Spec(class_name, name, options)
        kind, wiring = None, None
        if class_name in MODELS + STACKS:
            parts = tuple(self.parse(layer, depth + 1, frozen=frozen) for layer in options["layers"])
            wiring = None if class_name in STACKS else parse_wiring(options, parts)
        else:
            kind, parts = _kind(class_name, name, options), ()
            activation = options.get("activation")
            if isinstance(activation, dict) and activation["class_name"] not in ("function", "__lambda__"):
                parts = (self.parse(activation, depth + 1, frozen=frozen),)
        shapes = [options.get(key) for key in ("batch_shape", "batch_input_shape", "build_input_shape")]
        shapes.append((entry.get("build_config") or {}).get("input_shape"))
        return Spec(
            class_name,
            name,
            options,
            kind,
            parts,
            wiring,
            is_model=kind is None,
            frozen=frozen,
            reused="shared_object_id" in entry,
            input_shape=next((shape for shape in shapes if isinstance(shape, list)), None),
        )


def _is_custom(entry: Any) -> bool:
    """Only a .keras file says where a class came from."""
    foreign = "module" in entry and not is_from_keras(entry["module"])
    return foreign or entry.get("registered_name") not in (None, entry["class_name"])


def _is_keras_3_operation(entry: Any) -> bool:
    """`a + b` has the class name of the Add layer, but none of the options that layers have."""
    called = any(map(is_keras_3_call, entry.get("inbound_nodes", ())))
    of_layers = {"trainable", "layers"} if entry["class_name"] == "Cast" else {"trainable", "layers", "dtype"}
    return called and of_layers.isdisjoint(entry["config"])


def _kind(class_name: str, name: str, options: Options) -> LayerClass:
    def refusal(cause: str) -> UnreadableModel:
        return UnreadableModel(f"layer {quoted(name)} {cause}")

    if class_name == "Lambda":
        raise refusal(f"is a Lambda layer, which holds Python code that is never run here: {USE_BUILT_INS}")
    if class_name not in LAYERS:
        raise refusal(f"is {unsupported(class_name)} ({shown(class_name)}): {USE_BUILT_INS}")
    dtype = precision(options)
    if options.get("quantization_config") or "_from_" in dtype:
        raise refusal("is quantized: save the model before calling quantize()")
    if dtype not in FLOATS and not (class_name == "InputLayer" and dtype in INTEGERS):
        raise refusal(f"turns its values into {shown(dtype)}: build the model in float32")
    if options.get("lora_rank"):
        raise refusal("uses LoRA: copy its kernel and bias into a plain Dense layer")
    known = COMMON_OPTIONS.union(LAYERS[class_name].options.split())
    for key, value in options.items():
        # An option that a later Keras adds does nothing while it is unset.
        if key not in known and value is not None and not key.endswith(TRAINING_OPTIONS):
            raise refusal(
                f"has the option {quoted(key)}, which netgolf doesn't know for {class_name}: leave it out, "
                "and use Keras's own class"
            )
    return LAYERS[class_name]
