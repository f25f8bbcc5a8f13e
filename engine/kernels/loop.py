"""The compiled training loop: any shape, as a cohort or a single network, from one cached compilation."""

from typing import NamedTuple

import numpy as np

from ..activations import Values
from ..training.architecture import LANES
from . import dispatch
from .batches import Data, gather
from .borrowing import borrowed
from .buffers import SINGLE_PASS, Links, Pass
from .compiler import NO, ONE, YES, ZERO, cached, call_at, compiled, inlined, keep_loops_rolled
from .dense import (
    LayerRecord,
    activation_gradients,
    dense_forward,
    input_gradients,
    transpose,
    weight_gradients,
)
from .dropout import add_input_noise, noise_and_dropout
from .evolution import breed
from .pointers import Pointer, is_set, lanes_in, shifted, wholes_in
from .pruning import prune
from .rng import shuffle
from .simd import every_lane
from .team import Member, first_share, next_share

Array = np.ndarray
COHORT_SCORED = 16
"""Rows whose errors are summed first. A qualifier's restarts are ranked by those sums, so replays need it."""
INFERENCE = -ONE
"""In place of an epoch's key: no noise and no dropout."""


@borrowed
class Context(NamedTuple):
    """What stays the same from call to call. Each choice is its place in its table."""

    layers: Array
    blocks: Array
    shares: Array
    scratch: Array
    """Of shape (threads, slots, 16), for each thread's pass."""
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
    rates: Array
    """The learning rate of each epoch of a generation."""
    keys: Array
    """One for each epoch."""
    state: Array
    """The weights, the gradients, the optimiser's two memories and any mask."""
    met: Array
    """The errors during the last generation's last epoch."""
    start_epoch: int = 0
    """The address of `breed_and_prune`, if the recipe does either."""


class Steps(NamedTuple):
    """Of the optimiser. The weights after each epoch from `first_kept` on are kept as checkpoints."""

    first: int
    end: int
    first_kept: int


class Stretch(NamedTuple):
    """Some rows of a batch, up to a pass for each thread: their places in the epoch, and its key."""

    first: int
    end: int
    key: int


@inlined
def _scratch(context: Context, number: int) -> Pointer:
    return shifted(lanes_in(context.scratch), number * context.scratch.shape[1])


@inlined
def _pass_from(context: Context, share: int, first: int, end: int, most: int) -> Pass:
    rows, queue = min(most, end - first), shifted(_scratch(context, share), context.layers[0].queue)
    slots = (rows + LANES - 1) // LANES if context.single else rows
    return Pass(context.single, first, rows, slots, wholes_in(queue))


@inlined
def _upcoming(context: Context, share: int, rows: Stretch, maker: int) -> int:
    """Where the next pass starts that this share will load: another's from `maker` on, or its own next."""
    first = rows.first + (maker + (maker == share)) * context.pass_rows
    reads_inputs = context.shares[share, 2]
    return first if reads_inputs and first < rows.end else rows.end + share * context.pass_rows


@inlined
def _load(
    inputs: LayerRecord, data: Data, work: Pointer, to: int, now: Pass, key: int, upcoming: int
) -> None:
    gather(inputs, data, work, shifted(work, to), now, upcoming)
    if inputs.noise and key != INFERENCE:
        add_input_noise(inputs, shifted(work, to), now, key)


@compiled
def _forward(layers: Array, weights: Pointer, work: Pointer, now: Pass, key: int) -> None:
    """Fill in every layer's values from the gathered rows. The output layer's stay pre-activations."""
    keep_loops_rolled()
    inputs = layers[0]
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
            _copy(values, ONE, activations, ONE, count)
        for slot in range(now.slots):
            values[count + slot] = every_lane(1)


