"""Compiles the tables of activations, losses and optimisers into functions that take an entry's number."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending

from .. import activations
from ..activations import ACTIVATIONS, FIXED, LEARNED, Activation, Learned, Values
from ..training import losses, optimisers
from ..training.losses import ERRORS, LOSSES
from ..training.optimisers import OPTIMISERS, Optimiser
from .buffers import Pass
from .compiler import OPTIONS, ZERO, inlined, keep_loops_rolled, one_of
from .dense import LayerRecord
from .pointers import Pointer, numbers_in, shifted
from .simd import every_lane

# Lets one formula call another, such as `sigmoid`, without those modules having to import Numba.
for _module in (activations, losses, optimisers):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            extending.register_jitable(forceinline=True, **OPTIONS)(_function)


def _usual_settings(activation: Activation) -> tuple[tuple[float, ...], int]:
    """Those after the first, and how many it has. The tuple is never empty, which Numba can't add to."""
    usual = tuple(map(float, activation.settings.values()))
    return (*usual[1:], 0.0), len(usual)


def _activate(activation: Activation) -> Callable[..., None]:
    value, (others, taken) = inlined(activation.value), _usual_settings(activation)

    @inlined
    def run(to: Pointer, source: Pointer, count: int, setting: float) -> None:
        keep_loops_rolled()
        settings = ((setting,) + others)[:taken]  # noqa: RUF005
        for i in range(count):
            to[i] = value(source[i], *settings)

    return run


def _apply_derivative(activation: Activation) -> Callable[..., None]:
    formula: Any = activation.derivative
    derivative, (others, taken) = inlined(formula), _usual_settings(activation)

    @inlined
    def run(deltas: Pointer, at: Pointer, count: int, setting: float) -> None:
        keep_loops_rolled()
        settings = ((setting,) + others)[:taken]  # noqa: RUF005
        for i in range(count):
            deltas[i] = deltas[i] * derivative(at[i], *settings)

    return run


@inlined
def _param(layer: LayerRecord, weights: Pointer, which: int, unit: int, single: bool) -> Values:
    params, place = shifted(weights, layer.params), min(which, layer.param_count - 1) * layer.units + unit
    return every_lane(numbers_in(params)[place]) if single else params[place]


@inlined
def _params(layer: LayerRecord, weights: Pointer, unit: int, single: bool) -> tuple[Values, ...]:
    """Four, which is the most that any has. Where there are fewer, the last is repeated."""
    return (
        _param(layer, weights, ZERO, unit, single),
        _param(layer, weights, ZERO + 1, unit, single),
        _param(layer, weights, ZERO + 2, unit, single),
        _param(layer, weights, ZERO + 3, unit, single),
    )


def _activate_learned(learned: Learned) -> Callable[..., None]:
    value, settings = inlined(ACTIVATIONS[learned.activation].value), inlined(learned.settings)
    count = len(learned.start)

    @inlined
    def run(layer: LayerRecord, weights: Pointer, work: Pointer, now: Pass) -> None:
        keep_loops_rolled()
        for unit in range(layer.units):
            chosen = settings(*_params(layer, weights, unit, now.single)[:count])
            for i in range(unit * now.slots, (unit + 1) * now.slots):
                work[layer.activations + i] = value(work[layer.pre_activations + i], *chosen)

    return run


def _apply_learned_derivatives(learned: Learned) -> Callable[..., None]:
    derivatives, count = inlined(learned.derivatives), len(learned.start)

    @inlined
    def run(layer: LayerRecord, weights: Pointer, work: Pointer, now: Pass) -> None:
        keep_loops_rolled()
        for unit in range(layer.units):
            params = _params(layer, weights, unit, now.single)[:count]
            for i in range(unit * now.slots, (unit + 1) * now.slots):
                delta, found = work[layer.deltas + i], derivatives(work[layer.pre_activations + i], *params)
                work[layer.deltas + i] = delta * found[0]
                for which in range(count):
                    work[layer.param_deltas + which * layer.units * now.slots + i] = delta * found[which + 1]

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


activate = one_of([_activate(ACTIVATIONS[name]) for name in FIXED])
apply_derivative = one_of([_apply_derivative(ACTIVATIONS[name]) for name in FIXED])
activate_learned = one_of([_activate_learned(learned) for learned in LEARNED.values()])
apply_learned_derivatives = one_of([_apply_learned_derivatives(learned) for learned in LEARNED.values()])
row_loss = one_of([inlined(loss.value) for loss in LOSSES.values()])
loss_gradient = one_of([inlined(loss.gradient) for loss in LOSSES.values()])
loss_curvature = one_of([inlined(loss.curvature) for loss in LOSSES.values()])
row_error = one_of([inlined(ERRORS[loss.activation]) for loss in LOSSES.values()])
update_weights = one_of([_update(optimiser) for optimiser in OPTIMISERS.values()])
