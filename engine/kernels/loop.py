"""The compiled training loop: any shape, as a cohort or a single network, from one cached compilation."""

import hashlib
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit

from ..activations import Values
from ..training.architecture import LANES
from . import dispatch
from .batches import gather
from .buffers import COHORT_PASS, SINGLE_PASS, Links, Pass
from .dense import activation_gradients, dense_forward, input_gradients, transpose, weight_gradients
from .dropout import add_input_noise, noise_and_dropout
from .evolution import breed
from .pointers import Pointer, is_set, lanes_in, numbers_in, shifted
from .pruning import prune
from .rng import shuffle
from .simd import compiled, every_lane, inlined, keep_loops_rolled

Array = np.ndarray
Data = tuple[Array, Array]
"""The rows, and their labels: each one's target and weight."""
INFERENCE = -1
"""In place of an epoch's key: no noise and no dropout."""


class Context(NamedTuple):
    """What stays the same from call to call. Each choice is its place in its table."""

    layers: Array
    scratch: Array
    stop: Array
    single: bool
    loss: int
    optimiser: int
    batch_size: int
    momentum: float
    weight_decay: float
    rate_decay: float
    give_up: float
    by_brier: bool
    links: Links
    pruning: int


@inlined
def _pass_from(first: int, end: int, single: bool) -> Pass:
    rows = min(SINGLE_PASS if single else COHORT_PASS, end - first)
    return Pass(single, first, rows, (rows + LANES - 1) // LANES if single else rows)


@compiled
def _forward(layers: Array, weights: Pointer, work: Pointer, now: Pass, key: int) -> None:
    """Fill in every layer's values from the gathered rows. The output layer's stay pre-activations."""
    keep_loops_rolled()
    inputs = layers[0]
    if inputs.noise and key != INFERENCE:
        add_input_noise(inputs, work, now, key)
    if now.single:
        transpose(shifted(work, inputs.values), shifted(work, inputs.by_row), now.slots, inputs.span)
    for index in range(1, len(layers)):
        layer = layers[index]
        for skips in range(1 + (layer.skip > 0)):
            dense_forward(layer, layers[0 if skips else index - 1], weights, work, now, skips > 0)
        if index == len(layers) - 1:
            break
        activations, values = shifted(work, layer.activations), shifted(work, layer.values)
        z, count = shifted(work, layer.pre_activations), layer.units * now.slots
        if layer.param_count:
            dispatch.activate_learned(layer.activation, layer, weights, work, now)
        else:
            dispatch.activate(layer.activation, activations, z, count, layer.setting)
        if layer.activations != layer.values and key != INFERENCE:
            noise_and_dropout(layer, values, activations, layer.noise, now, key)
        elif layer.activations != layer.values:
            _copy(values, 1, activations, 1, count)
        for slot in range(now.slots):
            values[count + slot] = every_lane(1)


@compiled
def _backprop(
    layers: Array, weights: Pointer, gradients: Pointer, work: Pointer, now: Pass, key: int, add: bool
) -> None:
    """From the output layer's deltas, find each weight's gradient, summed over the rows."""
    keep_loops_rolled()
    for index in range(len(layers) - 1, 0, -1):
        layer, below = layers[index], layers[index - 1]
        for skips in range(1 + (layer.skip > 0)):
            weight_gradients(layer, layers[0 if skips else index - 1], gradients, work, now, add, skips > 0)
        if index == 1:
            break
        input_gradients(layer, below, weights, work, now)
        deltas = shifted(work, below.deltas)
        if below.dropout:
            noise_and_dropout(below, deltas, deltas, 0.0, now, key)
        if below.param_count:
            dispatch.apply_learned_derivatives(below.activation, below, weights, work, now)
            activation_gradients(below, gradients, work, now, add)
        else:
            at = shifted(work, below.pre_activations)  # the activations, unless the layer keeps its input
            dispatch.apply_derivative(below.activation, deltas, at, below.units * now.slots, below.setting)


@inlined
def _copy(to: Pointer, to_stride: int, source: Pointer, source_stride: int, count: int) -> None:
    keep_loops_rolled()
    for i in range(count):
        to[i * to_stride] = source[i * source_stride]


@inlined
def _weighted(error: Values, weight: Values) -> Values:
    """A lane that no row fills has no weight, but may hold anything."""
    return np.where(weight > 0, weight * error, 0.0)


@inlined
def _prune_lanes(context: Context, state: Array, age: int, offspring: int, key: int) -> None:
    """All links stay for the first third of the pruning. They then go quickly, and the last ones slowly."""
    keep_loops_rolled()
    left = min(1.0, 1.5 * (context.pruning - age) / context.pruning)
    for lane in range(1 if context.single else LANES):
        is_offspring = (offspring >> lane) & 1 > 0
        if is_offspring or left < 1:
            prune(context.links, state, lane, left * left, key, is_offspring)


def train_epochs(
    context: Context, data: Data, rates: Array, keys: Array, done: int, state: Array, met: Array, out: Array
) -> int:
    """Run an epoch for each of `keys`, after `done` earlier ones, and return how many were finished.

    `rates` has the learning rate of each epoch of a generation. `state` holds weights, gradients, the
    optimiser's two memories and any mask, and `met` the errors during the last generation's last epoch. The
    weights after each epoch go to the matching row of `out`, or over its last row.
    """
    keep_loops_rolled()
    (rows, labels), layers, stop = data, context.layers, context.stop
    size, inputs, last, batch_size = state.shape[1], layers[0], layers[-1], context.batch_size
    weights, work, units = lanes_in(state), lanes_in(context.scratch), last.units
    parts = (weights, shifted(weights, size), shifted(weights, 2 * size), shifted(weights, 3 * size))
    order, errors = np.zeros(len(rows), np.uint32), lanes_in(met)
    step = done * ((len(rows) + batch_size - 1) // batch_size)
    for epoch in range(len(keys)):
        age, key = (done + epoch) % len(rates), keys[epoch]
        offspring, is_ranked = 0, age == len(rates) - 1
        if done + epoch and not age:
            offspring = breed(layers, state, met, key)
            errors[0] = every_lane(0)
        if len(context.links.groups) and context.pruning and age <= context.pruning:
            _prune_lanes(context, state, age, offspring, key)
        shuffle(order, key)
        for batch in range(0, len(rows), batch_size):
            first, end = batch, min(batch + batch_size, len(rows))
            while first < end:
                if is_set(stop):
                    return epoch
                now = _pass_from(first, end, context.single)
                gather(inputs, numbers_in(rows), numbers_in(labels), order, work, now)
                _forward(layers, weights, work, now, key)
                for slot in range(now.slots):
                    _copy(work, 1, shifted(work, last.pre_activations + slot), now.slots, units)
                    target, weight = work[inputs.targets + slot], work[inputs.row_weights + slot]
                    if is_ranked and not context.by_brier:
                        errors[0] = errors[0] + weight * dispatch.row_error(context.loss, work, units, target)
                    dispatch.loss_gradient(context.loss, work, units, target, context.give_up)
                    for unit in range(units):
                        work[last.deltas + unit * now.slots + slot] = work[unit] * weight
                    for unit in range(units if is_ranked and context.by_brier else 0):
                        errors[0] = errors[0] + weight * work[unit] * work[unit]
                _backprop(layers, weights, parts[1], work, now, key, first > batch)
                first += now.rows
            rate, step = rates[age] / (1 + context.rate_decay * step), step + 1
            momentum, decay = context.momentum, context.weight_decay
            dispatch.update_weights(context.optimiser, parts, size, end - batch, step, rate, momentum, decay)
            for i in range(size if len(context.links.groups) else 0):
                weights[i] = weights[i] * weights[4 * size + i]
        _copy(shifted(lanes_in(out), min(epoch, len(out) - 1) * size), 1, weights, 1, size)
    return len(keys)


def sum_errors(context: Context, data: Data, checkpoints: Array, totals: Array) -> int:
    """Add each checkpoint's errors on the rows to `totals[0]`, and its losses to any `totals[1]`.

    Returns how many rows were seen.
    """
    keep_loops_rolled()
    (rows, labels), layers, stop = data, context.layers, context.stop
    size, inputs, last, loss = checkpoints.shape[1], layers[0], layers[-1], context.loss
    first, key = 0, int(np.int64(INFERENCE))  # as a literal, it would get a forward pass compiled for it
    work, sums, order = lanes_in(context.scratch), lanes_in(totals), np.arange(len(rows), dtype=np.uint32)
    while first < len(rows) and not is_set(stop):
        now = _pass_from(first, len(rows), context.single)
        gather(inputs, numbers_in(rows), numbers_in(labels), order, work, now)
        for checkpoint in range(len(checkpoints)):
            weights = shifted(lanes_in(checkpoints), checkpoint * size)
            _forward(layers, weights, work, now, key)
            errors = losses = every_lane(0)
            for slot in range(now.slots):
                _copy(work, 1, shifted(work, last.pre_activations + slot), now.slots, last.units)
                target, weight = work[inputs.targets + slot], work[inputs.row_weights + slot]
                errors = errors + _weighted(dispatch.row_error(loss, work, last.units, target), weight)
                if len(totals) > 1:
                    losses = losses + _weighted(dispatch.row_loss(loss, work, last.units, target), weight)
            sums[checkpoint] = sums[checkpoint] + errors
            if len(totals) > 1:
                sums[len(checkpoints) + checkpoint] = sums[len(checkpoints) + checkpoint] + losses
        first += now.rows
    return first


def source_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.py"))))).hexdigest()[:12]


# Numba's cache watches only this file, so all of the engine goes into the names that the code is kept under.
for _function in train_epochs, sum_errors:
    _function.__qualname__ += "_" + source_digest(Path(__file__).parents[1])
_compile = njit(nogil=True, error_model="numpy")
compiled_train_epochs, compiled_sum_errors = _compile(train_epochs), _compile(sum_errors)
try:
    compiled_train_epochs.enable_caching()
    compiled_sum_errors.enable_caching()
except RuntimeError:
    logging.getLogger(__name__).warning(
        "netgolf can write no folder in which to cache its training loop, so every run compiles it anew. "
        "Set NUMBA_CACHE_DIR to a folder that it can write."
    )
