"""Fitting a freely wired network by Levenberg and Marquardt's method, with sixteen rows in the lanes.

A network of a few dozen weights converges in a few steps, and the curvature also says what adding or dropping
a weight would do. Sums have a fixed order, and nothing calls BLAS, so any processor gives the same bits.
"""

from typing import NamedTuple

import numpy as np

from ..activations import Values
from ..training.architecture import LANES
from . import dispatch
from .borrowing import borrowed
from .compiler import allocating, compiled, inlined, keep_loops_rolled
from .pointers import Pointer, lanes_in, numbers_in, shifted, transpose_square
from .simd import every_lane, multiply_add

Array = np.ndarray
CHUNK = 32
"""Sixteens of rows, times the outputs, whose slopes are held at once."""
STIFFNESS = 1e5
"""For each row, the curvature that holds a tied bias to its unit's weights."""
FIRST_DAMPING, TRIES = 1e-5, 6
CONVERGED = 0.1
"""The gain, in mean losses of one row, below which a fit ends."""


@borrowed
class Problem(NamedTuple):
    """Arrays of shape (..., blocks, 16) hold a number for each row."""

    values: Array
    """For each value, as `LINK` numbers them."""
    deltas: Array
    """For each unit and channel. The last channel is the loss's gradient, and the others' squares add up to
    its curvature."""
    labels: Array
    """The targets, and the rows' weights."""
    slopes: Array
    products: Array
    work: Array
    offsets: Array
    """See `wired_network`."""
    settings: Array
    """Of each activation."""
    passes: Array
    """One number: those made so far."""
    inputs: int
    outputs: int
    loss: int
    decay: float
    give_up: float


@compiled
def total(work: Pointer, vector: Values) -> float:
    keep_loops_rolled()
    work[0], result = vector, 0.0
    for lane in range(LANES):
        result += numbers_in(work)[lane]
    return result


@inlined
def values_of(problem: Problem, value: int) -> Pointer:
    return shifted(lanes_in(problem.values), value * problem.values.shape[1])


@inlined
def deltas_of(problem: Problem, unit: int, channel: int) -> Pointer:
    place = (unit - problem.inputs - 1) * (problem.outputs + 1) + channel
    return shifted(lanes_in(problem.deltas), place * problem.values.shape[1])


@inlined
def _add_multiple(to: Pointer, weight: float, source: Pointer, count: int) -> None:
    keep_loops_rolled()
    for i in range(count):
        to[i] = multiply_add(every_lane(weight), source[i], to[i])


@inlined
def _clear(to: Pointer, count: int) -> None:
    keep_loops_rolled()
    for i in range(count):
        to[i] = every_lane(0)


@compiled
def forward(problem: Problem, links: Array) -> None:
    """Set each tied bias, and fill in the units' values."""
    keep_loops_rolled()
    blocks, start = problem.values.shape[1], 0
    while start < len(links):
        bias, end = links[start], start + 1
        to, undone = values_of(problem, bias.unit), -problem.offsets[bias.unit]
        _clear(to, blocks)
        while end < len(links) and links[end].source:
            _add_multiple(to, links[end].weight, values_of(problem, links[end].source), blocks)
            undone, end = undone + links[end].weight * problem.offsets[links[end].source], end + 1
        bias.weight, start = undone if bias.is_tied else bias.weight, end
        _add_multiple(to, bias.weight, values_of(problem, 0), blocks)
        dispatch.activate(bias.activation, to, to, blocks, problem.settings[bias.activation])


@inlined
def _fetch_outputs(problem: Problem, block: int) -> None:
    keep_loops_rolled()
    for output in range(problem.outputs):
        lanes_in(problem.work)[output] = values_of(problem, problem.inputs + 1 + output)[block]


