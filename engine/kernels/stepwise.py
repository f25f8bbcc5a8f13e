"""Stepwise selection of a network's weights and units, by the training loss alone.

It keeps the best network of each size. A round takes one of them, grows it by a few links or a unit, and
prunes it again for as long as that sets records. The score test picks what to add, and Optimal Brain Surgeon
what to drop. Both allow for the other weights' adapting, and every change is followed by a fit.
"""

from typing import NamedTuple

import numpy as np

from ..training.architecture import LANES
from .borrowing import borrowed
from .compiler import allocating, cached, compiled, keep_loops_rolled
from .newton import (
    Problem,
    backprop,
    deltas_of,
    fit,
    forward,
    loss_of,
    normal_equations,
    sweep,
    total,
    unscaled_bias,
    values_of,
)
from .pointers import is_set, lanes_in, numbers_in
from .rng import uniform
from .simd import every_lane, multiply_add

Array = np.ndarray
CANDIDATES, DROPS_TRIED = 16, 4
STEPS_AFTER_GROWING, STEPS_AFTER_PRUNING = 10, 6
MOST_PASSES = STEPS_AFTER_GROWING + 1
"""That one change takes."""
NEW_UNIT, COPIED_UNIT, UNTIED = 0.3, 0.25, 0.5
"""The chances that a network grows by a unit, that this reads what another does, and of new biases."""
MOST_GROWTH = 9
FIRST_STEP = 0.3
"""The share of its Newton step that a new link starts with."""


@borrowed
class Front(NamedTuple):
    """For each size: the best network's links, how many they are, its loss, and the epochs behind it."""

    links: Array
    counts: Array
    losses: Array
    epochs: Array


@borrowed
class Rules(NamedTuple):
    activations: Array
    units: int
    layers: int
    counted_biases: int
    """The first unit whose bias adds to the size."""
    epochs: int
    passes: int
    lots: Array
    """The key of the random numbers, and how many have been drawn."""
    stop: Array


@compiled
def _lot(rules: Rules) -> float:
    rules.lots[1] += 1
    return uniform(rules.lots[0], rules.lots[1])


@allocating
def _spliced(links: Array, at: int, new: Array) -> Array:
    keep_loops_rolled()
    result = np.empty(len(links) + len(new), links.dtype)
    for i in range(len(result)):
        result[i] = links[i] if i < at else new[i - at] if i < at + len(new) else links[i - len(new)]
    return result


@compiled
def _size(rules: Rules, links: Array) -> int:
    keep_loops_rolled()
    size = 0
    for i in range(len(links)):
        size += (
            1 if links[i].source or (links[i].unit >= rules.counted_biases and not links[i].is_tied) else 0
        )
    return size


@allocating
def _layout(problem: Problem, links: Array) -> tuple[Array, Array, Array, Array]:
    """For each value: where its links start and end, and the hidden units up to it and from it on.

    An input starts before all links, and a unit that is not in use after them.
    """
    keep_loops_rolled()
    table, first = np.zeros((4, len(problem.values)), np.int64), problem.inputs + 1
    starts, ends, below, above = table[0], table[1], table[2], table[3]
    for value in range(len(starts)):
        starts[value] = -1 if value < first else len(links)
    for i in range(len(links)):
        unit, back = links[i].unit, links[len(links) - 1 - i]
        starts[unit], ends[unit] = min(starts[unit], i), i + 1
        below[unit] = max(below[unit], below[links[i].source] + 1)
        above[back.source] = max(above[back.source], above[back.unit] + 1)
    return starts, ends, below, above


@compiled
def _promise(problem: Problem, unit: int, source: int) -> float:
    """What a new link would gain if only its unit's bias adapted. The first channel holds the curvature."""
    keep_loops_rolled()
    curvatures, gradients = deltas_of(problem, unit, 0), deltas_of(problem, unit, problem.outputs)
    values, work = values_of(problem, source), lanes_in(problem.work)
    gradient = weight = mean = square = every_lane(0)
    for block in range(problem.values.shape[1]):
        value, weighted = values[block], curvatures[block] * values[block]
        gradient, weight = multiply_add(gradients[block], value, gradient), weight + curvatures[block]
        square, mean = multiply_add(weighted, value, square), mean + weighted
    pull, middle = total(work, gradient), total(work, mean)
    return pull * pull / (abs(total(work, square) - middle * middle / total(work, weight)) + problem.decay)


