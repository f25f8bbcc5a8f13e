"""The compiled training loop: any shape, as a cohort or a single network, from one cached compilation."""

from typing import NamedTuple

import numpy as np

from ..activations import Values
from ..training.architecture import LANES
from . import dispatch
from .batches import gather
from .buffers import COHORT_PASS, SINGLE_PASS, Links, Pass
from .compiler import cached, compiled, inlined, keep_loops_rolled
from .dense import activation_gradients, dense_forward, input_gradients, transpose, weight_gradients
from .dropout import add_input_noise, noise_and_dropout
from .evolution import breed
from .pointers import Pointer, is_set, lanes_in, numbers_in, shifted
from .pruning import prune
from .rng import shuffle
from .simd import every_lane
from .team import Member, first_share, next_share

Array = np.ndarray
Data = tuple[Array, Array, Array]
"""The rows, their labels (each one's target and weight), and the numbers of those to take, in order."""
INFERENCE = -1
"""In place of an epoch's key: no noise and no dropout."""


class Context(NamedTuple):
    """What stays the same from call to call. Each choice is its place in its table."""

    layers: Array
    blocks: Array
    shares: Array
    scratch: Array
    """Of shape (passes, slots, 16). So many passes are made before their gradients are summed."""
    pass_rows: int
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
def _pass_from(first: int, end: int, most: int, single: bool) -> Pass:
    rows = min(most, end - first)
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


@inlined
def _output_deltas(context: Context, work: Pointer, now: Pass, errors: Pointer, is_ranked: bool) -> None:
    keep_loops_rolled()
    inputs, last = context.layers[0], context.layers[-1]
    units = last.units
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


@compiled
def _backprop(layers: Array, weights: Pointer, work: Pointer, now: Pass, key: int) -> None:
    """From the output layer's deltas, find every other layer's."""
    keep_loops_rolled()
    for index in range(len(layers) - 1, 1, -1):
        layer, below = layers[index], layers[index - 1]
        if now.single:
            transpose(shifted(work, below.by_row), shifted(work, below.values), below.span, now.slots)
        input_gradients(layer, below, weights, work, now)
        deltas = shifted(work, below.deltas)
        if below.dropout:
            noise_and_dropout(below, deltas, deltas, 0.0, now, key)
        if below.param_count:
            dispatch.apply_learned_derivatives(below.activation, below, weights, work, now)
        else:
            at = shifted(work, below.pre_activations)  # the activations, unless the layer keeps its input
            dispatch.apply_derivative(below.activation, deltas, at, below.units * now.slots, below.setting)


@inlined
def _sum_gradients(context: Context, share: int, gradients: Pointer, first: int, end: int, add: bool) -> None:
    """Add up a share of the gradients over the rows of the passes in scratch, in their order."""
    keep_loops_rolled()
    for number in range(context.shares[share, 0], context.shares[share + 1, 0]):
        block, work, start = context.blocks[number], lanes_in(context.scratch), first
        layer, below = context.layers[block.layer], context.layers[block.below]
        while start < end:
            now = _pass_from(start, end, context.pass_rows, context.single)
            if block.below == block.layer:
                activation_gradients(layer, gradients, work, now, add or start > first)
            else:
                weight_gradients(block, layer, below, gradients, work, now, add or start > first)
            work, start = shifted(work, context.scratch.shape[1]), start + now.rows


@compiled
def _update(context: Context, share: int, state: Array, rows: int, step: int, rate: float) -> None:
    keep_loops_rolled()
    size, first = state.shape[1], context.shares[share, 1]
    weights, count = shifted(lanes_in(state), first), context.shares[share + 1, 1] - first
    parts = (weights, shifted(weights, size), shifted(weights, 2 * size), shifted(weights, 3 * size))
    momentum, decay = context.momentum, context.weight_decay
    dispatch.update_weights(context.optimiser, parts, count, rows, step, rate, momentum, decay)
    for i in range(count if len(context.links.groups) else 0):
        weights[i] = weights[i] * weights[4 * size + i]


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


