"""The .keras format: a zip of the model's JSON and an HDF5 file in which weights go by class and number."""

import json
import re
from collections import Counter
from dataclasses import replace

from ...engine.layers import Array
from ..errors import UnreadableModel, quoted
from ..formats import CONFIG, METADATA, WEIGHTS
from ..model import CARD_KEY, DECLARATION_KEY, Model
from .archive import unpack
from .assembly import assemble
from .config import load_json, parse_model
from .hdf5 import Hdf5
from .refusals import NEVER_BUILT, SAVE_AGAIN, refusing
from .spec import Spec, Version, Weights, parse_version

STEP_COUNTS = ("optimizer/vars/0", "optimizer/inner_optimizer/vars/0")
"""Mixed precision wraps the optimiser in another, whose own count may stay at 0."""
OLD_CONTAINER = "_layer_checkpoint_dependencies"
"""Where Keras 2.13 keeps a model's layers. It lists each that has weights twice, so it counts in twos."""


def read_keras(data: bytes) -> Model:
    with refusing("the file is damaged or cut off"):
        members = unpack(data)
    with refusing("its description of the model is damaged"):
        config, metadata = load_json(members[CONFIG]), json.loads(members.get(METADATA, "{}"))
        root, version = parse_model(config), metadata.get("keras_version")
        with refusing("its weights are damaged or cut off"), Hdf5(members[WEIGHTS]) as file:
            weights, steps = _WeightLoader(file, parse_version(version)).find(root), _steps(file)
        card, training = metadata.get(CARD_KEY), config.get("compile_config")
        model = assemble(root, weights, version=version, card=card, training=training, steps=steps)
        return replace(model, declaration=str(said)) if (said := metadata.get(DECLARATION_KEY)) else model


def group_name(class_name: str, number: int) -> str:
    """The class in Keras's own snake case, which makes PReLU `p_re_lu`."""
    name = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
    return f"{name}_{number}" if number else name


class _WeightLoader:
    """Goes through the layers in the order in which Keras saved them. It saves a shared one only once."""

    def __init__(self, file: Hdf5, version: Version) -> None:
        self.file, self.is_keras_2 = file, () < version < (3, 0)
        self.old = any(path.startswith(OLD_CONTAINER) for path in file.paths)
        self.weights: Weights = {}
        self.saved: dict[tuple[str, str], Spec] = {}

    def find(self, root: Spec) -> Weights:
        if root.weighted() and not any(re.search(r"/vars/\d", path) for path in self.file.paths):
            raise UnreadableModel(NEVER_BUILT)
        self._layers(root, "")
        # Weights added to the model itself change no prediction, but Keras counts them.
        return self.weights | {root: self._arrays("vars")}

    def _layers(self, model: Spec, prefix: str) -> None:
        numbers: Counter[str] = Counter()
        for layer in model.sublayers:
            if not layer.kind and not layer.is_model:
                continue
            name = group_name(layer.class_name, numbers[layer.class_name])
            shared = self._visit(layer, f"{prefix}{OLD_CONTAINER if self.old else 'layers'}/{name}")
            if self.old:
                numbers[layer.class_name] += 2 if layer.weighted() else 1
            elif not (shared and self.is_keras_2):
                numbers[layer.class_name] += 1

    def _visit(self, layer: Spec, path: str) -> bool:
        """Take its weights, and say whether they were those of an earlier appearance."""
        first = self.saved.setdefault((layer.class_name, layer.name), layer)
        # Keras 2 gives a shared layer's number to the next of its class, where Keras 3 leaves a gap.
        absent = layer.reused if self.is_keras_2 and not self.old else not self.file.children[path]
        if first is not layer and absent:
            for again, original in zip(layer.weighted(), first.weighted(), strict=True):
                self.weights[again] = self.weights[original]
            return True
        if layer.is_model:
            self._layers(layer, f"{path}/")
            return False
        found = self.file.children[f"{path}/vars"]
        if found != layer.arrays:
            remedy = "use Keras's own layers" if found else "add no layer to a Sequential model twice"
            raise UnreadableModel(
                f"its description and its weights disagree, with {found} arrays for layer "
                f"{quoted(layer.name)} instead of {layer.arrays}: {remedy}, and {SAVE_AGAIN}"
            )
        self.weights[layer] = self._arrays(f"{path}/vars")
        for activation in layer.sublayers:
            self._visit(activation, f"{path}/activation")
        return False

    def _arrays(self, group: str) -> list[Array]:
        return [self.file.array(f"{group}/{index}") for index in range(self.file.children[group])]


def _steps(file: Hdf5) -> int | None:
    counts = [file.array(path) for path in STEP_COUNTS if path in file.paths]
    return max((int(count) for count in counts if count.dtype.kind == "i" and not count.ndim), default=None)
