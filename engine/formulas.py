"""Compiles the tables of activations, losses and optimisers into functions that take an entry's number."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending

from . import activations, losses, optimisers
from .activations import ACTIVATIONS, TRAINABLE, Activation, Values
from .lanes import OPTIONS, Pointer, every_lane, inlined, keep_loops_rolled, one_of
from .losses import LOSSES
from .optimisers import OPTIMISERS, Optimiser

# Lets one formula call another, such as `sigmoid`, without those modules having to import Numba.
for _module in (activations, losses, optimisers):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            extending.register_jitable(forceinline=True, **OPTIONS)(_function)


def _activate(activation: Activation) -> Callable[..., None]:
    value, settings = inlined(activation.value), tuple(activation.settings.values())

    @inlined
    def run(values: Pointer, count: int) -> None:
        keep_loops_rolled()
        for i in range(count):
            values[i] = value(values[i], *settings)

    return run


def _apply_slope(activation: Activation) -> Callable[..., None]:
    assert activation.slope is not None
    slope, settings = inlined(activation.slope), tuple(activation.settings.values())

    @inlined
    def run(deltas: Pointer, values: Pointer, count: int) -> None:
        keep_loops_rolled()
        for i in range(count):
            deltas[i] = deltas[i] * slope(values[i], *settings)

    return run


@inlined
def _flushed(value: Values) -> Values:
    """Zero for what is nearly zero: a dead unit's moments would decay into denormals, which are slow."""
    return np.where(abs(value) < 1e-30, 0.0, value)


def _update(optimiser: Optimiser) -> Callable[..., None]:
    correction, update = inlined(optimiser.correction), inlined(optimiser.update)

    @inlined
    def run(state: Any, count: int, rows: int, step: int, rate: float, momentum: float, decay: float) -> None:
        keep_loops_rolled()
        weights, gradients, first, second = state
        corrected, kept = every_lane(rate * correction(step, momentum)), 1 - rate * decay
        for i in range(count):
            change, new_first, new_second = update(
                gradients[i] * (1 / rows), first[i], second[i], corrected, momentum
            )
            weights[i] = _flushed(weights[i] * kept + change)
            first[i], second[i] = _flushed(new_first), _flushed(new_second)

    return run


activate = one_of([_activate(ACTIVATIONS[name]) for name in TRAINABLE])
apply_slope = one_of([_apply_slope(ACTIVATIONS[name]) for name in TRAINABLE])
loss_gradient = one_of([inlined(loss.gradient) for loss in LOSSES.values()])
row_error = one_of([inlined(loss.error) for loss in LOSSES.values()])
update_weights = one_of([_update(optimiser) for optimiser in OPTIMISERS.values()])
