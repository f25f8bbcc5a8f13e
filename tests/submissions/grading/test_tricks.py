"""What a task allows, and the tricks that only show once a model meets a task."""

from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.activations import ACTIVATIONS
from netgolf.engine.graph import Graph
from netgolf.engine.layers import Merge, Mirror, Normalise, Reduce, Scale, Select
from netgolf.submissions import Declaration, Grade, grade
from netgolf.submissions.grading.text import grade_text
from netgolf.tasks import UnusableTask, load_task, vocabulary
from netgolf.tasks.rules import limits_in_words

X = np.tile(np.arange(1.0, 21), 3)[:, None]
RAW = Declaration(scaling="none")
SIGMOID = Activate("sigmoid")


def dense(kernel=((1,),), bias=None):
    return Dense(np.array(kernel, "f4"), None if bias is None else np.array(bias, "f4"))


def chain(*steps):
    graph = Graph(1)
    for value, step in enumerate(steps):
        graph.add(*(step if isinstance(step, tuple) else (step, value)))
    return Network(1, tuple(graph.nodes), 0)


def through(name):
    return [dense(), Activate(name), dense()]


@pytest.fixture
def task_with(make_task):
    return lambda extra="": make_task(X, X[:, 0] > 10, test=20, threshold=0.01, extra=extra)


def faults(result):
    return {check.rule: check.found for check in result.broken if check.kind == "limit"}


@pytest.mark.parametrize("name", ["sin", "cos", "sign", "trunc"])
def test_a_periodic_or_step_function_is_allowed_only_where_it_is_listed(task_with, name):
    result = grade(task_with(), chain(*through(name)), RAW)
    assert result.reason == f"its activations include {name}, and must be neither periodic nor step functions"
    assert grade(task_with(f'limits.activations = ["{name}"]'), chain(*through(name)), RAW).verdict == "pass"


@pytest.mark.parametrize(
    ("steps", "unlisted"),
    [
        ([*through("relu"), SIGMOID], None),
        ([*through("relu"), SIGMOID, Mirror()], None),
        (through("linear"), None),
        (through("leaky_relu"), None),
        ([Activate("trunc"), dense()], None),
        ([dense(), SIGMOID, Scale(1, -0.35), Activate("sign"), Scale(0.5, 0.5)], None),
        ([*through("sigmoid"), SIGMOID], "sigmoid"),
        ([dense(), Activate("tanh")], "tanh"),
        ([dense(), Activate("sin"), Activate("sign")], "sin"),
    ],
)
def test_a_list_of_activations_allows_those_and_what_is_no_choice(task_with, steps, unlisted):
    task = task_with('limits.activations = ["relu", "prelu"]')
    assert faults(grade(task, chain(*steps), RAW)) == ({"activations": unlisted} if unlisted else {})
    assert "activations: only relu, prelu" in limits_in_words(task)


def test_a_declared_scale_makes_an_input_of_integers_a_staircase(task_with):
    result = grade(task_with(), chain(Activate("trunc"), dense()), Declaration(scale=(3.7,)))
    assert faults(result) == {"activations": "trunc"}


@pytest.mark.parametrize(
    ("steps", "kind"),
    [
        ([Scale(2, 1), *through("relu"), Scale(2, 1), SIGMOID, Mirror()], None),
        ([dense(), Scale(2, 1), dense()], "normalisation"),
        ([dense([[1, 2]]), Normalise(1e-3)], "normalisation"),
        ([dense(), (Merge("add"), 0, 1)], "merge"),
        ([dense(), (Select(np.arange(2)), 0, 1)], "merge"),
        ([dense([[1, 2]]), Select(np.array([1]))], "slice"),
        ([dense([[1, 2]]), Reduce("maximum")], "pooling"),
    ],
)
def test_a_list_of_layers_allows_only_those(task_with, steps, kind):
    plain = task_with('limits.layers = ["dense"]')
    assert faults(grade(plain, chain(*steps), RAW)) == ({"layers": kind} if kind else {})
    without_dense = task_with(f'limits.layers = ["{kind or "convolution"}"]')
    assert faults(grade(without_dense, chain(*steps), RAW)) == {"layers": "dense"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('limits.activations = ["rellu"]', "limits.activations.*'rellu' is unknown.*relu.*tanh"),
        ('limits.layers = ["normalization"]', "limits.layers.*'normalization' is unknown.*normalisation"),
        ('size = "flops"', "size.*nonzero"),
    ],
)
def test_an_unknown_name_is_refused(task_with, line, cause):
    with pytest.raises(UnusableTask, match=cause):
        task_with(line)


