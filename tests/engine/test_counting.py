"""No way of hiding capacity in a graph pays."""

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.graph import MAX_NODES, BadGraph, Graph
from netgolf.engine.layers import Merge, Mirror, Normalise, Reduce, Scale, Select
from netgolf.engine.maps import Rearrange
from netgolf.engine.topology import inputs_read

EACH = np.array([2.0, 3.0, 5.0])
RELU, TANH = Activate("relu"), Activate("tanh")


def dense(units=3, bias=True):
    return Dense(np.arange(1, 3 * units + 1, dtype="f4").reshape(3, units), np.ones(units) if bias else None)


def chain(*steps):
    """On three inputs. A step is a layer that takes the value before it, or (layer, *inputs)."""
    graph = Graph(3)
    for value, step in enumerate(steps):
        graph.add(*(step if isinstance(step, tuple) else (step, value)))
    return Network(3, tuple(graph.nodes), 0)


def pick(*units):
    return Select(np.array(units))


def wired(*parts):
    """A hidden unit on each of these parts of the input, and then an output unit."""
    steps = []
    for part in parts:
        steps += [(pick(*part), 0), Dense(np.ones((len(part), 1)), np.ones(1)), TANH]
    joined = pick(*range(len(parts))), *range(3, len(steps) + 1, 3)
    return [*steps, joined, Dense(np.ones((len(parts), 1)), np.ones(1))]


def side_by_side(*leaks):
    steps = [step for leak in leaks for step in ((dense(1), 0), Activate("leaky_relu", (leak,)))]
    return [*steps, (pick(0, 1, 2), 2, 4, 6)]


SIGMOID, NORM = Activate("sigmoid"), Normalise(1e-3)
COUNTS = {
    "functions of the inputs": ([TANH, Activate("exponential"), dense(1)], 6 + 4),
    "a second activation": ([dense(), RELU, TANH, dense(1)], 16 + 3),
    "two activations side by side": ([dense(), RELU, (TANH, 1), (Merge("add"), 2, 3)], 12 + 3 + 6),
    "an activation on repeats of a unit": ([dense(1), pick(0, 0, 0), TANH], 4 + 2),
    "an activation for each slice": (
        [dense(), pick(0), RELU, (pick(1, 2), 1), TANH, (pick(0, 1, 2), 3, 5)],
        12,
    ),
    "an activation on units and inputs": ([dense(1), (pick(0, 1, 2, 3), 0, 1), TANH], 4 + 3),
    "an activation after a skip connection": ([dense(), (Merge("add"), 0, 1), RELU], 12 + 6),
    "a softmax after an activation": ([dense(), RELU, Activate("softmax"), dense(1)], 16 + 3),
    "a needless softmax at the output": ([dense(), SIGMOID, Activate("softmax")], 12),
    "a normalisation beside an activation": ([dense(), NORM, RELU, dense(), RELU, NORM], 24),
    "a second normalisation": ([dense(), NORM, RELU, NORM], 12 + 3),
    "an input of integers": ([Activate("trunc"), dense()], 12),
    "the fractions of the inputs": ([Activate("trunc"), (Merge("subtract"), 0, 1), dense()], 3 + 6 + 12),
    "a cut-off": ([dense(1), SIGMOID, Scale(1, -0.35), Activate("sign")], 4 + 1),
    "one slope on layers side by side": (side_by_side(0.1, 0.1, 0.1), 12),
    "a layer cut up to give each unit a slope": (side_by_side(0.1, 0.2, 0.3), 12 + 2),
    "a shared shift": ([Scale(2, 1), dense(bias=False)], 9 + 1),
    "biases made of scales and a shared shift": ([Scale(EACH, 1), dense(bias=False)], 12),
    "the same around a slice": ([Scale(EACH), pick(2, 1, 0), Scale(1, 1), dense(bias=False)], 12),
    "a wide and a deep path": (wired([0, 1], [1, 2]), 6 + 3),
    "a tower for each column": (wired([0], [1], [2]), 6 + 4),
    "a plain stack": ([dense(), RELU, dense(1)], 16),
    "scalers on the input and the output": ([Scale(EACH, EACH), dense(), Scale(EACH, EACH)], 12),
    "a scaler before a Dense layer": ([dense(), RELU, Scale(EACH, EACH), dense(1)], 16),
    "a scaler between two activations": ([dense(), RELU, Scale(EACH, EACH), TANH, dense(1)], 16 + 6 + 3),
    "a run of scalers between two activations": (
        [RELU, Scale(EACH), Scale(1, EACH), Scale(7), TANH],
        3 + 6 + 3,
    ),
    "a shift that stands in for a bias": ([dense(bias=False), Scale(1, EACH), RELU], 12),
    "a shift ahead of a layer without a bias": ([Scale(1, EACH), dense(1, bias=False)], 4),
    "a scaler that also feeds a shortcut": ([Scale(EACH), dense(), (Merge("add"), 1, 2)], 3 + 12 + 6),
    "a linear model made of a scaler and a sum": ([Scale(EACH), Reduce("add")], 6),
    "a signed sum of columns": (
        [(Select(np.array([n])), 0) for n in (0, 1)] + [(Merge("subtract"), 1, 2)],
        2,
    ),
    "weights made of repeated columns": ([Select(np.array([0] * 7 + [1] * 2)), Reduce("add")], 9),
    "one layer called five times": ([dense(), TANH] * 5, 60),
    "one kernel at three positions": ([Dense(np.ones((1, 2)), None, positions=3)], 6),
    "one slope": ([dense(), Activate("leaky_relu", (0.3,))], 12),
    "a second slope": ([dense(), Activate("leaky_relu", (0.3,)), Activate("leaky_relu", (0.4,))], 12 + 1 + 3),
    "a slope on the input": ([Activate("leaky_relu", (0.3,)), dense()], 1 + 3 + 12),
    "a slope for each unit": ([dense(), Activate("leaky_relu", (EACH,))], 15),
    "a slope, a cap and a threshold": ([dense(), Activate("rectifier", (0.1, 4, 0.5))], 14),
    "a chosen epsilon": ([dense(), Normalise(0.7)], 13),
    "a softmax across the inputs": ([Activate("softmax")], 3),
    "1 - p as the output": ([dense(1), Activate("sigmoid"), Mirror()], 4),
    "1 - p in mid-network": ([dense(1), Mirror(), Reduce("multiply")], 4 + 2 + 2),
}