@allocating
def _promising_links(problem: Problem, rules: Rules, links: Array) -> Array:
    """A few of those that are missing. It spoils the deltas."""
    keep_loops_rolled()
    starts, ends, below, above = _layout(problem, links)
    found, promises, count = np.empty(CANDIDATES, links.dtype), np.zeros(CANDIDATES), 0
    for unit in range(problem.inputs + 1, len(starts)):
        if not ends[unit]:
            continue
        curvatures = deltas_of(problem, unit, 0)
        for channel in range(problem.outputs):
            own = deltas_of(problem, unit, channel)
            for block in range(problem.values.shape[1]):
                earlier = curvatures[block] if channel else every_lane(0)
                curvatures[block] = multiply_add(own[block], own[block], earlier)
        for source in range(1, len(starts)):
            is_open = starts[source] < starts[unit] and below[source] + above[unit] <= rules.layers
            for i in range(starts[unit], ends[unit]):
                is_open &= links[i].source != source
            if not is_open or problem.inputs < source <= problem.inputs + problem.outputs:
                continue
            # An input that is much like those in use shows little promise, and gets its chance by lot.
            promise, place = _promise(problem, unit, source) / (_lot(rules) ** 2 + 1e-9), count
            if count == CANDIDATES:
                place = 0
                for other in range(CANDIDATES):
                    place = other if promises[other] < promises[place] else place
            if promise > promises[place]:
                found[place], promises[place], count = links[starts[unit]], promise, max(count, place + 1)
                found[place].source, found[place].weight, found[place].is_tied = source, 0, 0
    return found[:count]


@allocating
def _best_of(problem: Problem, rules: Rules, links: Array, candidates: Array) -> int:
    """Which of these links gains most, or -1. It gets a first weight, and the network's links make room."""
    keep_loops_rolled()
    backprop(problem, links)
    both = _spliced(links, len(links), candidates)
    matrix, best, most = np.empty((len(both), len(both) + 1)), -1, 0.0
    normal_equations(problem, both, matrix)
    sweep(matrix, len(links))
    for number in range(len(candidates)):
        row = len(links) + number
        step = -matrix[row, -1] / matrix[row, row]
        candidates[number].weight, gain = FIRST_STEP * step, -step * matrix[row, -1] * (0.4 + _lot(rules))
        if most < gain < np.inf:
            best, most = number, gain
    for i in range(len(links) if best >= 0 else 0):
        links[i].weight -= matrix[i, len(links) + best] * candidates[best].weight
    return best


@allocating
def _random_unit(problem: Problem, rules: Rules, links: Array, target: int, copied: int, unit: int) -> Array:
    """The links of one that could feed `target`, and bends at a random row. Its values are filled in."""
    keep_loops_rolled()
    starts, ends, below, above = _layout(problem, links)
    wanted = ends[copied] - starts[copied] - 1 if copied else 1 + int(3 * _lot(rules) ** 2)
    new, count, gain = np.empty(1 + wanted, links.dtype), 1, 4 * _lot(rules) - 2
    bias, row = new[0], int(_lot(rules) * problem.values.shape[1] * LANES)
    bias.unit, bias.source, bias.is_tied, bias.weight = unit, 0, 0, 0
    bias.activation = rules.activations[int(_lot(rules) * len(rules.activations))]
    for number in range(wanted):
        like = links[starts[copied] + 1 + number if copied else int(_lot(rules) * len(links))]
        source, weight = like.source, gain * like.weight if copied else 5 * _lot(rules) - 2.5
        is_open = starts[source] < starts[target] and below[source] + above[target] < rules.layers
        if not (source and is_open and (copied or _lot(rules) < 0.7)):
            source = 1 + int(_lot(rules) * problem.inputs)
        for i in range(count):
            source = source if new[i].source != source else 0
        if source:
            new[count] = bias
            new[count].source, new[count].weight, count = source, weight, count + 1
            bias.weight -= weight * numbers_in(values_of(problem, source))[row]
    forward(problem, new[:count])
    return new[:count]


@allocating
def _with_link(problem: Problem, rules: Rules, links: Array) -> Array:
    """With one more, if there is any to be had. The values must be those of `links`, as for a unit."""
    backprop(problem, links)
    candidates = _promising_links(problem, rules, links)
    best = _best_of(problem, rules, links, candidates)
    if best < 0:
        return links
    return _spliced(links, _layout(problem, links)[1][candidates[best].unit], candidates[best : best + 1])


@allocating
def _with_unit(problem: Problem, rules: Rules, links: Array) -> Array:
    """With the best of some random ones, if there is room for it."""
    keep_loops_rolled()
    starts, ends, _, above = _layout(problem, links)
    first, spare = problem.inputs + 1, problem.inputs + 1 + problem.outputs + rules.units
    free = target = copied = targets = copies = first - first  # as literals, they would be compiled for
    for unit in range(first, spare):
        free, share = free if ends[unit] else unit, 2 if unit < first + problem.outputs else 1
        if ends[unit] and above[unit] < rules.layers:
            targets += share
            target = unit if _lot(rules) * targets < share else target
    if not (free and target):
        return links
    for unit in range(first, spare if _lot(rules) < COPIED_UNIT else 0):
        if starts[unit] <= starts[target]:
            copies += 1
            copied = unit if _lot(rules) * copies < 1 else copied
    candidates, drawn = np.empty(CANDIDATES, links.dtype), np.empty(CANDIDATES, np.int64)
    links[starts[target]].is_tied = 0
    for number in range(CANDIDATES):
        drawn[number], candidates[number] = rules.lots[1], links[starts[target]]
        candidates[number].source, candidates[number].weight = spare + number, 0
        _random_unit(problem, rules, links, target, copied, spare + number)
    tried = links.copy()
    best = _best_of(problem, rules, tried, candidates)
    if best < 0:
        return links
    later, rules.lots[1] = rules.lots[1], drawn[best]  # the same lots give that unit again
    new = _random_unit(problem, rules, links, target, copied, free)
    rules.lots[1], candidates[best].source = later, free
    linked = _spliced(tried, ends[target], candidates[best : best + 1])
    return _spliced(linked, min(starts[target], starts[first]), new)