@compiled
def loss_of(problem: Problem, links: Array) -> float:
    """Summed over the rows, with the weight decay's. It is infinite if the network has diverged."""
    keep_loops_rolled()
    forward(problem, links)
    work, labels, blocks = lanes_in(problem.work), lanes_in(problem.labels), problem.values.shape[1]
    losses, squares = every_lane(0), 0.0
    for block in range(blocks):
        _fetch_outputs(problem, block)
        loss = dispatch.row_loss(problem.loss, work, problem.outputs, labels[block])
        if problem.give_up:
            loss = loss + problem.give_up * (1 - np.exp(-loss) - loss)
        losses = losses + labels[blocks + block] * loss
    for i in range(len(links)):
        squares += links[i].weight * links[i].weight if links[i].source else 0.0
    result = total(work, losses) + problem.decay * squares / 2
    return result if result < np.inf else np.inf


@compiled
def backprop(problem: Problem, links: Array) -> None:
    """Fill in the deltas, after `forward`."""
    keep_loops_rolled()
    work, labels, blocks = lanes_in(problem.work), lanes_in(problem.labels), problem.values.shape[1]
    outputs, first = problem.outputs, problem.inputs + 1
    problem.passes[0] += 1
    for i in range(len(links)):
        if not links[i].source and links[i].unit >= first + outputs:
            _clear(deltas_of(problem, links[i].unit, 0), (outputs + 1) * blocks)
    for block in range(blocks):
        target, weight = labels[block], labels[blocks + block]
        _fetch_outputs(problem, block)
        dispatch.loss_gradient(problem.loss, work, outputs, target, problem.give_up)
        for output in range(outputs):
            deltas_of(problem, first + output, outputs)[block] = weight * work[output]
        _fetch_outputs(problem, block)
        dispatch.loss_curvature(problem.loss, work, outputs, target)
        for channel in range(outputs):
            root = np.sqrt(weight * work[channel])
            for output in range(outputs):  # a softmax ignores what all of its inputs share
                shared = work[output] if outputs > 1 else every_lane(0)
                deltas_of(problem, first + output, channel)[block] = root * ((channel == output) - shared)
    for i in range(len(links) - 1, -1, -1):
        link, deltas = links[i], deltas_of(problem, links[i].unit, 0)
        if link.activation and (i + 1 == len(links) or not links[i + 1].source):
            at, setting = values_of(problem, link.unit), problem.settings[link.activation]
            for channel in range(outputs + 1):
                own = shifted(deltas, channel * blocks)
                dispatch.apply_derivative(link.activation, own, at, blocks, setting)
        if link.source >= first:
            _add_multiple(deltas_of(problem, link.source, 0), link.weight, deltas, (outputs + 1) * blocks)


@compiled
def _add_products(products: Pointer, slopes: Pointer, rows: int, stride: int, count: int) -> None:
    """Of each two of so many `rows` of slopes, in tiles of two by four that cover the lower triangle."""
    keep_loops_rolled()
    for i in range(0, rows, 2):
        for j in range(0, i + 2, 4):
            upper, lower = shifted(products, i * rows + j), shifted(products, (i + 1) * rows + j)
            left, right = shifted(slopes, i * stride), shifted(slopes, j * stride)
            a, b, c, d = upper[0], upper[1], upper[2], upper[3]
            e, f, g, h = lower[0], lower[1], lower[2], lower[3]
            for k in range(count):
                x, y = left[k], left[stride + k]
                p, q, r, s = right[k], right[stride + k], right[2 * stride + k], right[3 * stride + k]
                a, b, c, d = (
                    multiply_add(x, p, a),
                    multiply_add(x, q, b),
                    multiply_add(x, r, c),
                    multiply_add(x, s, d),
                )
                e, f, g, h = (
                    multiply_add(y, p, e),
                    multiply_add(y, q, f),
                    multiply_add(y, r, g),
                    multiply_add(y, s, h),
                )
            upper[0], upper[1], upper[2], upper[3] = a, b, c, d
            lower[0], lower[1], lower[2], lower[3] = e, f, g, h