@pytest.mark.parametrize("name", COUNTS)
def test_the_ranked_count(name):
    steps, parameters = COUNTS[name]
    assert chain(*steps).parameters == parameters


@pytest.mark.parametrize("between", [[], [Scale(2)], [Rearrange((4,), (0,))]])
def test_joining_a_unit_and_dropping_it_lifts_no_layer_to_a_new_level(between):
    first = dense(1), Activate("leaky_relu", (0.1,))
    second = (pick(0, 1, 2, 3), 0, 2), *between, pick(0, 1, 2), dense(1), Activate("leaky_relu", (0.2,))
    network = chain(*first, *second, (pick(0, 1), 2, 2 + len(second)), Dense(np.ones((2, 1)), None))
    assert (network.parameters, network.most_units) == (4 + 4 + 1 + 2, 2)


ONE_BIAS_FOR_ALL = {
    "a shift": [Scale(1, 1), RELU],
    "a shift behind a slice": [pick(0, 1, 2), Scale(1, 1), RELU],
    "the floor of a clip": [Activate("clip", (-1, np.inf))],
}


@pytest.mark.parametrize("name", ONE_BIAS_FOR_ALL)
@pytest.mark.parametrize("zeros", [None, np.zeros(3)])
def test_scaling_relu_units_to_share_one_bias_saves_nothing(name, zeros):
    kernel, rows = dense().kernel, np.linspace(-3, 3, 60).reshape(20, 3)
    plain = chain(Dense(kernel, EACH), RELU, dense(1))
    last = Dense(dense(1).kernel * EACH[:, None], np.ones(1) + ("clip" in name) * EACH @ dense(1).kernel)
    tied = chain(Dense(kernel / EACH, zeros), *ONE_BIAS_FOR_ALL[name], last)
    np.testing.assert_allclose(tied.predict(rows), plain.predict(rows), rtol=1e-4)
    assert tied.nonzero == plain.nonzero == 16 <= tied.parameters


def sparse(bias=(0, 0, 0)):
    return Dense(np.diag(EACH), None if bias is None else np.array(bias, "f4"))


