"""The network that a starter notebook begins with: small, quick to train, and within the task's limits."""

from dataclasses import dataclass
from math import prod

from ...tasks import Encoding, Task
from ...tasks.rules import forbidden_activations

EPOCHS, KERNEL, LAST_SIDE = 50, 3, 8
ROWS_SEEN, IMAGES_SEEN = 2_000_000, 200_000
"""In all the epochs together, so that a first run on a large task is not long."""


@dataclass(frozen=True)
class Activation:
    """As each path writes it."""

    name: str
    torch: str
    value: str
    slope: str
    """NumPy, of the activation `a`."""


ACTIVATIONS = (
    Activation("relu", "ReLU", "np.maximum(z, 0)", "(a > 0)"),
    Activation("tanh", "Tanh", "np.tanh(z)", "(1 - a**2)"),
    Activation("sigmoid", "Sigmoid", "1 / (1 + np.exp(-z))", "a * (1 - a)"),
)


@dataclass(frozen=True)
class FirstNetwork:
    encoding: Encoding
    filters: list[int]
    """Of each convolution, which a pooling follows. The NumPy path has none."""
    hidden: list[int]
    outputs: int
    activation: Activation
    epochs: int
    batch_size: int
    learning_rate: float


def first_network(task: Task) -> FirstNetwork:
    """If even one without a hidden layer is too large, it is that one, and the grade says what to cut."""
    limits, rows, classes = task.limits, len(task.rows["train"]), len(task.target.categories)
    units, seen, learning_rate = (32, IMAGES_SEEN, 0.003) if task.image_shape else (8, ROWS_SEEN, 0.01)
    outputs = classes if classes > 2 else 1
    budget = min(filter(None, (limits.parameters, limits.nonzero, limits.macs)))
    encoder = task.widest_encoder(task.columns)
    if (len(encoder.names) + 1) * outputs > budget or len(encoder.names) == len(task.columns):
        encoder = task.encoder(task.form())
    allowed = [one for one in ACTIVATIONS if not forbidden_activations(task, [one.name])]
    units = min(units, limits.units, (budget - outputs) // (len(encoder.names) + 1 + outputs))
    hidden = [units] if allowed and limits.hidden_layers and units > 0 else []
    return FirstNetwork(
        encoder.encoding,
        _filters(task, [*hidden, outputs]) if allowed else [],
        hidden,
        outputs,
        (allowed or ACTIVATIONS)[0],
        epochs=max(1, min(EPOCHS, limits.epochs, seen // rows)),
        batch_size=32 if rows < 20_000 else 128,
        learning_rate=learning_rate,
    )


def _filters(task: Task, dense: list[int]) -> list[int]:
    """The widest that fit, doubling as the map is halved, until that is small."""
    limits, shape = task.limits, task.image_shape
    if not shape or (limits.layers is not None and not {"convolution", "pooling"} <= set(limits.layers)):
        return []
    halvings = max(1, ((max(shape[:2]) - 1) // LAST_SIDE).bit_length())
    count = min(halvings, min(shape[:2]).bit_length() - 1, limits.hidden_layers - len(dense) + 1)
    for first in 8, 4, 2, 1:
        filters = [first << min(at, 2) for at in range(count)]
        parameters, macs = _size(shape, filters, dense)
        fits = parameters <= min(limits.parameters, limits.nonzero or parameters)
        if fits and macs <= (limits.macs or macs) and max(filters, default=0) <= limits.units:
            return filters
    return []


def _size(shape: tuple[int, int, int], filters: list[int], dense: list[int]) -> tuple[int, int]:
    """Parameters, and multiplications for an image."""
    parameters = macs = 0
    for channels in filters:
        weights = KERNEL**2 * shape[2] * channels
        parameters, macs = parameters + weights + channels, macs + weights * shape[0] * shape[1]
        shape = shape[0] // 2, shape[1] // 2, channels
    weights = sum(fan_in * units for fan_in, units in zip([prod(shape), *dense], dense, strict=False))
    return parameters + weights + sum(dense), macs + weights