@inlined
def _output_deltas(
    context: Context, work: Pointer, now: Pass, errors: Pointer, is_ranked: bool, units: int
) -> None:
    keep_loops_rolled()
    inputs, last = context.layers[0], context.layers[-1]
    outputs, deltas = shifted(work, last.pre_activations), shifted(work, last.deltas)
    targets, weights = shifted(work, inputs.targets), shifted(work, inputs.row_weights)
    for slot in range(now.slots):
        target, weight = targets[slot], weights[slot]
        _copy(work, ONE, shifted(outputs, slot), now.slots, units)
        if is_ranked and not context.by_brier:
            errors[0] = errors[0] + weight * dispatch.row_error(context.loss, work, units, target)
        dispatch.loss_gradient(context.loss, work, units, target, context.give_up)
        for unit in range(units):
            deltas[unit * now.slots + slot] = work[unit] * weight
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
def _find_deltas(
    context: Context,
    data: Data,
    weights: Pointer,
    share: int,
    rows: Stretch,
    errors: Pointer,
    is_ranked: bool,
) -> None:
    """Take one pass of the stretch forward through the layers, and back."""
    layers, work = context.layers, _scratch(context, share)
    now = _pass_from(context, share, rows.first + share * context.pass_rows, rows.end, context.pass_rows)
    if now.rows <= 0:
        return
    _load(layers[0], data, work, layers[0].by_row, now, rows.key, _upcoming(context, share, rows, ZERO))
    _forward(layers, weights, work, now, rows.key)
    if layers[-1].units == 1 and not is_ranked:  # the usual case gets code without the inner loops
        _output_deltas(context, work, now, errors, is_ranked, ONE)
    else:
        _output_deltas(context, work, now, errors, is_ranked, layers[-1].units)
    _backprop(layers, weights, work, now, rows.key)


@compiled
def _sum_gradients(context: Context, data: Data, share: int, rows: Stretch, add: bool, early: bool) -> None:
    """Add up a share of the gradients over all the passes, in their order. Or just the `early` ones."""
    keep_loops_rolled()
    layers, shares, own = context.layers, context.shares, _scratch(context, share)
    threads, gradients = len(shares) - 1, shifted(lanes_in(context.state), context.state.shape[1])
    for maker in range(1 if early else threads):
        now = _pass_from(context, share, rows.first + maker * context.pass_rows, rows.end, context.pass_rows)
        if now.rows <= 0:
            break
        work, has_rows = _scratch(context, maker), maker == share
        place = layers[0].by_row if has_rows else layers[0].values  # which the forward pass is done with
        for number in range(shares[share, 0], shares[threads if early else share + 1, 0]):
            block = context.blocks[number]
            if early != (block.is_early > 0 and not maker):
                continue
            if not (block.below or has_rows):  # the table gives them sooner than another core's cache
                _load(layers[0], data, own, place, now, rows.key, _upcoming(context, share, rows, maker + 1))
                has_rows = True
            if block.below == block.layer:
                activation_gradients(layers[block.layer], gradients, work, now, add)
            else:
                weight_gradients(block, layers, gradients, work, shifted(own, place), now, add)
        add = True


@inlined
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


@cached
def breed_and_prune(context: Context, epoch: int, age: int, key: int) -> None:
    """All links stay for the first third of the pruning. They then go quickly, and the last ones slowly."""
    keep_loops_rolled()
    offspring = 0
    if epoch and not age:
        offspring = breed(context.layers, context.state, context.met, key)
        lanes_in(context.met)[0] = every_lane(0)
    if len(context.links.groups) and context.pruning and age <= context.pruning:
        left = min(1.0, 1.5 * (context.pruning - age) / context.pruning)
        for lane in range(1 if context.single else LANES):
            is_offspring = (offspring >> lane) & 1 > 0
            if is_offspring or left < 1:
                prune(context.links, context.state, lane, left * left, key, is_offspring)