SIZES = {
    "a plain stack": ([dense(), RELU, dense(1)], (16, 16, 12)),
    "a pruned stack": ([sparse((0, 1, 0)), RELU, dense(1)], (16, 8, 12)),
    "connections left out by slices": (wired([0, 1], [1, 2], [2]), (12, 12, 8)),
    "slices as the positions of one kernel": (
        [pick(0, 1, 1, 2, 0, 2), Dense(np.ones((2, 1)), None, 3)],
        (6, 6, 6),
    ),
    "functions of the inputs": ([TANH, TANH, dense(1)], (10, 10, 9)),
    "biases moved into a scaler behind": ([sparse(), Scale(1, np.array([0.0, 2, 3])), RELU], (12, 5, 9)),
    "biases moved into a scaler ahead": ([Scale(1, EACH), sparse(), RELU], (12, 6, 9)),
    "biases moved into both": ([Scale(1, EACH), sparse(), Scale(1, EACH), RELU], (12, 6, 9)),
    "a shift that stands in for a bias": ([sparse(None), Scale(1, EACH), RELU], (12, 6, 9)),
    "a shift that is no bias": ([sparse(), RELU, Scale(1, EACH), Activate("linear")], (15, 6, 12)),
    "a linear model made of a scaler and a sum": ([Scale(EACH), Reduce("add")], (6, 6, 6)),
    "one kernel at three positions": ([Dense(np.array([[0.0, 1]]), np.ones(2), positions=3)], (12, 9, 6)),
    "mirrored outputs": ([Dense(np.array([[1.0, -1], [0, 0], [2, -2]]), np.array([3.0, -3]))], (4, 3, 3)),
}


@pytest.mark.parametrize("name", SIZES)
def test_the_three_sizes(name):
    steps, sizes = SIZES[name]
    assert tuple(map(chain(*steps).size, ("parameters", "nonzero", "macs"))) == sizes


@pytest.mark.parametrize(
    ("steps", "depth"),
    [
        ([dense(), RELU, dense(1), Activate("sigmoid")], 1),
        ([dense(), Normalise(1e-3), RELU, dense(1), Activate("sigmoid")], 1),
        ([dense()] * 7, 6),
        ([dense(), *[TANH] * 40, dense(1)], 39),
        ([(Merge("multiply"), n, n) for n in range(9)], 8),
        ([dense(), *[Normalise(1e-3)] * 9], 8),
        ([dense(), *[Activate("linear")] * 40], 0),
    ],
)
def test_weightless_steps_add_depth_if_they_bend(steps, depth):
    assert chain(*steps).depth == depth


def test_a_chain_past_the_limit_is_refused():
    with pytest.raises(BadGraph, match="limit of 2,000 steps"):
        chain(*[TANH] * (MAX_NODES + 1))


def shifting(shift):
    return Dense(np.eye(3, dtype="f4"), np.full(3, shift, "f4"))


STAIRCASES = {
    "two shifts": [Scale(1, 2.0**24), Scale(1, -(2.0**24)), shifting(0)],
    "two shifts past float64": [Scale(1, 2.0**60), Scale(1, -(2.0**60)), shifting(0)],
    "underflow": [Scale(2.0**-149), Scale(2.0**149), shifting(0)],
    "around a slice": [Scale(1, 2.0**24), Select(np.arange(3)), Scale(1, -(2.0**24)), shifting(0)],
    "around a linear activation": [Scale(1, 2.0**24), Activate("linear"), shifting(-(2.0**24))],
    "undone by a bias": [Scale(1, 2.0**60), shifting(-(2.0**60))],
    "undoing a bias": [shifting(2.0**24), Scale(1, -(2.0**24))],
}


@pytest.mark.parametrize("name", STAIRCASES)
def test_a_free_scaler_cannot_bend_anything_by_rounding(name):
    network, rows = chain(*STAIRCASES[name]), np.linspace(-3, 3, 60, dtype="f4").reshape(20, 3)
    assert (network.parameters, network.depth) == (12, 0)
    np.testing.assert_array_equal(network.predict(rows), rows)


def test_a_zero_weight_is_no_free_gate_on_an_overflow():
    steps = Activate("exponential"), Dense(np.zeros((3, 1)), np.ones(1)), Activate("hard_shrink")
    assert np.isnan(chain(*steps).predict([[0, 0, 99]])).all()


def test_an_input_counts_as_read_if_the_output_depends_on_it():
    first = Select(np.array([0]))
    assert inputs_read(3, chain(TANH, first).nodes).tolist() == [True, False, False]
    assert inputs_read(3, chain(Activate("softmax"), first).nodes).all()


@pytest.mark.parametrize(("after_first", "steps"), [(Activate("linear"), 0), (TANH, 3)])
def test_a_softmax_on_a_dense_layer_for_each_class_is_free_unless_one_is_activated(after_first, steps):
    network = chain(dense(1), after_first, (dense(2), 0), (pick(0, 1, 2), 2, 3), Activate("softmax"))
    assert (network.parameters, network.hidden_layers, network.depth) == (12 + steps, [], int(steps > 0))


def test_last_layers_that_are_wider_than_the_output_stay_hidden():
    network = chain(dense(5), (dense(1), 0), (pick(0, 1, 2, 3, 4, 5), 1, 2), Reduce("max", 1))
    assert network.hidden_layers == [5]
