"""Which of the networks that the engine can train a task allows."""

from ..engine import Architecture
from ..tasks import Task


def fits_limits(task: Task, architecture: Architecture) -> bool:
    limits, hidden = task.limits, architecture.hidden
    return (
        architecture.parameters <= limits.parameters
        and len(hidden) <= limits.hidden_layers
        and all(layer.units <= limits.units for layer in hidden)
    )


def activation_for(task: Task, wanted: str) -> str:
    return wanted