@allocating
def _without(problem: Problem, links: Array, dropped: int) -> Array:
    """A bias is tied instead. Hidden units that then feed nothing go too."""
    keep_loops_rolled()
    is_read, kept, first = np.zeros(len(problem.values), np.bool_), links.copy(), len(links)
    for i in range(len(links) - 1, -1, -1):
        is_used = is_read[links[i].unit] or links[i].unit <= problem.inputs + problem.outputs
        if is_used and (i != dropped or not links[i].source):
            first -= 1
            kept[first], is_read[links[i].source] = links[i], True
            kept[first].is_tied |= i == dropped
    return kept[first:]


@allocating
def _pruned(problem: Problem, rules: Rules, links: Array, loss: float) -> Array:
    """Without the weight that it misses least, or empty if it can lose none. A unit keeps its last link."""
    keep_loops_rolled()
    backprop(problem, links)
    inverse, count = np.empty((len(links), len(links) + 1)), len(links)
    normal_equations(problem, links, inverse)
    sweep(inverse, count)
    starts, ends, _, _ = _layout(problem, links)
    moves, saliencies = np.zeros((count, count)), np.zeros(count)
    for i in range(count):
        link, value, spread = links[i], 0.0, 0.0
        value = 0.0 if link.source else problem.offsets[link.unit]
        first, end = (i, i + 1) if link.source else (i, ends[link.unit])
        for j in range(first, end):
            value += links[j].weight * unscaled_bias(problem, links, i, j)
            for k in range(count):
                moves[i, k] += inverse[j, k] * unscaled_bias(problem, links, i, j)
        for j in range(first, end):
            spread += moves[i, j] * unscaled_bias(problem, links, i, j)
        for k in range(count):
            moves[i, k] *= value / spread
        is_spare = ends[link.unit] - starts[link.unit] > 2 if link.source else not link.is_tied
        is_spare &= (link.source > 0 or link.unit >= rules.counted_biases) and spread > 0
        saliencies[i] = value * value / spread / 2 if is_spare else np.inf
    best, least = links[:0], np.inf
    for _ in range(DROPS_TRIED):
        dropped = count - 1
        for i in range(count):
            dropped = i if saliencies[i] < saliencies[dropped] else dropped
        if not saliencies[dropped] < least - loss:
            break
        for share in range(1, -1, -1):  # a large step can land far from where the curvature says
            moved = links.copy()
            for k in range(count):
                moved[k].weight -= share * moves[dropped, k]
            moved = _without(problem, moved, dropped)
            own = loss_of(problem, moved)
            if own < least:
                best, least = moved, own
            if own - loss < 1.5 * saliencies[dropped]:
                break
        saliencies[dropped] = np.inf
    return best


@allocating
def _round(problem: Problem, rules: Rules, front: Front, start: Array) -> bool:
    """The first grows `start` to the largest size, and prunes it to the smallest. Returns whether it ran."""
    keep_loops_rolled()
    largest, began, base, chances = len(front.counts) - 1, problem.passes[0], 0, 0
    for size in range(largest + 1):
        chances += size if front.counts[size] else 0
        base = size if front.counts[size] and _lot(rules) * chances < size else base
    links = front.links[base, : front.counts[base]].copy() if base else start.copy()
    wanted = base + 2 + int(_lot(rules) * (MOST_GROWTH - 1)) if base else largest
    for i in range(len(links) if base and _lot(rules) < UNTIED else 0):
        links[i].is_tied = 0
    epochs = front.epochs[base] - began
    while len(links) and not is_set(rules.stop):
        if problem.passes[0] + MOST_PASSES > min(rules.passes, rules.epochs - epochs):
            break
        steps = min(STEPS_AFTER_PRUNING + wanted, STEPS_AFTER_GROWING)
        loss, size = fit(problem, links, steps), _size(rules, links)
        is_record = size <= largest and loss < front.losses[size] * (1 - 1e-4)
        if is_record:
            front.counts[size], front.losses[size] = len(links), loss
            front.epochs[size] = epochs + problem.passes[0]
            for i in range(len(links)):
                front.links[size, i] = links[i]
        grown = _with_link(problem, rules, links) if size < wanted and _lot(rules) >= NEW_UNIT else links
        grown = _with_unit(problem, rules, links) if size < wanted and len(grown) == len(links) else grown
        if len(grown) > len(links):
            links = grown
        elif wanted or is_record or size > base:
            links, wanted = _pruned(problem, rules, links, loss), 0
        else:
            break
    return bool(problem.passes[0] > began)


@cached
def stepwise_round(problem: Problem, rules: Rules, front: Front, start: Array) -> bool:
    return _round(problem, rules, front, start)
