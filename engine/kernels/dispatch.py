"""Compiles the tables of activations, losses and optimisers into functions that take an entry's number."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending

from .. import activations
from ..activations import ACTIVATIONS, FIXED, LEARNED, Activation, Learned, Values
from ..training import losses, optimisers
from ..training.losses import LOSSES
from ..training.optimisers import OPTIMISERS, Optimiser
from .buffers import Pass
from .dense import Layer
from .pointers import Pointer, numbers_in, shifted
from .simd import OPTIONS, every_lane, inlined, keep_loops_rolled, one_of

# Lets one formula call another, such as `sigmoid`, without those modules having to import Numba.
for _module in (activations, losses, optimisers):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            extending.register_jitable(forceinline=True, **OPTIONS)(_function)


def _activate(activation: Activation) -> Callable[..., None]:
    value, settings = inlined(activation.value), len(activation.settings)

    @inlined
    def run(to: Pointer, sums: Pointer, count: int, setting: float) -> None:
        keep_loops_rolled()
        for i in range(count):
            to[i] = value(sums[i], *(setting,)[:settings])

    return run


def _apply_slope(activation: Activation) -> Callable[..., None]:
    assert activation.slope is not None
    slope, settings = inlined(activation.slope), len(activation.settings)

    @inlined
    def run(deltas: Pointer, active: Pointer, count: int, setting: float) -> None:
        keep_loops_rolled()
        for i in range(count):
            deltas[i] = deltas[i] * slope(active[i], *(setting,)[:settings])

    return run


@inlined
def _own(layer: Layer, weights: Pointer, which: int, unit: int, alone: bool) -> Values:
    own, place = shifted(weights, layer.own_weights), min(which, layer.own - 1) * layer.units + unit
    return every_lane(numbers_in(own)[place]) if alone else own[place]


@inlined
def _own_weights(layer: Layer, weights: Pointer, unit: int, alone: bool) -> tuple[Values, ...]:
    """Four, which is the most that any has. Where there are fewer, the last is repeated."""
    return (
        _own(layer, weights, 0, unit, alone),
        _own(layer, weights, 1, unit, alone),
        _own(layer, weights, 2, unit, alone),
        _own(layer, weights, 3, unit, alone),
    )


def _activate_learned(learned: Learned) -> Callable[..., None]:
    value, settings = inlined(ACTIVATIONS[learned.activation].value), inlined(learned.settings)
    count = len(learned.start)

    @inlined
    def run(layer: Layer, weights: Pointer, work: Pointer, now: Pass) -> None:
        keep_loops_rolled()
        for unit in range(layer.units):
            chosen = settings(*_own_weights(layer, weights, unit, now.alone)[:count])
            for i in range(unit * now.slots, (unit + 1) * now.slots):
                work[layer.active + i] = value(work[layer.sums + i], *chosen)

    return run


def _apply_learned_slopes(learned: Learned) -> Callable[..., None]:
    slopes, count = inlined(learned.slopes), len(learned.start)

    @inlined
    def run(layer: Layer, weights: Pointer, work: Pointer, now: Pass) -> None:
        keep_loops_rolled()
        for unit in range(layer.units):
            own = _own_weights(layer, weights, unit, now.alone)[:count]
            for i in range(unit * now.slots, (unit + 1) * now.slots):
                delta, found = work[layer.deltas + i], slopes(work[layer.sums + i], *own)
                work[layer.deltas + i] = delta * found[0]
                for which in range(count):
                    work[layer.own_deltas + which * layer.units * now.slots + i] = delta * found[which + 1]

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
apply_slope = one_of([_apply_slope(ACTIVATIONS[name]) for name in FIXED])
activate_learned = one_of([_activate_learned(learned) for learned in LEARNED.values()])
apply_learned_slopes = one_of([_apply_learned_slopes(learned) for learned in LEARNED.values()])
row_loss = one_of([inlined(loss.value) for loss in LOSSES.values()])
loss_gradient = one_of([inlined(loss.gradient) for loss in LOSSES.values()])
row_error = one_of([inlined(loss.error) for loss in LOSSES.values()])
update_weights = one_of([_update(optimiser) for optimiser in OPTIMISERS.values()])
