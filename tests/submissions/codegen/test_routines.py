import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense
from netgolf.engine.activations import ACTIVATIONS
from netgolf.engine.graph import Graph
from netgolf.engine.layers import Select
from netgolf.submissions import Card, Model, export_model
from netgolf.submissions.codegen import calibration
from netgolf.submissions.codegen.precision import PRECISIONS
from netgolf.submissions.codegen.routines import BOUNDED, RAMPS, TWINS


@pytest.fixture
def side_by_side(make_task):
    """A noisy task, and a network with a unit of each activation, which all read the same inputs."""

    def make(names, inputs):
        random, graph = np.random.default_rng(0), Graph(inputs)
        rows = random.normal(size=(300, inputs))
        task = make_task(rows, 5 * random.normal(size=300), test=100, threshold=1, classes=0)
        hidden = []
        for name in names:
            dense = Dense(random.normal(size=(inputs, 1)) / (4 * inputs) ** 0.5, random.normal(size=1))
            hidden.append(graph.add(Activate(name), graph.add(dense, 0)))
        joined = graph.add(Select(np.arange(len(names))), *hidden)
        graph.add(Dense(random.normal(size=(len(names), 1)) / 3, None), joined)
        return Model.of(graph, card=Card.of(task, task.form(), "a test", 1, {})), task

    return make


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("inputs", "is_one_loop"), [(3, True), (40, False)])
def test_every_routine_has_the_bits_of_its_twin(
    precision, inputs, is_one_loop, side_by_side, check_integers, monkeypatch
):
    monkeypatch.setattr(calibration, "PRECISIONS", [precision])
    model, task = side_by_side([*TWINS, "hard_tanh"], inputs)
    assert check_integers(model, task)["bits"] == precision.bits
    assert ("*next++" in Path("whole.c").read_text()) == is_one_loop


@pytest.mark.parametrize("precision", [PRECISIONS[0], PRECISIONS[3], PRECISIONS[-2]])
@pytest.mark.parametrize("name", [*RAMPS, *BOUNDED])
def test_a_routine_in_integers_follows_its_activation(name, precision):
    point, activation = precision.fraction + 1, ACTIVATIONS[name]
    z = np.geomspace(1, 2**29 - 1, 3000).astype(np.int64)
    z = np.r_[-z, 0, z]
    with np.errstate(over="ignore"):
        wanted = np.ldexp(activation.value(np.ldexp(z, -point), *activation.settings.values()), point)
    assert abs(TWINS[name](z, precision, point) - wanted).max() < point  # each of so many steps rounds


@pytest.mark.parametrize(
    ("name", "function", "at_infinity"),
    [
        ("exponential", np.exp, [0, np.inf]),
        ("tanh", np.tanh, [-1, 1]),
        ("softplus", lambda z: np.logaddexp(z, 0), [0, np.inf]),
    ],
)
def test_a_routine_in_floats_keeps_its_digits_at_any_size(name, function, at_infinity, make_task, run_c):
    task = make_task(np.resize([-1.0, 0, 1], (21, 1)), np.arange(21.0), test=6, threshold=1, classes=0)
    layers = [Dense(np.ones((1, 1)), None), Activate(name)]
    export = export_model(Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {})), "m.c")
    z = np.geomspace(1e-20, 86, 5000, dtype=np.float32).astype(float)
    z = np.r_[-z, 0, z]
    given = run_c(export, np.r_[z, -np.inf, np.inf][:, None])[1][:, 0]
    assert (abs(given[:-2] - function(z)) <= (2e-6 + 1e-7 * abs(z)) * abs(function(z))).all()
    assert given[-2:].tolist() == at_infinity


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs gcc-arm-none-eabi")
@pytest.mark.parametrize(("names", "inputs"), [(TWINS, 3), (TWINS, 40), (["tanh"], 1)])
def test_a_small_chip_links_no_routine_that_is_not_needed(names, inputs, side_by_side):
    model, task = side_by_side(names, inputs)

    def linked(bits):
        export_model(model, "m.c", task=task, bits=bits, replace=True)
        subprocess.run(["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-Os", "-c", "m.c"], check=True)
        names = subprocess.check_output(["arm-none-eabi-nm", "-uj", "m.o"], text=True).split()
        return {name.removeprefix("__aeabi_") for name in names if "fcmp" not in name}

    assert linked(None) == {"fadd", "fmul", "fdiv", "f2iz"}
    assert linked(8) == linked(16) == set()
