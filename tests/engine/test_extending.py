"""What it takes to add to the engine, tried on a copy of it."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from netgolf.engine.kernels.compiler import source_digest
from netgolf.engine.trainer import prepare
from scipy.special import expit


def insert(path, after, text):
    source = path.read_text(encoding="utf-8")
    assert source.count(after) == 1
    path.write_text(source.replace(after, after + text), encoding="utf-8")


def test_a_new_kind_of_layer_fails_type_checking_wherever_it_needs_a_rule(engine_copy):
    insert(engine_copy / "layers.py", "\nArray = np.ndarray\n", "class Pool: ...\n")
    insert(engine_copy / "layers.py", "\nFlatLayer = ", "Pool | ")
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--no-site-packages",
        "--ignore-missing-imports",
        "-m",
        "netgolf.engine",
    ]
    errors = subprocess.run(command, capture_output=True, text=True).stdout
    unhandled = re.findall(r'(\w+)\.py:\d+: error: .*"assert_never" has incompatible type "Pool"', errors)
    assert sorted(unhandled) == ["counting", "graph", "layers", "lowering", "topology", "topology"]


def test_the_compilation_cache_is_keyed_on_every_file_of_the_engine(engine_copy):
    files, digests = list(engine_copy.rglob("*.py")), {source_digest(engine_copy)}
    for path in files:
        path.write_bytes(path.read_bytes() + b"\n")
        digests.add(source_digest(engine_copy))
    assert {path.parent.name for path in files} == {"engine", "kernels", "training"}
    assert len(digests) == len(files) + 1


ENTRIES = {
    ("activations.py", "ACTIVATIONS: dict[str, Activation] = {\n"): """
    "swell": Activation(
        lambda z, gain, shift: gain * z * sigmoid(z + shift),
        lambda z, gain, shift: gain * sigmoid(z + shift) * (1 + z * sigmoid(-z - shift)),
        {"gain": 1.5, "shift": 0.25},
        keeps_input=True,
    ),""",
    ("training/losses.py", "_squared_curvature, degree=2),\n"): """
    "quartic": Loss("linear",
        lambda z, n, y: _squared_error(z, n, y) * (z[0] - y) * (z[0] - y), _cubed, _squared_curvature, 4),""",
    ("training/losses.py", "    z[0] = 2 * (z[0] - target)\n"): """
def _cubed(z, units, target, give_up):
    z[0] = 4 * (z[0] - target) * _squared_error(z, units, target)
""",
    ("training/optimisers.py", "OPTIMISERS: dict[str, Optimiser] = {\n"): """
    "half": Optimiser(lambda step, momentum: 0.5, lambda g, a, b, rate, momentum: (-rate * g, a, b)),""",
    ("training/initialisers.py", "float]]] = {\n"): """
    "constant": (lambda random, width, shape: np.full(shape, width), lambda inputs, units: 0.5),""",
}
ONE_STEP = """
import json
import os
from netgolf.engine import Hidden, Settings
from netgolf.nas import Recipe, train
from netgolf.tasks import load_task

task, settings = load_task("made.toml"), Settings(1, 100, "half", 0.02, initialiser="constant")
model = train(task, Recipe(task.form(), Hidden.parse("1:swell"), settings, loss="quartic"), history=True)
weight, loss = model.nodes[0].layer.kernel.item(), model.history.losses["train"][0]
print(json.dumps([weight, loss, model.predict([[1], [2]]).tolist()]))
"""


@pytest.fixture
def compiled():
    prepare()


def test_an_activation_a_loss_an_optimiser_and_an_initialiser_take_one_entry_each(
    compiled, engine_copy, make_task
):
    """The copy holds the machine code from before the edits, none of which is in the loop's own file."""
    for (file, after), entry in ENTRIES.items():
        insert(engine_copy / file, after, entry)
    x, y = np.array([1.0, 2, 1]), np.array([3.0, 7, 3])
    make_task(x[:, None], y, test=1, threshold=1, classes=0)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([".", *sys.path])}
    printed = subprocess.check_output([sys.executable, "-c", ONE_STEP], env=environment)
    weight, loss, predicted = json.loads(printed)

    def quartic(first):
        z = first * x[:2]
        return np.mean((0.5 * 1.5 * z * expit(z + 0.25) - [-1, 1]) ** 4)  # the targets, standardised

    assert weight == pytest.approx(0.5 - 0.01 * (quartic(0.5 + 1e-6) - quartic(0.5 - 1e-6)) / 2e-6, abs=1e-5)
    assert loss == pytest.approx(np.mean((np.ravel(predicted) - y[:2]) ** 4), rel=1e-4)


def test_running_without_the_compilation_cache_is_said_aloud():
    script = """
from numba.core import caching
caching.CacheImpl._locator_classes = []  # as if no folder could be written
import netgolf.engine.trainer
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert errors.count("NUMBA_CACHE_DIR") == 1
    assert not subprocess.run([sys.executable, "-c", script.splitlines()[-1]], capture_output=True).stderr
