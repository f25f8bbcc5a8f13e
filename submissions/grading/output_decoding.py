"""From a network's outputs to its answers."""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from ...common.text import listed
from ...engine import Activate, Network
from ...engine.counting import Charge
from ...engine.layers import Merge, Mirror, Select
from ...tasks import Column, Scaler, Scaling, Task
from ...tasks.metrics import LEAST_PROBABILITY, Metric
from ...tasks.preprocessing import SCALINGS
from ...tasks.tables.categories import category_of
from ...tasks.tables.number_formats import number
from ..errors import UnreadableModel
from ..model import Model
from .cutoff import cutoff_charges
from .declaration import Declaration

PROBABILITIES = ("sigmoid", "hard_sigmoid", "sparse_sigmoid", "softmax", "sparsemax")
"""The output activations that give them."""


@dataclass(frozen=True)
class OutputDecoder:
    """One way to read outputs."""

    name: str
    classes: tuple[int, ...] = ()
    """The class that each output column stands for; for a single column, its low and its high class."""
    cut: float = 0.5
    scale: float = 1
    shift: float = 0
    swapped: bool = False
    """Whether two classes are taken the other way round, though nobody said so."""
    contrast: tuple[int, int] | None = None
    """Where two columns are held against `cut`, what each is multiplied by before they are added."""
    cutoff: float | None = None
    """As its author chose it."""
    charges: tuple[Charge, ...] = ()
    logits: bool = False
    """Whether several columns are logits, not probabilities. Of a single one, the name says."""

    @classmethod
    def usual(cls, target: Column) -> "OutputDecoder":
        """How the networks that netgolf trains are read."""
        return cls("probability" if target.categories else "value", tuple(range(len(target.categories))))

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """A class number or a predicted value for each row."""
        _require_finite(outputs)
        if not self.classes:
            return outputs[:, 0].astype(np.float64) * self.scale + self.shift
        if self.contrast:
            outputs = (outputs @ np.array(self.contrast, outputs.dtype))[:, None]
        chosen = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > self.cut
        return np.take(self.classes, chosen.astype(np.intp))

    def scored(self, outputs: np.ndarray, metric: Metric) -> np.ndarray:
        """What the metric takes. A cut-off moves neither a ranking nor a probability."""
        if metric.takes in ("classes", "values"):
            return self.answers(outputs)
        _require_finite(outputs)
        outputs, are_logits = outputs.astype(np.float64), self.logits or self.name == "logit"
        if metric.takes == "ranking":
            ranking = metric.from_logits(outputs) if are_logits else outputs[:, -1]
            # In float32, so that equal rows tie although float64 sums may be taken in different orders.
            with np.errstate(over="ignore"):
                return (ranking if self.classes[1] else -ranking).astype(np.float32)
        if are_logits:
            chances = metric.from_logits(outputs)
        else:
            chances = (outputs if outputs.shape[1] > 1 else np.c_[1 - outputs, outputs]).clip(0, 1)
            chances = chances + LEAST_PROBABILITY * ~chances.any(axis=1, keepdims=True)
            chances /= chances.sum(axis=1, keepdims=True)  # else a 1 for every class would be perfect
        return np.asarray(chances[:, np.argsort(self.classes)])

    @np.errstate(all="ignore")
    def residuals(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The truth less the predicted value, or less the probability of the second of two classes.

        With more classes there is a column for each.
        """
        if len(self.classes) > 2:
            shares = outputs.astype(np.float64)
            if shares.min() < 0 or shares.max() > 1:
                shares = np.exp(shares - shares.max(axis=1, keepdims=True))
            return np.asarray((truth[:, None] == self.classes) - shares / shares.sum(axis=1, keepdims=True))
        scores = outputs[:, -1].astype(np.float64)
        if not self.classes:
            return np.asarray(truth - (scores * self.scale + self.shift))
        if scores.min() < 0 or scores.max() > 1:
            scores = 1 / (1 + np.exp((outputs[:, 0] if outputs.shape[1] > 1 else 0) - scores))
        return np.asarray((truth == self.classes[1]) - scores)


def _require_finite(outputs: np.ndarray) -> None:
    if not np.isfinite(outputs).all():
        raise UnreadableModel(
            "some of its outputs are not finite: check its scaler, or lower the learning rate"
        )


def check_outputs(network: Network, target: Column) -> None:
    wanted = {0: [1], 2: [1, 2]}.get(len(target.categories), [len(target.categories)])
    if network.output_width not in wanted:
        raise UnreadableModel(
            f"its output layer has {network.output_width} units, and predicting {target.name} takes "
            + " or ".join(map(str, wanted))
        )


def possible_decoders(task: Task, network: Network, declared: Declaration) -> list[OutputDecoder]:
    """The decoders that neither the file nor its author rules out, the likeliest first."""
    check_outputs(network, task.target)
    own = network.cutoff if isinstance(network, Model) else None
    if (declared.cutoff is not None or own is not None) and len(task.target.categories) != 2:
        raise UnreadableModel(
            f"it has a cut-off, and {task.target.name} is not one of two classes: remove it"
        )
    if not task.target.categories:
        known: Scaling | None = "none" if isinstance(network, Model) and network.card else None
        scalings = [chosen] if (chosen := declared.target_scaling or known) else SCALINGS
        scalers = {scaling: Scaler.fit(task.targets("train")[:, None], scaling) for scaling in scalings}
        return [
            OutputDecoder(
                "value" if name == "none" else f"{name}-scaled value", scale=one.scale[0], shift=one.offset[0]
            )
            for name, one in scalers.items()
        ]
    usual = _class_readings(network, declared, _classes(task, network, declared))
    if declared.cutoff is not None:
        usual = [_with_cutoff(network, one, declared.cutoff) for one in usual]
    elif own is not None:
        charges = tuple(cutoff_charges(network, own, 0.5 if _gives_probabilities(network) else 0))
        name = "probability" if _gives_probabilities(network) else "logit"
        usual = [replace(usual[0], name=name, cut=own, cutoff=own, charges=charges)]
    if not _may_be_swapped(task, network, declared):
        return usual
    return [*usual, *(replace(one, classes=one.classes[::-1], swapped=True) for one in usual)]


def _with_cutoff(network: Network, decoder: OutputDecoder, cutoff: float) -> OutputDecoder:
    is_pair = network.output_width == 2
    is_probability = _gives_shares(network) if is_pair else decoder.name == "probability"
    return replace(
        decoder,
        cut=cutoff if is_probability else log(cutoff / (1 - cutoff)),
        contrast=(0 if is_probability else -1, 1) if is_pair else None,
        cutoff=cutoff,
        charges=tuple(cutoff_charges(network, cutoff, 0.5)),
    )


def _gives_shares(network: Network) -> bool:
    """Whether its several outputs are probabilities, or are divided by their total."""
    last = network.nodes[-1].layer if network.nodes else None
    return _gives_probabilities(network) or (isinstance(last, Merge) and last.how == "divide")


def _gives_probabilities(network: Network) -> bool:
    layers = (node.layer for node in reversed(network.nodes) if not isinstance(node.layer, Select))
    last = next(layers, None)
    return isinstance(last, Mirror) or (isinstance(last, Activate) and last.name in PROBABILITIES)


def _may_be_swapped(task: Task, network: Network, declared: Declaration) -> bool:
    """Whether its author may have numbered two classes the other way round, and nothing says how.

    Words leave the numbers to each author, and a published table goes round in copies that differ.
    """
    classes = task.target.categories
    card, labels = (network.card, network.labels) if isinstance(network, Model) else (None, ())
    if len(classes) != 2 or card or task.target.name in declared.categories or _has_words(labels):
        return False
    return _has_words(classes) or bool(task.definition.credit)


def _has_words(labels: tuple[str, ...]) -> bool:
    return any(number(label) is None for label in labels)


def _class_readings(network: Network, declared: Declaration, classes: tuple[int, ...]) -> list[OutputDecoder]:
    if network.output_width > 1:
        logits = declared.output == "logit" if declared.output else not _gives_shares(network)
        return [OutputDecoder("score for each class", classes, logits=logits)]
    last = network.nodes[-1].layer if network.nodes else None
    if declared.output:
        kinds = [declared.output]
    elif isinstance(last, Activate) and last.name in PROBABILITIES:
        kinds = ["probability"]
    else:
        kinds = ["logit"] if isinstance(network, Model) and network.from_logits else ["logit", "probability"]
    return [OutputDecoder(kind, classes, cut=0 if kind == "logit" else 0.5) for kind in kinds]


def _classes(task: Task, network: Network, declared: Declaration) -> tuple[int, ...]:
    target = task.target
    labels = declared.categories.get(target.name) or (network.labels if isinstance(network, Model) else ())
    classes = [category_of(target, label) for label in labels]
    if labels and (len(classes) != len(target.categories) or set(classes) != set(range(len(classes)))):
        shown = task.public_column(target.name).categories
        raise UnreadableModel(
            f"its classes are {listed(labels)}, and the task's are {listed(shown)}: "
            f"list the task's in the model's order, as categories.{target.name} in MODEL.toml"
        )
    return tuple(one for one in classes if one is not None) or OutputDecoder.usual(target).classes
