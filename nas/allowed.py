"""Which of the networks that the engine can train a task allows, and how large it finds them."""

import math
from collections.abc import Sequence

from ..engine import Architecture, Hidden
from ..engine.activations import FIXED
from ..engine.training.architecture import MAX_PARAMETERS
from ..tasks import Task, UnusableTask
from ..tasks.rules import forbidden_activations


def require_dense(task: Task) -> None:
    if task.limits.layers is not None and "dense" not in task.limits.layers:
        raise UnusableTask(
            f'{task.name} allows no dense layers, and netgolf trains no others: add "dense" to '
            "limits.layers, or train in another framework"
        )


def size_of(task: Task, architecture: Architecture) -> int:
    """A pruned weight is left out of the file, so every parameter counts as `nonzero`."""
    return architecture.macs if task.contest.size == "macs" else architecture.kept


def allows_slices(task: Task) -> bool:
    """Whether a network may pick among its inputs, which could leave out a column."""
    layers = task.limits.layers
    return not task.limits.all_columns and (layers is None or {"slice", "merge"} <= set(layers))


def max_parameters(task: Task) -> int:
    return min(task.limits.parameters, task.limits.nonzero or MAX_PARAMETERS, MAX_PARAMETERS)


def max_macs(task: Task) -> float:
    return task.limits.macs or math.inf


def fits_limits(task: Task, architecture: Architecture) -> bool:
    limits, hidden = task.limits, architecture.hidden
    return (
        architecture.kept <= max_parameters(task)
        and architecture.macs <= max_macs(task)
        and len(hidden) <= limits.hidden_layers
        and all(layer.units <= limits.units and allows(task, layer.activation) for layer in hidden)
    )


def within_size(task: Task, size: int) -> Task:
    """The task as a contest for the best score, among networks of at most this size in its own measure."""
    measure = task.contest.size
    size = min(size, getattr(task.limits, measure) or size)
    return task.redefined(rank_by="score", limits=task.limits.model_copy(update={measure: size}))


def require_allowed(task: Task, hidden: Sequence[Hidden]) -> None:
    require_dense(task)
    if forbidden := forbidden_activations(task, {layer.activation for layer in hidden}):
        allowed = ", ".join([*hidden_activations(task, ()), "linear"])
        raise ValueError(f"{task.name} doesn't allow {' or '.join(forbidden)}: choose from {allowed}")


def allows(task: Task, activation: str) -> bool:
    return not forbidden_activations(task, [activation])


def hidden_activations(task: Task, preferred: Sequence[str]) -> list[str]:
    """The nonlinear ones that the task allows, the preferred first."""
    return [name for name in dict.fromkeys([*preferred, *FIXED]) if name != "linear" and allows(task, name)]


def keeps_output_bias(task: Task) -> bool:
    """A ranking needs none, so it keeps one only where there is room, and that doesn't count against it."""
    is_free = task.contest.size == "macs" or task.contest.rank_by == "score"
    return task.metric.takes != "ranking" or (is_free and max_parameters(task) > 1)
