from pathlib import Path

import keras
import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.layers import Scale
from netgolf.submissions.card import Card
from netgolf.submissions.keras import read_h5, read_keras
from netgolf.submissions.keras.writing import write_h5, write_keras
from netgolf.tasks import load_task

ROWS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)


@pytest.fixture
def write(suffix):
    return {"h5": write_h5, "keras": write_keras}[suffix]


@pytest.fixture
def read(suffix):
    return {"h5": read_h5, "keras": read_keras}[suffix]


@pytest.fixture
def load(write, suffix):
    def run(network, card=None):
        Path(f"model.{suffix}").write_bytes(write(network, card))
        return keras.models.load_model(f"model.{suffix}")

    return run


@pytest.fixture
def card():
    task = load_task("iris")
    return Card.of(task, task.form(), "netgolf", 7, {"note": "é"})


def dense(units=3, *, bias=True):
    random = np.random.default_rng(units)
    kernel, offsets = (random.normal(size=shape).astype(np.float32) for shape in [(3, units), units])
    return Dense(kernel, offsets if bias else None)


@pytest.mark.parametrize(
    "activation",
    [
        *map(Activate, ["linear", "relu", "leaky_relu", "hard_sigmoid", "squareplus"]),
        Activate("leaky_relu", (0.05,)),
        Activate("leaky_relu", (np.array([0.1, -0.2, 0.3]),)),
        Activate("elu", (0.5,)),
        Activate("rectifier", (0.1, 1.5, 0.25)),
    ],
    ids=lambda activation: activation.name,
)
def test_keras_and_our_reader_predict_and_count_as_the_network_does(load, write, read, activation):
    network = Network.stack([dense(), activation, dense(bias=False), dense(2)])
    theirs, ours = load(network), read(write(network, None))
    for outputs in theirs(ROWS), ours.predict(ROWS):
        np.testing.assert_allclose(outputs, network.predict(ROWS), rtol=1e-5, atol=1e-5)
    assert theirs.count_params() == ours.stored_parameters
    assert ours.parameters == network.parameters


@pytest.mark.filterwarnings("error::UserWarning")
def test_keras_and_our_reader_agree_on_slices_and_skip_connections(load, write, read, sliced):
    theirs, ours = load(sliced), read(write(sliced, None))
    for outputs in theirs(ROWS), ours.predict(ROWS):
        np.testing.assert_allclose(outputs, sliced.predict(ROWS), rtol=1e-5, atol=1e-5)
    assert theirs.count_params() == ours.parameters == sliced.stored_parameters
    assert (ours.depth, sorted(ours.hidden_layers)) == (sliced.depth, sorted(sliced.hidden_layers))


@pytest.mark.parametrize(("units", "output"), [(1, "sigmoid"), (3, "softmax"), (1, "linear")])
@pytest.mark.filterwarnings("error::UserWarning")
def test_keras_evaluates_straight_after_loading(load, card, units, output):
    network = Network.stack([dense(units), Activate(output)])
    outputs, targets = network.predict(ROWS), np.arange(12) % 2
    expected = {
        "sigmoid": np.mean((outputs[:, 0] > 0.5) == targets),
        "softmax": np.mean(outputs.argmax(axis=1) == targets),
        "linear": np.sqrt(np.mean((outputs[:, 0] - targets) ** 2)),
    }[output]
    assert load(network, card).evaluate(ROWS, targets, verbose=0)[1] == pytest.approx(expected, rel=1e-5)


def test_the_card_travels_in_the_file(write, read, card):
    network = Network.stack([dense()])
    assert read(write(network, card)).card == card
    assert read(write(network, None)).card is None


def test_the_bytes_do_not_depend_on_the_clock(write, card, monkeypatch):
    network = Network.stack([dense()])
    first = write(network, card)
    monkeypatch.setattr("time.time", lambda: 10**9)
    assert write(network, card) == first


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ([Scale(2.0), dense()], "step 1 .Scale."),
        ([dense(), Activate("relu"), Activate("tanh")], "step 3"),
        ([dense(), Activate("gelu_tanh")], "gelu_tanh"),
        ([dense(), Activate("hard_sigmoid", (0.2, 0.5))], "hard_sigmoid with these settings"),
    ],
)
def test_what_keras_cannot_express_is_not_written(write, layers, cause):
    with pytest.raises(ValueError, match=cause):
        write(Network.stack(layers), None)
