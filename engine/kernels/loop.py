"""The compiled training loop: any shape, as a cohort or alone, from one cached compilation."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ..activations import Values
from ..training.architecture import LANES
from .batches import gather
from .buffers import ALONE_PASS, COHORT_PASS, Pass
from .dense import find_gradients, find_sums, pass_down, sum_own_gradients, transpose
from .dispatch import (
    activate,
    activate_learned,
    apply_learned_slopes,
    apply_slope,
    loss_gradient,
    row_error,
    row_loss,
    update_weights,
)
from .dropout import add_input_noise, disturb
from .evolution import breed
from .pointers import Pointer, is_set, lanes_in, numbers_in, shifted
from .rng import shuffle
from .simd import compiled, every_lane, inlined, keep_loops_rolled

Array = np.ndarray
UNDISTURBED = -1
"""In place of an epoch's key: no noise and no dropout."""


class Method(NamedTuple):
    """The settings that the loop needs, with each choice as its place in its table."""

    alone: bool
    loss: int
    optimiser: int
    batch_size: int
    momentum: float
    weight_decay: float
    rate_decay: float
    give_up: float


@inlined
def _pass_from(first: int, end: int, alone: bool) -> Pass:
    rows = min(ALONE_PASS if alone else COHORT_PASS, end - first)
    return Pass(alone, first, rows, (rows + LANES - 1) // LANES if alone else rows)


@compiled
def _forward(layers: Array, weights: Pointer, work: Pointer, now: Pass, key: int) -> None:
    """Fill in every layer's values from the gathered rows. The output layer's stay pre-activations."""
    keep_loops_rolled()
    inputs = layers[0]
    if inputs.noise and key != UNDISTURBED:
        add_input_noise(inputs, work, now, key)
    if now.alone:
        transpose(shifted(work, inputs.values), shifted(work, inputs.by_row), now.slots, inputs.span)
    for index in range(1, len(layers)):
        layer = layers[index]
        find_sums(layer, layers[index - 1], weights, work, now)
        if index == len(layers) - 1:
            break
        active, values = shifted(work, layer.active), shifted(work, layer.values)
        count = layer.units * now.slots
        if layer.own:
            activate_learned(layer.activation, layer, weights, work, now)
        else:
            activate(layer.activation, active, shifted(work, layer.sums), count, layer.setting)
        if layer.active != layer.values and key != UNDISTURBED:
            disturb(layer, values, active, layer.noise, now, key)
        elif layer.active != layer.values:
            _copy(values, 1, active, 1, count)
        for slot in range(now.slots):
            values[count + slot] = every_lane(1)


@compiled
def _backward(
    layers: Array, weights: Pointer, gradients: Pointer, work: Pointer, now: Pass, key: int, add: bool
) -> None:
    """From the output layer's deltas, find each weight's gradient, summed over the rows."""
    keep_loops_rolled()
    for index in range(len(layers) - 1, 0, -1):
        layer, below = layers[index], layers[index - 1]
        find_gradients(layer, below, gradients, work, now, add)
        if index == 1:
            break
        pass_down(layer, below, weights, work, now)
        deltas = shifted(work, below.deltas)
        if below.dropout:
            disturb(below, deltas, deltas, 0.0, now, key)
        if below.own:
            apply_learned_slopes(below.activation, below, weights, work, now)
            sum_own_gradients(below, gradients, work, now, add)
        else:
            active = shifted(work, below.active)
            apply_slope(below.activation, deltas, active, below.units * now.slots, below.setting)


@inlined
def _copy(to: Pointer, to_stride: int, source: Pointer, source_stride: int, count: int) -> None:
    keep_loops_rolled()
    for i in range(count):
        to[i * to_stride] = source[i * source_stride]


@inlined
def _weighted(error: Values, weight: Values) -> Values:
    """A lane that no row fills has no weight, but may hold anything."""
    return np.where(weight > 0, weight * error, 0.0)


def train_epochs(
    layers: Array,
    method: Method,
    rates: Array,
    keys: Array,
    done: int,
    rows: Array,
    wanted: Array,
    state: Array,
    errors: Array,
    scratch: Array,
    checkpoints: Array,
    stop: Array,
) -> int:
    """Run an epoch for each of `keys`, after `done` earlier ones, and return how many were finished.

    `rates` has the learning rate of each epoch of a generation. `state` holds weights, gradients and the
    optimiser's two memories, and `errors` those met during the last generation's last epoch. The weights
    after each epoch go to the matching row of `checkpoints`, or over its last row.
    """
    keep_loops_rolled()
    size, inputs, last, batch_size = state.shape[1], layers[0], layers[-1], method.batch_size
    weights, work, units = lanes_in(state), lanes_in(scratch), last.units
    parts = (weights, shifted(weights, size), shifted(weights, 2 * size), shifted(weights, 3 * size))
    order, met = np.zeros(len(rows), np.uint32), lanes_in(errors)
    step = done * ((len(rows) + batch_size - 1) // batch_size)
    for epoch in range(len(keys)):
        age, key = (done + epoch) % len(rates), keys[epoch]
        if done + epoch and not age:
            breed(layers, state, errors, key)
            met[0] = every_lane(0)
        shuffle(order, key)
        for batch in range(0, len(rows), batch_size):
            first, end = batch, min(batch + batch_size, len(rows))
            while first < end:
                if is_set(stop):
                    return epoch
                now = _pass_from(first, end, method.alone)
                gather(inputs, numbers_in(rows), numbers_in(wanted), order, work, now)
                _forward(layers, weights, work, now, key)
                for slot in range(now.slots):
                    _copy(work, 1, shifted(work, last.sums + slot), now.slots, units)
                    target, weight = work[inputs.sums + slot], work[inputs.deltas + slot]
                    if age == len(rates) - 1:
                        met[0] = met[0] + weight * row_error(method.loss, work, units, target)
                    loss_gradient(method.loss, work, units, target, method.give_up)
                    for unit in range(units):
                        work[last.deltas + unit * now.slots + slot] = work[unit] * weight
                _backward(layers, weights, parts[1], work, now, key, first > batch)
                first += now.rows
            rate, step = rates[age] / (1 + method.rate_decay * step), step + 1
            momentum, decay = method.momentum, method.weight_decay
            update_weights(method.optimiser, parts, size, end - batch, step, rate, momentum, decay)
        _copy(shifted(lanes_in(checkpoints), min(epoch, len(checkpoints) - 1) * size), 1, weights, 1, size)
    return len(keys)


def sum_errors(
    layers: Array,
    method: Method,
    checkpoints: Array,
    rows: Array,
    wanted: Array,
    scratch: Array,
    totals: Array,
    stop: Array,
) -> int:
    """Add each checkpoint's errors on the rows to `totals[0]`, and its losses to any `totals[1]`.

    Returns how many rows were seen.
    """
    keep_loops_rolled()
    size, inputs, last = checkpoints.shape[1], layers[0], layers[-1]
    first, key = 0, int(np.int64(UNDISTURBED))  # as a literal, it would get a forward pass compiled for it
    work, sums, order = lanes_in(scratch), lanes_in(totals), np.arange(len(rows), dtype=np.uint32)
    while first < len(rows) and not is_set(stop):
        now = _pass_from(first, len(rows), method.alone)
        gather(inputs, numbers_in(rows), numbers_in(wanted), order, work, now)
        for checkpoint in range(len(checkpoints)):
            weights = shifted(lanes_in(checkpoints), checkpoint * size)
            _forward(layers, weights, work, now, key)
            errors = losses = every_lane(0)
            for slot in range(now.slots):
                _copy(work, 1, shifted(work, last.sums + slot), now.slots, last.units)
                target, weight = work[inputs.sums + slot], work[inputs.deltas + slot]
                errors = errors + _weighted(row_error(method.loss, work, last.units, target), weight)
                if len(totals) > 1:
                    losses = losses + _weighted(row_loss(method.loss, work, last.units, target), weight)
            sums[checkpoint] = sums[checkpoint] + errors
            if len(totals) > 1:
                sums[len(checkpoints) + checkpoint] = sums[len(checkpoints) + checkpoint] + losses
        first += now.rows
    return first


def _cached(function: Callable[..., int]) -> Any:
    """Compile on first use and keep the result on disk.

    Numba's cache watches only this file, though the loop is made of much of the engine. So all of that
    goes into the name that it is kept under.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    result = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        result.enable_caching()
    return result


compiled_train_epochs, compiled_sum_errors = _cached(train_epochs), _cached(sum_errors)
