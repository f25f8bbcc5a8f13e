"""The compiled training loop: sixteen networks of any one shape, from one cached compilation."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit, types

from .breeding import breed
from .chance import shuffle
from .formulas import activate, apply_slope, loss_gradient, row_error, update_weights
from .lanes import (
    Pointer,
    compiled,
    every_lane,
    inlined,
    intrinsic,
    keep_loops_rolled,
    lanes_in,
    numbers_in,
    shifted,
)
from .layout import ACTIVATION, DELTAS, INPUTS, PASS, UNITS, VALUES, WEIGHTS
from .product import product

Array = np.ndarray


@intrinsic
def _is_set(typing: Any, flag: Any) -> Any:
    """Read a flag that another thread may set, in a way that the compiler can't lift out of a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(flag)(context, builder, values[0]).data
        return builder.load_atomic(data, "monotonic", 1)

    return types.uint8(flag), emit


@inlined
def _gather(inputs: Pointer, rows: Array, order: Array, start: int, count: int) -> None:
    keep_loops_rolled()
    width = rows.shape[1]
    for row in range(count):
        source = shifted(numbers_in(rows), order[start + row] * width)
        for column in range(width):
            inputs[column * count + row] = source[column]
        inputs[width * count + row] = 1


@compiled
def _forward(layers: Array, weights: Pointer, inputs: Pointer, work: Pointer, count: int) -> None:
    """Fill in every layer's values for `count` rows. The output layer's stay pre-activations."""
    keep_loops_rolled()
    one: Any = np.intp(1)  # as literals, these two would each get a product compiled for them
    no: Any = np.bool_(False)
    for index in range(len(layers)):
        depth, units = layers[index, INPUTS], layers[index, UNITS]
        kernel, values = shifted(weights, layers[index, WEIGHTS]), shifted(work, layers[index, VALUES])
        strides = (depth, one, one, count)
        if index == 0:
            product(values, kernel, inputs, strides, units, count, depth, no)
        else:
            below = shifted(work, layers[index - 1, VALUES])
            product(values, kernel, below, strides, units, count, depth, no)
        if index < len(layers) - 1:
            activate(layers[index, ACTIVATION], values, units * count)
            for row in range(count):
                values[units * count + row] = every_lane(1)


@compiled
def _backward(
    layers: Array, weights: Pointer, gradients: Pointer, inputs: Pointer, work: Pointer, count: int, add: bool
) -> None:
    """From the output layer's deltas, find each weight's gradient, summed over `count` rows."""
    keep_loops_rolled()
    one: Any = np.intp(1)
    no: Any = np.bool_(False)
    for index in range(len(layers) - 1, -1, -1):
        depth, units, offset = layers[index, INPUTS], layers[index, UNITS], layers[index, WEIGHTS]
        deltas, strides = shifted(work, layers[index, DELTAS]), (count, one, count, one)
        if index == 0:
            product(shifted(gradients, offset), deltas, inputs, strides, units, depth, count, add)
        else:
            below, width = shifted(work, layers[index - 1, VALUES]), layers[index - 1, UNITS]
            product(shifted(gradients, offset), deltas, below, strides, units, depth, count, add)
            passed_down, kernel = shifted(work, layers[index - 1, DELTAS]), shifted(weights, offset)
            product(passed_down, kernel, deltas, (one, depth, one, count), width, count, units, no)
            apply_slope(layers[index - 1, ACTIVATION], passed_down, below, width * count)


@inlined
def _copy(to: Pointer, to_stride: int, source: Pointer, source_stride: int, count: int) -> None:
    keep_loops_rolled()
    for i in range(count):
        to[i * to_stride] = source[i * source_stride]


def train_epochs(
    layers: Array,
    loss: int,
    optimiser: int,
    batch_size: int,
    momentum: float,
    decay: float,
    give_up: float,
    rates: Array,
    keys: Array,
    done: int,
    rows: Array,
    targets: Array,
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
    size, units = state.shape[1], layers[-1, UNITS]
    weights, work = lanes_in(state), lanes_in(scratch)
    parts = (weights, shifted(weights, size), shifted(weights, 2 * size), shifted(weights, 3 * size))
    outputs, deltas = shifted(work, layers[-1, VALUES]), shifted(work, layers[-1, DELTAS])
    inputs, order = numbers_in(scratch[-rows.shape[1] - 1 :]), np.zeros(len(rows), np.uint32)
    step, met = done * ((len(rows) + batch_size - 1) // batch_size), lanes_in(errors)
    for epoch in range(len(keys)):
        age = (done + epoch) % len(rates)
        if done + epoch and not age:
            breed(layers, state, errors, keys[epoch])
            met[0] = every_lane(0)
        shuffle(order, keys[epoch])
        for batch in range(0, len(rows), batch_size):
            end = min(batch + batch_size, len(rows))
            for start in range(batch, end, PASS):
                if _is_set(stop):
                    return epoch
                count = min(PASS, end - start)
                _gather(inputs, rows, order, start, count)
                _forward(layers, weights, inputs, work, count)
                for row in range(count):
                    _copy(work, 1, shifted(outputs, row), count, units)
                    target = targets[order[start + row]]
                    if age == len(rates) - 1:
                        met[0] = met[0] + row_error(loss, work, units, target)
                    loss_gradient(loss, work, units, target, give_up)
                    _copy(shifted(deltas, row), count, work, 1, units)
                _backward(layers, weights, parts[1], inputs, work, count, start > batch)
            step += 1
            update_weights(optimiser, parts, size, end - batch, step, rates[age], momentum, decay)
        _copy(shifted(lanes_in(checkpoints), min(epoch, len(checkpoints) - 1) * size), 1, weights, 1, size)
    return len(keys)


def sum_errors(
    layers: Array,
    loss: int,
    checkpoints: Array,
    rows: Array,
    targets: Array,
    scratch: Array,
    totals: Array,
    stop: Array,
) -> int:
    """Add each checkpoint's errors on the rows to its `totals`, and return how many rows were seen."""
    keep_loops_rolled()
    size, units = checkpoints.shape[1], layers[-1, UNITS]
    work, sums = lanes_in(scratch), lanes_in(totals)
    outputs = shifted(work, layers[-1, VALUES])
    inputs, order = numbers_in(scratch[-rows.shape[1] - 1 :]), np.arange(len(rows), dtype=np.uint32)
    for start in range(0, len(rows), PASS):
        if _is_set(stop):
            return start
        count = min(PASS, len(rows) - start)
        _gather(inputs, rows, order, start, count)
        for checkpoint in range(len(checkpoints)):
            _forward(layers, shifted(lanes_in(checkpoints), checkpoint * size), inputs, work, count)
            errors = every_lane(0)
            for row in range(count):
                _copy(work, 1, shifted(outputs, row), count, units)
                errors = errors + row_error(loss, work, units, targets[start + row])
            sums[checkpoint] = sums[checkpoint] + errors
    return len(rows)


def _cached(function: Callable[..., int]) -> Callable[..., int]:
    """Compile on first use and keep the result on disk.

    Numba's cache watches only this file, though the loop is made of its neighbours too. So their contents
    go into the name that it is kept under.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    result: Callable[..., int] = njit(cache=True, nogil=True, error_model="numpy")(function)
    return result


compiled_train_epochs, compiled_sum_errors = _cached(train_epochs), _cached(sum_errors)