def test_a_task_can_list_every_activation():
    assert set(ACTIVATIONS) == set(vocabulary.ACTIVATIONS) - (set(vocabulary.SYNONYMS) - set(ACTIVATIONS))


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([dense(), SIGMOID], "1 parameter, no hidden layer"),
        (through("tanh"), "2 parameters, hidden units 1"),
        (
            [dense(), (dense([[1, 2]]), 0), (Select(np.arange(3)), 1, 2), dense([[1]] * 3), dense()],
            "units 1+2, 1",
        ),
        ([Activate("log"), Activate("tanh"), dense()], "3 parameters, 2 weightless steps"),
        ([Activate("log"), *through("tanh")], "3 parameters, hidden units 1 and 1 weightless step"),
    ],
)
def test_a_grade_describes_what_lies_before_the_output_layer(task_with, steps, words):
    stored = Grade.from_record(grade(task_with(), chain(*steps), RAW).to_record())
    assert grade_text(stored).splitlines()[0].endswith(words)


@pytest.mark.parametrize(("limit", "found"), [(4, {}), (3, {"units": "4"})])
def test_the_limit_on_units_adds_up_hidden_layers_side_by_side(task_with, limit, found):
    halves = [dense([[1, 2]]), (dense([[3, 4]]), 0), (Select(np.arange(4)), 1, 2), dense([[1]] * 4)]
    result = grade(task_with(f"limits.units = {limit}"), chain(*halves), RAW)
    assert faults(result) == found


def test_an_output_layer_in_slices_is_not_held_to_the_limit_on_units():
    outputs = [(dense(), 1)] * 5
    assert chain(dense(), *outputs, (Select(np.arange(5)), *range(2, 7))).most_units == 1


SAWTEETH = {
    "float32": [dense([[1, 1]], [2**25, 0]), dense(np.eye(2), [-(2**25), 0]), dense([[1], [-1]])],
    "float64 inside one step": [
        dense([[1, 1, 1]]),
        dense(np.diag([0, 1, 0]), [2**54, 0, -(2**54)]),
        Reduce("add"),
        (Merge("subtract"), 3, 0),
    ],
    "underflow": [dense([[2.0**-149, 1]]), dense(np.diag([0.25, 1])), dense([[2.0**127], [-(2.0**-24)]])],
}


@pytest.mark.parametrize("name", SAWTEETH)
def test_a_periodic_function_made_of_rounding_fails(make_task, name):
    network = chain(*SAWTEETH[name])
    table = network.predict(X)[:, 0] > 0
    assert np.count_nonzero(np.diff(table[:20])) >= 4
    task = make_task(X, table, test=20, threshold=1)
    result = grade(task, network, Declaration(scaling="none", output="logit"))
    assert (result.train, result.test, list(faults(result))) == (1, 1, ["rows_decided_by_rounding"])


@pytest.mark.parametrize(
    ("order", "cost"), [("fbdcae", 0), ("abcdef", 0), ("fedcba", 0), ("eacdbf", 0), ("dacebf", 2)]
)
def test_an_own_order_of_many_categories_counts(make_task, order, cost):
    source = Path(make_task(X % 6, X[:, 0] > 10, test=20, threshold=0.01).source)
    source.write_text(source.read_text().replace("x0 = {}", f"x0.categories = {list('fbdcae')}"))
    declared = Declaration(encoding="ordinal", categories={"x0": tuple(order)})
    result = grade(load_task(source), chain(dense()), declared)
    assert (result.parameters, result.nonzero, result.macs) == (1 + cost,) * 3
    assert any("own order of x0" in note for note in result.notes) == bool(cost)