@inlined
def _train(context: Context, member: Member, data: Data, steps: Steps, out: Array) -> None:
    """A team shares out the rows to find their deltas, and then the weights to sum their gradients.

    So each sum is one thread's, and runs over the rows in the same order for a team of any size.
    """
    keep_loops_rolled()
    state, rates, errors = context.state, context.rates, lanes_in(context.met)
    order, shares, batch_size, size = data[2], context.shares, context.batch_size, state.shape[1]
    step, weights, most = steps.first, lanes_in(state), len(member.counts) * context.pass_rows
    batches = (len(order) + batch_size - 1) // batch_size
    while step < steps.end:
        epoch, batch = step // batches, step % batches * batch_size
        age, key, first = epoch % len(rates), context.keys[epoch], batch
        share = first_share(member)
        while share >= 0:
            if not share and not batch:
                if context.start_epoch:
                    call_at(context.start_epoch, context, epoch, age, key)
                shuffle(order, key)
            share = next_share(member, share)
        is_ranked = age == len(rates) - 1 and not context.single
        while first < len(order) and step < steps.end:
            if is_set(context.stop):
                return
            batch_end = min(batch + batch_size, len(order))
            rows = Stretch(first, min(first + most, batch_end), key)
            share = first_share(member)
            while share >= 0:
                _find_deltas(context, data, weights, share, rows, errors, is_ranked)
                if not share and len(member.counts) > 1:
                    _sum_gradients(context, data, share, rows, first > batch, YES)
                share = next_share(member, share)
            share = first_share(member)
            while share >= 0:
                _sum_gradients(context, data, share, rows, first > batch, NO)
                if rows.end == batch_end:
                    rate = rates[age] / (1 + context.rate_decay * step)
                    _update(context, share, state, batch_end - batch, step + 1, rate)
                if rows.end == len(order) and epoch >= steps.first_kept:
                    own, kept = shares[share, 1], shifted(lanes_in(out), (epoch - steps.first_kept) * size)
                    _copy(shifted(kept, own), ONE, shifted(weights, own), ONE, shares[share + 1, 1] - own)
                share = next_share(member, share)
            first = rows.end
            if first == batch_end:
                batch, step = first, step + 1


@inlined
def _sum_errors(context: Context, data: Data, checkpoints: Array, totals: Array) -> None:
    keep_loops_rolled()
    order, layers, stop = data[2], context.layers, context.stop
    size, inputs, last, loss = checkpoints.shape[1], layers[0], layers[-1], context.loss
    first = ZERO
    work, sums = lanes_in(context.scratch), lanes_in(totals)
    while first < len(order) and not is_set(stop):
        now = _pass_from(context, ZERO, first, len(order), SINGLE_PASS if context.single else COHORT_SCORED)
        gather(inputs, data, work, shifted(work, inputs.by_row), now, first + now.rows)
        for checkpoint in range(len(checkpoints)):
            weights = shifted(lanes_in(checkpoints), checkpoint * size)
            _forward(layers, weights, work, now, INFERENCE)
            errors = losses = every_lane(0)
            for slot in range(now.slots):
                _copy(work, ONE, shifted(work, last.pre_activations + slot), now.slots, last.units)
                target, weight = work[inputs.targets + slot], work[inputs.row_weights + slot]
                errors = errors + _weighted(dispatch.row_error(loss, work, last.units, target), weight)
                if len(totals) > 1:
                    losses = losses + _weighted(dispatch.row_loss(loss, work, last.units, target), weight)
            sums[checkpoint] = sums[checkpoint] + errors
            if len(totals) > 1:
                sums[len(checkpoints) + checkpoint] = sums[len(checkpoints) + checkpoint] + losses
        first += now.rows


@cached
def train_or_score(
    context: Context, member: Member, data: Data, steps: Steps, checkpoints: Array, totals: Array
) -> None:
    """Without `totals`, take the `steps` and fill in the checkpoints. It ends early if it is stopped.

    With them, add each checkpoint's errors on the rows to `totals[0]`, and its losses to any `totals[1]`.
    Two functions would each compile a forward pass of their own.
    """
    keep_loops_rolled()
    if len(totals):
        _sum_errors(context, data, checkpoints, totals)
    else:
        _train(context, member, data, steps, checkpoints)