@inlined
def _start_epoch(context: Context, state: Array, met: Array, epoch: int, age: int, key: int) -> None:
    offspring = 0
    if epoch and not age:
        offspring = breed(context.layers, state, met, key)
        lanes_in(met)[0] = every_lane(0)
    if len(context.links.groups) and context.pruning and age <= context.pruning:
        _prune_lanes(context, state, age, offspring, key)


def train_epochs(
    context: Context,
    member: Member,
    data: Data,
    rates: Array,
    keys: Array,
    done: int,
    state: Array,
    met: Array,
    out: Array,
) -> int:
    """Run an epoch for each of `keys`, after `done` earlier ones, and return how many were finished.

    `rates` has the learning rate of each epoch of a generation. `state` holds weights, gradients, the
    optimiser's two memories and any mask, and `met` the errors during the last generation's last epoch. The
    weights after each epoch go to the matching row of `out`, or over its last row.

    A team shares out the rows to find their deltas, and then the weights to sum their gradients. So each sum
    is one thread's, and runs over the rows in the same order for a team of any size.
    """
    keep_loops_rolled()
    (rows, labels, order), layers, scratch, shares = data, context.layers, context.scratch, context.shares
    size, batch_size, weights = state.shape[1], context.batch_size, lanes_in(state)
    threads, room = len(member.counts), scratch.shape[1]
    step, stretch = done * ((len(rows) + batch_size - 1) // batch_size), len(scratch) * context.pass_rows
    for epoch in range(len(keys)):
        age, key = (done + epoch) % len(rates), keys[epoch]
        is_ranked = age == len(rates) - 1 and not context.single
        share = first_share(member)
        while share >= 0:
            if not share:
                _start_epoch(context, state, met, done + epoch, age, key)
                shuffle(order, key)
            share = next_share(member, share)
        batch = first = 0
        while first < len(rows):
            if is_set(context.stop):
                return epoch
            batch_end = min(batch + batch_size, len(rows))
            end = min(first + stretch, batch_end)
            share = first_share(member)
            while share >= 0:
                start, work = first + share * context.pass_rows, shifted(lanes_in(scratch), share * room)
                while start < end:
                    now = _pass_from(start, end, context.pass_rows, context.single)
                    gather(layers[0], numbers_in(rows), numbers_in(labels), order, work, now)
                    _forward(layers, weights, work, now, key)
                    _output_deltas(context, work, now, lanes_in(met), is_ranked)
                    _backprop(layers, weights, work, now, key)
                    start, work = start + threads * context.pass_rows, shifted(work, threads * room)
                share = next_share(member, share)
            share = first_share(member)
            while share >= 0:
                _sum_gradients(context, share, shifted(weights, size), first, end, first > batch)
                if end == batch_end:
                    rate = rates[age] / (1 + context.rate_decay * step)
                    _update(context, share, state, end - batch, step + 1, rate)
                if end == len(rows):
                    own, kept = shares[share, 1], shifted(lanes_in(out), min(epoch, len(out) - 1) * size)
                    _copy(shifted(kept, own), 1, shifted(weights, own), 1, shares[share + 1, 1] - own)
                share = next_share(member, share)
            first = end
            if end == batch_end:
                batch, step = end, step + 1
    return len(keys)


def sum_errors(context: Context, data: Data, checkpoints: Array, totals: Array) -> int:
    """Add each checkpoint's errors on the rows to `totals[0]`, and its losses to any `totals[1]`.

    Returns how many rows were seen.
    """
    keep_loops_rolled()
    (rows, labels, order), layers, stop = data, context.layers, context.stop
    size, inputs, last, loss = checkpoints.shape[1], layers[0], layers[-1], context.loss
    first, key = 0, int(np.int64(INFERENCE))  # as a literal, it would get a forward pass compiled for it
    work, sums = lanes_in(context.scratch), lanes_in(totals)
    while first < len(order) and not is_set(stop):
        now = _pass_from(first, len(order), SINGLE_PASS if context.single else COHORT_PASS, context.single)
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


compiled_train_epochs, compiled_sum_errors = cached(train_epochs), cached(sum_errors)