@compiled
def normal_equations(problem: Problem, links: Array, matrix: Array) -> None:
    """After `backprop`, fill in the Gauss-Newton curvature of each two links, and the gradient beside them.

    Links that are only being considered may follow the network's own.
    """
    keep_loops_rolled()
    count, blocks, outputs = len(links), problem.values.shape[1], problem.outputs
    slopes, products, work = lanes_in(problem.slopes), lanes_in(problem.products), lanes_in(problem.work)
    rows, stride, step = (count + 3) // 4 * 4, problem.slopes.shape[1], max(1, CHUNK // outputs)
    gradients = shifted(products, rows * rows)
    _clear(products, rows * rows + count)
    for start in range(0, blocks, step):
        some = min(step, blocks - start)
        for i in range(count):
            source = shifted(values_of(problem, links[i].source), start)
            deltas, gradient = shifted(deltas_of(problem, links[i].unit, 0), start), gradients[i]
            for block in range(some):
                gradient = multiply_add(deltas[outputs * blocks + block], source[block], gradient)
            for channel in range(outputs):
                to, own = shifted(slopes, i * stride + channel * some), shifted(deltas, channel * blocks)
                for block in range(some):
                    to[block] = own[block] * source[block]
            gradients[i] = gradient
        _add_products(products, slopes, rows, stride, some * outputs)
    for i in range(count):
        for start in range(0, i + 1, LANES):
            transpose_square(slopes, 1, shifted(products, i * rows + start), 1)
            for lane in range(1, LANES):
                slopes[0] = slopes[0] + slopes[lane]
            for j in range(start, min(start + LANES, i + 1)):
                matrix[i, j] = matrix[j, i] = numbers_in(slopes)[j - start]
        decay = problem.decay if links[i].source else 0.0
        matrix[i, i] = matrix[i, i] * (1 + 1e-6) + decay + 1e-6  # float32 sums may leave it just indefinite
        matrix[i, count] = total(work, gradients[i]) + decay * links[i].weight
    for bias in range(count):
        for i in range(count if links[bias].is_tied else 0):
            pull = STIFFNESS * LANES * blocks * unscaled_bias(problem, links, bias, i)
            for j in range(count if pull else 0):
                matrix[i, j] += pull * unscaled_bias(problem, links, bias, j)


@inlined
def unscaled_bias(problem: Problem, links: Array, bias: int, link: int) -> float:
    """How much the finished network's bias moves with a link's weight."""
    own = -problem.offsets[links[link].source] if links[link].unit == links[bias].unit else 0.0
    return 1.0 if link == bias else float(own)


@compiled
def sweep(matrix: Array, count: int) -> None:
    """Gauss-Jordan elimination on the first `count` links, as in stepwise regression.

    Their block becomes its inverse, and the last column their Newton step, negated. Any further links are
    left with the curvature and the gradient that remain once the first have adapted.
    """
    for pivot in range(count):
        factor, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1
        for j in range(matrix.shape[1]):
            matrix[pivot, j] *= factor
        row = matrix[pivot]
        for i in range(len(matrix)):
            if i != pivot:
                factor, matrix[i, pivot], other = matrix[i, pivot], 0, matrix[i]
                for j in range(len(row)):
                    other[j] -= factor * row[j]


@allocating
def fit(problem: Problem, links: Array, steps: int) -> float:
    """Change the weights in place, and return their loss. The values are left as those weights give them."""
    keep_loops_rolled()
    count, rows = len(links), LANES * problem.values.shape[1]
    loss, damping, before = loss_of(problem, links), FIRST_DAMPING, np.empty(count)
    matrix = np.empty((count, count + 1))
    for _ in range(steps):
        backprop(problem, links)
        normal_equations(problem, links, matrix)
        earlier = loss
        for i in range(count):
            before[i] = links[i].weight
        for attempt in range(TRIES + 1):
            damped = matrix.copy()
            for i in range(count):
                damped[i, i] += damping * rows * (1 if links[i].source else 0.05)
            sweep(damped, count)
            for i in range(count):
                links[i].weight = before[i] - (damped[i, count] if attempt < TRIES else 0)
            loss = loss_of(problem, links)
            damping *= 1 / 8 if loss < earlier else 10
            if loss < earlier:
                break
        if not earlier - loss > loss * (CONVERGED / rows + 1e-4):
            break
    return loss
